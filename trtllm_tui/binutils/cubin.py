"""What ptxas recorded about each kernel, read from the GPU code inside an object file.

The compile command must stay the tree's own, so ptxas cannot be asked to print it.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from trtllm_tui.binutils import elf, fatbin

_FATBIN_SECTIONS = (fatbin.SECTION, "__nv_relfatbin")
_ENTRY_HEADER = struct.Struct("<H2xIQI8xI8xQ8xQ")
_MACHINE_CODE = 2
_LZ4, _ZSTD = 0x2000, 0x8000

_SIZED = 4  # an attribute with data after it
_FRAME_SIZE, _REGISTERS, _TOOLKIT, _ANNOTATIONS = 0x11, 0x2F, 0x37, 0x55
_SPILL = 1
_FIRST_TO_ANNOTATE = 129  # the oldest toolkit that was seen to mark spills: 12.9
_IS_KERNEL = 0x10
_NOP = 0x918


class Kernel(NamedTuple):
    symbol: str
    architecture: int
    registers: int
    local_bytes: int
    spills: int | None
    code: bytes

    @property
    def instructions(self) -> int:
        """From Volta on each has 16 bytes. The padding at the end is not counted."""
        opcodes = (word & 0xFFF for (word,) in struct.iter_unpack("<H14x", self.code))
        return sum(opcode != _NOP for opcode in opcodes)


def kernels_in(object_file: bytes) -> list[Kernel]:
    """Raises ValueError if the file is not laid out as nvcc 11 to 13 lay it out."""
    try:
        return [
            kernel
            for architecture, cubin in cubins_in(object_file)
            for kernel in _kernels(_sections(cubin), architecture)
        ]
    except (struct.error, LookupError) as error:
        raise ValueError("unknown layout") from error


def cubins_in(object_file: bytes) -> Iterator[tuple[int, bytes]]:
    """Each with its architecture."""
    sections = _sections(object_file)
    for name in _FATBIN_SECTIONS:
        yield from _cubins(sections.get(name, b""))


def loaded_parts(cubin: bytes) -> dict[str, bytes]:
    """All sections but the notes, which hold ptxas's command line."""
    return {name: part for name, part in _sections(cubin).items() if not name.startswith(".note")}


def _sections(content: bytes) -> dict[str, bytes]:
    if not (found := elf.sections(content)):
        raise ValueError("unknown layout")
    return {each.name: each.of(content) for each in found}


def _cubins(content: bytes) -> Iterator[tuple[int, bytes]]:
    if not content:
        return
    magic, _, position, length = fatbin.HEADER.unpack_from(content)
    if magic != fatbin.MAGIC:
        raise ValueError("unknown layout")
    end = position + length
    while position < end:
        fields = _ENTRY_HEADER.unpack_from(content, position)
        kind, header, size, packed, architecture, flags, unpacked = fields
        start = position + max(header, _ENTRY_HEADER.size)
        position = start + size
        if kind == _MACHINE_CODE and flags & (_LZ4 | _ZSTD):
            yield architecture, _decompress(content[start : start + packed], flags, unpacked)
        elif kind == _MACHINE_CODE:
            yield architecture, content[start:position]


def _decompress(data: bytes, flags: int, size: int) -> bytes:
    import cramjam

    try:
        if flags & _ZSTD:
            return bytes(cramjam.zstd.decompress(data))
        return bytes(cramjam.lz4.decompress_block(data, output_len=size))
    except cramjam.DecompressionError as error:
        raise ValueError(str(error)) from error


def _attributes(info: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, position)
        position += 4
        if form == _SIZED:
            yield attribute, info[position : position + size]
            position += size


def _kernels(sections: dict[str, bytes], architecture: int) -> Iterator[Kernel]:
    figures: dict[int, dict[int, int]] = {_REGISTERS: {}, _FRAME_SIZE: {}}
    for attribute, data in _attributes(sections.get(".nv.info", b"")):
        if attribute in figures:
            index, value = struct.unpack("<II", data)
            figures[attribute][index] = value
    for index, registers in figures[_REGISTERS].items():
        name, other = struct.unpack_from("<IxB", sections[".symtab"], 24 * index)
        if other & _IS_KERNEL:
            symbol = elf.text_at(sections[".strtab"], name)
            local_bytes = figures[_FRAME_SIZE].get(index, 0)
            spills = _spills(sections.get(f".nv.info.{symbol}", b"")) if local_bytes else 0
            code = sections.get(f".text.{symbol}", b"")
            yield Kernel(symbol, architecture, registers, local_bytes, spills, code)


def _spills(info: bytes) -> int | None:
    attributes = list(_attributes(info))
    marks = b"".join(data for attribute, data in attributes if attribute == _ANNOTATIONS)
    toolkit = int.from_bytes(dict(attributes).get(_TOOLKIT, b""), "little")
    if not marks and toolkit < _FIRST_TO_ANNOTATE:
        return None
    return sum(kind == _SPILL for kind, _ in struct.iter_unpack("<II", marks))
