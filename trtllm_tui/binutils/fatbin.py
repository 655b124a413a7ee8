"""The fat binary, which is all the GPU code of an object, as a part that can be exchanged.

Host code holds only its address, and it states its own length. So zeros may follow it, and a
longer one may take their place.
"""

import hashlib
import struct

from trtllm_tui.binutils.elf import Section, sections, with_longer_section

SECTION = ".nv_fatbin"
HEADER = struct.Struct("<IHHQ")  # magic, version, its size, the size of its entries
MAGIC = 0xBA55ED50
_LEAST_ROOM = 16 << 10


def _section(object_file: bytes) -> Section | None:
    return next((each for each in sections(object_file) if each.name == SECTION), None)


def fatbin_of(object_file: bytes) -> bytes:
    """With the zeros after it. Empty if there is none."""
    section = _section(object_file)
    return section.of(object_file) if section else b""


def with_fatbin(object_file: bytes, fatbin: bytes) -> bytes:
    """The object has one already. It keeps its size if there is room."""
    section = _section(object_file)
    assert section
    if len(fatbin) >= section.size:
        step = max(_LEAST_ROOM, 1 << len(fatbin).bit_length() >> 4)
        size = (len(fatbin) // step + 2) * step
        return with_fatbin(with_longer_section(object_file, section, size), fatbin)
    before, after = object_file[: section.start], object_file[section.start + section.size :]
    return before + fatbin.ljust(section.size, b"\0") + after


def with_room(object_file: bytes) -> bytes:
    """The same object, with zeros after its fat binary if it had none."""
    fatbin = fatbin_of(object_file)
    if len(fatbin) < HEADER.size:
        return object_file
    magic, _, header, entries = HEADER.unpack_from(fatbin)
    is_full = magic == MAGIC and header + entries == len(fatbin)
    return with_fatbin(object_file, fatbin) if is_full else object_file


def host_digest(object_file: bytes) -> str:
    """A hash of every byte but those of the fat binary."""
    result, section = hashlib.sha256(), _section(object_file) or Section("", 0, 0, 0)
    result.update(object_file[: section.start])
    result.update(object_file[section.start + section.size :])
    return result.hexdigest()
