"""The value check of many builds of the project, each in a worker of its own."""

from collections.abc import Sequence
from dataclasses import replace

from trtllm_tui.model.tuning import Variant
from trtllm_tui.verify.job import CheckJob
from trtllm_tui.verify.results import CheckResults
from trtllm_tui.verify.values import preparation_for, spare_count, value_task
from trtllm_tui.worker.messages.checks import CaseFinished, CaseKey, CheckValues, DeclaredCase
from trtllm_tui.worker.messages.loading import Libraries
from trtllm_tui.workers.pool import WorkerError

# Starting and ending CUDA is most of what a variant costs. The finalists get the usual worker.
_RANKING = ("check.gpu:use_two_queues", *CheckValues.warm_up)


class VariantCheck:
    """`timed` are the cases that rank a build. There will be `ranked` runs, then `final`."""

    def __init__(
        self,
        job: CheckJob,
        results: CheckResults,
        timed: Sequence[DeclaredCase],
        ranked: int,
        final: int,
    ) -> None:
        self._job = job
        self._brief = replace(value_task(job, results, timed), has_extras=False)
        self._whole = value_task(job, results, results.timed(results.declared))
        self._preparation = preparation_for(job, results.imports)
        self._left = {_RANKING: ranked, CheckValues.warm_up: final}
        present = [results.cases[case.key] for case in timed]
        self.case_names = tuple(case.key for case in present)
        self.present_us = sum(case.timing.median_us for case in present if case.timing)
        self._start_workers()

    def _start_workers(self) -> None:
        room = 2 * spare_count()
        for warm_up, left in self._left.items():
            count = max(0, min(left, room))
            self._job.tools.workers.start_ahead(CheckValues, warm_up, count, self._preparation)
            room -= count

    def close(self) -> None:
        self._job.tools.workers.dismiss(CheckValues, _RANKING)

    def rank(self, values: dict[str, str], libraries: Libraries) -> Variant:
        return self._run(values, replace(self._brief, libraries=libraries), _RANKING)

    def run(self, values: dict[str, str], libraries: Libraries) -> Variant:
        return self._run(values, replace(self._brief, libraries=libraries))

    def run_all(self, values: dict[str, str], libraries: Libraries) -> Variant:
        """Every case that the present code has passed."""
        return self._run(values, replace(self._whole, libraries=libraries))

    def _run(
        self,
        values: dict[str, str],
        task: CheckValues,
        warm_up: tuple[str, ...] = CheckValues.warm_up,
    ) -> Variant:
        tools, finished = self._job.tools, dict[CaseKey, CaseFinished]()

        def hear(message: object) -> None:
            if isinstance(message, CaseFinished):
                finished[message.key] = message

        try:
            tools.workers.call(tools.runner, task, warm_up=warm_up, on_message=hear)
        except WorkerError as error:
            if len(finished) < len(task.cases or ()):  # else a test that only warns has ended it
                return Variant(
                    values, "hung" if error.timed_out else "crashed", None, error.message
                )
        finally:
            self._left[warm_up] -= 1
            self._start_workers()
        for key in task.cases or ():
            if not (result := finished.get(key)) or not result.median_us:
                why = result.message if result and result.message else "it could not be timed"
                return Variant(values, "wrong", message=f"{' '.join(key)}: {why}")
        return Variant(values, "passed", round(sum(e.median_us or 0 for e in finished.values()), 3))
