"""The second half of `check`: the contracts of ops, which follow the first verdict."""

from collections.abc import Callable

from msgspec.structs import replace

from trtllm_tui.model.report import Diagnostic
from trtllm_tui.model.text import summarise
from trtllm_tui.model.verdict import CheckDetails
from trtllm_tui.pipeline.context import Context
from trtllm_tui.pipeline.outcome import Outcome
from trtllm_tui.pipeline.products import Deferred
from trtllm_tui.verify.fingerprint import CheckFingerprint
from trtllm_tui.verify.job import CheckJob
from trtllm_tui.verify.op_contracts import check_op_contracts, contract_result, diagnostics


def with_op_contracts(
    context: Context,
    job: CheckJob,
    fingerprint: CheckFingerprint,
    first: Outcome,
    describe: Callable[[CheckDetails], str],
) -> Outcome:
    """Check the contracts that are still due in `first`, or leave them for idle time."""
    details = first.details
    if not (isinstance(details, CheckDetails) and (due := details.op_contracts_due)):
        return first
    request, names = context.request, summarise(due, 3)
    if context.live and not (request.confirm or request.thorough or "build" in context.planned):
        gap = f"the contract of {names}: it is checked in idle time, once all else passes"
        later = replace(first, unverified=(*first.unverified, gap))
        return later if first.status == "failed" else later.giving(Deferred())

    context.begin(f"the contract of {names}")
    contracts, imports = check_op_contracts(job, fingerprint, due)
    fingerprint.learn_more(imports)
    details = replace(
        details, op_contracts=tuple(map(contract_result, contracts)), op_contracts_due=()
    )
    found: list[Diagnostic] = [
        each for contract in contracts for each in diagnostics(job, contract)
    ]
    unchecked = dict.fromkeys(gap for contract in contracts for gap in contract.unchecked)
    gaps = (
        f"{summarise([each.target for each in contracts if gap in each.unchecked], 4)}: {gap}"
        for gap in unchecked
    )
    broken = [each.target for each in details.op_contracts if each.status == "failed"]
    reasons = [first.reason] if first.status == "failed" else []
    reasons += [f"broken contract: {summarise(broken)}"] if broken else []
    outcome = Outcome(
        "failed" if reasons else "ran",
        "; ".join(reasons) or describe(details),
        (*first.unverified, *gaps),
        (*first.diagnostics, *found),
        details,
    )
    return context.cache(fingerprint.whole).remember(outcome)
