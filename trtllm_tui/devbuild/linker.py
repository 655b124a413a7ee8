"""Linking a dev library from objects alone, adding files of the tree until nothing is missing."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from trtllm_tui.binutils.symbols import defined_symbols, demangle
from trtllm_tui.cmake.link_inputs import LinkInputs
from trtllm_tui.cpp.suffixes import is_source
from trtllm_tui.devbuild.compiler import Compiler, ToolError
from trtllm_tui.devbuild.definitions import SupportFinder, Symbol
from trtllm_tui.devbuild.device_code_swap import Places, find_device_code, swap_device_code
from trtllm_tui.devbuild.entry_point import VERSION_SCRIPT
from trtllm_tui.devbuild.plan import LibraryPlan, why_not_alone
from trtllm_tui.devbuild.unit import Unit
from trtllm_tui.model.text import summarise
from trtllm_tui.model.versioned import Versioned
from trtllm_tui.system import store
from trtllm_tui.system.files import replacing, stamp, write_if_changed
from trtllm_tui.system.hashes import digest_of

MAX_SUPPORT_FILES = 48
_GUESSES_PER_SYMBOL = 3
_MANGLED = re.compile(r"\b_Z\w+")
_UNDEFINED = re.compile(r"undefined (?:reference to [`'](\S+)'|symbol: (\S+))")


class _LastLink(Versioned):
    key: str = ""
    library: str = ""  # its stamp
    support: list[str] = []
    needs_tree: str | None = None
    inputs: LinkInputs = LinkInputs()
    host_digest: str = ""  # as `key`, but for the device code
    places: Places = {}


class DevLibrary:
    """One shared library of the plan's units. It links as the plan's CMake target does, and may
    draw on the `if_called` units and on the stock sources of that target."""

    def __init__(
        self, compiler: Compiler, plan: LibraryPlan, if_called: Sequence[Unit] = ()
    ) -> None:
        name, units, target, is_whole = plan
        self.path = path = compiler.folder / f"{name}.so"
        self._compiler = compiler
        self._runner = compiler.tools.runner
        self._own = list(units)
        build = compiler.build
        registration = build.workspace.registration
        not_stock = {*compiler.files.by_path, registration and registration.source}
        not_stock.update(unit.source for unit in units)
        self._if_called = {unit.command.file: unit for unit in if_called}
        not_stock.update(self._if_called)
        self._is_whole = is_whole
        self._calls_python = is_whole and build.own_targets[target].calls_python
        built = build.folder.commands([target])
        self._stock = stock = {s: build.commands[s] for s in built if s not in not_stock}
        self._link_line = build.link_line(target)
        self._record = path.with_suffix(".json")
        self._last = store.load_cache(self._record, _LastLink)
        self._directory = build.folder.link_directory(target)
        arguments = self._link_line.arguments
        self._inputs = self._last.inputs.now(self._runner, build.folder, target, arguments)
        self.needs_tree = self._last.needs_tree  # if it calls more of the tree than it can hold
        known = (name for name in self._last.support if name in stock or name in self._if_called)
        self._support = [compiler.unit(build.commands[name]) for name in known]

    @property
    def units(self) -> list[Unit]:
        return [*self._own, *self._support]

    @property
    def is_current(self) -> bool:
        return (self._last.key, self._last.library) == (self._key(), stamp(self.path))

    @property
    def host_source_key(self) -> str:
        """It stays the same across edits inside device code, however they are compiled."""
        return self._key_of(map(self._compiler.host_source_key, self.units))

    def _key(self) -> str:
        return self._key_of(str(unit.object) for unit in self.units)

    @property
    def host_digest(self) -> str:
        """It stays the same while only the objects' device code is exchanged."""
        return self._key_of(f"{unit.source} {unit.host_digest}" for unit in self.units)

    def _key_of(self, objects: Iterable[str]) -> str:
        # The linker reads these too, and a new library has `load` and `check` run again.
        loader = [self._runner.env.get(name) for name in ("LD_LIBRARY_PATH", "LD_PRELOAD")]
        return digest_of(list(objects), self._inputs, loader)

    def link(self) -> None:
        self.needs_tree = None
        try:
            self._link_with_support()
        except ToolError:
            if not any(unit.command.file in self._last.support for unit in self._support):
                raise
            # A file that was needed once may be what is in the way now.
            self._support, self._last = [], _LastLink()
            self._link_with_support()
        self._note_link()

    def relink(self) -> None:
        """With the objects that sufficed last time, if they still do. It can run on any thread."""
        is_as_before = self._last.key and not self.needs_tree
        if is_as_before and not why_not_alone(self._compiler, self._support):
            with suppress(ToolError):
                if not (places := self._swap_device_code()):
                    self.link_to(self.path, {})
                self._note_link(places)

    def _swap_device_code(self) -> Places | None:
        last = self._last
        is_alike = (last.host_digest, last.library) == (self.host_digest, stamp(self.path))
        if is_alike and last.places and self._compiler.has_shortcuts:
            return swap_device_code(self.path, self.units, last.places)
        return None

    def _note_link(self, places: Places | None = None) -> None:
        if self._compiler.has_shortcuts and not (places or self.needs_tree):
            kernels = list(filter(self._compiler.is_own_kernel, self.units))
            places = find_device_code(self.path, self.units, kernels)
        self._last = _LastLink(
            self._key(),
            stamp(self.path),
            [unit.command.file for unit in self._support],
            self.needs_tree,
            self._inputs,
            self.host_digest,
            places or {},
        )
        store.save(self._record, self._last)

    def _link_with_support(self) -> None:
        finder = SupportFinder(self._stock)
        tried: set[str] = set()
        while True:
            if reason := why_not_alone(self._compiler, self._support):
                self.needs_tree = reason
                return None
            try:
                return self.link_to(self.path, {})
            except ToolError as error:
                missing = self._missing_symbols(error.lines)
                if not missing or not self._add_support(missing, finder, tried):
                    error.lines = self._demangle(error.lines)
                    self._runner.log(error.lines)
                    if not self._are_the_trees(missing):
                        raise
                    names = sorted({symbol.name for symbol in missing.values()})
                    self.needs_tree = f"the code needs {summarise(names)} from the tree"
                    return None

    def link_to(self, path: Path, other_objects: Mapping[str, Path]) -> None:
        """`other_objects` stand for the units' own, by source."""
        script = self.path.with_name("exports.map")
        write_if_changed(script, VERSION_SCRIPT)
        with replacing(path) as output:
            command = [
                *self._compiler.build.folder.host_compiler,
                *("-shared", "-o", str(output)),
                *(() if self._is_whole else ("-Xlinker", f"--version-script={script}")),
                "-Wl,--as-needed",
                *(str(other_objects.get(unit.source, unit.object)) for unit in self.units),
                *self._link_line.arguments,
                *self._link_line.search_path,
                "-Wl,--no-demangle",
                *(() if self._calls_python else ("-Wl,--no-undefined",)),
            ]
            finished = self._runner.run(
                command, cwd=self._directory, env={"LC_ALL": "C"}, quiet=True
            )
            if not finished.ok:
                raise ToolError("the project's code did not link", self._by_source(finished.lines))

    def _by_source(self, lines: list[str]) -> list[str]:
        """The linker's messages, with each object called by the name of its source."""
        text = "\n".join(lines)
        for unit in self.units:
            text = text.replace(str(unit.object), unit.source)
        return text.splitlines()

    def _missing_symbols(self, lines: list[str]) -> dict[str, Symbol]:
        names = sorted({found[1] or found[2] for found in map(_UNDEFINED.search, lines) if found})
        return dict(zip(names, map(Symbol.parse, self._demangle(names)), strict=True))

    def _demangle(self, lines: list[str]) -> list[str]:
        symbols = _MANGLED.findall("\n".join(lines))
        names = dict(zip(symbols, demangle(self._runner, symbols), strict=True))
        return [_MANGLED.sub(lambda found: names[found[0]], line) for line in lines]

    def _add_support(
        self, missing: Mapping[str, Symbol], finder: SupportFinder, tried: set[str]
    ) -> bool:
        """Compile the likeliest untried file for each symbol; say whether there was any."""
        if if_called := self._defining(missing, self._if_called.values()):
            self._support += if_called
            return True
        headers = self._headers()
        guesses = set()
        for symbol in set(missing.values()):
            candidates = finder.candidates(symbol, headers)[:_GUESSES_PER_SYMBOL]
            guesses.update([source for source in candidates if source not in tried][:1])
        if not guesses or len(self._support) + len(guesses) > MAX_SUPPORT_FILES:
            return False
        tried |= guesses
        units = [self._compiler.unit(self._stock[source]) for source in sorted(guesses)]
        if unbuilt := [Path(unit.source).name for unit in units if unit.object is None]:
            self._compiler.tools.notice(
                f"The dev library needs {summarise(unbuilt, 6)} from the tree."
            )
        self._compiler.compile(units)
        self._support += self._defining(missing, units)
        return True

    def _defining(self, missing: Mapping[str, Symbol], units: Iterable[Unit]) -> list[Unit]:
        return [
            unit
            for unit in units
            if unit.object and all(unit is not linked for linked in self.units)
            if missing.keys() & defined_symbols(self._runner, unit.object)
        ]

    def _headers(self) -> set[str]:
        return {file for unit in self.units for file in unit.cache.files if file != unit.source}

    def _are_the_trees(self, missing: Mapping[str, Symbol]) -> bool:
        """What no stock file declares, or an edited one defined, is the author's to define."""
        root, own = self._compiler.build.workspace.stock_folder, self._compiler.files.by_path
        edited = {path: file.stock_file for path, file in own.items() if file.stock_file}
        finder = SupportFinder(str(edited[path]) for path in edited if is_source(path))
        if any(finder.candidates(symbol, ()) for symbol in missing.values()):
            return False
        files = {Path(f).resolve() for f in (*self._headers(), *(u.source for u in self._support))}
        stock = [f.read_bytes() for f in files - set(map(Path, own)) if f.is_relative_to(root)]
        stock += [original.read_bytes() for original in edited.values()]
        return bool(missing) and all(any(map(s.is_declared_in, stock)) for s in missing.values())


@contextmanager
def relinking(libraries: Iterable[DevLibrary], jobs: int) -> Iterator[None]:
    """Relink side by side, while the block runs. What that leaves out of date needs `link`."""
    if not (stale := [library for library in libraries if not library.is_current]):
        yield
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(jobs) as pool:
        done = pool.map(DevLibrary.relink, stale)
        yield
        list(done)
