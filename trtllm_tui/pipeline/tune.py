"""`tune`: try the values that a check lists for the kernel's constants."""

import difflib
import itertools
import shutil
import statistics
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from trtllm_tui.cpp.constants import constant_names, values_of, with_values
from trtllm_tui.cpp.suffixes import is_code
from trtllm_tui.devbuild.compiler import ToolError
from trtllm_tui.devbuild.variants import VariantBuilder
from trtllm_tui.model.errors import UsageError, WorkbenchError
from trtllm_tui.model.events import Progress
from trtllm_tui.model.text import count, summarise
from trtllm_tui.model.tuning import Constant, Tuning, Variant
from trtllm_tui.model.verdict import Sample
from trtllm_tui.pipeline.outcome import diagnose
from trtllm_tui.pipeline.products import Compiled
from trtllm_tui.system.hashes import digest_of
from trtllm_tui.verify.job import CheckJob
from trtllm_tui.verify.results import CheckResults
from trtllm_tui.verify.timings import is_beyond_noise
from trtllm_tui.verify.variant_check import VariantCheck
from trtllm_tui.worker.messages.checks import DeclaredCase
from trtllm_tui.worker.messages.loading import Libraries
from trtllm_tui.workspace.project_files import ProjectFiles

_FINALISTS = 3
_ROUNDS = 3  # in which the winner and the present code take turns


def tune(job: CheckJob, results: CheckResults, compiled: Compiled) -> Tuning:
    """The present code has passed its checks."""
    cases = _tuned_cases(results)
    listed = cases[0].tune
    found = [find_constant(job.files, name) for name in listed]
    if not (timed := results.timed(cases)):
        reason = results.values_note or "none of its cases ran"
        raise WorkbenchError(f"Nothing can be timed: {reason}.", "Tune where there is a GPU.")
    timed = [case for case in timed if case.target == timed[0].target]
    if not compiled.dev_build:
        raise WorkbenchError(
            f"Each variant would take a build of the tree, as {compiled.needs_tree}."
        )
    names = [constant.name for _, constant in found]
    choices = [dict(zip(names, each, strict=True)) for each in itertools.product(*listed.values())]
    contents = {path: Path(path).read_bytes() for path, _ in found}
    builder = VariantBuilder(*compiled.dev_build, contents)
    check = VariantCheck(job, results, timed, ranked=len(choices), final=1 + 2 * _ROUNDS)
    sweep = _Sweep(job, check, builder, contents)
    try:
        return sweep.run(tuple(constant for _, constant in found), choices)
    finally:
        check.close()
        shutil.rmtree(sweep.folder, ignore_errors=True)


def _tuned_cases(results: CheckResults) -> list[DeclaredCase]:
    cases = [case for case in results.declared if case.tune and case.key in results.cases]
    if not cases:
        raise UsageError(
            "No check lists values to try.", 'Give check() some, as in tune={"kBlock": [128, 256]}.'
        )
    if others := [case for case in cases if case.tune != cases[0].tune]:
        targets = summarise(list(dict.fromkeys(case.target for case in (cases[0], *others))), 6)
        raise UsageError(
            f"Several checks list values to try: those of {targets}.", "Choose one with --case."
        )
    return cases


def find_constant(files: ProjectFiles, name: str) -> tuple[str, Constant]:
    """The compiled file that defines it. `name` may start with that file's name and a colon."""
    file, _, word = name.rpartition(":")
    found, names = [], set[str]()
    for path, own in files.by_path.items():
        if is_code(path) and f"/{own.project_path}".endswith(f"/{file}" if file else ""):
            content = Path(path).read_bytes()
            names |= constant_names(content)
            for span in values_of(content, word):
                line = content.count(b"\n", 0, span.start) + 1
                value = content[span.start : span.stop].decode(errors="replace")
                found.append((path, Constant(word, own.project_path, line, value)))
    if not found:
        near = difflib.get_close_matches(word, names, n=1)
        raise UsageError(
            f"No C++ or CUDA file of the project defines {name}.",
            f"Did you mean {near[0]}?" if near else f"Define it: `constexpr int {word} = ...;`.",
        )
    if len(found) > 1:
        places = summarise([f"{each.file}:{each.line}" for _, each in found], 6)
        raise UsageError(
            f"{name} is defined in {places}.",
            f'Rename one, or name the file, as in "{Path(found[0][0]).name}:{word}".',
        )
    return found[0]


