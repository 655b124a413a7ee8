"""Shortcut: new device code goes straight into the linked library, if the host code is the same.

Linking an op takes longer than compiling its kernel, since the linker reads all of torch's symbols.
"""

import shutil
from collections.abc import Sequence
from mmap import ACCESS_READ, mmap
from pathlib import Path

import msgspec

from trtllm_tui.binutils import fatbin
from trtllm_tui.binutils.elf import sections
from trtllm_tui.devbuild.unit import Unit
from trtllm_tui.system.files import replacing


class Place(msgspec.Struct, frozen=True):
    """Of one source in a library."""

    object: str
    fatbin_start: int | None = None


Places = dict[str, Place]


def find_device_code(library: Path, units: Sequence[Unit], kernels: Sequence[Unit]) -> Places:
    """It is looked for only for the `kernels` among the library's units."""
    places = {unit.source: Place(str(unit.object)) for unit in units}
    if not kernels:
        return places
    with library.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        for section in (each for each in sections(content) if each.name == fatbin.SECTION):
            end = section.start + section.size
            for unit in kernels:
                code = _device_code(unit)
                start = content.find(code, section.start, end) if code else -1
                if start >= 0 and content.find(code, start + 1, end) < 0:
                    places[unit.source] = Place(str(unit.object), start)
    return places


def swap_device_code(library: Path, units: Sequence[Unit], places: Places) -> Places | None:
    """The library was linked from the same host code. None if it has to be linked all the same."""
    changed = [unit for unit in units if places[unit.source].object != str(unit.object)]
    by_start = {start: unit for unit in changed if (start := places[unit.source].fatbin_start)}
    if len(by_start) < len(changed):
        return None
    with replacing(library) as copy:
        shutil.copyfile(library, copy)
        with copy.open("r+b") as file:
            for start, unit in by_start.items():
                file.seek(start)
                file.write(_device_code(unit))
    return places | {u.source: Place(str(u.object), start) for start, u in by_start.items()}


def _device_code(unit: Unit) -> bytes:
    assert unit.object
    return fatbin.fatbin_of(unit.object.read_bytes())
