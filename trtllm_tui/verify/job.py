"""What is checked, and with what."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from trtllm_tui.model.errors import WorkbenchError
from trtllm_tui.system.locate import find_program
from trtllm_tui.worker.messages.loading import Libraries, Registered
from trtllm_tui.workspace.project import Project
from trtllm_tui.workspace.project_files import ProjectFiles
from trtllm_tui.workspace.tools import Tools


class StockBuild(msgspec.Struct, frozen=True):
    """The stock targets as the unedited tree has them."""

    libraries: Libraries
    cuda_objects: Mapping[str, Path]  # by the project's path for the edited source


@dataclass(frozen=True)
class CheckJob:
    tools: Tools
    project: Project
    files: ProjectFiles
    libraries: Libraries
    own: Registered  # the project's part of what the libraries register
    is_trees_build: bool  # they are the tree's own, so a check may name its stock ops
    sanitize: bool
    nvcc: Path | None
    build_stock: Callable[[], StockBuild | str] | None = None  # or it says why it cannot
    is_provisional: bool = False  # all is checked again once the plain compile is done
    recheck: bool = False  # take nothing from an earlier check
    case: str = ""  # only the cases whose name holds this are run

    def cuda_tool(self, name: str) -> Path:
        beside = [self.nvcc.with_name(name)] if self.nvcc else []
        others = [find_program(name, self.project.environment), Path("/usr/local/cuda/bin", name)]
        if found := next((path for path in (*beside, *others) if path and path.is_file()), None):
            return found
        raise WorkbenchError(
            f"{name} was not found.", "It comes with the CUDA toolkit. Put its folder on PATH."
        )
