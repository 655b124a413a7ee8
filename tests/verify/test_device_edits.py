"""After an edit inside device code, what only host code decides is not checked again."""

import pytest
from loop_helpers import KERNEL

from trtllm_tui.model.request import Request
from trtllm_tui.pipeline.runner import Pipeline
from trtllm_tui.worker.messages.checks import CheckContracts
from trtllm_tui.worker.messages.ops import CheckOps
from trtllm_tui.workers.pool import Workers

pytestmark = pytest.mark.slow

OP = "ops/rmsnormOp.cpp"
CHECK = "checks/rmsnorm.py"


@pytest.fixture
def tasks(monkeypatch):
    """All that workers are asked to do."""
    asked, call = [], Workers.call

    def noting(workers, runner, task, **options):
        asked.append(task)
        return call(workers, runner, task, **options)

    monkeypatch.setattr(Workers, "call", noting)
    return asked


def test_a_provisional_verdict_keeps_the_contracts_of_the_same_host_code(workspace, tasks):
    with Pipeline(workspace.project, live=True) as pipeline:

        def asks_for_contracts(*edit, **wishes):
            if edit:
                workspace.edit(*edit)
            tasks.clear()
            report = pipeline.run(Request("check", **wishes)).report
            assert report.ok and report.provisional != ("confirm" in wishes), report.diagnostics
            assert [each.status for each in report.stage("check").details.contracts] == [
                "passed"
            ] * 2
            return any(isinstance(task, CheckContracts) for task in tasks)

        pipeline.use_idle_time(pipeline.run(Request("check", recheck=True, confirm=True)))
        assert not asks_for_contracts(KERNEL, "+ eps)", "+ 1.001f * eps)")
        assert not asks_for_contracts(KERNEL, "1.001f", "1.002f")
        assert asks_for_contracts(recheck=True)
        assert asks_for_contracts(CHECK, "(7, 1001)", "(9, 1001)")
        assert asks_for_contracts(KERNEL, "threads, 0, stream", "threads, 48, stream")
        assert asks_for_contracts(confirm=True)


def test_an_op_is_traced_again_only_if_its_host_code_changed(make_workspace, tasks):
    pytest.importorskip("torch")
    workspace = make_workspace(torch=True)
    workspace.edit(KERNEL, "<cuda_fp16.h>\n", "<cuda_fp16.h>\nbool isFlat() { return false; }\n")
    workspace.edit(OP, "namespace torch_ext\n", "bool isFlat();\nnamespace torch_ext\n")
    workspace.edit(OP, "at::empty_like(x, {},", "at::empty_like(isFlat() ? x.flatten() : x, {},")

    def check(**wishes):
        tasks.clear()
        report = workspace.run("check", **wishes)
        (task,) = (each for each in tasks if isinstance(each, CheckOps))
        return report, bool(task.traced)

    first, recalls = check()
    assert first.ok and not recalls, first.diagnostics
    workspace.edit(KERNEL, "+ eps)", "+ 1.001f * eps)")
    second, recalls = check()
    assert second.ok and recalls
    assert second.stage("check").details.op_contracts == first.stage("check").details.op_contracts
    workspace.edit(KERNEL, "return false;", "return true;")
    third, recalls = check()
    assert "its fake kernel gives output 0 the shape" in third.diagnostics[0].message
    assert not recalls
