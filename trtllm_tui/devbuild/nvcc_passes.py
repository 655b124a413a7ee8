"""nvcc's steps for one file, to be run one by one."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from trtllm_tui.cmake.toolchain import NvccSteps
from trtllm_tui.devbuild.unit import Unit
from trtllm_tui.system.process import ProcessResult, Runner

Step = list[str]
OBJECT = "whole.o"
_FOLDER = "/nvcc-passes"  # stands for the folder of their files
_MAKES_MODULE_ID = "--gen_module_id_file"


class Passes(msgspec.Struct):
    """The host's and the device's need nothing of each other once they share a module id."""

    directory: str
    env: dict[str, str]
    host: list[Step]  # each list starts with a run of the preprocessor
    devices: list[list[Step]]  # one for each architecture
    fatbin: Step
    host_compiler: Step

    @classmethod
    def ask(cls, runner: Runner, unit: Unit, flags: Sequence[str]) -> "Passes | None":
        """None if the steps are not the usual ones."""
        command = [unit.command.compiler, *flags, "--dryrun", "--keep", f"--keep-dir={_FOLDER}"]
        command += ["-c", unit.source, "-o", f"{_FOLDER}/{OBJECT}"]
        said = NvccSteps(runner.run(command, cwd=Path(unit.command.directory), quiet=True).lines)
        steps = [[word for word in step if word != _MAKES_MODULE_ID] for step in said.commands]
        if len(steps) < 4 or "-E" not in steps[0] or Path(steps[-2][0]).name != "fatbinary":
            return None
        host: list[Step] = []
        devices: list[list[Step]] = []
        for step in steps[:-2]:
            if "-E" in step and any(word.startswith("-D__CUDA_ARCH__=") for word in step):
                devices.append([step])
            elif "-E" in step or Path(step[0]).name == "cudafe++":
                host.append(step)
            elif devices:
                devices[-1].append(step)
        if len(host) != 2 or not devices:
            return None
        return cls(unit.command.directory, said.settings, host, devices, *steps[-2:])

    def run(self, runner: Runner, folder: Path, *steps: Step) -> ProcessResult:
        lines: list[str] = []
        for step in steps:
            command = [word.replace(_FOLDER, str(folder)) for word in step]
            finished = runner.run(command, cwd=Path(self.directory), env=self.env, quiet=True)
            lines += finished.lines
            if not finished.ok:
                return ProcessResult(finished.returncode, lines)
        return ProcessResult(0, lines)

    def with_ptxas_threads(self, count: int) -> "Passes":
        """Each compiles another kernel. An older ptxas refuses the option."""
        devices = [
            [[*step, f"--split-compile={count}"] if is_ptxas(step) else step for step in steps]
            for steps in self.devices
        ]
        return msgspec.structs.replace(self, devices=devices)

    def module_id_file(self, folder: Path) -> Path:
        return file_after("--module_id_file_name", self.host[1], folder)


def is_ptxas(step: Step) -> bool:
    return Path(step[0]).name == "ptxas"


def file_after(option: str, step: Step, folder: Path) -> Path:
    return folder / Path(step[step.index(option) + 1]).name


def making_module_id(step: Step) -> Step:
    return [step[0], _MAKES_MODULE_ID, *step[1:]]


def preprocessing(step: Step, source: Path) -> Step:
    """The same run of the preprocessor, on another file and with no `-include`."""
    *options, _, flag, output = step
    kept = (
        w
        for before, w in zip(["", *options], options, strict=False)
        if "-include" not in (before, w)
    )
    return [*kept, "-w", str(source), flag, output]
