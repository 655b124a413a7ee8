"""One turn of a target on one case: its values, its stream, its memory and its time."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Sequence

import torch

from trtllm_tui.worker.channel import doing, send
from trtllm_tui.worker.check import streams
from trtllm_tui.worker.check.allocations import memory_use
from trtllm_tui.worker.check.declared_outputs import find_mismatch
from trtllm_tui.worker.check.errors import UncheckableError, ViolationError
from trtllm_tui.worker.check.judge import GpuFaultError, MismatchError, finishing, judge, run_alone
from trtllm_tui.worker.check.memory import POISONS
from trtllm_tui.worker.check.reference import CaseData
from trtllm_tui.worker.check.targets.interface import Call, Turn
from trtllm_tui.worker.check.timing import Timed, measure, measure_in_turns
from trtllm_tui.worker.messages.checks import CaseFinished, CaseKey, CaseWarning, DeclaredOutput

PREPARING_SECONDS = 120

_SAMPLES = 25
_REFERENCE_SAMPLES = 7
_REPEATED_CALLS = 20  # of a call so slow that it nears its limit
_SANITIZER_SLOWDOWN = 10
_IF_ON_ANOTHER_STREAM = (
    "It is right only on the default stream, with nothing else running. Give its stream to every "
    "kernel launch, copy, memset and library handle, and use the Async forms of cudaMemcpy and "
    "cudaMemset."
)
_IF_WAITING = (
    "It synchronises, or frees memory that it allocated, or copies to the host. That stalls all "
    "that is queued, and it cannot be captured in a CUDA graph."
)
_IF_ALLOCATING = (
    "Ask for a workspace, or allocate once. An allocation is slow, cannot be captured in a CUDA "
    "graph, and leaks unless it is freed."
)


class Warnings:
    """Sends the first warning of each kind: a target's other cases would say the same."""

    def __init__(self) -> None:
        self.kinds: set[str] = set()

    def add(self, kind: str, warning: CaseWarning) -> None:
        if kind not in self.kinds:
            self.kinds.add(kind)
            send(warning)


