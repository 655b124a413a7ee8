"""A CUDA file's provisional object, by the quickest of the shortcuts that apply."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from trtllm_tui.devbuild.device_only import DeviceOnly, module_id_in
from trtllm_tui.devbuild.nvcc_passes import OBJECT, Passes
from trtllm_tui.devbuild.pruned import PrunedHeaders
from trtllm_tui.devbuild.unit import Unit
from trtllm_tui.system.process import ProcessResult, Runner

_ANY_MODULE_ID = b"_00000000_module"


class ProvisionalCompile:
    def __init__(
        self, runner: Runner, device_only: DeviceOnly, unit: Unit, flags: Sequence[str]
    ) -> None:
        self._started = time.time_ns()
        self._runner = runner
        self._device_only = device_only
        self._flags = flags
        self._host_code = device_only.host_code(unit, flags)
        self._pruned = PrunedHeaders(runner, unit, flags)
        self._has_read_headers = False  # which may have changed since they were hashed
        self.applies = bool(self._host_code) or self._pruned.has_host

    def __call__(self, unit: Unit) -> ProcessResult | None:
        """Give the unit its object, or its errors. None means: compile it the plain way."""
        made = unit.cache.scratch("new.o")
        with TemporaryDirectory() as name:
            folder = Path(name)
            if self._host_code:
                finished = self._device_passes(unit, folder, module_id_in(self._host_code))
                if finished and finished.ok:
                    fits = self._device_only.patch(self._host_code, folder, made)
                    finished = finished if fits else None
            elif finished := self._pruned.compile(folder, host=True):
                shutil.move(folder / OBJECT, made)
        if finished:
            self._runner.log(finished.lines)
        if finished and finished.ok and self._has_read_headers:
            unit.object = unit.cache.add("provisional", made, unit.cache.files, self._started)
        elif finished and finished.ok:
            unit.object = unit.cache.add_as_hashed("provisional", made)
        return finished

    def _device_passes(
        self, unit: Unit, folder: Path, module_id: bytes | None
    ) -> ProcessResult | None:
        """An error counts only if it stays with the whole headers."""
        if finished := self._pruned.compile(folder, host=False, module_id=module_id):
            return finished
        if not (passes := Passes.ask(self._runner, unit, self._flags)):
            return None
        self._has_read_headers = True
        passes.module_id_file(folder).write_bytes(module_id or _ANY_MODULE_ID)
        steps = (step for device in passes.devices for step in device)
        finished = passes.run(self._runner, folder, *steps, passes.fatbin)
        is_the_codes = finished.ok or any("): error" in line for line in finished.lines)
        return finished if is_the_codes else None
