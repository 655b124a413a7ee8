"""The headers that a compile looked for, found or not.

A compiler lists only the files that it read. Its object also goes stale when a header appears
earlier on the include path, or where `__has_include` found none. So each name in those files is
looked up again, everywhere that the compiler may have tried. Names under a false `#if` count too.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec

from trtllm_tui.system.hashes import digest_of
from trtllm_tui.system.snapshot import Snapshot

# Patterns, as a parser would take seconds over torch's headers. One name too many does no harm.
_NAME = rb'[ \t]*(?P<opening>["<])(?P<name>[^">\n]+)[">]'
_INCLUDE = re.compile(rb"#[ \t]*include(?P<next>_next)?(?:%s|\b)" % _NAME)
_TESTS = (
    re.compile(rb"has_include(?:_next)?__[ \t]*\(%s" % _NAME),
    re.compile(rb"has_include(?:_next)?[ \t]*\(%s" % _NAME),
    re.compile(rb"HAS_INCLUDE\w*[ \t]*\(%s" % _NAME),  # the usual name of a macro around it
)
_NAME_IN_MACRO = re.compile(rb'define[ \t]+\w+[ \t]+["<]([^">\n]+\.(?:h\w*|cuh|in[cl]))[">]')
_EMBEDDED = re.compile(rb'\.incbin[ \t]*\\?"([^"\\\n]+)')


class _Names(msgspec.Struct, frozen=True, dict=True):
    quoted: frozenset[str]  # looked for on the path only if they are not beside the file
    on_path: frozenset[str]
    tested: frozenset[str]  # those whose absence is no error
    embedded: frozenset[str]  # read by the assembler, which lists nothing
    has_computed: bool  # a macro gives the name

    @cached_property
    def digest(self) -> str:
        names = (self.quoted, self.on_path, self.tested, self.embedded)
        return digest_of([sorted(each) for each in names], self.has_computed)[:16]


class _Lookups(msgspec.Struct, frozen=True):
    found: tuple[str, ...]
    digest: str


@lru_cache(maxsize=1 << 15)
def _names_in(file: str, digest: str) -> _Names:
    text = Path(file).read_bytes() if digest else b""
    includes = list(_INCLUDE.finditer(text))
    named = [found for found in includes if found["name"]]
    tests = [found["name"] for pattern in _TESTS for found in pattern.finditer(text)]
    tested = frozenset(map(os.fsdecode, [*tests, *_NAME_IN_MACRO.findall(text)]))
    quoted = {each for each in named if each["opening"] == b'"' and not each["next"]}
    return _Names(
        quoted=tested | {os.fsdecode(each["name"]) for each in quoted},
        on_path=tested | {os.fsdecode(each["name"]) for each in named if each not in quoted},
        tested=tested,
        embedded=frozenset(map(os.fsdecode, _EMBEDDED.findall(text))),
        has_computed=len(named) < len(includes),
    )


class HeaderSearch:
    """Lookups along one include path, by a compiler that runs in `directory`."""

    def __init__(self, snapshot: Snapshot, include_path: Sequence[str], directory: str) -> None:
        self._snapshot = snapshot
        self._folders = [f"{folder.rstrip('/')}/" for folder in include_path]
        self._directory = f"{directory}/"
        self._by_name: dict[str, list[str]] = {}
        self._by_file: dict[str, _Lookups] = {}

    def digest(self, files: Iterable[str]) -> str:
        """It changes when a lookup from one of these files would end differently."""
        return digest_of("".join(self._lookups(file).digest for file in files))

    def names_digest(self, files: Iterable[str]) -> str:
        """While this and the folders' listings stay the same, so does `digest`."""
        names = "".join(self._names(file).digest for file in files)
        return digest_of(names, self._folders)

    def found(self, files: Iterable[str]) -> set[str]:
        """Every file that one of those lookups could end at."""
        return {path for file in files for path in self._lookups(file).found}

    def embedded(self, files: Iterable[str]) -> list[str]:
        """The files that `.incbin` reads."""
        names = sorted({name for file in files for name in self._names(file).embedded})
        folders = [self._directory, *self._folders]
        return [path for name in names for path in self._matches(folders, name)]

    def tested_folders(self, files: Iterable[str]) -> set[str]:
        """Where a header may have been that these files test for, and that is nowhere now."""
        return {
            f"{folder}{name}".rpartition("/")[0]
            for file in files
            for name in self._names(file).tested
            if not any(self._matches([_folder_of(file), *self._folders], name))
            for folder in (_folder_of(file), *self._folders)
        }

    def _names(self, file: str) -> _Names:
        return _names_in(file, self._snapshot.digest(file))

    def _lookups(self, file: str) -> _Lookups:
        if file not in self._by_file:
            names, own_folder = self._names(file), _folder_of(file)
            # Whatever asked for this file, by a macro or by a flag, did so by one of these names.
            own_names = {file[len(each) :] for each in self._folders if file.startswith(each)}
            found = {path for name in names.on_path | own_names for path in self._on_path(name)}
            for name in names.quoted:
                beside = filter(os.path.isfile, self._matches([own_folder], name))
                found.update(list(beside) or self._on_path(name))
            if names.has_computed:
                found.update(own_folder + name for name in self._snapshot.names_in(own_folder))
            paths = tuple(sorted(found))
            self._by_file[file] = _Lookups(paths, digest_of(paths)[:16])
        return self._by_file[file]

    def _on_path(self, name: str) -> list[str]:
        if name not in self._by_name:
            self._by_name[name] = list(self._matches(self._folders, name))
        return self._by_name[name]

    def _matches(self, folders: Sequence[str], name: str) -> Iterator[str]:
        """It goes by the names in folders, so that a few folders stand for all absent files."""
        if name.startswith("/"):
            folders, name = [_folder_of(name)], name.rpartition("/")[2]
        steps = [step for step in name.split("/") if step not in ("", ".")]
        for path in folders:
            for step in steps:
                if step != ".." and step not in self._snapshot.names_in(path):
                    break
                path += f"{step}/"
            else:
                yield path[:-1]


def _folder_of(file: str) -> str:
    return file[: file.rfind("/") + 1]
