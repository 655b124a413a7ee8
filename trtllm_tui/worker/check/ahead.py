"""The cases with their inputs and references, made before the save and used if nothing changed."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple, Sequence

from trtllm_tui.worker import channel, tracebacks
from trtllm_tui.worker.check import files
from trtllm_tui.worker.check.case_check import PREPARING_SECONDS, reference_time
from trtllm_tui.worker.check.files import Case
from trtllm_tui.worker.check.reference import CaseData
from trtllm_tui.worker.check.stock import Original, StockData
from trtllm_tui.worker.libraries import open_library
from trtllm_tui.worker.messages.checks import PrepareCases
from trtllm_tui.worker.messages.loading import Libraries
from trtllm_tui.worker.stamps import Stamps

_KEPT_BYTES = 1 << 30  # of inputs and expected outputs
_NOT_FILES = ("/proc/", "/sys/", "/dev/")


class DataCache:
    """Each case's inputs and expected outputs. The oldest are let go when they grow large."""

    def __init__(self) -> None:
        self._all: dict[object, CaseData] = {}
        self._held: dict[object, int] = {}

    @property
    def is_full(self) -> bool:
        return sum(self._held.values()) > _KEPT_BYTES

    def get(self, case: Case, original: Original | None = None) -> CaseData:
        channel.doing("making the inputs and running the reference", PREPARING_SECONDS)
        key = (id(case), original)
        new = StockData(case, original) if original else CaseData(case, "cuda")
        data = self._all.setdefault(key, new)
        if key not in self._held:
            while self.is_full:
                oldest = next(iter(self._held))
                self._all[oldest].release()
                del self._held[oldest]
            self._held[key] = data.held_bytes
        return data


class _Prepared(NamedTuple):
    task: PrepareCases
    read: Stamps
    cases: list[Case]
    cache: DataCache


_prepared: _Prepared | None = None


def cases_and_data(
    check_files: Sequence[str], libraries: Libraries
) -> tuple[list[Case], DataCache]:
    if not _prepared:
        return _cases_with_references(check_files, libraries), DataCache()
    task = _prepared.task
    is_for_these = task.check_files == check_files and task.tensorrt in (None, libraries.tensorrt)
    if not (is_for_these and _prepared.read.are_current()):
        channel.give_up_as_outdated()
    return _prepared.cases, _prepared.cache


def prepare(task: PrepareCases) -> None:
    """It stops early for the task. After an error, another worker meets it and reports it."""
    global _prepared
    if channel.has_task():
        return
    read, cache = Stamps(), DataCache()

    def note_file(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not _prepared and not isinstance(arguments[0], int):
            path = str(Path(os.fsdecode(arguments[0])).absolute())
            if tracebacks.is_editable(path) and not path.startswith(_NOT_FILES):
                read.add(path)

    for folder in {Path(file).parent for file in task.check_files}:
        read.add(str(folder), *map(str, folder.rglob("*")))  # a library may read them unheard
    sys.addaudithook(note_file)
    try:
        if task.tensorrt:
            read.add(task.tensorrt)
            open_library(task.tensorrt)
        cases = _cases_with_references(task.check_files)
        for case in (case for case in cases if callable(case.check.reference)):
            if channel.has_task() or cache.is_full:
                break
            data = cache.get(case)
            _ = data.reference_outputs, reference_time(data)
    except Exception:
        channel.give_up_as_outdated()
    channel.doing("waiting for its task")
    _prepared = _Prepared(task, read, cases, cache)


def _cases_with_references(
    check_files: Sequence[str], libraries: Libraries | None = None
) -> list[Case]:
    return [case for case in files.read_cases(check_files, libraries) if case.check.reference]
