"""Compiled objects, filed under a hash of all that went into them. An undo finds its object."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import msgspec

from trtllm_tui.binutils import fatbin
from trtllm_tui.cmake.compile_commands import CompileCommand
from trtllm_tui.cmake.compile_inputs import CompileInputs
from trtllm_tui.model.versioned import Versioned
from trtllm_tui.system import store
from trtllm_tui.system.files import copy_file, write_file
from trtllm_tui.system.hashes import differences, digest_of

KEPT_OBJECTS = 8
_COMMAND_LINE = "the command line"
_LOOKUPS = "the set of headers on the include path"


class Notes(msgspec.Struct, frozen=True):
    """What later runs need to know about one source."""

    host_key: str = ""  # the host code in `host_object`, the last that was compiled whole
    host_object: str = ""
    tried_key: str = ""  # the inputs with which precompiling was last tried
    is_refuted: bool = False  # the last plain compile refused what a shortcut had taken


class _Index(Versioned, kw_only=True):
    version: int = 2
    inputs: dict[str, str] = {}  # of the last compile: hashes by path, and its settings
    key: str = ""  # of `inputs`
    folders: dict[str, str] = {}  # while these hold the same names, it finds the same headers
    names: str = ""  # a hash of the names by which the inputs look for them
    objects: dict[str, str] = {}  # their hashes by path, oldest first
    host_digests: dict[str, str] = {}  # of those that have device code
    notes: Notes = Notes()


class ObjectCache:
    """The recent objects of one source.

    An object's `variant` says how it was made: `plain`, or the name of a shortcut.
    """

    def __init__(self, root: Path, source: str, command: CompileCommand, now: CompileInputs):
        self.folder = root / f"{Path(source).name}-{digest_of(source)[:8]}"
        self.source = source
        self._command = command
        self._now = now
        self._index = index = store.load_cache(self.folder / "index.json", _Index)
        self._settings = {
            _COMMAND_LINE: digest_of(command.compiler, command.flags),
            "the compiler or its environment": now.toolchains.of(command).digest,
        }
        self.files = [name for name in index.inputs if name.startswith("/")] or [source]
        self.inputs = {**now.snapshot.digests(self.files), **self._settings}
        self.inputs[_LOOKUPS] = index.inputs.get(_LOOKUPS, "")
        self.key, self._folders, self._names = index.key, index.folders, index.names
        has_same_folders = now.snapshot.matches(index.folders)
        if self.inputs == index.inputs and has_same_folders:
            return
        if has_same_folders and now.search(command).names_digest(self.files) == index.names:
            self.key = digest_of(self.inputs)[:20]  # the usual edit, which touches no #include
        else:
            self._read_inputs(self.files)
        if self.key == index.key:
            self._save_inputs()  # which spares the next run the lookups

    def _read_inputs(self, files: list[str]) -> None:
        self.files = files
        search = self._now.search(self._command)
        lookups, self._names = search.digest(files), search.names_digest(files)
        self._folders = self._now.snapshot.listed_folders
        self.inputs = {**self._now.snapshot.digests(files), **self._settings, _LOOKUPS: lookups}
        self.key = digest_of(self.inputs)[:20]

    def _save_inputs(self) -> None:
        self._index.inputs, self._index.key = self.inputs, self.key
        self._index.folders, self._index.names = self._folders, self._names
        self._save()

    def _save(self) -> None:
        store.save(self.folder / "index.json", self._index)

    @property
    def changes(self) -> list[str]:
        """The inputs that differ from the last compile's, or else what follows from those."""
        changed = [] if self.is_new else differences(self._index.inputs, self.inputs)
        return [name for name in changed if name != _LOOKUPS] or changed

    @property
    def is_edited(self) -> bool:
        return any(name.startswith("/") or name == _LOOKUPS for name in self.changes)

    def path(self, variant: str) -> Path:
        return self.folder / f"{self.key}.{variant}" / self.folder.name.rpartition("-")[0]

    def find(self, variants: Iterable[str], suffix: str = ".o") -> Path | None:
        paths = (Path(f"{self.path(variant)}{suffix}") for variant in variants)
        return next(filter(self.is_intact, paths), None)

    def is_intact(self, path: Path | str) -> bool:
        """Whether it is an object of this cache, with the bytes that were filed."""
        filed = self._index.objects.get(str(path))
        if filed and filed != self._now.snapshot.hashes.digest(path):
            del self._index.objects[str(path)]
            self.note(tried_key="")
        return str(path) in self._index.objects

    def add(
        self,
        variant: str,
        made: Path,
        files: Iterable[str],
        started_ns: int,
        keep: int = KEPT_OBJECTS,
    ) -> Path:
        """Move in what a compile that began at `started_ns` made from `files`."""
        self._now = self._now.anew()
        self._read_inputs(self._now.files(self._command, [self.source, *files]))
        if self._now.changed_since(self._command, self.files, started_ns):
            # What the compiler read is unknown, so file it where no later run will look.
            self.inputs["a file, while it was being compiled,"] = str(started_ns)
            self.key = digest_of(self.inputs)[:20]
        return self.add_as_hashed(variant, made, keep)

    def add_as_hashed(self, variant: str, made: Path, keep: int = KEPT_OBJECTS) -> Path:
        """Move in what is known to have been made from `inputs`."""
        destination = Path(f"{self.path(variant)}{made.suffix}")
        # After a rename into a new folder, watchdog holds back the next save for half a second.
        if self._command.is_cuda:  # with room, so that a library can take later device code
            write_file(destination, content := fatbin.with_room(made.read_bytes()))
            self._index.host_digests[str(destination)] = fatbin.host_digest(content)
        else:
            copy_file(made, destination)
        made.unlink()
        objects = self._index.objects
        objects.pop(str(destination), None)
        objects[str(destination)] = self._now.snapshot.hashes.digest(destination)
        self._prune(keep)
        self._save_inputs()
        return destination

    def host_digest(self, path: Path | None) -> str:
        """Equal for two objects of this cache only if they differ in no more than device code."""
        return self._index.host_digests.get(str(path), str(path))

    @property
    def is_new(self) -> bool:
        return not self._index.inputs

    @property
    def notes(self) -> Notes:
        return self._index.notes

    def note(self, **facts: str | bool) -> None:
        self._index.notes = msgspec.structs.replace(self.notes, **facts)
        self._save()

    def scratch(self, name: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def _prune(self, keep: int) -> None:
        kept = {*list(self._index.objects)[-keep:], self.notes.host_object}
        self._index.objects = {p: filed for p, filed in self._index.objects.items() if p in kept}
        self._index.host_digests = {p: d for p, d in self._index.host_digests.items() if p in kept}
        for folder in {path.parent for path in self.folder.glob("*/*")}:
            if not any(path.startswith(f"{folder}/") for path in self._index.objects):
                shutil.rmtree(folder)
