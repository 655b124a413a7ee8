"""A shortcut gives the same code as the plain compile, or is not taken."""

import os
import subprocess
from pathlib import Path

import pytest
from loop_helpers import KERNEL, PLUGIN, live

from trtllm_tui.binutils.cubin import cubins_in, loaded_parts
from trtllm_tui.cpp.device_code import without_device_bodies
from trtllm_tui.devbuild.architectures import for_local_gpus
from trtllm_tui.devbuild.device_only import module_id_in
from trtllm_tui.devbuild.object_cache import KEPT_OBJECTS
from trtllm_tui.devbuild.precompiled import opening_includes
from trtllm_tui.model.request import Request
from trtllm_tui.pipeline.runner import Pipeline
from trtllm_tui.system import process
from trtllm_tui.system.locate import find_nvcc

pytestmark = pytest.mark.slow

SECTIONS = (".text", ".rodata", ".data.rel.ro")


def code(workspace, tmp_path):
    """The GPU and host code of the dev library."""
    library = workspace.project / ".trtllm-tui/devbuild/plugins.so"
    dumps = [f"--dump-section={name}={tmp_path / name}" for name in SECTIONS]
    subprocess.run(["objcopy", *dumps, library, tmp_path / "copy.so"], check=True)
    cubins = [(sm, loaded_parts(cubin)) for sm, cubin in cubins_in(library.read_bytes())]
    assert cubins
    return {"cubins": cubins, **{name: (tmp_path / name).read_bytes() for name in SECTIONS}}


def variants(workspace, name):
    filed = (workspace.project / ".trtllm-tui/devbuild/objects").glob(f"{Path(name).name}-*/*/*")
    return [path.parent.suffix for path in sorted(filed, key=lambda p: p.stat().st_ctime_ns)]


# Each edit builds on the one before. The last value is what it spares: see `what_was_spared`.
KERNEL_EDITS = [
    ("the launch", KERNEL, "<<<rows, threads, 0,", "<<<rows, threads, 16,", "headers"),
    ("a constant", KERNEL, "/ width + eps)", "/ width + 2 * eps)", "both"),
    ("a function of a header", KERNEL, "    return value;", "    return __expf(value);", "both"),
    ("a template instance", KERNEL, "launch<1>(", "launch<2>(", "headers"),
    ("a variable", KERNEL, "// N values", "__constant__ float gBias = 1;\n// N values", "headers"),
    ("its first use", KERNEL, "squares = 0.0f", "squares = gBias", "both"),
    ("a macro", KERNEL, "    return __", "#define kMaxThreads 256\n    return __", "headers"),
    ("a header", "kernels/rmsnorm.h", "struct __half;", "struct __half;\nextern int a;", "headers"),
    ("a directive", "kernels/rmsnorm.h", "struct __half;", "struct __half;\n#define A", None),
]
# More than the library has room for.
MUCH_CODE = "#pragma unroll\n    for (int i = 0; i < 400; ++i) eps = __sinf(eps + i);\n"
UNDEFINED = "}float nowhere(); namespace { float const kDefaultEps = nowhere()"


def what_was_spared(log):
    """The host passes, or the stock headers, going by what the compilers were run on."""
    commands = log.read_text()
    if not any(spared := ("cudafe++" not in commands, ".skeleton" in commands)):
        return None
    return "both" if all(spared) else "headers" if spared[1] else "host"


def test_provisional_objects_have_the_plain_compiles_code(workspace, tmp_path, monkeypatch):
    log, start = tmp_path / "commands", process.start

    def logging_start(command, **options):
        with log.open("a") as file:
            print(*command, file=file)
        return start(command, **options)

    monkeypatch.setattr(process, "start", logging_start)
    # Without a function to export, the names of its kernels differ from compile to compile.
    workspace.edit(KERNEL, "// namespace\n", "// namespace\nvoid exported() {}\n")
    with Pipeline(workspace.project, live=True) as pipeline:
        pipeline.use_idle_time(pipeline.run(Request("compile")))
        for number in range(KEPT_OBJECTS + 1):  # saves so quick that none is confirmed
            workspace.edit(KERNEL, "float squares", f"/* {number} */ float squares")
            log.write_text("")
            assert pipeline.run(Request("compile")).report.provisional
        assert what_was_spared(log) == "both"
        for kind, name, old, new, spared in KERNEL_EDITS:
            workspace.edit(name, old, new)
            log.write_text("")
            report = pipeline.run(Request("compile")).report
            assert report.ok, (kind, report.diagnostics)
            assert report.provisional == bool(spared), kind
            if spared:
                assert what_was_spared(log) == spared, kind
                assert (" -shared " in log.read_text()) == (spared != "both"), kind
                fast = code(workspace, tmp_path)
                assert pipeline.run(Request("compile", confirm=True)).report.ok
                assert variants(workspace, KERNEL)[-2:] == [".provisional", ".plain"]
                assert fast == code(workspace, tmp_path), kind

        workspace.edit(KERNEL, "2 * eps", "3 * eps")  # with no idle time since the directive
        log.write_text("")
        assert pipeline.run(Request("compile")).report.provisional
        assert what_was_spared(log) == "host"

        workspace.edit(KERNEL, "    int const packs", f"{MUCH_CODE}    int const packs")
        log.write_text("")
        assert pipeline.run(Request("compile")).report.provisional
        assert what_was_spared(log) == "host" and " -shared " in log.read_text()
        fast = code(workspace, tmp_path)
        assert pipeline.run(Request("compile", confirm=True)).report.ok
        assert fast == code(workspace, tmp_path)

        workspace.edit(KERNEL, "3 * eps", "4 * eps")
        workspace.edit(PLUGIN, "constexpr float kDefaultEps = 1e-6f", UNDEFINED)
        assert "nowhere" in pipeline.run(Request("compile")).report.diagnostics[0].message
        assert variants(workspace, KERNEL)[-2:] == [".provisional", ".plain"]


