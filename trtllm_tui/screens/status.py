"""The top of the screen: the verdict, the stages, and what is going on."""

from collections.abc import Iterator

from textual.content import Content
from textual.widget import Widget

from trtllm_tui.model.events import Progress
from trtllm_tui.model.report import StageName, StageResult
from trtllm_tui.model.text import summarise
from trtllm_tui.session.stages import STAGES

from .state import RunState
from .verdict import install_status, verdict
from .wording import ACTIVE, BAD, CAUTION, GOOD, QUIET, dotted, duration, line, lines, spread, text

LOOKS = {
    "ran": ("✓", GOOD),
    "skipped": ("=", QUIET),
    "in part": ("◐", CAUTION),
    "failed": ("✗", BAD),
    "unavailable": ("○", CAUTION),
    "running": ("▶", ACTIVE),
    "behind": ("↓", QUIET),
    "not run": ("·", QUIET),
    "waiting": ("·", QUIET),
}
_BADGES = {
    "good": "$success",
    "partial": "$warning",
    "bad": "$error",
    "busy": "$primary",
    "idle": "$text-muted",
}


class StateView(Widget):
    """Drawn afresh from the state whenever that changes."""

    def __init__(self, state: RunState) -> None:
        super().__init__()
        self.state = state


class VerdictLine(StateView):
    def render(self) -> Content:
        tone, word, detail = verdict(self.state)
        badge = text(f" {word} ", f"bold $background on {_BADGES[tone]}")
        left = badge + " " + line(detail, "bold")
        right = install_status(self.state)
        if tone == "bad" and left.cell_length + right.cell_length + 2 > self.size.width:
            right = Content()  # where it failed matters more
        return spread(left, right, self.size.width)


class StageTable(StateView):
    def render(self) -> Content:
        return lines(*(self._row(name) for name in STAGES))

    def _row(self, name: StageName) -> Content:
        word = _status_word(self.state, name)
        mark, colour = LOOKS[word]
        seconds, reason = "", Content()
        if result := self.state.results.get(name):
            seconds = duration(result.seconds) if result.status in ("ran", "failed") else ""
            reason = dotted(*_reasons(result))
        elif word == "running" and self.state.active:
            elapsed = int(self.state.active_seconds)
            seconds = duration(elapsed).replace(".0", "") if elapsed else ""
            reason = line(self.state.active.reason)
        return Content.assemble(
            text(f"{mark} ", colour),
            text(f"{name:<10}", QUIET if mark in "·↓" else "bold"),
            text(f"{word:<11}", colour),
            text(f"{seconds:>6}  "),
            reason,
        )


class StageStrip(StateView):
    """The stages on one line, for when a pane needs the room."""

    def render(self) -> Content:
        looks = {name: LOOKS[_status_word(self.state, name)] for name in STAGES}
        gap = Content("   " if self.screen.has_class("-wide") else " ")
        return gap.join(text(f"{mark} {name}", colour) for name, (mark, colour) in looks.items())


class Activity(StateView):
    """Progress while a stage runs, and the saves that wait for a run."""

    def render(self) -> Content:
        pending, width = self.state.pending, self.size.width
        if progress := self.state.progress:
            waiting = text(f"{len(pending)} pending" if pending else "", CAUTION)
            return spread(dotted(*_progress(progress, width // 6)), waiting, width)
        return line(f"pending: {summarise(pending, 3)}" if pending else "", CAUTION)


def _status_word(state: RunState, name: StageName) -> str:
    result = state.results.get(name)
    if result is None:
        if state.active and state.active.name == name:
            return "running"
        return "waiting" if STAGES.index(name) <= STAGES.index(state.until) else "not run"
    if result.status == "not_run":
        return "behind" if result.details.behind else "not run"
    return "in part" if result.unverified and state.passed(name) else result.status


def _reasons(result: StageResult) -> Iterator[Content]:
    yield line(result.reason, "" if result.status in ("ran", "failed") else QUIET)
    if result.unverified:
        yield line(f"unverified: {'; '.join(result.unverified)}", CAUTION)


def _progress(progress: Progress, width: int) -> Iterator[Content]:
    if progress.total:  # make and ninja give it with their first line
        filled = min(width, width * progress.done // progress.total)
        bar = text("━" * filled, ACTIVE) + text("─" * (width - filled), QUIET)
        yield bar + f" {progress.done}/{progress.total}"
    if progress.seconds_left is not None:
        yield text(f"{duration(progress.seconds_left)} left")
    if progress.result:
        yield line(progress.result)
    for job in progress.active:
        yield line(job.file.rpartition("/")[2]) + text(f" {duration(job.seconds)}", QUIET)
