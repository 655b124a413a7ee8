"""An op's contract: its schema, its fake kernel, torch.compile, and strided inputs.

A function has no schema and no fake kernel.
"""

from __future__ import annotations

import hashlib
import math
from typing import TYPE_CHECKING, Any, Sequence

import torch

from trtllm_tui import checks
from trtllm_tui.worker import python_ops, tracebacks
from trtllm_tui.worker.check import files, gpu
from trtllm_tui.worker.check.errors import UncheckableError, ViolationError
from trtllm_tui.worker.check.files import Case
from trtllm_tui.worker.check.judge import MismatchError, UndeclaredWriteError
from trtllm_tui.worker.check.op import fake, strides
from trtllm_tui.worker.check.op.call import OpCall
from trtllm_tui.worker.check.op.callee import Callee, find_callee
from trtllm_tui.worker.check.op.findings import Findings
from trtllm_tui.worker.check.op.running import NO_GPU, Runner
from trtllm_tui.worker.check.op.schema import undeclared_alias
from trtllm_tui.worker.messages.checks import stock_op_name
from trtllm_tui.worker.messages.loading import PythonCode
from trtllm_tui.worker.messages.ops import CheckOps, OpContract, Traced

if TYPE_CHECKING:
    from trtllm_tui.worker.check.op.tracing import TracingCheck

_MAX_CASES = 100
_IF_ALIASED = (
    "Return a new tensor. An op that works in place marks that input, and returns nothing."
)
_IF_UNWRITTEN = (
    "That may cost torch.compile a copy. If the op does write there at times, mark the input "
    ".in_place() in the case."
)
_IF_MISREAD = (
    "Pass its strides to the kernel, call .contiguous() on it, or refuse it. If callers never pass "
    "such a tensor, say so in the case: normal(...).contiguous()."
)


def check_ops(task: CheckOps) -> list[str]:
    cases = files.read_cases(task.check_files, task.libraries)
    python_ops.load(task.libraries)
    torch.set_grad_enabled(False)
    runner = Runner(has_gpu=not gpu.start(), architecture=task.architecture)
    if runner.has_gpu:  # an op that ignores its stream is for the value check to find
        torch.cuda.set_stream(torch.cuda.default_stream())
    cases_of: dict[Any, list[Case]] = {}
    for case in sorted(cases, key=lambda case: case.elements):
        for target in case.check.targets:
            if target.name in task.targets and not isinstance(target, checks.Plugin):
                cases_of.setdefault(target, []).append(case)
    found: dict[str, Findings] = {}  # two functions may have one name
    for target, own in cases_of.items():
        named = checks.Op(stock_op_name(target.name)) if task.is_stock else target
        if task.is_stock and python_ops.registered_op(named.name) is None:
            continue
        place = tracebacks.definition_of(getattr(target, "function", None))
        place = place or (own[0].check.file, own[0].check.line)
        contract = OpContract(target.name, place, has_gpu=runner.has_gpu)
        findings = found.setdefault(target.name, Findings(contract))
        findings.begin("call")
        try:
            callee = find_callee(named, own[0], task.libraries.python)
            check = ContractCheck(callee, own[:_MAX_CASES], runner, findings)
            check.run(task.libraries.python, task.traced.get(target.name))
        except UncheckableError as obstacle:
            findings.skip("its contract", obstacle)
        findings.begin(None)
    return files.imported_files()


