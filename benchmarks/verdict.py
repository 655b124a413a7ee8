"""On a GPU: how soon the sample has its verdict, and whether a change in speed can be trusted.

Usage: python benchmarks/verdict.py [--rounds 5] [PART...]
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from author import Author, set_keys
from edits import edit_kernel_body
from measuring import Samples, judge, once

from trtllm_tui.demo import create_demo
from trtllm_tui.model.report import Report
from trtllm_tui.model.request import Request
from trtllm_tui.model.verdict import CaseResult
from trtllm_tui.model.verdict_rows import format_details
from trtllm_tui.system import machine

RERUNS = 10
SAVES_IN_A_ROW = 10
KERNEL, CHECK = "kernels/rmsnorm.cu", "checks/rmsnorm.py"
# A fifth more rows, which do the work of others again.
SLOWER = [
    ("<<<rows,", "<<<rows + rows / 5,"),
    ("eps, width);\n}", "eps, width, rows);\n}"),
    ("float eps, int width)\n{", "float eps, int width, int rows)\n{"),
    ("int64_t{blockIdx.x} * packs", "int64_t{blockIdx.x % rows} * packs"),
]
HARMLESS = ("float squares = 0.0f", "float squares = 0.0f + 1e-30f * width")
ONE_SMALL_CASE = [(", (2048, 4096)]", "]"), ('"float32", "float16"', '"float16",')]


def save(author: Author, name: str, *changes: tuple[str, str]) -> tuple[Report, dict[str, float]]:
    text = (author.project / name).read_text()
    for old, new in changes:
        assert old in text, old
        text = text.replace(old, new)
    author.think()
    (author.project / name).write_text(text)
    return author.answer()


def cases(report: Report) -> tuple[CaseResult, ...]:
    return report.stage("check").details.cases


def link_to_verdict(what: str, report: Report, ended: dict[str, float]) -> float:
    seconds = ended["check"] - ended["compile"]
    load, check = report.stage("load").seconds, report.stage("check").seconds
    print(f"Link to verdict, {what}: {seconds:.3f} s (load {load:.3f}, check {check:.3f})")
    return seconds


def rerun_with_no_edit(author: Author) -> None:
    timings = []
    for _ in range(RERUNS):
        author.think()
        author.loop.submit(Request("check", recheck=True))
        report, _ = author.answer()
        timings += [case.timing for case in cases(report)]
    print(*format_details(report.stage("check").details), sep="\n")
    widest = max(abs(timing.change) for timing in timings)
    print(f"The widest move of {len(timings)} timings in {RERUNS} reruns: {widest:.1%}")
    judge("Changes reported with no edit", sum(timing.changed for timing in timings), at_most=0)


def slow_the_kernel(author: Author) -> None:
    report, ended = save(author, KERNEL, *SLOWER)
    link_to_verdict("all 12 cases", report, ended)
    large = [case.timing for case in cases(report) if "2048" in case.case]
    print("A fifth more rows:", ", ".join(f"{timing.change:+.0%}" for timing in large))
    missed = sum(not (timing.changed and timing.change > 0) for timing in large)
    judge("Slower cases not reported", missed, at_most=0)


def edit_launch_code(path: Path) -> None:
    text, guard = path.read_text(), f"rows == {time.time_ns()} || width == 0"
    path.write_text(re.sub(r"(rows == \d\d+ \|\| )?width == 0", guard, text, count=1))


def print_stages(report: Report) -> None:
    print("   ", ", ".join(f"{each.name} {each.seconds}" for each in report.stages if each.seconds))


class Saves:
    def __init__(self, author: Author, rounds: int) -> None:
        self._author = author
        self._rounds = range(rounds)
        self._kernel = author.project / KERNEL
        self.samples = Samples()

    def _save(self, work: str, edit: Callable[[Path], None]) -> None:
        started = time.perf_counter()
        edit(self._kernel)
        while (answer := self._author.answer())[1]["sync"] < started:
            pass  # the run that confirms an earlier save
        report, ended = answer
        self.samples.add(work, "verdict", ended["check"] - started)
        self.samples.add(work, "first case", ended["the first case"] - started)
        print_stages(report)

    def _rested(self, work: str, edit: Callable[[Path], None]) -> None:
        for _ in self._rounds:
            self._author.think()
            self._save(work, edit)

    def body(self) -> None:
        self._rested("body", edit_kernel_body)
        judge("Seconds after a kernel's body", self.samples["body", "verdict"], at_most=0.6)
        judge("To the first case", self.samples["body", "first case"], at_most=0.4)
        for _ in range(SAVES_IN_A_ROW):
            self._save("in a row", edit_kernel_body)
        ratio = self.samples["in a row", "verdict"] / self.samples["body", "verdict"]
        judge("A save straight after a verdict, over a rested one", ratio, at_most=1.3)

    def launch(self) -> None:
        self._rested("launch", edit_launch_code)
        judge("Seconds after its launch code", self.samples["launch", "verdict"], at_most=1.5)

    def served(self) -> None:
        for _ in self._rounds:
            self._author.think()
            self._once("--once beside the loop")
        if ("body", "verdict") in self.samples:
            more = (
                self.samples["--once beside the loop", "verdict"] - self.samples["body", "verdict"]
            )
            judge("Seconds that --once adds to a save", more, at_most=0.3)

    def alone(self) -> None:
        """The loop has been closed."""
        for _ in self._rounds:
            self._once("--once alone")
        judge("Seconds for --once alone", self.samples["--once alone", "verdict"], at_most=5)

    def _once(self, work: str) -> None:
        with self.samples.timing(work, "verdict"):
            edit_kernel_body(self._kernel)
            report, _ = once(self._author.project, "check")
        print_stages(report)

    def idle(self) -> None:
        import pynvml

        self._author.think()
        everyone = [psutil.Process(), *psutil.Process().children(recursive=True)]
        before = sum(sum(each.cpu_times()[:2]) for each in everyone)
        time.sleep(seconds := 2 * len(self._rounds))
        spent = sum(sum(each.cpu_times()[:2]) for each in everyone) - before
        judge("Percent of a core when idle", 100 * spent / seconds, at_most=1)
        pynvml.nvmlInit()
        used = pynvml.nvmlDeviceGetComputeRunningProcesses(pynvml.nvmlDeviceGetHandleByIndex(0))
        print(
            "MiB that each process holds on the GPU:", [(p.usedGpuMemory or 0) >> 20 for p in used]
        )

    def noise(self) -> None:
        rerun_with_no_edit(self._author)
        slow_the_kernel(self._author)

    def small(self) -> None:
        save(self._author, CHECK, *ONE_SMALL_CASE)
        what = "one small case of each target"
        taken = [link_to_verdict(what, *save(self._author, KERNEL, HARMLESS)) for _ in self._rounds]
        judge("Seconds from link to verdict", statistics.median(taken), at_most=0.3)


def main() -> None:
    loop_parts = ["body", "launch", "served", "idle", "noise", "small"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("parts", nargs="*", default=["peers", *loop_parts, "alone"])
    options = parser.parse_args()
    if not machine.gpus():
        sys.exit("This benchmark needs a GPU.")
    print(machine.gpus()[0])
    if "peers" in options.parts:
        subprocess.run([sys.executable, Path(__file__).with_name("peers.py")], check=True)
    with tempfile.TemporaryDirectory() as folder:
        project = create_demo(Path(folder, "demo"))
        set_keys(project, on_save="check")
        all_cases = (project / CHECK).read_text()
        with Author(project) as author:
            link_to_verdict("the first run", *author.answer())
            saves = Saves(author, options.rounds)
            for part in (part for part in loop_parts if part in options.parts):
                getattr(saves, part)()
        (project / CHECK).write_text(all_cases)
        if "alone" in options.parts:
            saves.alone()
        saves.samples.print_table(["verdict", "first case"])


if __name__ == "__main__":
    main()