def test_what_the_plain_compile_refused_never_passes_provisionally_again(workspace):
    launch = "void launchExtra(int* p) { extra<<<1, 1>>>(p); }"
    workspace.write("kernels/extra.cu", f"__global__ void extra(int* p) {{ *p = 1; }}\n{launch}\n")
    with Pipeline(workspace.project, live=True) as pipeline:

        def run(*edit, **wishes):
            if edit:
                workspace.edit("kernels/extra.cu", *edit)
            report = pipeline.run(Request("compile", **wishes)).report
            return report.ok, report.provisional

        assert run(confirm=True) == (True, False)
        assert run("*p = 1;", '*p = 1; printf("only the device has this");') == (True, True)
        assert run(confirm=True) == run() == run("*p = 1;", "*p = 2;") == (False, False)
        assert run("printf", "(void) ") == (True, False)
        assert run("*p = 2;", "*p = 3;") == (True, True)


def test_a_warning_lasts_until_its_code_changes(workspace):
    with Pipeline(workspace.project, live=True) as pipeline:
        pipeline.run(Request("compile", confirm=True))
        workspace.edit(KERNEL, "float squares", "int unused; float squares")
        pipeline.use_idle_time(quick := pipeline.run(Request("compile")))
        confirmed = pipeline.run(Request("compile", confirm=True))
    (warning,) = quick.report.diagnostics
    assert quick.report.provisional and "unused" in warning.message
    assert confirmed.report.diagnostics == workspace.passes("compile").diagnostics == (warning,)
    workspace.edit(KERNEL, "int unused; ", "")
    assert not workspace.passes("compile").diagnostics


def test_a_save_that_ships_gets_a_quick_verdict_and_ships_the_plain_compile(workspace):
    with live(workspace, "build", request=Request("build", confirm=True)) as session:
        assert session.next_verdict().ok
        session.settle()
        workspace.edit(KERNEL, "/ width + eps)", "/ width + oops)")
        (error,) = session.next_verdict().diagnostics
        lines = (workspace.project / KERNEL).read_text().splitlines()
        assert error.file == KERNEL and "oops" in lines[error.line - 1]
        workspace.edit(KERNEL, "oops", "5 * eps")
        quick, confirmed = session.next_verdict(), session.next_verdict()
    assert quick.ok and quick.provisional and quick.stage("build").status == "ran"
    assert confirmed.ok and not confirmed.provisional
    assert confirmed.stage("build").status == "skipped"


def test_the_id_in_a_private_kernels_name_is_found(tmp_path):
    """With no function to export, a file's id holds nvcc's process id."""
    source = tmp_path / "private.cu"
    source.write_text(
        "namespace v2 { namespace { __global__ void kernel() {} } }\n"
        "inline void launch() { v2::kernel<<<1, 1>>>(); }\n"
    )
    subprocess.run([find_nvcc(os.environ), "--keep", "-c", source], cwd=tmp_path, check=True)
    module_id, host_code = ((tmp_path / f"private.{e}").read_bytes() for e in ("module_id", "o"))
    assert module_id_in(host_code) == module_id