class CaseCheck:
    def __init__(
        self, key: CaseKey, turn: Turn, data: CaseData, warnings: Warnings, *, sanitize: bool
    ) -> None:
        self._key = key
        self._turn = turn
        self._data = data
        self._warnings = warnings
        self._sanitize = sanitize
        self._seconds = turn.case.check.timeout * (_SANITIZER_SLOWDOWN if sanitize else 1)

    def run(self) -> CaseFinished:
        place = None
        try:
            return self._run(self._prepare())
        except UncheckableError as obstacle:
            return CaseFinished(self._key, "not_checked", str(obstacle))
        except ViolationError as violation:
            failure = MismatchError(f"{violation.method} {violation.message}", violation.hint)
            place = violation.place
        except MismatchError as mismatch:
            failure = mismatch
        message = ", ".join(filter(None, (str(failure), self._turn.variant)))
        hint = failure.hint or None
        return CaseFinished(self._key, "failed", message, hint, failure.error, place=place)

    def _prepare(self) -> Call:
        try:
            return self._turn.prepare(self._data.inputs)
        except RuntimeError as error:
            if "out of memory" not in str(error):
                raise
            raise UncheckableError("the GPU has too little memory for it") from error

    def _run(self, call: Call) -> CaseFinished:
        if declared := call.declared_outputs():
            self._compare_declared(declared)
        doing(f"running {call.method}", self._seconds)
        launched = run_alone(call, POISONS[0])
        if not declared and (self._data.expected.outputs or not call.returns_nothing):
            self._compare_declared(call.describe_outputs(launched))
        try:
            error = judge(call, self._data, launched, POISONS[0])
        except MismatchError:
            if not self._sanitize:
                self._check_stream(call)  # work on two streams races even on an idle GPU
            raise
        result = CaseFinished(self._key, "passed", error=error)
        if self._sanitize or self._turn.role != "main":
            return result
        doing(f"running {call.method}", self._seconds * _REPEATED_CALLS)
        self._check_stream(call)
        restore = partial(call.restore_inputs, call.written_inputs())
        with finishing(call):
            leaks = self._check_memory(call, restore)
            return result if leaks else self._with_time(result, call, launched, restore)

    def _compare_declared(self, outputs: Sequence[DeclaredOutput]) -> None:
        input_types = [each.dtype for each in self._turn.case.tensor_inputs.values()]
        mismatch = find_mismatch(outputs, self._data.reference_outputs, input_types)
        if mismatch and mismatch.is_warning:
            self._warn("type", f"it {mismatch.message}", mismatch.hint)
        elif mismatch:
            raise MismatchError(f"it {mismatch.message}", mismatch.hint)

    def _check_stream(self, call: Call) -> None:
        """This is also the second run, with the other poison."""
        message = f"{call.method} works on another stream than the one that it is given"
        try:
            launched, waited = streams.run_delayed(call, POISONS[1])
            judge(call, self._data, launched, POISONS[1])
            launched = streams.run_ahead_of_default_stream(call, POISONS[1])
            judge(call, self._data, launched, POISONS[1])
        except GpuFaultError as fault:
            raise GpuFaultError(
                f"{fault}, which ran while a stream was held up", _IF_ON_ANOTHER_STREAM
            ) from fault
        except (MismatchError, ViolationError) as error:
            self._judge_on_default_stream()
            raise MismatchError(message, _IF_ON_ANOTHER_STREAM) from error
        if waited:
            self._warn("waits", f"{call.method} waits for the GPU{call.if_it_waits}", _IF_WAITING)

    def _judge_on_default_stream(self) -> None:
        """There it makes no difference whether the target forgets to pass its stream on."""
        with torch.cuda.stream(torch.cuda.default_stream()):
            call = self._prepare()
            for poison in POISONS:
                judge(call, self._data, run_alone(call, poison), poison)

    def _check_memory(self, call: Call, restore: partial[None]) -> bool:
        """Whether it leaks so that it had better not be called many more times."""

        def launch() -> None:
            restore()
            call.launch()

        use = memory_use(launch)
        if use.leaked_gpu_bytes:
            message = f"leaks about {use.leaked_gpu_bytes} bytes of GPU memory in each call"
            self._warn("allocates", f"{call.method} {message}", _IF_ALLOCATING)
        elif use.allocates:
            message = "allocates CUDA memory in each call"
            self._warn("allocates", f"{call.method} {message}", _IF_ALLOCATING)
        elif use.leaked_host_bytes:
            message = f"leaks about {use.leaked_host_bytes} bytes of host memory in each call"
            self._warn("host leak", f"{call.method} {message}", "Free what it allocates.")
        return bool(use.leaked_gpu_bytes)

    def _with_time(
        self, result: CaseFinished, call: Call, outputs: list[Any], restore: partial[None]
    ) -> CaseFinished:
        doing(f"timing {call.method}", self._seconds * _REPEATED_CALLS)
        calls = [Timed(call.launch, restore)]
        if stock := self._data.stock_call(self._turn.variant):
            stock.reset(POISONS[0])
            written = list(self._data.expected.changed_inputs)
            calls.append(Timed(stock.launch, partial(stock.restore_inputs, written)))
        measured, *of_stock = measure_in_turns(calls, _SAMPLES)
        inputs = (buffer.tensor for buffer in call.inputs.values())
        moved = {tensor.data_ptr(): tensor for tensor in (*inputs, *outputs)}.values()
        return replace(
            result,
            median_us=measured.median_us,
            spread_us=measured.spread_us,
            bytes=sum(t.numel() * t.element_size() for t in moved if t.is_cuda),
            reference_us=None if stock else reference_time(self._data),
            stock_us=of_stock[0].median_us if stock else None,
            stock_spread_us=of_stock[0].spread_us if stock else 0.0,
        )

    def _warn(self, kind: str, message: str, hint: str | None) -> None:
        self._warnings.add(kind, CaseWarning(self._key, message, hint))


@lru_cache(maxsize=None)
def reference_time(data: CaseData) -> float | None:
    """In microseconds, in the case's own types."""
    doing("timing the reference", PREPARING_SECONDS)
    reference = data.bind_reference(data.copy_inputs(widen=False))
    try:
        return measure(reference, _REFERENCE_SAMPLES).median_us
    except Exception:  # it need only work on the widened inputs
        torch.cuda.synchronize()
        return None
