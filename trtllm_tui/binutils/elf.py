"""The sections of a 64-bit ELF file, and whether it was written to its end."""

import struct
from mmap import mmap
from pathlib import Path
from typing import NamedTuple

_MAGIC = b"\x7fELF\x02"
_HEADER = struct.Struct("<40xQ10xHHH")  # the table of sections: start, row size, rows, names' row
_ROW = struct.Struct("<II16xQQI")  # name, type, start, size, link
_TABLE_FIELD, _START_FIELD = 0x28, 0x18
_NO_BITS = 8
_SEE_FIRST_ROW = 0xFFFF  # in a file with more sections than the header can count


class Section(NamedTuple):
    name: str
    start: int
    size: int  # in the file
    row: int  # where the table describes it

    def of(self, elf: bytes) -> bytes:
        return elf[self.start : self.start + self.size]


def is_whole(path: Path) -> bool:
    """The table of sections comes last. A file that is not ELF is taken on trust, unless empty."""
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
    if len(header) < _HEADER.size or not any(header):
        return False
    start, row_size, rows, _ = _HEADER.unpack(header)
    return not header.startswith(_MAGIC) or 0 < start <= path.stat().st_size - row_size * rows


def sections(elf: bytes | mmap) -> list[Section]:
    """Empty if it is not ELF."""
    if elf[: len(_MAGIC)] != _MAGIC:
        return []
    table, row_size, count, names_index = _HEADER.unpack_from(elf)
    *_, long_count, long_index = _ROW.unpack_from(elf, table)
    places = range(table, table + row_size * (count or long_count), row_size)
    rows = [_ROW.unpack_from(elf, place) for place in places]
    names = rows[long_index if names_index == _SEE_FIRST_ROW else names_index][2]
    return [
        Section(text_at(elf, names + name), start, 0 if kind == _NO_BITS else size, place)
        for place, (name, kind, start, size, _) in zip(places[1:], rows[1:], strict=True)
    ]


def text_at(data: bytes | mmap, start: int) -> str:
    return data[start : data.find(b"\0", start)].decode(errors="replace")


def with_longer_section(object_file: bytes, section: Section, size: int) -> bytes:
    """Zeros fill it up to at least `size`. What follows it stays aligned to 8 bytes."""
    added, end = (size - section.size + 7) // 8 * 8, section.start + section.size
    result, (table, *_) = bytearray(object_file), _HEADER.unpack_from(object_file)
    for each in sections(object_file):
        if each == section:
            struct.pack_into("<QQ", result, each.row + _START_FIELD, each.start, each.size + added)
        elif each.start >= end:
            struct.pack_into("<Q", result, each.row + _START_FIELD, each.start + added)
    if table >= end:
        struct.pack_into("<Q", result, _TABLE_FIELD, table + added)
    result[end:end] = bytes(added)
    return bytes(result)
