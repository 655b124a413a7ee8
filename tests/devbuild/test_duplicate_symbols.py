"""A copied file must never let old code ship."""

import shutil

import pytest
from loop_helpers import KERNEL, statuses

from trtllm_tui.model.request import Request
from trtllm_tui.pipeline.runner import Pipeline

pytestmark = pytest.mark.slow

OWN = """\
#include <cstdint>
#include <cuda_runtime_api.h>
namespace tensorrt_llm::kernels
{
%s
}
"""
INVOKE_COPY = "void invokeCopy(float*, float const*, int64_t, cudaStream_t)"
HELPER = "template <typename T>\nT twice(T x) { return x + x; }\ntemplate int twice(int);\n"


def test_a_backup_beside_a_kernel_fails_until_it_is_gone(workspace):
    backup = workspace.project / "kernels/rmsnorm copy.cu"
    shutil.copy(workspace.project / KERNEL, backup)
    for _ in range(2):
        report = workspace.run("load")
        assert statuses(report)["compile"] == "failed"
    (error,) = report.diagnostics
    assert (error.file, error.message) == (
        "kernels/rmsnorm copy.cu",
        f"{KERNEL} also defines invokeRmsnorm.",
    )
    assert "invokeRmsnorm(" in backup.read_text().splitlines()[error.line - 1]
    backup.unlink()
    workspace.passes("load")


def test_a_copied_plugin_folder_is_one_error(workspace):
    plugins = workspace.project / "plugins"
    shutil.copytree(plugins / "rmsnormPlugin", plugins / "secondPlugin")
    (error,) = (d for d in workspace.run("load").diagnostics if d.severity == "error")
    assert "plugins/secondPlugin/rmsnormPlugin.cpp also defines" in error.message


def test_a_shared_helper_is_a_warning_and_a_private_one_is_nothing(workspace):
    for name in "ab":
        workspace.write(f"kernels/{name}.cpp", OWN % HELPER)
    (warning,) = workspace.passes("load").diagnostics
    assert warning.message == "kernels/b.cpp also defines twice."
    workspace.write("kernels/b.cpp", OWN % f"namespace mine\n{{\n{HELPER}}}")
    assert not workspace.passes("load").diagnostics


def test_a_copy_of_a_stock_kernel_that_kept_its_names_does_not_ship(workspace):
    workspace.write("kernels/fasterCopy.cpp", OWN % f"{INVOKE_COPY} {{}}")
    report = workspace.run("build")
    assert statuses(report)["build"] == "failed"
    error = next(d for d in report.diagnostics if d.severity == "error")
    assert error.file == "kernels/fasterCopy.cpp"
    assert "invokeCopy" in error.message


def test_a_warning_follows_its_line_through_an_edit_of_device_code_and_its_undo(workspace):
    workspace.write("kernels/a.cu", OWN % f"__global__ void first() {{}}\n{HELPER}")
    workspace.write("kernels/b.cpp", OWN % HELPER)
    lines = []
    with Pipeline(workspace.project, live=True) as pipeline:
        for old, new in (("{}", "{ }"), ("{ }", "{\n\n}"), ("{\n\n}", "{ }")):
            workspace.edit("kernels/a.cu", old, new)
            (warning,) = pipeline.run(Request("compile")).report.diagnostics
            lines.append(warning.line)
    assert lines[1] - 2 == lines[0] == lines[2]
