"""Showing a run without the screen: a status line on a terminal, plain lines in a pipe."""

import shutil
import threading
import time
from pathlib import Path
from typing import TextIO

import click

from trtllm_tui.cli.printing import COLOURS, format_diagnostic
from trtllm_tui.model import events
from trtllm_tui.model.details import BuildDetails, LoadDetails
from trtllm_tui.model.report import Report, StageResult
from trtllm_tui.model.text import plain
from trtllm_tui.model.verdict import CheckDetails
from trtllm_tui.model.verdict_rows import format_details
from trtllm_tui.session.stages import STAGES, stages_until

_PIPE_PROGRESS_SECONDS = 20
_SHOWN_PROBLEMS = 20
_INDENT = " " * 11


class Reporter:
    """Takes events, from any thread, and writes them to `stream`."""

    def __init__(self, stream: TextIO, *, verbose: bool = False) -> None:
        self._stream = stream
        self._verbose = verbose
        self._is_terminal = stream.isatty()
        self._lock = threading.Lock()
        self._stage = ""
        self._is_served = False
        self._asked_for = STAGES
        self._last_progress = time.monotonic()

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            match event:
                case events.RunStarted(until):
                    self._asked_for = stages_until(until)
                case events.StageStarted(name, reason):
                    self._stage, self._last_progress = name, time.monotonic()
                    self._status(f"{name:<10} {reason} ...", in_pipe=self._verbose)
                case events.Progress():
                    self._progress(event)
                case events.Output(lines) if self._verbose:
                    self._print(plain("\n".join(lines)))
                case events.Notice(text):
                    self._print(_INDENT + plain(text))
                case events.StageFinished(result) if self._is_asked_for(result):
                    self._result(result)
                case events.Served():
                    self._is_served = True
                    self._print("The open workbench serves this command.")
                case events.RunFinished(report):
                    self._summary(report)

    def _is_asked_for(self, result: StageResult) -> bool:
        return result.status != "not_run" or result.name in self._asked_for

    def _print(self, text: str) -> None:
        click.echo(f"\r\x1b[K{text}" if self._is_terminal else text, file=self._stream)

    def _status(self, text: str, *, in_pipe: bool) -> None:
        if self._is_terminal:
            width = shutil.get_terminal_size().columns - 1
            click.echo(f"\r\x1b[K{plain(text)[:width]}", file=self._stream, nl=False)
        elif in_pipe:
            self._print(plain(text))

    def _progress(self, progress: events.Progress) -> None:
        count = f"{progress.done}/{progress.total}" if progress.total else ""
        left = f"about {progress.seconds_left:.0f} s left" if progress.seconds_left else ""
        files = ", ".join(Path(job.file).name for job in progress.active)
        is_due = time.monotonic() - self._last_progress > _PIPE_PROGRESS_SECONDS
        if is_due:
            self._last_progress = time.monotonic()
        text = "  ".join(filter(None, (count, left, files, progress.result)))
        self._status(f"{self._stage:<10} {text}", in_pipe=is_due)

    def _result(self, result: StageResult) -> None:
        status = click.style(f"{result.status.replace('_', ' '):<11}", COLOURS.get(result.status))
        seconds = f"{result.seconds:6.2f} s" if result.status != "not_run" else " " * 8
        self._print(f"{result.name:<10} {status} {seconds}  {plain(result.reason)}")
        if isinstance(result.details, LoadDetails):
            for creator in result.details.creators:
                fields = ", ".join(f"{each.name}: {each.type}" for each in creator.fields)
                where = f"version {creator.version}, namespace {creator.namespace!r}"
                self._print(_INDENT + plain(f"{creator.name}({fields}), {where}"))
        for line in result.details.usage_lines if isinstance(result.details, BuildDetails) else ():
            self._print(_INDENT + plain(line))
        # A live loop has mostly checked the save already, and this user has not seen that.
        is_news = result.status != "skipped" or self._is_served
        if isinstance(result.details, CheckDetails) and is_news:
            for line in format_details(result.details):
                self._print(_INDENT + plain(line))
        for item in result.unverified:
            self._print(f"{_INDENT}{click.style('unverified', 'yellow')}: {plain(item)}")

    def _summary(self, report: Report) -> None:
        for diagnostic in report.diagnostics[:_SHOWN_PROBLEMS]:
            self._print("\n" + format_diagnostic(diagnostic))
        if (hidden := len(report.diagnostics) - _SHOWN_PROBLEMS) > 0:
            self._print(f"\n{hidden} more problems are in the log.")
        if not report.ok and report.log:
            self._print(plain(f"\nLog: {report.log}"))
