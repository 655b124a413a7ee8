"""Shortcut: after an edit inside device code, rerun only nvcc's device passes.

Their fat binary replaces the one in the last fully compiled object, whose host code still holds.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from trtllm_tui.binutils.fatbin import fatbin_of, with_fatbin
from trtllm_tui.cpp.device_code import without_device_bodies
from trtllm_tui.devbuild.unit import Unit
from trtllm_tui.system.hashes import digest, digest_of

_KERNEL_IN_PTX = re.compile(rb"\.entry (\w+)")
_PRIVATE_NAME = re.compile(rb"(\d\d)(_GLOBAL__N_|_INTERNAL)(_[0-9a-f]{8}_\w+)")


def module_id_in(host_code: bytes) -> bytes | None:
    """The names of private kernels and variables hold an id, which may change with each compile."""
    for marker in (b"_GLOBAL__N_", b"_INTERNAL"):
        if (at := host_code.find(marker)) > 0 and (found := _PRIVATE_NAME.match(host_code, at - 2)):
            return found[3][: int(found[1]) - len(marker)]
    return None


class DeviceOnly:
    def __init__(self, own_files: Collection[str]) -> None:
        self._own_files = own_files

    def host_key(self, unit: Unit, flags: Sequence[str]) -> str:
        """A hash of all that the unit's host code is compiled from."""
        inputs = dict(unit.cache.inputs)
        for file in filter(self._own_files.__contains__, inputs):
            if digest(content := Path(file).read_bytes()) == inputs[file]:  # or it was saved since
                inputs[file] = digest(without_device_bodies(content))
        return digest_of(inputs, flags)

    def remember(self, unit: Unit, flags: Sequence[str]) -> None:
        """Note a fully compiled object as the one whose host code later edits can keep."""
        unit.cache.note(host_key=self.host_key(unit, flags), host_object=str(unit.object))

    def host_code(self, unit: Unit, flags: Sequence[str]) -> bytes | None:
        """That object, if only device code has been edited since."""
        notes = unit.cache.notes
        if unit.cache.is_intact(notes.host_object) and notes.host_key == self.host_key(unit, flags):
            return Path(notes.host_object).read_bytes()
        return None

    def patch(self, host_code: bytes, passes: Path, output: Path) -> bool:
        """Write the object with the fat binary in the folder `passes`, if the two fit together."""
        ptx = b"".join(path.read_bytes() for path in passes.glob("*.ptx"))
        kernels = _KERNEL_IN_PTX.findall(ptx)  # the host code finds them by name
        are_known = all(name + b"\0" in host_code for name in kernels)
        if not (kernels and are_known and fatbin_of(host_code)):
            return False
        (fatbin,) = passes.glob("*.fatbin")
        output.write_bytes(with_fatbin(host_code, fatbin.read_bytes()))
        return True
