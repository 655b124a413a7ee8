"""Whether CUDA files take the pruned headers, and what share of the plain compile is then left.

Usage: python benchmarks/pruning.py SOURCE... -- NVCC FLAG...

Times are processor seconds. The author's files are taken to be those with the source's stem.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from measuring import cpu_seconds

from trtllm_tui.binutils.cubin import kernels_in
from trtllm_tui.cmake.depfile import read_depfile
from trtllm_tui.devbuild.nvcc_passes import OBJECT
from trtllm_tui.devbuild.pruned import PrunedHeaders
from trtllm_tui.system.hashes import digest
from trtllm_tui.system.process import Runner

UNCHANGING = SimpleNamespace(anew=lambda: SimpleNamespace(changed_since=lambda *_: False))


def machine_code(path: Path) -> set[bytes]:
    return {kernel.code for kernel in kernels_in(path.read_bytes())}


def measure(source: Path, nvcc: str, flags: list[str], folder: Path) -> str:
    plain, depfile = folder / "plain.o", folder / "plain.d"
    started = cpu_seconds()
    subprocess.run(
        [nvcc, *flags, "-w", "-c", source, "-o", plain, "-MD", "-MF", depfile], check=True
    )
    bare = cpu_seconds() - started
    files = read_depfile(depfile.read_bytes(), Path.cwd())
    inputs = {file: digest(Path(file).read_bytes()) for file in files}
    unit = SimpleNamespace(
        source=str(source),
        object=plain,
        command=SimpleNamespace(compiler=nvcc, directory=str(Path.cwd())),
        cache=SimpleNamespace(folder=folder / "a/b", files=files, inputs=inputs),
    )
    headers = PrunedHeaders(Runner(), unit, flags)
    headers.prepare([file for file in files if Path(file).stem == source.stem], UNCHANGING)
    cells = [source.name, f"{bare:.1f}"]
    for host in (False, True):
        started = cpu_seconds()
        is_taken = (headers.has_host or not host) and headers.compile(folder, host=host)
        cells.append(f"{(cpu_seconds() - started) / bare:.2f}" if is_taken else "not taken")
    if is_taken:
        code = machine_code(folder / OBJECT)
        cells.append(f"{len(code & machine_code(plain))} of {len(code)}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    split = sys.argv.index("--")
    nvcc, *flags = sys.argv[split + 1 :]
    print("| File | Plain | Device code | Whole | Kernels with the same machine code |")
    for source in sys.argv[1:split]:
        with TemporaryDirectory() as folder:
            print(measure(Path(source).resolve(), nvcc, flags, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
