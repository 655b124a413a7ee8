"""What stages give to later ones, besides `ProjectFiles`, `Build` and `Registered`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from trtllm_tui.devbuild.compiler import Compiler
from trtllm_tui.devbuild.linker import DevLibrary
from trtllm_tui.verify.job import StockBuild
from trtllm_tui.worker.messages.loading import Libraries
from trtllm_tui.workspace.project_files import ProjectFile

Product = TypeVar("Product")


class Compiled(msgspec.Struct, frozen=True):
    probe: str | None  # the library through which a worker calls plugins
    needs_tree: str | None  # why no dev library can stand for the project
    provisional: bool  # a shortcut made some object, and its plain compile is still to come
    cuda_objects: Mapping[str, Path]  # by the project's path for the source
    idle_work: Callable[[], None]  # precompiling headers, or the full compile, between saves
    build_stock: Callable[[], StockBuild | str] | None = None  # if there are stock targets
    dev_build: tuple[Compiler, Mapping[str, DevLibrary]] | None = None  # unless it needs the tree

    @property
    def dev_libraries(self) -> dict[str, DevLibrary]:
        """By path."""
        libraries = self.dev_build[1].values() if self.dev_build else ()
        return {str(library.path): library for library in libraries}

    def host_source_keys(self) -> dict[str, str]:
        return {path: library.host_source_key for path, library in self.dev_libraries.items()}


class Loadable(msgspec.Struct, frozen=True):
    """The libraries that hold the project's latest code: dev libraries, or else the tree's."""

    libraries: Libraries


class Deferred(msgspec.Struct, frozen=True):
    """A part of `check` has been left for idle time."""


class Shipped(msgspec.Struct, frozen=True):
    """The tree's own libraries, up to date."""

    libraries: Libraries
    unread: tuple[ProjectFile, ...] = ()  # the project's files that only the wheel can still ship


class Wheel(msgspec.Struct, frozen=True):
    path: Path | None  # None where the workspace has no package


class Products:
    """What the stages of one run have given so far, by type."""

    def __init__(self) -> None:
        self._by_type: dict[type, object] = {}

    def add(self, *products: object) -> None:
        self._by_type |= {type(product): product for product in products}

    def get(self, kind: type[Product]) -> Product | None:
        found = self._by_type.get(kind)
        return found if isinstance(found, kind) else None
