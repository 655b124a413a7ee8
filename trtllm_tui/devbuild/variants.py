"""The dev libraries as they would be if some of the author's files had other contents."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from trtllm_tui.cmake.depfile import read_depfile
from trtllm_tui.devbuild.compiler import Compiler, ToolError
from trtllm_tui.devbuild.entry_point import INIT_FUNCTION
from trtllm_tui.devbuild.linker import DevLibrary
from trtllm_tui.devbuild.nvcc_passes import OBJECT
from trtllm_tui.devbuild.unit import Unit
from trtllm_tui.model.errors import WorkbenchError
from trtllm_tui.system.files import write_file
from trtllm_tui.worker.messages.loading import Libraries


class VariantBuilder:
    """For the `varied` files. It writes to neither the project nor the tree."""

    def __init__(
        self, compiler: Compiler, libraries: Mapping[str, DevLibrary], varied: Collection[str]
    ) -> None:
        self._compiler = compiler
        self._libraries = libraries
        self.jobs = compiler.build.jobs
        linked = {unit.source: unit for each in libraries.values() for unit in each.units}
        self._units = [u for u in linked.values() if not set(u.cache.files).isdisjoint(varied)]
        if unread := set(varied).difference(*(unit.cache.files for unit in self._units)):
            name = compiler.files.display_path(min(unread))
            raise WorkbenchError(f"Nothing that is checked is compiled from {name}.")
        self._pruned = {
            unit.source: compiler.pruned_headers(unit)
            for unit in self._units
            if unit.command.is_cuda
        }

    def prepare(self) -> None:
        """Make the later builds quicker. It takes about two compiles, and others can go on."""
        for headers in filter(None, self._pruned.values()):
            headers.prepare(self._compiler.files.by_path, self._compiler.inputs)

    def build(self, contents: Mapping[str, bytes], folder: Path) -> Libraries:
        """Raises ToolError. Several threads may build at once, each in its own folder."""
        objects = {
            unit.source: self._compile(unit, contents, folder / str(number))
            for number, unit in enumerate(self._units)
        }
        paths = {name: library.path for name, library in self._libraries.items()}
        for name, library in self._libraries.items():
            if any(unit.source in objects for unit in library.units):
                paths[name] = folder / library.path.name
                library.link_to(paths[name], objects)
        for made in objects.values():
            shutil.rmtree(made.parent)
        return self._compiler.build.libraries_at(paths, INIT_FUNCTION)

    def _compile(self, unit: Unit, contents: Mapping[str, bytes], folder: Path) -> Path:
        folder.mkdir(parents=True)
        read = {file: new for file, new in contents.items() if file in unit.cache.files}
        pruned = self._pruned.get(unit.source)
        if not (pruned and pruned.has_host and pruned.compile(folder, host=True, replaced=read)):
            self._compile_copies(unit, read, folder)
        return folder / OBJECT

    def _compile_copies(self, unit: Unit, contents: Mapping[str, bytes], folder: Path) -> None:
        """The copies are found before the files, and what was beside those is found last."""
        compiler, command = self._compiler, unit.command
        copied = {unit.source, *compiler.files.by_path.keys() & set(unit.cache.files)}
        for file in copied:
            write_file(Path(f"{folder}{file}"), contents.get(file) or Path(file).read_bytes())
        searched = compiler.inputs.toolchains.of(command).include_path
        first = [f"-I{folder}{each}" for each in searched if Path(f"{folder}{each}").is_dir()]
        last = sorted({f"-I{Path(file).parent}" for file in copied})
        words = [command.compiler, *compiler.flags(unit), *last, "-c", f"{folder}{unit.source}"]
        at = next((n for n, word in enumerate(words) if word.startswith("-")), 1)
        words[at:at] = [*first, "-o", str(folder / OBJECT), "-MD", "-MF", str(folder / "read.d")]
        finished = compiler.tools.runner.run(words, cwd=Path(command.directory), quiet=True)
        if not finished.ok:
            lines = [line.replace(str(folder), "") for line in finished.lines]
            raise ToolError("it did not compile", lines)
        read = read_depfile((folder / "read.d").read_bytes(), command.directory)
        if unvaried := contents.keys() & set(read):
            raise WorkbenchError(
                f"{compiler.files.display_path(min(unvaried))} cannot be varied: a stock file "
                "includes it by a path that does not go through the include folders.",
                "Define the constant in a source file.",
            )
