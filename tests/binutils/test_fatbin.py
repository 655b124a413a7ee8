"""Exchanging an object's fat binary. The real assembler makes the objects, and ld links them."""

import subprocess

import pytest

from trtllm_tui.binutils import fatbin
from trtllm_tui.binutils.elf import sections

PROGRAM = """\
.section .nv_fatbin, "a"
.balign 8
code: .long 0xBA55ED50; .short 1, 16; .quad 8; .ascii "old code"
.section .after, "a"
.ascii "what follows"
.data
.quad code
"""


def assemble(folder, source):
    subprocess.run(["as", "-o", folder / "a.o"], input=source.encode(), check=True)
    return (folder / "a.o").read_bytes()


def linked(folder, object_file):
    (folder / "b.o").write_bytes(object_file)
    subprocess.run(["ld", "-shared", "b.o", "-o", "b.so"], cwd=folder, check=True)
    library = (folder / "b.so").read_bytes()
    return {each.name: each.of(library) for each in sections(library)}


@pytest.mark.parametrize("more_sections", [0, 66_000])
def test_a_longer_one_takes_the_room_that_was_left_or_makes_more(tmp_path, more_sections):
    more = "".join(f'.section .text.f{number}, "ax"\n' for number in range(more_sections))
    roomy = fatbin.with_room(assemble(tmp_path, PROGRAM + more))
    assert fatbin.with_room(roomy) == roomy
    assert fatbin.fatbin_of(roomy).rstrip(b"\0").endswith(b"old code")
    for length, fits in ((8, True), (16_000, True), (1_000_000, False)):
        swapped = fatbin.with_fatbin(roomy, b"n" * length)
        assert (fatbin.host_digest(swapped) == fatbin.host_digest(roomy)) == fits
        found = linked(tmp_path, swapped)
        assert found[".nv_fatbin"].rstrip(b"\0") == b"n" * length
        assert found[".after"] == b"what follows"


def test_any_other_byte_is_host_code(tmp_path):
    sources = (PROGRAM, PROGRAM.replace("old", "new"), PROGRAM.replace("follows", "changed"))
    old, device, host = (fatbin.host_digest(assemble(tmp_path, each)) for each in sources)
    assert old == device != host


@pytest.mark.parametrize("source", [".data\n.quad 1\n", PROGRAM.replace("0xBA55ED50", "7")])
def test_an_object_without_a_known_one_stays_as_it_is(tmp_path, source):
    plain = assemble(tmp_path, source)
    assert fatbin.with_room(plain) == plain
