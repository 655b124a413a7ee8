"""The value check on a real GPU. One live loop takes every planted fault in turn."""

import json
import queue
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from trtllm_tui.demo import create_demo
from trtllm_tui.model.events import Progress, RunFinished
from trtllm_tui.model.request import Request
from trtllm_tui.pipeline.products import Loadable
from trtllm_tui.session.live_loop import LiveLoop
from trtllm_tui.verify.timings import load_history

pytestmark = pytest.mark.gpu

KERNEL = "kernels/rmsnorm.cu"
PLUGIN = "plugins/rmsnormPlugin/rmsnormPlugin.cpp"
CHECK = "checks/rmsnorm.py"
STORE = "        out[i] = pack;"
PAST_THE_END = "        out[i] = pack; out[blockIdx.x + 1 == gridDim.x ? packs : i] = pack;"


class Bench:
    """The sample in the live loop."""

    def __init__(self, project):
        self.project = project
        self.linked = []  # each run's report, and a copy of its dev libraries
        self.results = []  # as they were shown, case by case
        self._reports = queue.Queue()
        self.loop = LiveLoop(project, self._hear)

    def _hear(self, event):
        if isinstance(event, Progress) and event.result:
            self.results.append(event.result)
        if isinstance(event, RunFinished) and not event.report.cancelled:
            self.linked.append((event.report, self._copy_libraries()))
            self._reports.put(event.report)

    def _copy_libraries(self):
        libraries = self.loop.last and self.loop.last.products.get(Loadable).libraries
        if not libraries:
            return None
        folder = tempfile.mkdtemp(dir=self.project.parent)
        copies = {
            role: shutil.copy(getattr(libraries, role), folder) for role in ("plugins", "ops")
        }
        return {**vars(libraries), **copies, "python": None}

    def outputs(self, libraries):
        """A hash of each output's bits, by target and case."""
        script = Path(__file__).with_name("digest_outputs.py")
        command = [sys.executable, script, json.dumps(libraries), self.project / CHECK]
        return json.loads(subprocess.check_output(command))

    def last_variant(self, name):
        """How the newest object of a source was made."""
        filed = self.project.glob(f".trtllm-tui/devbuild/objects/{Path(name).name}-*/*/*")
        return max(filed, key=lambda path: path.stat().st_ctime_ns).parent.suffix

    def verdict(self):
        """The last report before the loop comes to rest."""
        report = self._reports.get(timeout=300)
        assert self.loop.is_idle.wait(300)
        while not self._reports.empty():
            report = self._reports.get()
        return report

    def save(self, name, text):
        (self.project / name).write_text(text)
        return self.verdict()


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    project = create_demo(tmp_path_factory.mktemp("gpu") / "demo")
    for name, old, new in (
        ("trtllm-tui.toml", 'on_save = "engine"', 'on_save = "check"'),
        (CHECK, "reference=rmsnorm,", "reference=rmsnorm, timeout=5,"),
    ):
        (project / name).write_text((project / name).read_text().replace(old, new))
    bench = Bench(project)
    bench.loop.start()
    bench.first = bench.verdict()
    yield bench
    bench.loop.close()


@pytest.fixture
def plant(bench):
    """Save a fault. Afterwards it is taken out again, and that save must pass."""
    originals = {}

    def save(name, old, new):
        text = (bench.project / name).read_text()
        originals.setdefault(name, text)
        assert old in text
        return bench.save(name, text.replace(old, new, 1))

    yield save
    for name, text in originals.items():
        report = bench.save(name, text)
        cases = report.stage("check").details.cases
        assert report.ok and [case.status for case in cases] == ["passed"] * 12, report


