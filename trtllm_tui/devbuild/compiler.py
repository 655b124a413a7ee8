"""Bringing the dev library's objects up to date, each by the quickest way that is right."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from trtllm_tui.cmake.built_objects import BuiltObjects
from trtllm_tui.cmake.ccache import edit_environment
from trtllm_tui.cmake.compile_commands import CompileCommand
from trtllm_tui.cmake.compile_inputs import CompileInputs
from trtllm_tui.cmake.progress import BuildProgress
from trtllm_tui.cpp.suffixes import is_code
from trtllm_tui.devbuild.architectures import for_local_gpus
from trtllm_tui.devbuild.device_only import DeviceOnly
from trtllm_tui.devbuild.object_cache import ObjectCache
from trtllm_tui.devbuild.precompiled import PrecompiledHeaders
from trtllm_tui.devbuild.unit import Unit, compile_aside
from trtllm_tui.model.errors import WorkbenchError
from trtllm_tui.model.text import summarise
from trtllm_tui.system import machine
from trtllm_tui.system.process import ProcessResult
from trtllm_tui.workspace.build import Build
from trtllm_tui.workspace.project_files import ProjectFiles
from trtllm_tui.workspace.tools import Tools

if TYPE_CHECKING:
    from trtllm_tui.devbuild.pruned import PrunedHeaders

Shortcut = Callable[[Unit], ProcessResult | None]

_PRUNED_UNITS = 3


class ToolError(Exception):
    """The compiler or the linker refused the code."""

    def __init__(self, reason: str, lines: list[str], sources: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.sources = sources  # those that did not compile, by the project's names
        self.reason = reason
        self.lines = lines


def step_failure(steps: Sequence[str], lines: list[str]) -> ToolError:
    names = summarise([Path(step).name for step in steps]) if steps else "a generated file"
    return ToolError(f"the tree's build could not make {names}, which compiles wait for", lines)


class CompileOptions(msgspec.Struct, frozen=True):
    shortcuts: bool  # may be taken, if the configuration allows them
    provisional: bool  # even those that a full compile has to confirm later
    line_info: bool  # for compute-sanitizer and the profiler


class Compiler:
    """Plain compiles go through the tree's make or ninja, so that `build` finds them done.

    Shortcuts write only to the project's state folder, so they never reach what ships.
    """

    def __init__(
        self, tools: Tools, build: Build, files: ProjectFiles, options: CompileOptions
    ) -> None:
        self.tools, self.build, self.files = tools, build, files
        self._project = build.workspace.project
        self.folder = folder = self._project.state / "devbuild"
        self._objects = folder / "objects"
        self._tool = build.tool(tools.runner)
        self.inputs = CompileInputs(build.folder, tools.runner, tools.hashes)
        self._headers = PrecompiledHeaders(folder / "headers", tools.runner, self._cache)
        self._device_only = DeviceOnly(self.files.by_path)
        self._units: dict[str, Unit] = {}
        self.has_shortcuts = self._project.config.build.shortcuts
        self._takes_shortcuts = self.has_shortcuts and options.shortcuts
        self._provisional = self._takes_shortcuts and options.provisional
        self._line_info = options.line_info
        self.compiled: list[Unit] = []
        self.output: list[str] = []

    def unit(self, command: CompileCommand, source: Path | None = None) -> Unit:
        """The unit for a command's own file, or for `source` with that command's flags."""
        name = str(source or command.file)
        if name not in self._units:
            unit = self._units[name] = Unit(
                name, command, self._cache(self._objects, name, command)
            )
            unit.object = unit.cache.find(self._usable_variants(unit))
        return self._units[name]

    def _cache(self, root: Path, source: str, command: CompileCommand) -> ObjectCache:
        return ObjectCache(root, source, command, self.inputs)

    @property
    def units(self) -> list[Unit]:
        """All that have been asked for."""
        return list(self._units.values())

    def _usable_variants(self, unit: Unit) -> list[str]:
        if self._needs_line_info(unit):
            return ["lineinfo"]
        shortcuts = ["pch", self._local_gpu_variant] if self.has_shortcuts else []
        return ["plain", *shortcuts, *(["provisional"] if self._may_be_provisional(unit) else [])]

    def _may_be_provisional(self, unit: Unit) -> bool:
        return self._provisional and unit.command.is_cuda and not unit.cache.notes.is_refuted

    def _needs_line_info(self, unit: Unit) -> bool:
        return self._line_info and unit.command.is_cuda

    @property
    def _local_gpu_variant(self) -> str:
        return "sm" + "-".join(map(str, machine.architectures()))

    def flags(self, unit: Unit) -> list[str]:
        flags = unit.command.flags
        narrowed = for_local_gpus(flags, machine.architectures()) if self.has_shortcuts else flags
        return flags if narrowed == flags or self._reads_architecture_list else narrowed

    @cached_property
    def _reads_architecture_list(self) -> bool:
        """Then even the host code depends on which architectures are compiled."""
        code = filter(is_code, self.files.by_path)
        return any(b"__CUDA_ARCH_LIST__" in Path(path).read_bytes() for path in code)

    def compile(self, units: Sequence[Unit]) -> None:
        """Give every unit its object."""
        stale = [unit for unit in units if unit.object is None]
        if not stale:
            return
        from concurrent.futures import ThreadPoolExecutor, as_completed

        with (
            BuildProgress(self.tools.emit, self.files.display_path, len(stale)) as progress,
            ThreadPoolExecutor(self.build.jobs) as pool,
        ):
            results = []
            with self._tasks(stale) as tasks:
                for future in as_completed(pool.submit(task) for task in tasks):
                    results.append(future.result())
                    progress.count(sum(unit.object is not None for unit in stale), len(stale))
        self.compiled += stale
        refused = [unit for unit in stale if unit.object is None]
        for unit in (unit for unit in refused if unit.cache.find(["provisional"])):
            unit.cache.note(is_refuted=True)  # or it would pass again
        if failed := [self.files.display_path(unit.source) for unit in refused]:
            lines = [line for each in results if not each.ok for line in each.lines]
            if steps := self._tool.failed_steps(lines):
                raise step_failure(steps, lines)
            raise ToolError(f"{summarise(failed)} did not compile", lines, failed)
        self.output += [line for each in results for line in each.lines]

    def replace_provisional(self) -> None:
        """Give each unit that has a provisional object its plain one."""
        provisional = [unit for unit in self.units if unit.is_provisional]
        for unit in provisional:
            unit.object = None
        self._provisional = False
        self.compiled = [unit for unit in self.compiled if unit not in provisional]
        self.compile(provisional)

    def use_idle_time(self) -> None:
        """Compile in full what was provisional, or else get the headers ready for the next save."""
        own = [unit for unit in self._units.values() if unit.source in self.files.by_path]
        if provisional := [unit for unit in self.units if unit.is_provisional]:
            self._provisional = False
            with self._tasks(provisional) as tasks:
                for task in tasks:
                    task()
        elif self.has_shortcuts:
            self.inputs = self.inputs.anew()
            self._prune_headers([unit for unit in self.units if self.is_own_kernel(unit)])
            self._headers.prepare(filter(_can_be_precompiled, own))

    def is_own_kernel(self, unit: Unit) -> bool:
        """A compiled CUDA file that is the project's, or includes one that is."""
        reads_own_file = not self.files.by_path.keys().isdisjoint(unit.cache.files)
        return unit.command.is_cuda and unit.object is not None and reads_own_file

    def host_source_key(self, unit: Unit) -> str:
        """It stays the same across edits inside device code, however they were compiled."""
        if self.has_shortcuts and self.is_own_kernel(unit):
            return self._device_only.host_key(unit, self.flags(unit))
        return unit.cache.key

    def _prune_headers(self, kernels: Sequence[Unit]) -> None:
        """For those that were edited last, as each takes about as long as its compile."""

        def edited(unit: Unit) -> tuple[float, bool]:
            own = filter(self.files.by_path.__contains__, unit.cache.files)
            return max(Path(f).stat().st_mtime for f in own), unit.source in self.files.by_path

        for unit in sorted(kernels, key=edited, reverse=True)[:_PRUNED_UNITS]:
            if headers := self.pruned_headers(unit):
                headers.prepare(self.files.by_path, self.inputs)

    def pruned_headers(self, unit: Unit) -> "PrunedHeaders | None":
        """None if an input has changed since the unit was compiled."""
        from trtllm_tui.devbuild.pruned import PrunedHeaders

        # Before the inputs are looked at, so that it notices any later change.
        headers = PrunedHeaders(self.tools.runner, unit, self.flags(unit))
        self.inputs = self.inputs.anew()
        is_current = self._cache(self._objects, unit.source, unit.command).key == unit.cache.key
        return headers if self.has_shortcuts and is_current and self.is_own_kernel(unit) else None

    @contextmanager
    def _tasks(self, units: Sequence[Unit]) -> Iterator[list[Callable[[], ProcessResult]]]:
        """Work that can run side by side. Kernels take longest, so they come first."""
        tasks: list[Callable[[], ProcessResult]] = []
        plain = []
        for unit in sorted(units, key=lambda unit: not unit.command.is_cuda):
            if shortcut := self._shortcut(unit):
                tasks.append(partial(self._compile_by, shortcut, unit))
            elif self._differs_from_tree(unit):
                tasks.append(partial(self._compile_aside, unit))
            else:
                plain.append(unit.command)
        if not plain:
            yield tasks
            return
        objects = BuiltObjects(self._tool, self.inputs.anew(), plain, self.files.by_path)
        objects.prepare()
        yield [partial(self._compile_in_tree, batch) for batch in self._tool.batches(plain)] + tasks
        objects.record()

    def _shortcut(self, unit: Unit) -> Shortcut | None:
        if not self._takes_shortcuts or self._needs_line_info(unit):
            return None
        if _can_be_precompiled(unit):
            return self._headers.compile if self._headers.is_ready(unit) else None
        if not self._may_be_provisional(unit):
            return None
        from trtllm_tui.devbuild.provisional import ProvisionalCompile

        quick = ProvisionalCompile(self.tools.runner, self._device_only, unit, self.flags(unit))
        return quick if quick.applies else None

    def _differs_from_tree(self, unit: Unit) -> bool:
        is_narrowed = self._takes_shortcuts and self.flags(unit) != unit.command.flags
        return is_narrowed or self._needs_line_info(unit) or not unit.is_in_tree

    def _compile_by(self, shortcut: Shortcut, unit: Unit) -> ProcessResult:
        return shortcut(unit) or self._compile_aside(unit)

    def _compile_aside(self, unit: Unit) -> ProcessResult:
        flags = self.flags(unit)
        variant = "plain" if flags == unit.command.flags else self._local_gpu_variant
        if self._needs_line_info(unit):
            flags, variant = [*flags, "-lineinfo"], "lineinfo"
        compiled = compile_aside(
            self.tools.runner,
            unit,
            [*flags, "-c"],
            launcher=self.build.folder.launcher,
            env=self._launcher_environment([unit]),
        )
        if compiled.finished.ok:
            self._file(unit, variant, compiled.output, compiled.files, compiled.started_ns)
        return compiled.finished

    def _launcher_environment(self, units: Sequence[Unit]) -> dict[str, str]:
        env = self.inputs.launcher_environment()
        if all(unit.cache.is_edited for unit in units):
            env |= edit_environment(self._project.config.build)
        return env

    def _compile_in_tree(self, batch: Sequence[CompileCommand]) -> ProcessResult:
        started = time.time_ns()
        env = self._launcher_environment([self._units[command.file] for command in batch])
        finished = self._tool.compile(batch, env)
        built = [each for each in batch if finished.ok or self._tool.is_current(each)]
        listed = self._tool.dependencies(built)
        for command in built:
            if not listed[command.object_name]:
                raise WorkbenchError(
                    f"The build did not record which headers {command.file} includes.",
                    f"Delete {command.object} and run again.",
                )
            unit = self._units[command.file]
            copy = Path(shutil.copy(command.object, unit.cache.scratch("new.o")))
            self._file(unit, "plain", copy, listed[command.object_name], started)
        return finished

    def _file(self, unit: Unit, variant: str, made: Path, files: list[str], started: int) -> None:
        unit.object = unit.cache.add(variant, made, files, started)
        if unit.cache.notes.is_refuted:
            unit.cache.note(is_refuted=False)
        if self.is_own_kernel(unit) and variant != "lineinfo":
            self._device_only.remember(unit, self.flags(unit))


def _can_be_precompiled(unit: Unit) -> bool:
    return not (unit.command.is_cuda or unit.command.precompiled_header)
