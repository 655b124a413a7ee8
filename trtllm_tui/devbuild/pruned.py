"""Shortcut: compile a CUDA file with only those declarations of its headers that it needs.

In idle time the headers are preprocessed, and the shortcut is tried on the file as it is. It is
taken only if it then gave the plain compile's PTX.
"""

import re
import shutil
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from trtllm_tui.binutils.cubin import loaded_parts
from trtllm_tui.binutils.symbols import defined_symbols, undefined_symbols
from trtllm_tui.cmake.compile_inputs import CompileInputs
from trtllm_tui.cmake.depfile import absolute
from trtllm_tui.cpp import preprocessed
from trtllm_tui.cpp.declarations import NAME
from trtllm_tui.cpp.preprocessed import HeaderPart, Headers, OwnPart
from trtllm_tui.cpp.source import read_source
from trtllm_tui.cpp.uses import Use, anywhere, uses_of
from trtllm_tui.devbuild import nvcc_passes
from trtllm_tui.devbuild.nvcc_passes import Passes, Step, file_after
from trtllm_tui.devbuild.unit import Unit
from trtllm_tui.model.versioned import Versioned
from trtllm_tui.system import machine, store
from trtllm_tui.system.files import write_file
from trtllm_tui.system.hashes import digest, digest_of
from trtllm_tui.system.process import ProcessResult, Runner

# What the compilers look up by themselves.
_IMPLIED = (
    *(b"__cudaPushCallConfiguration", b"__nv_lambda_preheader_injection", b"dim3"),
    *(b"exit", b"free", b"initializer_list", b"type_info"),
)
_PTXAS_THREADS = 8
_STUB_HEADERS = ("host_runtime.h", "math_functions.hpp")  # the generated launch code has these
# A damaged cache, or a file that cannot be taken apart, as with a #line in it.
_UNREADABLE = (msgspec.DecodeError, FileNotFoundError, ValueError, IndexError)
_PTX_VARIABLE = re.compile(
    rb"^(?:\.\w+ )*\.(?:global|const) \.align \d+ \.\w+ ([\w$]+).*\n", re.MULTILINE
)
_EMPTY_KERNEL = re.compile(rb"\.(?:visible |weak )?\.?entry _ZN3cub\w*11EmptyKernel[^}]*\}")
_PTX_NUMBERING = re.compile(rb"(\$str|__unnamed_|\$L__BB|__local_depot)[$\d]*|//.*")


class _Record(Versioned):
    key: str = ""
    own_files: list[str] = []
    passes: Passes | None = None  # None if the shortcut did not give the same device code
    has_host: bool = False  # it gave the same host symbols too
    module_id: bytes = b""


class _Pass(msgspec.Struct):
    """What a save needs of one run of the preprocessor. Its `Headers` take far longer to read."""

    parts: list[OwnPart | HeaderPart]
    inline_namespaces: set[bytes]
    names: set[bytes]
    uses: set[Use]
    pruned: list[bytes] | None = None  # for `uses`

    def pruned_for(self, uses: set[Use]) -> list[bytes] | None:
        return self.pruned if uses <= self.uses else None


