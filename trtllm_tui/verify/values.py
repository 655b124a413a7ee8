"""The value check: which cases can run here, and what became of each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from trtllm_tui.model.errors import UsageError, WorkbenchError
from trtllm_tui.model.events import Progress
from trtllm_tui.model.report import Diagnostic
from trtllm_tui.model.text import count, summarise
from trtllm_tui.model.verdict import Sample, Timing
from trtllm_tui.model.verdict_rows import duration
from trtllm_tui.system import machine
from trtllm_tui.verify.job import CheckJob
from trtllm_tui.verify.results import CheckResults
from trtllm_tui.verify.sanitizer import Sanitizer
from trtllm_tui.verify.timings import against_stock, known_bandwidth, record_bandwidth
from trtllm_tui.worker.messages import Place
from trtllm_tui.worker.messages.checks import (
    Bandwidth,
    CaseFinished,
    CaseKey,
    CaseStarted,
    CaseWarning,
    CheckValues,
    Contract,
    DeclaredCase,
    ExtraCheckStarted,
    PrepareCases,
)
from trtllm_tui.workers.check_files import CHECKS_FOLDER, check_files
from trtllm_tui.workers.pool import WorkerError

_IF_HUNG = "Look for a loop that never ends. If it is only slow, give check() a longer `timeout`."
_NOT_NAMED = "no check in checks/ names it; `trtllm-tui new check NAME` writes one"
_MOST_SPARES = 4
_GPU_BYTES_PER_SPARE = 16 << 30  # of which a context takes about a twentieth


class ValueCheck:
    """`find_obstacle` says why a GPU could not run a case's target, if it could not."""

    def __init__(
        self,
        job: CheckJob,
        results: CheckResults,
        find_obstacle: Callable[[DeclaredCase], str | None],
    ) -> None:
        self._job = job
        self._find_obstacle = find_obstacle
        self._results = results
        self._hints: dict[CaseKey, str | None] = {}  # by the case that failed
        self._places: dict[CaseKey, Place | None] = {}
        self._running: CaseStarted | ExtraCheckStarted | None = None
        self._finished: set[CaseKey] = set()
        self._total = 0
        self._bandwidth: float | None = None

    def run(self) -> None:
        results = self._results
        runnable = [case for case in self._chosen() if self._admit(case)]
        if not machine.gpus():
            results.values_note = "this machine has no GPU"
        elif runnable:
            self._total = len(runnable)
            self._ask_worker(runnable)
        elif not results.declared:
            results.values_note = results.values_note or "there is no check in checks/"
        failed = dict.fromkeys(target for target, _ in self._hints)
        results.diagnostics += map(self._diagnostic, failed)
        results.unverified += self._gaps()

    def _chosen(self) -> list[DeclaredCase]:
        """The others are taken out of the results."""
        results, text = self._results, self._job.case
        kept = {key: c for key, c in results.cases.items() if text.lower() in c.key.lower()}
        if results.cases and not kept:
            names = summarise([case.key for case in results.cases.values()], 6)
            raise UsageError(f'The name of no case holds "{text}".', f"There are {names}.")
        if others := len(results.cases) - len(kept):
            results.unverified.append(f'values of {count(others, "case")} without "{text}"')
        results.cases = kept
        return [case for case in results.declared if case.key in kept]

    def _admit(self, case: DeclaredCase) -> bool:
        """Say whether a GPU could run the case; if not, its result says why."""
        obstacle = self._find_obstacle(case)
        if case.kind != "plugin" and not obstacle:
            self._results.callable_ops.append(case.target)
        if not case.has_reference:
            obstacle = "its check has no reference"
        elif case.against_stock and not self._results.stock:
            obstacle = obstacle or self._results.why_no_stock
        if obstacle:
            self._update(case.key, message=obstacle)
        return not obstacle

    def _ask_worker(self, cases: Sequence[DeclaredCase]) -> None:
        job, results = self._job, self._results
        sanitizer = Sanitizer(job) if job.sanitize else None
        self._bandwidth = known_bandwidth(job.project)
        task = value_task(job, results, cases)
        job.tools.workers.expect(CheckValues, CheckValues.warm_up, spare_count())
        try:
            answer = job.tools.workers.call(
                job.tools.runner,
                replace(task, measures_bandwidth=not (self._bandwidth or sanitizer)),
                warm_up=() if sanitizer else CheckValues.warm_up,
                wrapper=sanitizer.command if sanitizer else (),
                on_message=self._hear,
            )
            results.values_note = answer.obstacle
            results.imports += answer.imports
            if not answer.obstacle and (work := preparation_for(job, answer.imports)):
                job.tools.workers.prepare(CheckValues, CheckValues.warm_up, work)
        except WorkerError as error:
            results.imports += job.libraries.python_files  # it never said which it imported
            if isinstance(self._running, ExtraCheckStarted):
                self._note_lost_extras(self._running, error)
            elif self._running and not error.file:
                hint = _IF_HUNG if error.timed_out else error.hint
                self._fail(self._running.key, error.message.rstrip("."), hint)
            else:
                raise
        finally:
            if sanitizer:
                results.diagnostics += sanitizer.findings()

    def _hear(self, message: object) -> None:
        match message:
            case CaseStarted() | ExtraCheckStarted():
                self._running = message
            case Bandwidth(measured):
                self._bandwidth = measured
                record_bandwidth(self._job.project, measured)
            case CaseWarning():
                self._warn(message)
            case CaseFinished(key):
                self._update(key, error=message.error, timing=_timing(message, self._bandwidth))
                self._update(key, status=message.status, message=message.message)
                if message.status == "failed":
                    self._hints[key], self._places[key] = message.hint, message.place
                self._finished.add(key)
                self._show_progress(next(iter(self._hints), key))

    def _show_progress(self, key: CaseKey) -> None:
        case = self._results.cases[key]
        time = f" in {duration(case.timing.median_us)}" if case.timing else ""
        result = f"{case.key}: {case.status.replace('_', ' ')}{time}"
        self._job.tools.emit(Progress(len(self._finished), self._total, result=result))

    def _note_lost_extras(self, running: ExtraCheckStarted, error: WorkerError) -> None:
        if running.if_it_ends:
            self._warn(running.if_it_ends)
        self._results.unverified.append(
            f"large values and graph capture, from {running.key[0]} on: "
            f"{running.what} ended the process ({error.message.rstrip('.')})"
        )

    def _warn(self, warning: CaseWarning) -> None:
        case = self._results.cases[warning.key]
        message = f"{case.target}, {case.case}: {warning.message}"
        diagnostic = Diagnostic("warning", message, case.file, case.line, warning.hint)
        self._results.diagnostics.append(diagnostic)

    def _fail(self, key: CaseKey, message: str, hint: str | None) -> None:
        self._update(key, status="failed", message=message, timing=None)
        self._hints[key] = hint

    def _update(self, key: CaseKey, **changes: Any) -> None:
        cases = self._results.cases
        if key not in cases:
            raise WorkbenchError(
                "The checks declared other cases when they were read a second time.",
                "Run again. If they choose shapes at random, give that choice a fixed seed.",
            )
        cases[key] = msgspec.structs.replace(cases[key], **changes)

    def _diagnostic(self, target: str) -> Diagnostic:
        """One for each target: its other cases mostly fail for the same cause."""
        cases = self._results.cases.values()
        first, *others = (c for c in cases if c.target == target and c.status == "failed")
        also = [f"Also failed: {summarise([c.case for c in others], 4)}."] if others else []
        message = f"{target}, {first.case}: {first.message}"
        hint = self._hints[target, first.case]
        file, line = self._places.get((target, first.case)) or (None, first.line)
        file = self._job.files.display_path(file) if file else first.file
        return Diagnostic("error", message, file, line, hint, notes=tuple(also))

    def _gaps(self) -> list[str]:
        """Whose values nobody has compared, and why."""
        results = self._results
        checked = {case.name for case in results.declared}
        are_unread = not checked and check_files(self._job.project.root)
        unnamed = results.values_note if are_unread else None
        reasons = {n: unnamed or _NOT_NAMED for n in self._job.own.names if n not in checked}
        for case in results.cases.values():
            if case.status == "not_checked":
                not_run = results.values_note or "an earlier case ended the process"
                reasons[case.target] = case.message or not_run
        by_reason: dict[str, list[str]] = {}
        for name, reason in reasons.items():
            by_reason.setdefault(reason, []).append(name)
        gaps = [f"values of {summarise(names, 4)}: {why}" for why, names in by_reason.items()]
        return [*gaps, *(gap for contract in results.contracts for gap in _untested(contract))]


