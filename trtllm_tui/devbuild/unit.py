"""One source file of a dev library, and the ways to run a compiler on it."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from trtllm_tui.cmake.compile_commands import CompileCommand
from trtllm_tui.cmake.depfile import read_depfile
from trtllm_tui.devbuild.object_cache import ObjectCache
from trtllm_tui.system.process import ProcessResult, Runner


class Unit(msgspec.Struct):
    source: str
    command: CompileCommand  # the tree's; for a file of the workbench's, one that it borrows
    cache: ObjectCache
    object: Path | None = None

    @property
    def is_in_tree(self) -> bool:
        """Whether the tree builds an object of just this source."""
        return self.source == self.command.file and not self.command.in_unity_build

    @property
    def is_provisional(self) -> bool:
        return self.object is not None and self.object.parent.suffix == ".provisional"

    @property
    def host_digest(self) -> str:
        return self.cache.host_digest(self.object)


class CompileResult(msgspec.Struct, frozen=True):
    finished: ProcessResult
    output: Path
    files: list[str]  # all that the compiler read
    started_ns: int


def compile_aside(
    runner: Runner,
    unit: Unit,
    flags: Sequence[str],
    *,
    output: str = "new.o",
    launcher: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    quiet: bool = False,
) -> CompileResult:
    """Compile into the unit's cache, leaving the build folder alone. `flags` end with the mode."""
    made, depfile = unit.cache.scratch(output), unit.cache.scratch("new.d")
    started = time.time_ns()
    if unit.command.precompiled_header:
        # The tree's may be out of date. gcc takes one only for the first file that it includes.
        first = flags.index("-include")
        flags = [*flags[:first], "-include", os.devnull, *flags[first:]]
    command = [*launcher, unit.command.compiler, *flags, unit.source, "-o", str(made)]
    command += ["-MD", "-MF", str(depfile)]
    finished = runner.run(command, cwd=Path(unit.command.directory), env=env, quiet=quiet)
    files = read_depfile(depfile.read_bytes(), unit.command.directory) if finished.ok else []
    return CompileResult(finished, made, [file for file in files if file != os.devnull], started)