def test_precompiled_headers_give_the_plain_compiles_code_and_never_ship(workspace, tmp_path):
    with live(workspace, "load") as session:
        assert session.next_verdict().ok
        session.settle()
        tree_object = next(workspace.build.rglob("rmsnormPlugin.cpp.o"))
        shipping = tree_object.read_bytes()
        workspace.edit(PLUGIN, "1e-6f", "oops")
        assert session.next_verdict().diagnostics[0].file == PLUGIN
        workspace.edit(PLUGIN, "oops", "2e-6f")
        assert session.next_verdict().ok
    assert variants(workspace, PLUGIN)[-1] == ".pch"
    assert tree_object.read_bytes() == shipping
    fast = code(workspace, tmp_path)

    workspace.configure(shortcuts=False)
    workspace.passes("load")
    assert variants(workspace, PLUGIN)[-1] == ".plain"
    assert code(workspace, tmp_path) == fast


def test_a_header_without_a_guard_is_not_precompiled(workspace):
    workspace.write("kernels/twice.h", "static_assert(__COUNTER__ == 0);\n")
    include = '#include "tensorrt_llm/kernels/twice.h"\n'
    workspace.write(PLUGIN, include + (workspace.project / PLUGIN).read_text())
    with live(workspace, "load") as session:
        assert session.next_verdict().ok
        session.settle()
        workspace.edit(PLUGIN, "1e-6f", "3e-6f")
        assert session.next_verdict().ok
    assert variants(workspace, PLUGIN)[-1] == ".plain"


def test_an_undo_compiles_nothing(workspace):
    workspace.passes("load")
    workspace.edit(PLUGIN, "1e-6f", "4e-6f")
    assert workspace.passes("load").stage("compile").details.compiled == (PLUGIN,)
    workspace.edit(PLUGIN, "4e-6f", "1e-6f")
    undone = workspace.passes("load")
    assert undone.stage("compile").details.compiled == ()
    assert undone.stage("load").status == "ran"


@pytest.mark.parametrize(
    ("source", "is_device_code"),
    [
        ("__global__ void k(int* a) { if (a) { X; } }", True),
        ("template <bool B = false>\n__device__ int f() noexcept\r\n{ X; }", True),
        ('__global__ void k() { puts("}"); /* } */ X; }', True),
        ("struct S { __device__ void f() const { X; } };", True),
        ("__host__ __device__ int f() { X; }", False),
        ("constexpr __device__ int f() { X; }", False),
        ("__device__ auto f() { X; }", False),
        ("void f() { run([=] __device__ (int i) { X; }); }", False),
        ("__device__ int table[] = { X };", False),
        ("// __global__\nvoid f() { X; }", False),
        ("__global__ void k();\nvoid f() { X; }", False),
        ("__global__ void k() {\n#define M X\n}", False),
        ("__global__ void k() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}}\nint a = X;", False),
    ],
)
def test_what_counts_as_device_code(source, is_device_code):
    edited = source.replace("X", "Y")
    is_same = without_device_bodies(source.encode()) == without_device_bodies(edited.encode())
    assert is_same == is_device_code


def test_opening_includes_end_at_the_first_other_code(tmp_path):
    (tmp_path / "beside.h").touch()
    source = tmp_path / "a.cpp"
    source.write_bytes(
        b'\xef\xbb\xbf/* #include <no> */\r\n#include "beside.h" // why\r\n# include <set>\r\n'
        b'#include "far.h"\r\n#define LIMIT 1\r\n#include <map>\r\n'
    )
    expected = f'#include "{tmp_path}/beside.h"\n#include <set>\n#include "far.h"\n'
    assert opening_includes(source) == expected.encode()


@pytest.mark.parametrize(
    ("gpu", "kept"),
    [([90], [90]), ([89], [86]), ([], [80]), ([80, 90], [80, 90]), ([90, 120], [80, 86, 90])],
)
def test_only_the_architecture_that_will_run_is_compiled(gpu, kept):
    flags = ["-O3", *(f"--generate-code=arch=compute_{n},code=[sm_{n}]" for n in (80, 86, 90))]
    expected = ["-O3", *(f"--generate-code=arch=compute_{n},code=[sm_{n}]" for n in kept)]
    assert for_local_gpus(flags, gpu) == expected


@pytest.mark.parametrize(
    ("codes", "gpu", "kept"),
    [
        (["sm_80", "compute_86"], 86, ["sm_80"]),
        (["sm_80", "compute_86"], 90, ["compute_86"]),
        (["sm_80", "sm_90a"], 90, ["sm_90a"]),
        (["sm_100a", "compute_90"], 103, ["compute_90"]),
        (["sm_90", "sm_100f"], 103, ["sm_100f"]),
        (["sm_80", "compute_90a"], 100, ["sm_80", "compute_90a"]),
    ],
)
def test_the_architecture_is_the_one_that_the_driver_would_choose(codes, gpu, kept):
    def flags(codes):
        return [f"-gencode=arch=compute_{code.partition('_')[2]},code={code}" for code in codes]

    assert for_local_gpus(flags(codes), [gpu]) == flags(kept)
