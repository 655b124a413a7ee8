"""The contracts of ops and functions. They take seconds, so the live loop leaves them for later."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from trtllm_tui.model.report import Diagnostic
from trtllm_tui.model.verdict import OpContractResult, Verdict, Violation
from trtllm_tui.model.versioned import Versioned
from trtllm_tui.system import store
from trtllm_tui.verify.contracts import IF_STOCKS_FAULT
from trtllm_tui.verify.fingerprint import CheckFingerprint
from trtllm_tui.verify.job import CheckJob, StockBuild
from trtllm_tui.worker.messages.checks import STOCK_SUFFIX, CheckValues
from trtllm_tui.worker.messages.ops import CheckOps, OpContract, OpProblem, Traced
from trtllm_tui.workers.check_files import check_files, checks_name
from trtllm_tui.workers.pool import WorkerError
from trtllm_tui.workspace.project_files import ProjectFiles

_USUAL_ARCHITECTURE = 90


class _LastTraced(Versioned):
    """Importing Dynamo and tracing take seconds, and an edit of device code changes neither."""

    fingerprint: str = ""
    imports: list[str] = []
    targets: dict[str, Traced] = {}


def _traced_path(job: CheckJob) -> Path:
    return job.project.state / "stages" / "check-traced.json"


def _last_traced(job: CheckJob, fingerprint: CheckFingerprint) -> _LastTraced:
    last = store.load_cache(_traced_path(job), _LastTraced)
    holds = last.targets and last.fingerprint == fingerprint.of_host_code(last.imports)
    return last if holds and not job.recheck else _LastTraced()


def start_ahead(job: CheckJob, fingerprint: CheckFingerprint) -> None:
    """The other workers of the check are then forks, and do not each import torch."""
    if job.own.ops or checks_name(job.project.root, "Function"):
        job.tools.workers.start_ahead(CheckOps, _warm_up(job, _last_traced(job, fingerprint)))


def _warm_up(job: CheckJob, last: _LastTraced) -> tuple[str, ...]:
    if job.own.python_ops or not job.own.ops or checks_name(job.project.root, "Function"):
        return ("python_ops:import_compilers", *CheckValues.warm_up)
    if job.tools.workers.keep_warm or not last.targets:
        return ("python_ops:import_dynamo", *CheckValues.warm_up)
    return CheckValues.warm_up


def check_op_contracts(
    job: CheckJob, fingerprint: CheckFingerprint, targets: Sequence[str]
) -> tuple[list[OpContract], list[str]]:
    """Also returns the modules that were imported."""
    configured = re.search(r"\d+", job.project.config.build.architectures or "")
    architecture = int(configured[0]) if configured else _USUAL_ARCHITECTURE
    task = CheckOps(job.libraries, check_files(job.project.root), tuple(targets), architecture)
    last = _last_traced(job, fingerprint)
    warm_up = _warm_up(job, last)
    found, imports = _ask(job, replace(task, traced=last.targets), warm_up)
    imports = sorted({*imports, *last.imports})
    traced = {name: contract.traced for name, contract in found.items() if contract.traced}
    store.save(_traced_path(job), _LastTraced(fingerprint.of_host_code(imports), imports, traced))
    broken = tuple(name for name, contract in found.items() if _errors(contract))
    stock = job.build_stock() if broken and job.files.stock.ops and job.build_stock else None
    if isinstance(stock, StockBuild):
        task = replace(task, libraries=stock.libraries, targets=broken, is_stock=True)
        for name, unedited in _ask(job, task, warm_up)[0].items():
            excuse_stocks_faults(job.files, found[name], unedited)
    return list(found.values()), imports


def excuse_stocks_faults(files: ProjectFiles, contract: OpContract, unedited: OpContract) -> None:
    """What a stock op does wrong without the project's edits too is only a warning.

    Its fake kernel is registered in Python, for the edited op alone. A fault there is stock's if
    the project has touched neither that nor the source of any op.
    """
    known = {(p.aspect, p.message.replace(f"{STOCK_SUFFIX}::", "::")) for p in _errors(unedited)}
    own = {file.project_path for file in files.files}
    edits_an_op = any(file.is_op and file.replaces_stock for file in files.files)
    for problem in _errors(contract):
        is_touched = edits_an_op or files.display_path(problem.place[0]) in own
        is_of_fake = problem.aspect in ("fake kernel", "torch.compile")
        if (problem.aspect, problem.message) in known or (is_of_fake and not is_touched):
            index = contract.problems.index(problem)
            contract.problems[index] = replace(problem, is_warning=True, hint=IF_STOCKS_FAULT)
            contract.unchecked.append(f"what depends on the {problem.aspect}, which stock breaks")


def _errors(contract: OpContract) -> list[OpProblem]:
    return [problem for problem in contract.problems if not problem.is_warning]


def _ask(
    job: CheckJob, task: CheckOps, warm_up: Sequence[str]
) -> tuple[dict[str, OpContract], list[str]]:
    """A target that ends its worker stops no other."""
    found: dict[str, OpContract] = {}

    def hear(message: object) -> None:
        if isinstance(message, OpContract):
            found[message.target] = message

    imports: list[str] = []
    while left := tuple(name for name in task.targets if name not in found):
        task = replace(task, targets=left)
        try:
            imports += job.tools.workers.call(
                job.tools.runner, task, warm_up=warm_up, on_message=hear
            )
            break
        except WorkerError as error:
            running = next((each for each in found.values() if each.running), None)
            if error.file or not running:
                raise
            imports += job.libraries.python_files  # it never said which it imported
            for contract in found.values():
                contract.traced = None
            _note_ending(running, error.message.rstrip("."))
    return found, imports


def _note_ending(contract: OpContract, how: str) -> None:
    """Only a real call on a GPU is sure to have had all that it needs."""
    aspect, contract.running = contract.running, None
    if aspect in ("call", "strides") and contract.has_gpu:
        given = "with a strided input, " * (aspect == "strides")
        contract.problems.append(OpProblem(aspect, f"{given}it fails: {how}", None, contract.place))
    else:
        contract.unchecked.append(f"its contract, from the {aspect} on: {how}")


def contract_result(contract: OpContract) -> OpContractResult:
    errors, warnings = (
        tuple(Violation(p.aspect, p.message) for p in contract.problems if p.is_warning == wanted)
        for wanted in (False, True)
    )
    was_reached = not any(gap.startswith("its contract") for gap in contract.unchecked)
    status: Verdict = "failed" if errors else "passed" if was_reached else "not_checked"
    return OpContractResult(contract.target, status, errors, tuple(contract.unchecked), warnings)


def diagnostics(job: CheckJob, contract: OpContract) -> Iterator[Diagnostic]:
    for each in contract.problems:
        yield Diagnostic(
            "warning" if each.is_warning else "error",
            f"{contract.target}: {each.message}",
            job.files.display_path(each.place[0]),
            each.place[1],
            each.hint,
        )
