"""What a run reports as it goes. The screen and `--once` both read these."""

from collections.abc import Callable

import msgspec

from trtllm_tui.model.report import Diagnostic, Report, StageName, StageResult


class _Event(msgspec.Struct, frozen=True, tag=True, tag_field="event"):
    """As JSON, an event has its class's name under the key `event`."""


class RunStarted(_Event, frozen=True):
    until: StageName


class StageStarted(_Event, frozen=True):
    """A stage found work to do. One that is up to date only finishes."""

    name: StageName
    reason: str


class StageFinished(_Event, frozen=True):
    result: StageResult
    diagnostics: tuple[Diagnostic, ...] = ()


class Output(_Event, frozen=True):
    """Lines from a child process, untrusted: they may hold escape sequences."""

    lines: tuple[str, ...]


class Notice(_Event, frozen=True):
    """Something the workbench itself wants the user to know now."""

    text: str


class Job(msgspec.Struct, frozen=True):
    file: str
    seconds: float


class Progress(_Event, frozen=True):
    """How far the running stage is. `active` is what is compiling now, slowest first."""

    done: int
    total: int
    active: tuple[Job, ...] = ()
    seconds_left: float | None = None
    result: str = ""  # of the first case that failed, or else of the last that ran


class RunFinished(_Event, frozen=True):
    report: Report


class Served(_Event, frozen=True):
    """The events that follow come from the live loop of another process."""


class Pending(_Event, frozen=True):
    """The project's files that were saved and that no run has taken up yet."""

    files: tuple[str, ...]


Event = (
    RunStarted
    | StageStarted
    | StageFinished
    | Output
    | Notice
    | Progress
    | RunFinished
    | Pending
    | Served
)
Emit = Callable[[Event], None]