class ContractCheck:
    """`cases` begin with the smallest."""

    def __init__(
        self, callee: Callee, cases: Sequence[Case], runner: Runner, findings: Findings
    ) -> None:
        self._callee = callee
        self._cases = cases
        self._runner = runner
        self._findings = findings
        self._outputs: dict[str, list[fake.Output]] = {}  # by the label of each case that ran
        self._with_values: list[Case] = []
        self._tracing: TracingCheck | None = None

    def run(self, code: PythonCode | None, traced: Traced | None) -> None:
        findings = self._findings
        self._check_calls()
        outputs = hashlib.sha256(repr(self._outputs).encode()).hexdigest()
        gaps_of_calls = len(findings.gaps)
        if traced and traced.outputs == outputs:
            findings.recall(traced)
        elif self._callee.schema is not None:
            self._check_tracing(code)
        gaps = findings.gaps
        if not findings.has_error("call", "schema"):
            findings.begin("strides")
            for case in _one_of_each_signature(self._with_values):
                self._check_strides(case)
        lacks_a_module = self._tracing and self._tracing.lacks_a_module
        if findings.gaps == gaps and not lacks_a_module:  # or the next check may get further
            findings.keep_traced(outputs, gaps[gaps_of_calls:])

    def _check_calls(self) -> None:
        callee, findings, obstacle = self._callee, self._findings, NO_GPU
        is_written: dict[str, bool] = {}  # by each argument that is declared so
        for case in self._cases:
            try:
                run = self._runner.run_and_judge(callee, case)
            except UncheckableError as error:
                obstacle = str(error)
                continue
            except ViolationError as error:
                return findings.add(
                    "call", f"{error.method} {error.message}", case, None, error.place
                )
            except MismatchError as error:
                is_schema = isinstance(error, UndeclaredWriteError)
                return findings.add("schema" if is_schema else "call", str(error), case, error.hint)
            self._outputs[case.label] = fake.describe(run.call.result)
            if run.has_values and run.call.must_declare_writes:
                _note_writes(run.call, case, is_written)
            self._with_values += [case] * run.has_values
            if callee.schema is not None and (alias := undeclared_alias(callee.schema, run.call)):
                findings.add("schema", alias, case, _IF_ALIASED)
        for name in (name for name, was_seen in is_written.items() if not was_seen):
            message = f"its schema says that it writes to {name}, and in no case did it"
            findings.add("schema", message, None, _IF_UNWRITTEN, is_warning=True)
        if not self._with_values:
            findings.skip("its writes, and strided inputs", obstacle)
        return None

    def _check_tracing(self, code: PythonCode | None) -> None:
        if not hasattr(torch.library, "register_fake"):
            return self._findings.skip("its fake kernel", "that takes torch 2.4")
        from trtllm_tui.worker.check.op.tracing import TracingCheck

        self._findings.begin("fake kernel")
        tracing = self._tracing = TracingCheck(self._callee, self._runner, self._findings)
        tracing.check_fake(self._cases, self._outputs, code)
        if tracing.has_sound_fake:
            self._findings.begin("torch.compile")
            for case in _one_of_each_signature(self._cases):
                tracing.check_compile(case)
        return None

    def _check_strides(self, case: Case) -> None:
        callee, runner, data = self._callee, self._runner, self._runner.data(case)
        usual = runner.run(callee, data).results
        if strides.differ(usual, runner.run(callee, data).results):
            return self._findings.skip("strided inputs", "two calls give different values")
        for name, each in case.inputs.items():
            for layout, steps in () if each.has_one_layout else strides.other_layouts(each.shape):
                try:
                    run = runner.run(callee, data, {name: steps})
                except ViolationError:
                    continue  # it refuses the layout
                where = f"{name} is {layout}, with the strides {steps}"
                if run.call.out_of_bounds_write() or strides.differ(usual, run.results):
                    message = f"{callee.noun} misreads a strided input: it is wrong when {where}"
                    return self._findings.add("strides", message, case, _IF_MISREAD)
                if self._tracing and self._tracing.has_sound_fake:
                    made = fake.describe(run.call.result)
                    self._tracing.check_strided(case, {name: steps}, made, where)
        return None


def _note_writes(call: OpCall, case: Case, is_written: dict[str, bool]) -> None:
    changed = call.written_inputs()
    for name in (name for name in call.writable if call.originals[name].numel()):
        argument, was_seen = name.partition("[")[0], name in changed or case.inputs[name].is_written
        is_written[argument] = is_written.get(argument) or was_seen


def _one_of_each_signature(cases: Sequence[Case]) -> list[Case]:
    """For each set of tensors, the smallest case among those with the most axes to mix up."""

    def rank(case: Case) -> tuple[bool, int, int]:
        shapes = [each.shape for each in case.inputs.values()]
        axes = sum(size > 1 for shape in shapes for size in shape)
        return all(map(math.prod, shapes)), axes, -case.elements

    return list({tuple(case.inputs): case for case in sorted(cases, key=rank)}.values())
