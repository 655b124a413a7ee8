"""`tune`, `profile` and `--case`."""

import json
import shutil
import time
from pathlib import Path

import pytest
from loop_helpers import KERNEL, PLUGIN

from trtllm_tui import checks
from trtllm_tui.binutils.fatbin import fatbin_of
from trtllm_tui.cpp.constants import values_of, with_values
from trtllm_tui.devbuild.compiler import ToolError
from trtllm_tui.devbuild.variants import VariantBuilder
from trtllm_tui.model.errors import WorkbenchError
from trtllm_tui.model.request import Request
from trtllm_tui.model.tuning import Constant, Tuning, Variant
from trtllm_tui.pipeline.products import Compiled
from trtllm_tui.pipeline.runner import Pipeline
from trtllm_tui.session.tuning import apply_tuning
from trtllm_tui.system import machine

CHECK = "checks/rmsnorm.py"
LISTED = '"kMaxThreads": [64, 128, 256, 512, 1024], "kPackBytes": [4, 8, 16]'


@pytest.mark.parametrize(
    "source",
    [
        "static constexpr int kA = @;",
        "inline const std::size_t kA{@};\nconstexpr int kAB = 2;",
        "// constexpr int kA = 3;\r\n#  define kA @ // why\r\nint b = kA;",
        "template <int kB> void f(int const kC) { constexpr auto kA =\n @ ; }",
    ],
)
def test_a_constant_gets_another_value_and_nothing_else_changes(source):
    content = source.replace("@", "(1 << 8)").encode()
    assert len(values_of(content, "kA")) == 1
    assert with_values(content, {"kA": "64"}) == source.replace("@", "64").encode()


@pytest.mark.parametrize(
    "tune",
    [{"k": 1}, {"a.cu:k": [1], "b.cu:k": [1]}, {"k": []}, {"k": ["1; f()"]}, {"k": range(10**9)}],
)
def test_values_that_cannot_be_tried_are_refused(tune):
    with pytest.raises((TypeError, ValueError), match=r"tune|values of k"):
        checks.check(checks.Op("a::b"), cases=[{"x": checks.normal((1,))}], tune=tune)


def test_apply_keeps_every_other_byte_and_refuses_an_edited_constant(tmp_path):
    source = tmp_path / "a.cu"
    source.write_bytes(b"\xef\xbb\xbf// \xe9\r\nconstexpr int kA = 1;\r\n")
    winner = Variant({"kA": "22"}, "passed", 1)
    tuning = Tuning((Constant("kA", "a.cu", 2, "1"),), (), (winner,), 2, winner)
    assert apply_tuning(tmp_path, tuning) == ["a.cu"]
    with pytest.raises(WorkbenchError, match="has been edited"):
        apply_tuning(tmp_path, tuning)
    assert source.read_bytes() == b"\xef\xbb\xbf// \xe9\r\nconstexpr int kA = 22;\r\n"


def test_a_variant_of_a_header_reaches_each_file_that_reads_it(workspace, tmp_path):
    header, used = "kernels/rmsnorm.h", b"[[gnu::used]] static long const kMark"
    workspace.edit(
        header, "struct __half;", f"struct __half;\n{used.decode()} = 0x4141414141414141;"
    )
    before = workspace.sources()
    with Pipeline(workspace.project) as pipeline:
        compiler, libraries = pipeline.run(Request("compile")).products.get(Compiled).dev_build
        (path,) = (p for p, own in compiler.files.by_path.items() if own.project_path == header)
        builder = VariantBuilder(compiler, libraries, [path])

        def build(value):
            contents = {path: with_values(before[workspace.project / header], {"kMark": value})}
            return builder.build(contents, tmp_path / value).plugins

        library = Path(build("0x4242424242424242")).read_bytes()
        with pytest.raises(ToolError) as refusal:
            build("oops")
    marks = libraries["plugins"].path.read_bytes().count(b"A" * 8)
    assert library.count(b"B" * 8) == marks >= 3 and b"A" * 8 not in library
    assert any(line.startswith(path) and "oops" in line for line in refusal.value.lines)
    assert workspace.sources() == before


def test_a_variant_of_a_macro_reaches_the_stock_header_that_reads_it(workspace, tmp_path):
    stock = tmp_path / "stock.h"
    stock.write_text("constexpr long kFromMacro = MARK;\n")
    source = f'#define MARK 0x4141414141414141\n#include "{stock}"\n'
    workspace.write("kernels/marked.cu", f"{source}[[gnu::used]] static long kMark = kFromMacro;\n")
    with Pipeline(workspace.project) as pipeline:
        compiler, libraries = pipeline.run(Request("compile")).products.get(Compiled).dev_build
        (path,) = (path for path in compiler.files.by_path if path.endswith("marked.cu"))
        contents = {path: with_values(Path(path).read_bytes(), {"MARK": "0x4242424242424242"})}
        variant = VariantBuilder(compiler, libraries, [path]).build(contents, tmp_path / "variant")
    assert b"B" * 8 in Path(variant.plugins).read_bytes()


