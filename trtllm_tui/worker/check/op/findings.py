"""What the parts of an op's contract check add up to."""

from __future__ import annotations

from trtllm_tui.worker import python_ops
from trtllm_tui.worker.channel import send
from trtllm_tui.worker.check.files import Case
from trtllm_tui.worker.messages import Place
from trtllm_tui.worker.messages.ops import Aspect, OpContract, OpProblem, Traced

_TRACED_ASPECTS = ("fake kernel", "torch.compile")


class Findings:
    def __init__(self, contract: OpContract) -> None:
        self._contract = contract

    def begin(self, aspect: Aspect | None) -> None:
        """If the process ends, the workbench has what was found so far."""
        self._contract.running = aspect
        send(self._contract)

    def add(
        self,
        aspect: Aspect,
        message: str,
        case: Case | None,
        hint: str | None = None,
        place: Place | None = None,
        *,
        is_warning: bool = False,
    ) -> None:
        """One of each aspect is kept: the other cases would mostly say the same."""
        contract = self._contract
        if not any((p.aspect, p.is_warning) == (aspect, is_warning) for p in contract.problems):
            place = place or python_ops.defined.get(contract.target) or contract.place
            message += f", in the case {case.label}" if case else ""
            contract.problems.append(OpProblem(aspect, message, hint, place, is_warning))

    def skip(self, what: str, why: object) -> None:
        if not any(each.startswith(what) for each in self._contract.unchecked):
            self._contract.unchecked.append(f"{what}: {why}")

    def recall(self, traced: Traced) -> None:
        self._contract.problems += traced.warnings
        self._contract.unchecked += traced.unchecked

    @property
    def gaps(self) -> tuple[str, ...]:
        return tuple(self._contract.unchecked)

    def keep_traced(self, outputs: str, gaps: tuple[str, ...]) -> None:
        """For a later check of the same host code. An error may have cut it short."""
        problems = self._contract.problems
        if all(problem.is_warning for problem in problems):
            warnings = tuple(each for each in problems if each.aspect in _TRACED_ASPECTS)
            self._contract.traced = Traced(outputs, warnings, gaps)

    def has_error(self, *aspects: Aspect) -> bool:
        return any(p.aspect in aspects and not p.is_warning for p in self._contract.problems)