def test_both_plugins_and_the_op_match_their_reference(bench):
    stage = bench.first.stage("check")
    assert bench.first.ok and not (stage.unverified or bench.first.diagnostics), bench.first
    cases = stage.details.cases
    assert {(case.target, case.case.split()[0], case.status) for case in cases} == {
        (target, dtype, "passed")
        for target in ("Rmsnorm", "RmsnormV3", "trtllm::rmsnorm")
        for dtype in ("float32", "float16")
    }
    assert all(case.timing.median_us > 0 and case.timing.ratio > 0 for case in cases)
    assert set(load_history(bench.loop.project).saves[0].timings) == {case.key for case in cases}


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("/ width + eps", "/ width + 2 * eps", "values; the worst is at ["),
        (STORE, "        if (i + 1 < packs) out[i] = pack;", "never written, first at [0, 1000]"),
        (STORE, PAST_THE_END, "enqueue wrote up to 4 bytes past the end of output 0"),
        (STORE, "        out[i + (1LL << 40)] = pack;", "illegal memory access"),
        (STORE, "        while (eps > 0) __nanosleep(1000); out[i] = pack;", "hung"),
    ],
    ids=["wrong constant", "missing tail", "write past the end", "illegal address", "endless loop"],
)
def test_a_fault_in_the_kernel_is_named_and_the_next_save_works(plant, old, new, named):
    report = plant(KERNEL, old, new)
    assert report.stage("check").status == "failed", report
    first = report.diagnostics[0]
    print(*report.diagnostics, sep="\n")
    assert first.message.startswith("Rmsnorm, float32 7x1001: ") and named in first.message
    assert first.file == CHECK


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("write(cursor, mEps);", "write(cursor, kDefaultEps);", "leaves out the field eps"),
        ("return kVersion;", 'return "2";', "getPluginVersion"),
        ("    auto const typed", "    std::abort(); auto const typed", "while running enqueue"),
    ],
    ids=["field left out", "wrong version", "crash"],
)
def test_a_fault_in_the_plugin_is_named_and_the_next_save_works(plant, old, new, named):
    (problem,) = plant(PLUGIN, old, new).diagnostics
    print(problem)
    assert named in problem.message


def test_a_kernel_on_the_default_stream_fails_in_the_plugins_and_the_op(plant):
    report = plant(KERNEL, "<<<rows, threads, 0, stream>>>", "<<<rows, threads>>>")
    assert [d.message.partition(": ")[2] for d in report.diagnostics] == [
        f"{method} works on another stream than the one that it is given"
        for method in ("enqueue", "enqueue", "the op")
    ]


def test_a_square_in_half_precision_is_a_warning_about_large_values(plant):
    square = "float(pack.values[j]) * float(pack.values[j])"
    report = plant(KERNEL, square, "float(pack.values[j] * pack.values[j])")
    print(*report.diagnostics, sep="\n")
    assert report.ok and len(report.diagnostics) == 3
    assert all("float16 7x1001: with large values" in d.message for d in report.diagnostics)


def test_an_error_in_the_reference_is_at_its_line(plant):
    (problem,) = plant(CHECK, "torch.rsqrt", "torch.rsqrtt").diagnostics
    assert (problem.file, problem.line) == (CHECK, 9)


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="compute-sanitizer is missing")
def test_the_sanitizer_finds_the_line(bench, plant):
    bench.loop.submit(Request("check", sanitize=True))
    assert "compute-sanitizer found nothing" in bench.verdict().stage("check").reason
    plant(KERNEL, STORE, PAST_THE_END)
    bench.loop.submit(Request("check", sanitize=True))
    report = bench.verdict()
    print(*report.diagnostics, sep="\n")
    line = (bench.project / KERNEL).read_text().splitlines().index(PAST_THE_END) + 1
    found = next(d for d in report.diagnostics if "Invalid __global__ write" in d.message)
    assert (found.file, found.line) == (KERNEL, line)