def value_task(job: CheckJob, results: CheckResults, cases: Sequence[DeclaredCase]) -> CheckValues:
    return CheckValues(
        job.libraries,
        check_files(job.project.root),
        tuple(sorted({case.target for case in cases})),
        job.sanitize,
        usage={name: each.usage for each in results.contracts for name in each.targets},
        stock=results.stock.libraries if results.stock else None,
        cases=tuple(case.key for case in cases),
    )


def preparation_for(job: CheckJob, imports: Sequence[str]) -> PrepareCases | None:
    can_be_read_ahead = not _imports_the_project(job, imports)
    work = PrepareCases(check_files(job.project.root), job.libraries.tensorrt)
    return work if can_be_read_ahead else None


def spare_count() -> int:
    """A worker takes longer to get its GPU ready than a save takes, so several take turns."""
    return max(1, min(_MOST_SPARES, machine.gpus()[0].memory // _GPU_BYTES_PER_SPARE))


def _imports_the_project(job: CheckJob, imports: Sequence[str]) -> bool:
    """Then the checks cannot be read before the save."""
    root = job.project.root
    return any(
        (path.is_relative_to(root) or path.is_relative_to(job.files.root))
        and not path.is_relative_to(root / CHECKS_FOLDER)
        for path in map(Path, imports)
        if path.parent.name not in ("torch", "triton")
    )


def _untested(contract: Contract) -> Iterator[str]:
    for accepted, lack in (
        (contract.untested_types, "such a type"),
        (contract.untested_formats, "enough axes for such a format"),
    ):
        if accepted:
            names = ", ".join(accepted)
            yield f"values of {contract.plugin} in {names}: it accepts that, and no case has {lack}"


def _timing(result: CaseFinished, bandwidth: float | None) -> Timing | None:
    median, reference = result.median_us, result.reference_us
    if not median:
        return None
    stock = Sample(result.stock_us, result.stock_spread_us) if result.stock_us else None
    return Timing(
        median_us=round(median, 3),
        spread_us=round(result.spread_us, 3),
        bytes_per_second=round(result.bytes / median * 1e6),
        bandwidth_share=round(result.bytes / median * 1e6 / bandwidth, 3) if bandwidth else None,
        reference_us=round(reference, 3) if reference else None,
        ratio=round(median / reference, 4) if reference else None,
        stock=against_stock(stock, Sample(median, result.spread_us)) if stock else None,
    )
