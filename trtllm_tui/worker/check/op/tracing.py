"""Whether torch.compile is told the truth about an op, and gets through it."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Mapping, Sequence

import torch

from trtllm_tui.worker import python_ops, tracebacks
from trtllm_tui.worker.channel import doing
from trtllm_tui.worker.check.declared_outputs import find_mismatch
from trtllm_tui.worker.check.files import Case
from trtllm_tui.worker.check.op import fake
from trtllm_tui.worker.check.op.callee import Callee
from trtllm_tui.worker.check.op.compiling import compile_call
from trtllm_tui.worker.check.op.findings import Findings
from trtllm_tui.worker.check.op.running import NO_GPU, Runner, has_reference_here
from trtllm_tui.worker.check.reference_dry_run import is_about_the_machine
from trtllm_tui.worker.messages import Place
from trtllm_tui.worker.messages.checks import DeclaredOutput
from trtllm_tui.worker.messages.loading import PythonCode
from trtllm_tui.worker.messages.ops import Aspect

_STEP_SECONDS = 120
_IF_NO_FAKE = (
    "Write one that returns empty tensors like the op's: with torch.library.register_fake in a "
    "file in ops/, or as a Meta kernel in C++."
)
_IF_WRONG_FAKE = "torch.compile plans memory and later kernels by what the fake kernel returns."
_IF_LIKE_ITS_INPUT = "empty_like(x) keeps the strides of x, and x.new_empty(x.shape) does not."


class TracingCheck:
    def __init__(self, callee: Callee, runner: Runner, findings: Findings) -> None:
        self._callee = callee
        self._runner = runner
        self._findings = findings
        self.has_sound_fake = self.lacks_a_module = False

    def check_fake(
        self,
        cases: Sequence[Case],
        real: Mapping[str, Sequence[fake.Output]],
        code: PythonCode | None,
    ) -> None:
        """`real` has what the op gave, by the label of each case in which it could run."""
        try:
            if code and not self._has_fake(cases[0]):
                python_ops.import_registrations(self._callee.name, code)
        except ImportError as error:
            self.lacks_a_module = True
            return self._findings.skip("its fake kernel", error)
        if not self._has_fake(cases[0]):
            return self._report_missing()
        for case in cases:
            try:
                told = self._outputs(case, {})
            except Exception as error:
                return self._blame("fake kernel", "its fake kernel raises", case, error)
            made = real.get(case.label)
            found = (
                self._unlike_reference(case, told) if made is None else fake.difference(told, made)
            )
            if found:
                message = f"its fake kernel {found}"
                return self._findings.add("fake kernel", message, case, _IF_WRONG_FAKE, self._place)
        self.has_sound_fake = True
        return None

    def check_strided(
        self, case: Case, strides: Mapping[str, Any], made: Sequence[fake.Output], where: str
    ) -> None:
        """An op that is made of torch's own follows its input's layout, which few fakes imitate."""
        if all(output.is_contiguous for output in made):
            with suppress(Exception):  # it may refuse the layout
                if found := fake.difference(self._outputs(case, strides), made):
                    message = f"when {where}, its fake kernel {found}"
                    hint, place = _IF_LIKE_ITS_INPUT, self._place
                    self._findings.add("fake kernel", message, case, hint, place, is_warning=True)

    def check_compile(self, case: Case) -> None:
        doing(f"compiling {self._callee.name}", _STEP_SECONDS)
        try:
            compile_call(self._callee, case, self._runner.device)
        except Exception as error:
            self._blame("torch.compile", "torch.compile(fullgraph=True) fails", case, error)

    def _outputs(self, case: Case, strides: Mapping[str, Any]) -> list[fake.Output]:
        doing(f"calling the fake kernel of {self._callee.name}", _STEP_SECONDS)
        return fake.fake_outputs(self._callee, case, self._runner.device, strides)

    def _has_fake(self, case: Case) -> bool:
        try:
            self._outputs(case, {})
        except Exception as error:
            return not isinstance(error, fake.NoFakeKernelError)
        return True

    def _report_missing(self) -> None:
        """That of a C++ op may be in Python which the workbench does not import."""
        is_sure = self._callee.name in python_ops.defined
        message = "it has no fake kernel, so torch.compile cannot trace it"
        self._findings.add("fake kernel", message, None, _IF_NO_FAKE, is_warning=not is_sure)
        if not is_sure:
            self._findings.skip("torch.compile", "no fake kernel was found")

    def _unlike_reference(self, case: Case, told: Sequence[fake.Output]) -> str | None:
        data = self._runner.data(case)
        if not (self._callee.schema.returns and has_reference_here(data)):
            return None
        outputs = [DeclaredOutput(each.shape, each.dtype) for each in told]
        types = [each.dtype for each in case.inputs.values()]
        found = find_mismatch(outputs, data.reference_outputs, types)
        return found.message if found and not found.is_warning else None

    def _blame(self, aspect: Aspect, what: str, case: Case, error: Exception) -> None:
        place = tracebacks.place_of(error)
        if not self._runner.has_gpu and is_about_the_machine(error):
            self._findings.skip(f"its {aspect}" if aspect == "fake kernel" else aspect, NO_GPU)
        else:
            self._findings.add(aspect, f"{what}: {_reason(error)}", case, None, place)

    @property
    def _place(self) -> Place | None:
        """Of the fake kernel, if it is in the author's Python."""
        custom_op = torch._library.custom_ops.OPDEFS.get(self._callee.name)
        entry = torch._library.simple_registry.singleton.find(self._callee.name)
        kernel = getattr(getattr(entry, "fake_impl", None), "kernel", None)
        cells = getattr(getattr(kernel, "func", None), "__closure__", None) or ()  # torch wraps it
        functions = (getattr(custom_op, "_abstract_fn", None), *(c.cell_contents for c in cells))
        return next(filter(None, map(tracebacks.definition_of, functions)), None)


def _reason(error: Exception) -> str:
    """Dynamo wraps what the fake kernel or the backend raised."""
    return tracebacks.reason(list(tracebacks.causes(error))[-1])