class PrunedHeaders:
    """Of one unit."""

    def __init__(self, runner: Runner, unit: Unit, flags: Sequence[str]) -> None:
        self._opened = time.time_ns()
        self._runner = runner
        self._unit = unit
        self._flags = flags
        self._folder = unit.cache.folder.parent.with_name("pruned") / unit.cache.folder.name
        self._record = store.load_cache(self._folder / "record.json", _Record)
        self._pruning = threading.Lock()  # `tune` compiles on several threads

    @property
    def has_host(self) -> bool:
        """Whether it can make the whole object, and not only the device code."""
        return self._record.has_host and self._is_current()

    def _is_current(self) -> bool:
        return self._record.key == self._key(self._contents(self._record.own_files))

    def _contents(self, files: Collection[str]) -> dict[str, bytes]:
        return {
            file: Path(file).read_bytes() for file in files if self._unit.cache.inputs.get(file)
        }

    def _key(self, contents: Mapping[str, bytes]) -> str:
        inputs = dict(self._unit.cache.inputs)
        for file, content in contents.items():
            is_included = file != self._unit.source
            inputs[file] = digest_of(preprocessed.directives(content, is_included=is_included))
        return digest_of(inputs, self._flags)

    def compile(
        self,
        folder: Path,
        *,
        host: bool,
        module_id: bytes | None = None,
        replaced: Mapping[str, bytes] | None = None,
    ) -> ProcessResult | None:
        """Leave the fat binary in `folder`, and with `host` the object. None if that fails.

        It compiles the unit's inputs as they were hashed, or else not at all. `replaced` has other
        contents for some of the author's files.
        """
        contents, hashed = self._contents(self._record.own_files), self._unit.cache.inputs
        is_as_hashed = all(digest(content) == hashed[file] for file, content in contents.items())
        if not (is_as_hashed and contents.keys() >= set(replaced or ())):
            return None
        contents.update(replaced or {})
        if not (passes := self._record.passes) or self._key(contents) != self._record.key:
            return None
        passes.module_id_file(folder).write_bytes(module_id or self._record.module_id)
        try:
            finished = self._compile(passes, folder, contents, host=host)
        except _UNREADABLE:
            shutil.rmtree(self._folder, ignore_errors=True)
            return None
        return finished if finished.ok else None

    def _compile(
        self, passes: Passes, folder: Path, contents: Mapping[str, bytes], *, host: bool
    ) -> ProcessResult:
        chains = [*passes.devices, *[passes.host] * host]
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(partial(self._run_chain, passes, folder, contents), chains))
        if failed := next((each for each in results if not each.ok), None):
            return failed
        last = passes.run(self._runner, folder, passes.fatbin, *[passes.host_compiler] * host)
        return ProcessResult(last.returncode, [ln for r in (*results, last) for ln in r.lines])

    def _run_chain(
        self, passes: Passes, folder: Path, contents: Mapping[str, bytes], steps: list[Step]
    ) -> ProcessResult:
        output = file_after("-o", steps[0], folder)
        stored = self._folder / output.name
        known = msgspec.msgpack.decode(stored.read_bytes(), type=_Pass)
        skeleton = output.with_suffix(".skeleton")
        skeleton.write_bytes(preprocessed.skeleton(known.parts, contents))
        finished = passes.run(self._runner, folder, nvcc_passes.preprocessing(steps[0], skeleton))
        if not finished.ok:
            return finished
        own = output.read_bytes()
        uses = {use for use in uses_of(own, known.inline_namespaces) if use[1] in known.names}
        pruned = known.pruned_for(uses) or self._prune(stored, uses)
        output.write_bytes(preprocessed.put_together(own, pruned))
        return passes.run(self._runner, folder, *steps[1:])

    def _prune(self, stored: Path, uses: set[Use]) -> list[bytes]:
        with self._pruning:
            known = msgspec.msgpack.decode(stored.read_bytes(), type=_Pass)
            if pruned := known.pruned_for(uses):  # another thread has just done it
                return pruned
            headers = stored.with_suffix(".headers").read_bytes()
            known.uses |= uses
            known.pruned = msgspec.msgpack.decode(headers, type=Headers).pruned(known.uses)
            write_file(stored, msgspec.msgpack.encode(known))
            return known.pruned

    def prepare(self, own_files: Collection[str], inputs: CompileInputs) -> None:
        """When this was made, the unit had its plain object and the inputs of that compile."""
        if self._is_current():
            return
        own_files = {self._unit.source, *own_files}
        shutil.rmtree(self._folder, ignore_errors=True)
        record = self._record = _Record()  # no compile takes it until it has its key
        if passes := Passes.ask(self._runner, self._unit, self._flags):
            with (
                TemporaryDirectory() as plain,
                TemporaryDirectory() as pruned,
                suppress(*_UNREADABLE),
            ):
                self._try_out(passes, own_files, Path(plain), Path(pruned))
        if not record.passes:  # it is not tried again until a header or a directive changes
            record.own_files = [file for file in self._unit.cache.files if file in own_files]
        key = self._key(self._contents(record.own_files))
        unit = self._unit
        if not inputs.anew().changed_since(unit.command, unit.cache.files, self._opened):
            record.key = key
            store.save(self._folder / "record.json", record)

    def _try_out(self, passes: Passes, own: Collection[str], plain: Path, pruned: Path) -> None:
        record, run = self._record, partial(passes.run, self._runner, plain)
        for preprocess, *_ in (*passes.devices, passes.host):
            if not run([*preprocess, "-dD"]).ok:
                return
            record.own_files += self._take_apart(file_after("-o", preprocess, plain), own)
        front_ends = [steps[1] for steps in passes.devices]
        if not run(nvcc_passes.making_module_id(front_ends[0]), *front_ends[1:]).ok:
            return
        record.own_files = sorted(set(record.own_files))
        record.module_id = passes.module_id_file(plain).read_bytes()
        passes.module_id_file(pruned).write_bytes(record.module_id)
        contents = self._contents(record.own_files)
        is_whole = self._compile(passes, pruned, contents, host=True).ok
        if self._unit.source in contents and _ptx(plain) == _ptx(pruned):
            record.passes = self._with_threads(passes, pruned)
            record.has_host = is_whole and self._has_the_same_symbols(pruned / nvcc_passes.OBJECT)

    def _with_threads(self, passes: Passes, folder: Path) -> Passes:
        """If ptxas then makes the same machine code of what is in `folder`."""
        threaded = passes.with_ptxas_threads(min(machine.cores(), _PTXAS_THREADS))
        steps = [step for steps in threaded.devices for step in steps if nvcc_passes.is_ptxas(step)]
        usual = _machine_code(folder)
        is_same = threaded.run(self._runner, folder, *steps).ok and _machine_code(folder) == usual
        return threaded if is_same else passes

    def _take_apart(self, output: Path, own_files: Collection[str]) -> Iterator[str]:
        """Store one run of the preprocessor, and name the author's files in it."""

        @cache
        def own_path(name: str) -> str | None:
            path = absolute(name, self._unit.command.directory)
            return path if path in own_files and path in self._unit.cache.inputs else None

        text = output.read_bytes()
        output.write_bytes(preprocessed.without_macros(text))
        parts, headers = preprocessed.take_apart(text, own_path, self._runner.raise_if_cancelled)
        implied = list(_IMPLIED)
        for file in self._unit.cache.files:
            if file.endswith("/cuda_runtime_api.h") and ".cpp4." in output.name:
                stubs = (Path(file).parent / "crt" / name for name in _STUB_HEADERS)
                implied += (
                    n for s in stubs for n in NAME.findall(read_source(s.read_bytes()).code)
                )
        known = _Pass(parts, headers.inline_namespaces, headers.names, anywhere(implied))
        stored = self._folder / output.name
        write_file(stored, msgspec.msgpack.encode(known))
        write_file(stored.with_suffix(".headers"), msgspec.msgpack.encode(headers))
        return (part.path for part in parts if isinstance(part, OwnPart))

    def _has_the_same_symbols(self, pruned: Path) -> bool:
        def exported(path: Path) -> set[str]:
            symbols = defined_symbols(self._runner, path).items()
            return {
                name for name, kind in symbols if kind not in "WVu" and "_GLOBAL__N" not in name
            }

        plain = self._unit.object
        assert plain
        asked = undefined_symbols(self._runner, pruned) - undefined_symbols(self._runner, plain)
        return exported(pruned) == exported(plain) and not asked


def _machine_code(folder: Path) -> list[dict[str, bytes]]:
    return [loaded_parts(path.read_bytes()) for path in sorted(folder.glob("*.cubin"))]


def _ptx(folder: Path) -> list[list[bytes]]:
    return [_what_runs(path.read_bytes()) for path in sorted(folder.glob("*.ptx"))]


def _what_runs(ptx: bytes) -> list[bytes]:
    """What no code names is pruned too, such as cuRAND's tables and CUB's empty kernel."""
    ptx = _EMPTY_KERNEL.sub(b"", ptx)
    counts = Counter(re.findall(rb"[A-Za-z_$][\w$]*", ptx))
    used = _PTX_VARIABLE.sub(lambda found: found[0] * (counts[found[1]] > 1), ptx)
    return _PTX_NUMBERING.sub(rb"\1", used).split()