def test_provisional_objects_compute_the_plain_compiles_bits(bench, plant):
    assert plant(KERNEL, "// N values", "__constant__ float gBias = 2e-5f;\n// N values").ok
    before = bench.outputs(bench.linked[-1][1])
    compared = 0
    for old, new in (
        ("/ width + eps", "/ width + 1.01f * eps"),
        ("    return value;", "    return value * 1.00001f;"),
        ("squares = 0.0f", "squares = gBias"),
        ("(weight), eps, width);", "(weight), 1.01f * eps, width);"),
    ):
        report = plant(KERNEL, old, new)
        assert report.ok, report.diagnostics
        (first, fast), (last, plain) = bench.linked[-2:]
        after = bench.outputs(plain)
        assert not last.provisional and len(after) == 12
        assert all(after[case] != before[case] for case in after if "float32" in case)
        print(f"{new.strip()}: provisional is {first.provisional}")
        if first.provisional:
            assert bench.outputs(fast) == after
            compared += 1
        before = after
    assert compared == 4


def test_only_an_edit_of_device_code_leaves_loading_to_the_check(bench, plant):
    for edit, status in (
        (("/ width + eps", "/ width + 1.02f * eps"), "skipped"),
        (("threads, 0, stream", "threads, 64, stream"), "ran"),
    ):
        assert plant(KERNEL, *edit).ok
        (quick, _), (confirmed, _) = bench.linked[-2:]
        assert quick.provisional and quick.ops == confirmed.ops != ()
        assert (quick.stage("load").status, confirmed.stage("load").status) == (status, "ran")
        assert [case.status for case in quick.stage("check").details.cases] == ["passed"] * 12


def test_each_case_is_shown_as_it_ends_until_one_fails(bench, plant):
    bench.results.clear()
    assert not plant(KERNEL, STORE, "        if (N == 1) out[i] = pack;").ok
    assert bench.results[0].startswith("Rmsnorm float32 7x1001: passed in ")
    assert set(bench.results[1:12]) == {"Rmsnorm float32 2048x4096: failed"}


def test_precompiled_headers_compute_the_plain_compiles_bits(bench, plant):
    before = bench.outputs(bench.linked[-1][1])
    assert plant(PLUGIN, "outputs[0], mEps,", "outputs[0], 1.01f * mEps,").ok
    assert bench.last_variant(PLUGIN) == ".pch"
    fast = bench.outputs(bench.linked[-1][1])
    assert plant("trtllm-tui.toml", "[build]", "[build]\nshortcuts = false").ok
    assert bench.last_variant(PLUGIN) == ".plain"
    assert fast == bench.outputs(bench.linked[-1][1])
    assert fast["Rmsnorm float32 7x1001"] != before["Rmsnorm float32 7x1001"]


def test_what_new_writes_matches_its_reference_unedited(make_workspace):
    workspace = make_workspace(torch=True)
    for part in ("kernels", "plugins", "ops", "checks"):
        shutil.rmtree(workspace.project / part)
    for arguments in (["plugin", "swish"], ["plugin", "gate", "--interface", "v3"], ["op", "silu"]):
        assert workspace.cli("new", *arguments).returncode == 0
    finished = workspace.cli("--once", "--until", "check", "--strict")
    printed = finished.stdout + finished.stderr
    print(printed)
    assert finished.returncode == 0 and "3 contracts kept; 14 cases right" in printed


def test_the_demo_installs_ops_that_run_on_the_gpu(tmp_path):
    demo = [sys.executable, "-m", "trtllm_tui", "demo", tmp_path / "demo", "--once", "--json"]
    report = json.loads(subprocess.run(demo, stdout=subprocess.PIPE, check=False).stdout)
    stages = {stage["name"]: (stage["status"], stage["unverified"]) for stage in report["stages"]}
    assert report["ok"] and stages["check"] == stages["install"] == ("ran", []), report
    use = """
import tensorrt_llm, torch
x = torch.full((2, 8), 3.0, device="cuda")
torch.testing.assert_close(torch.ops.trtllm.rmsnorm(x, x[0], 0.0), x)
"""
    subprocess.run([tmp_path / "demo/venv/bin/python", "-I", "-c", use], check=True)
