"""The contract check, with each violation placed at the method's definition."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from trtllm_tui.cpp.cache import read_code
from trtllm_tui.cpp.names import short_name
from trtllm_tui.cpp.outline import read_outline
from trtllm_tui.cpp.suffixes import is_code
from trtllm_tui.model.report import Diagnostic
from trtllm_tui.model.verdict import CaseResult, ContractResult, Violation
from trtllm_tui.system import machine
from trtllm_tui.verify.fingerprint import CheckFingerprint
from trtllm_tui.verify.job import CheckJob
from trtllm_tui.verify.results import CheckResults
from trtllm_tui.worker.messages.checks import CheckContracts, Contract, Contracts, MethodProblem
from trtllm_tui.workers.check_files import CheckReader, NoTorchError, check_files

_OUTPUT_LINES = 4
IF_STOCKS_FAULT = "The unedited tree has the same fault, so your edit is not the cause."


def check_contracts(
    job: CheckJob, reader: CheckReader, fingerprint: CheckFingerprint, results: CheckResults
) -> None:
    """Examine each of the project's plugins, and list the cases that its checks declare."""
    own = tuple((creator.name, creator.version) for creator in job.own.creators)
    files = check_files(job.project.root)
    task = CheckContracts(job.libraries, files, own, _has_gpu(job), job.own.schemas)
    try:
        answer = _ask_or_recall(job, reader, fingerprint, task)
    except NoTorchError:
        results.values_note = "the target Python has no torch"
        results.unverified.append("checks/: reading them takes torch, which is not installed")
        answer = reader.call(task := replace(task, check_files=()))
    results.imports += answer.imports
    results.has_torch = answer.has_torch
    results.declared = answer.cases
    for case in answer.cases:
        file = job.files.display_path(case.file)
        results.cases[case.key] = CaseResult(*case.key, "not_checked", file, case.line)
    results.contracts = sorted(answer.contracts, key=lambda contract: contract.plugin)
    if any(case.against_stock for case in answer.cases):
        _build_stock(job, results)
    _excuse_stocks_faults(job, reader, task, results)
    for contract in results.contracts:
        results.unverified += [f"{contract.plugin}: {gap}" for gap in contract.unchecked]
        results.diagnostics += [at_method(job, contract, each) for each in contract.violations]
        results.diagnostics += [at_method(job, contract, w, "warning") for w in contract.warnings]


def _ask_or_recall(
    job: CheckJob, reader: CheckReader, fingerprint: CheckFingerprint, task: CheckContracts
) -> Contracts:
    """The contracts are calls of host code. A provisional verdict takes kept ones as they were."""
    workers = job.tools.workers
    if job.is_provisional and not job.recheck and workers.last_contracts:
        key, known = workers.last_contracts
        if key == fingerprint.of_host_code(known.imports):
            return known
    workers.last_contracts = None
    answer = reader.call(task)
    if workers.keep_warm and not any(contract.violations for contract in answer.contracts):
        workers.last_contracts = (fingerprint.of_host_code(answer.imports), answer)
    return answer


def _build_stock(job: CheckJob, results: CheckResults) -> None:
    if job.build_stock and not results.stock:
        built = job.build_stock()
        if isinstance(built, str):
            results.why_no_stock = built
        else:
            results.stock = built


def _excuse_stocks_faults(
    job: CheckJob, reader: CheckReader, task: CheckContracts, results: CheckResults
) -> None:
    """What a stock plugin does wrong without the project's edits too is only a warning."""
    new = {file.tree_path for file in job.files.files if not file.stock_file}
    classes = {short_name(each.name) for each in job.files.creators if each.header not in new}
    broken = {
        (each.plugin, each.version): each
        for each in results.contracts
        if each.violations and classes.intersection(map(short_name, each.classes))
    }
    if broken:
        _build_stock(job, results)
    if not (broken and results.stock):
        return
    task = replace(task, libraries=results.stock.libraries, own=tuple(broken), only_own=True)
    for stock in reader.call(task).contracts:
        contract = broken[stock.plugin, stock.version]
        known = {(each.method, each.message) for each in stock.violations}
        old = [each for each in contract.violations if (each.method, each.message) in known]
        contract.violations = [each for each in contract.violations if each not in old]
        contract.warnings += [replace(each, hint=IF_STOCKS_FAULT) for each in old]
        methods = sorted({each.method for each in old})
        contract.unchecked += [f"what depends on {name}, which stock breaks" for name in methods]


def _has_gpu(job: CheckJob) -> bool:
    """Whether the machine has one, and the target Python is let see it."""
    is_hidden = job.project.environment.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return bool(machine.gpus()) and not is_hidden


def contract_result(contract: Contract) -> ContractResult:
    return ContractResult(
        contract.plugin,
        contract.version,
        contract.status,
        violations=tuple(Violation(each.method, each.message) for each in contract.violations),
        unchecked=tuple(contract.unchecked),
        serialized_bytes=contract.serialized_bytes,
        warnings=tuple(Violation(each.method, each.message) for each in contract.warnings),
    )


def at_method(
    job: CheckJob,
    contract: Contract,
    problem: MethodProblem,
    severity: Literal["error", "warning"] = "error",
) -> Diagnostic:
    file, line = _definition(job, contract.classes, problem.method)
    return Diagnostic(
        severity,
        f"{contract.plugin}: {problem.method} {problem.message}",
        file,
        line,
        problem.hint or None,
        notes=tuple(problem.output.splitlines()[-_OUTPUT_LINES:]),
    )


def _definition(
    job: CheckJob, classes: Sequence[str], method: str
) -> tuple[str | None, int | None]:
    """Where one of the classes defines the method, or else where the first is declared."""
    paths = [own.project_path for own in job.files.files if is_code(own.tree_path)]
    paths += [path for path in job.files.stock.plugins if path not in job.files.by_path]
    outlines = {path: read_outline(read_code(job.project.root / path)) for path in paths}
    places = [
        (path, outline, short_name(name))
        for name in filter(None, classes)
        for path, outline in outlines.items()
    ]
    for path, outline, name in places:
        for function in outline.functions:
            if (function.owner, function.name) == (name, method):
                return path, function.line
    declared = [(p, c) for p, o, name in places for c in o.classes if short_name(c.name) == name]
    lines = [(path, each.methods[method]) for path, each in declared if method in each.methods]
    lines += [(path, each.line) for path, each in declared]
    return lines[0] if lines else (None, None)
