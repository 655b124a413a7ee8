"""The long run of the oracle: random edits, after each of which no old code may load or ship.

python benchmarks/stale_code.py [--steps 1000] [--seed 0] [--without SAFEGUARD]

With --without, one safeguard is taken out, and the oracle should find a difference.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, nullcontext
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from oracle.walk import Walk

STEPS_PER_WALK = 50
SAFEGUARDS = {
    "absent-headers": patch(
        "trtllm_tui.cmake.header_search.HeaderSearch.digest", lambda search, files: ""
    ),
    "environment": patch("trtllm_tui.cmake.toolchain.Toolchain.digest", ""),
    "exact-ccache": patch("trtllm_tui.pipeline.runner.with_exact_ccache", lambda env, folder: env),
    "link-inputs": patch("trtllm_tui.cmake.link_inputs._Finder._add", lambda finder, paths: None),
    "configure-inputs": patch(
        "trtllm_tui.pipeline.stages.configure._read_last_time", lambda context, folder: {}
    ),
    "pruned-headers": patch("trtllm_tui.devbuild.pruned.PrunedHeaders._key", lambda *_: "same"),
    "device-code-swap": patch("trtllm_tui.binutils.fatbin.host_digest", lambda _: "same"),
    "stock-objects": patch(
        "trtllm_tui.cmake.built_objects.BuiltObjects._is_current", lambda *arguments: True
    ),
}


def walk(seed: int, steps: int, counts: Counter[str]) -> None:
    """Seeds take turns with the two generators, and with ccache."""
    generator = ("Ninja", "Unix Makefiles")[seed % 2]
    ccache = seed % 4 < 2 and shutil.which("ccache") is not None
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "the demo")
        with closing(Walk(root, seed, generator=generator, ccache=ccache)) as oracle:
            oracle.run("install")
            for step in range(1, steps + 1):
                try:
                    oracle.step()
                except AssertionError as error:
                    sys.exit(f"Seed {seed}, step {step}:\n{error}")
            counts += oracle.counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first walk")
    parser.add_argument("--without", choices=SAFEGUARDS)
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    started = time.monotonic()
    with SAFEGUARDS[options.without] if options.without else nullcontext():
        for seed, done in enumerate(range(0, options.steps, STEPS_PER_WALK), options.seed):
            steps = min(STEPS_PER_WALK, options.steps - done)
            walk(seed, steps, counts)
            print(f"  {done + steps} steps, {time.monotonic() - started:.0f} s", flush=True)
    print(f"No difference in {options.steps:,} steps.")
    print(", ".join(f"{count} {name}" for name, count in counts.most_common()))


if __name__ == "__main__":
    main()