def test_a_stock_header_that_changes_during_a_sweep_is_not_kept_as_pruned(workspace, tmp_path):
    stock = tmp_path / "stock.h"
    stock.write_text("constexpr long kStock = 0x4141414141414141;\n")
    workspace.write("kernels/late.cu", f'#include "{stock}"\n[[gnu::used]] long kMark = kStock;\n')
    with Pipeline(workspace.project) as pipeline:
        compiler, libraries = pipeline.run(Request("compile")).products.get(Compiled).dev_build
        (path,) = (path for path in compiler.files.by_path if path.endswith("late.cu"))
        builder = VariantBuilder(compiler, libraries, [path])
        time.sleep(0.02)  # a tick of the file system's clock
        stock.write_text(stock.read_text().replace("41", "42"))
        time.sleep(0.02)
        builder.prepare()
        stock.write_text(stock.read_text().replace("42", "41"))
        variant = builder.build({path: Path(path).read_bytes()}, tmp_path / "variant")
    assert b"A" * 8 in Path(variant.plugins).read_bytes()


def test_case_leaves_the_others_out_and_says_so(workspace):
    status, report = workspace.json("--until", "check", "--case", "V3 FLOAT16")
    checked = next(stage for stage in report["stages"] if stage["name"] == "check")
    assert status == 0 and len(checked["details"]["cases"]) == 2
    assert 'values of 10 cases without "V3 FLOAT16"' in checked["unverified"]
    assert len(workspace.passes("check").stage("check").details.cases) == 12
    finished = workspace.cli("--once", "--until", "check", "--case", "int4")
    assert finished.returncode == 2 and "Rmsnorm float32 7x1001" in finished.stdout


def test_what_cannot_be_tuned_is_explained(workspace):
    if not machine.gpus():
        assert "no GPU" in workspace.run("check", tune=True).diagnostics[0].message
    workspace.edit(CHECK, "kPackBytes", "kPackByte")
    finished = workspace.cli("tune")
    assert finished.returncode == 2 and "Did you mean kPackBytes?" in finished.stdout


def test_the_last_saves_change_of_machine_code_is_shown(workspace):
    workspace.passes("check")
    workspace.edit(KERNEL, "/ width + eps)", "/ width + expf(eps))")
    for _ in range(2):
        changes = workspace.passes("check", recheck=True).stage("check").details.code_changes
        assert len(changes) == 4
        assert any(old < new for old, new in (each.instructions for each in changes))
    workspace.edit(PLUGIN, "1e-6f", "7e-6f")
    assert not workspace.passes("check").stage("check").details.code_changes


@pytest.fixture
def plugins_on_gpu(make_workspace):
    workspace = make_workspace(torch=True)
    shutil.rmtree(workspace.project / "ops")
    workspace.edit(CHECK, 'Op("trtllm::rmsnorm"),', "")
    return workspace


@pytest.mark.gpu
def test_tune_passes_over_what_fails_and_applies_the_fastest(plugins_on_gpu):
    workspace = plugins_on_gpu
    workspace.edit(KERNEL, "kMaxThreads = 512;", "kMaxThreads = 32;\nconstexpr int kFault = 0;")
    faults = (
        "static_assert(kFault != 1); if (kFault == 2) return; if (kFault == 3) out[-1L << 40] = *x;"
        "while (kFault == 4) __nanosleep(1000);"
    )
    workspace.edit(KERNEL, "    int const packs", f"{faults}\n    int const packs")
    workspace.edit(CHECK, LISTED, '"kFault": range(5), "kMaxThreads": [256]')
    workspace.edit(CHECK, "tune=", "timeout=2, tune=")
    finished = workspace.cli("tune", "--apply", "--json")
    assert finished.returncode == 0, finished.stderr
    found = json.loads(finished.stdout)
    statuses = [each["status"] for each in found["variants"]]
    assert statuses == ["passed", "not_compiled", "wrong", "crashed", "hung"], found
    assert found["winner"]["microseconds"] < found["present_us"] / 1.2
    assert found["written"] == [KERNEL]
    assert "kMaxThreads = 256;" in (workspace.project / KERNEL).read_text()


@pytest.mark.gpu
def test_profile_names_the_hot_lines_and_recalls_the_last(plugins_on_gpu):
    workspace = plugins_on_gpu
    finished = workspace.cli("profile", "--json")
    assert finished.returncode == 0, finished.stderr
    found = json.loads(finished.stdout)
    (kernel,) = found["kernels"]
    assert "float32 2048x4096" in found["case"] and kernel["name"] == "rmsnormKernel<float, 4>"
    assert kernel["memory_throughput"] > kernel["compute_throughput"] > 0
    assert kernel["lines"][0]["file"] == KERNEL
    printed = workspace.cli("profile", "--case", found["case"]).stdout
    print(printed)
    assert "Last profile" in printed and "%)" in printed


@pytest.mark.gpu
@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
def test_kernels_run_without_the_tables_that_pruning_left_out(plugins_on_gpu, monkeypatch, loading):
    workspace = plugins_on_gpu
    monkeypatch.setenv("CUDA_MODULE_LOADING", loading)
    includes = "#include <curand_kernel.h>\n#include <cub/util_device.cuh>\n#include <cuda_fp16.h>"
    workspace.edit(KERNEL, "#include <cuda_fp16.h>", includes)
    with Pipeline(workspace.project, live=True) as pipeline:
        pipeline.use_idle_time(pipeline.run(Request("compile")))
        workspace.edit(KERNEL, "/ width + eps", "/ width + 1.01f * eps")
        report, products = pipeline.run(Request("check"))
    assert report.ok and report.provisional, report.diagnostics
    device_code = fatbin_of(products.get(Compiled).cuda_objects[KERNEL].read_bytes())
    assert len(device_code.rstrip(b"\0")) < 100_000
    assert [case.status for case in report.stage("check").details.cases] == ["passed"] * 8
