"""`check`: does each plugin keep its contract, compute the right values, and how fast?"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from trtllm_tui.model.report import Diagnostic
from trtllm_tui.model.text import count, summarise
from trtllm_tui.model.verdict import CheckDetails, StockTiming, Timing
from trtllm_tui.pipeline.context import Context
from trtllm_tui.pipeline.op_contracts import with_op_contracts
from trtllm_tui.pipeline.outcome import Outcome
from trtllm_tui.pipeline.products import Compiled, Loadable
from trtllm_tui.system import machine
from trtllm_tui.system.hashes import digest_of
from trtllm_tui.targets import Targets
from trtllm_tui.verify import op_contracts
from trtllm_tui.verify.contracts import check_contracts, contract_result
from trtllm_tui.verify.fingerprint import CheckFingerprint
from trtllm_tui.verify.job import CheckJob
from trtllm_tui.verify.kernels import kernel_usage
from trtllm_tui.verify.machine_code import code_changes
from trtllm_tui.verify.references import check_references
from trtllm_tui.verify.results import CheckResults
from trtllm_tui.verify.timings import compare_and_record
from trtllm_tui.verify.values import ValueCheck
from trtllm_tui.worker.messages.loading import Registered
from trtllm_tui.workers.check_files import CheckReader, check_files
from trtllm_tui.workers.pool import WorkerError
from trtllm_tui.workspace.build import Build
from trtllm_tui.workspace.project_files import ProjectFiles

_PROVISIONAL = " (provisional, until the full compile confirms the shortcut)"


def run(
    context: Context,
    files: ProjectFiles,
    build: Build,
    compiled: Compiled,
    loadable: Loadable,
    own: Registered,
) -> Outcome:
    if not (own.names or compiled.cuda_objects or check_files(context.project.root)):
        return Outcome("not_run", "the project has no plugin, op or kernel to check")
    nvcc = build.folder.cache.get("CMAKE_CUDA_COMPILER")
    job = CheckJob(
        context.tools,
        context.project,
        files,
        loadable.libraries,
        own,
        is_trees_build=bool(compiled.needs_tree),
        sanitize=context.request.sanitize,
        nvcc=Path(nvcc) if nvcc else None,
        build_stock=compiled.build_stock,
        is_provisional=compiled.provisional,
        recheck=context.request.recheck,
        case=context.request.case,
    )
    fingerprint = CheckFingerprint(job, compiled.host_source_keys)
    cache = context.cache(fingerprint.whole)
    why = "under compute-sanitizer" if job.sanitize else cache.why_stale
    why = why or ("asked to run again" if context.request.recheck else None)
    results = None
    if not why:
        outcome = cache.skipped("up to date" + _PROVISIONAL * compiled.provisional, CheckDetails)
    else:
        context.begin(why)
        if not (context.live or job.sanitize):
            op_contracts.start_ahead(job, fingerprint)
        results = _check(job, Targets(build, files), fingerprint)
        outcome = _outcome(context, files, compiled, results)
        if job.sanitize and outcome.status == "ran":
            return outcome  # it has no timings, so it cannot stand for an ordinary run
        context.cache(fingerprint.whole).remember(outcome)
    note = _PROVISIONAL * compiled.provisional
    outcome = with_op_contracts(context, job, fingerprint, outcome, lambda d: _success(d) + note)
    if outcome.status == "failed" or not (context.request.tune or context.request.profile):
        return outcome
    from trtllm_tui.pipeline.tune_or_profile import tune_or_profile

    context.begin("tuning" if context.request.tune else "profiling")
    results = results or _check(job, Targets(build, files), fingerprint)
    return tune_or_profile(context.request, job, compiled, results, outcome)


def _check(job: CheckJob, targets: Targets, fingerprint: CheckFingerprint) -> CheckResults:
    results = CheckResults()
    reader = CheckReader(job.tools.workers, job.tools.runner, needs_torch=fingerprint.needs_torch)
    try:
        check_contracts(job, reader, fingerprint, results)
        ValueCheck(job, results, partial(targets.why_no_values, job, results)).run()
        if results.values_note:
            check_references(job, fingerprint, results)
    except WorkerError as error:
        file = job.files.display_path(error.file) if error.file else None
        results.diagnostics.append(Diagnostic("error", error.message, file, error.line, error.hint))
        results.callable_ops.clear()
    else:
        fingerprint.learn(results.imports, needs_torch=reader.needs_torch)
    return results


def _outcome(
    context: Context, files: ProjectFiles, compiled: Compiled, results: CheckResults
) -> Outcome:
    gpu = machine.gpus()[0].name if machine.gpus() else None
    source = digest_of([(own.project_path, own.digest) for own in files.files])
    cases = compare_and_record(
        context.project,
        list(results.cases.values()),
        source=source,
        gpu=gpu or "",
        provisional=compiled.provisional,
    )
    stock = results.stock.cuda_objects if results.stock else {}
    kernels = tuple(kernel_usage(context.tools.runner, compiled.cuda_objects, stock))
    details = CheckDetails(
        gpu=gpu,
        values_note=results.values_note,
        sanitized=context.request.sanitize and any(c.status != "not_checked" for c in cases),
        contracts=tuple(map(contract_result, results.contracts)),
        cases=tuple(cases),
        kernels=kernels,
        code_changes=code_changes(context.project, source, kernels),
        case_filter=context.request.case,
        can_be_tuned=any(case.tune for case in results.declared),
        op_contracts_due=() if context.request.sanitize else results.op_contracts_due,
    )
    errors = [found for found in results.diagnostics if found.severity == "error"]
    reason = _failure(details, errors[0]) if errors else _success(details)
    return Outcome(
        "failed" if errors else "ran",
        reason + _PROVISIONAL * compiled.provisional,
        tuple(results.unverified),
        tuple(results.diagnostics),
        details,
    )


def _failure(details: CheckDetails, first: Diagnostic) -> str:
    broken = [result.plugin for result in details.contracts if result.status == "failed"]
    wrong = [case for case in details.cases if case.status == "failed"]
    parts = [f"broken contract: {summarise(broken)}"] if broken else []
    if wrong:
        targets = summarise(list(dict.fromkeys(case.target for case in wrong)))
        parts.append(f"{len(wrong)} of {count(len(details.cases), 'case')} failed: {targets}")
    return "; ".join(parts) or first.message


def _success(details: CheckDetails) -> str:
    kept = sum(result.status == "passed" for result in details.contracts)
    kept += sum(result.status == "passed" for result in details.op_contracts)
    right = sum(case.status == "passed" for case in details.cases)
    timings = [case.timing for case in details.cases if case.timing]
    parts = (
        kept and f"{count(kept, 'contract')} kept",
        f"{count(right, 'case')} right" if right else "values not checked",
        details.sanitized and "compute-sanitizer found nothing",
        *_changes([timing.stock for timing in timings if timing.stock], " than stock"),
        *_changes([timing for timing in timings if not timing.stock]),
    )
    return "; ".join(part for part in parts if isinstance(part, str))


def _changes(compared: Sequence[Timing | StockTiming], than: str = "") -> Iterator[str]:
    changes = [each.change or 0 for each in compared if each.changed]
    if slower := [change for change in changes if change > 0]:
        yield f"{len(slower)} slower{than}, by up to {max(slower):.0%}"
    if faster := [change for change in changes if change < 0]:
        yield f"{len(faster)} faster{than}, by up to {-min(faster):.0%}"