class _Sweep:
    def __init__(
        self,
        job: CheckJob,
        check: VariantCheck,
        builder: VariantBuilder,
        contents: Mapping[str, bytes],
    ) -> None:
        self._job = job
        self._check = check
        self._builder = builder
        self._contents = contents
        self.folder = job.project.state / "tune"

    def run(self, constants: tuple[Constant, ...], choices: Sequence[dict[str, str]]) -> Tuning:
        tools = self._job.tools
        tools.notice(f"Trying {count(len(choices), 'variant')}.")
        shutil.rmtree(self.folder, ignore_errors=True)
        tried: list[tuple[Variant, Libraries | None]] = []
        best: list[Variant] = []  # the libraries of the others are deleted as it goes
        pool = ThreadPoolExecutor(self._builder.jobs)
        try:
            if len(choices) > 2 * self._builder.jobs:
                pool.submit(self._builder.prepare)  # if it fails, all are compiled the plain way
            built = [pool.submit(self._build, constants, values) for values in choices]
            for values, libraries in zip(choices, built, strict=True):
                tools.emit(Progress(len(tried), len(choices)))
                tried.append(self._try(values, libraries))
                best = sorted([*best, tried[-1][0]], key=_rank)
                if len(best) > _FINALISTS:
                    shutil.rmtree(self._folder_of(best.pop().values), ignore_errors=True)
        finally:
            pool.shutdown(cancel_futures=True)
        tried.sort(key=lambda each: _rank(each[0]))
        variants = [variant for variant, _ in tried]
        present_us, winner = self._check.present_us, None
        for place, (variant, its_libraries) in enumerate(tried[:_FINALISTS]):
            if not its_libraries or variant.values == {c.name: c.value for c in constants}:
                break
            if (checked := self._check.run_all(variant.values, its_libraries)).status == "passed":
                present_us, winner = self._against_present(variant, its_libraries)
                break
            variants[place] = checked
        ranked = tuple(sorted(variants, key=_rank))
        return Tuning(constants, self._check.case_names, ranked, present_us, winner)

    def _folder_of(self, values: Mapping[str, str]) -> Path:
        return self.folder / digest_of(values)[:16]

    def _build(self, constants: Sequence[Constant], values: Mapping[str, str]) -> Libraries:
        contents = {}
        for path, content in self._contents.items():
            file = self._job.files.by_path[path].project_path
            own = {each.name: values[each.name] for each in constants if each.file == file}
            contents[path] = with_values(content, own)
        return self._builder.build(contents, self._folder_of(values))

    def _try(
        self, values: dict[str, str], built: Future[Libraries]
    ) -> tuple[Variant, Libraries | None]:
        """With its libraries, if it passed."""
        try:
            variant = self._check.rank(values, built.result())
        except ToolError as error:
            errors = (d for d in diagnose(error.lines, self._job.files) if d.severity == "error")
            message = next((each.message for each in errors), error.reason)
            return Variant(values, "not_compiled", message=message), None
        return variant, built.result() if variant.status == "passed" else None

    def _against_present(
        self, variant: Variant, libraries: Libraries
    ) -> tuple[float, Variant | None]:
        """The best of many is lucky too, so it is timed anew."""
        sides = (self._job.libraries, libraries)
        rounds = [[self._check.run(variant.values, each) for each in sides] for _ in range(_ROUNDS)]
        if any(each.status != "passed" for both in rounds for each in both):
            return self._check.present_us, None
        present, new = (_sample(side) for side in zip(*rounds, strict=True))
        is_faster = new.median_us < present.median_us and is_beyond_noise(present, new)
        winner = replace(variant, microseconds=new.median_us) if is_faster else None
        return present.median_us, winner


def _rank(variant: Variant) -> float:
    return variant.microseconds or float("inf")


def _sample(runs: Sequence[Variant]) -> Sample:
    times = [each.microseconds or 0 for each in runs]
    median = statistics.median(times)
    return Sample(median, median - min(times))
