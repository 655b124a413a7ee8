"""Checking what torch asks of an op, beyond the right values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import List, Literal

from trtllm_tui.worker.messages import Place, Task
from trtllm_tui.worker.messages.loading import Libraries

Aspect = Literal["call", "schema", "fake kernel", "torch.compile", "strides"]


@dataclass(frozen=True)
class OpProblem:
    aspect: Aspect
    message: str
    hint: str | None
    place: Place
    is_warning: bool = False


@dataclass(frozen=True)
class Traced:
    """What the fake kernel and torch.compile showed of a sound op. They run no device code."""

    outputs: str  # a hash of the shapes and types that the real calls gave
    warnings: tuple[OpProblem, ...]
    unchecked: tuple[str, ...]


@dataclass
class OpContract:
    """What was found of one op or function. It is sent again as each aspect begins."""

    target: str
    place: Place  # of its first check
    problems: list[OpProblem] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    running: Aspect | None = None  # None once it is complete
    has_gpu: bool = False
    traced: Traced | None = None


@dataclass(frozen=True)
class CheckOps(Task[List[str]]):
    """Sends an `OpContract` for each of the `targets`, and returns the modules that it imported."""

    handler = "check.op.contract:check_ops"
    libraries: Libraries
    check_files: tuple[str, ...]
    targets: tuple[str, ...]
    architecture: int  # for which Triton compiles where there is no GPU
    is_stock: bool = False  # the libraries hold the tree's unedited code
    traced: dict[str, Traced] = field(default_factory=dict)  # by target, with the same host code
