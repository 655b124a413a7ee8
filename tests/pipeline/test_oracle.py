"""The short run of the oracle. `benchmarks/stale_code.py` has the long one."""

import shutil
from contextlib import closing

import pytest
from oracle.walk import Walk
from oracle.world import KERNELS, STOCK

pytestmark = pytest.mark.slow


def test_after_random_edits_what_loads_and_ships_is_a_clean_builds_code(tmp_path):
    with closing(Walk(tmp_path / "the demo", 5, ccache=bool(shutil.which("ccache")))) as walk:
        walk.run("install")
        for _ in range(9):
            walk.step()

        walk.change(settings={"no shortcuts": None})
        walk.run("load", live=True)
        swaps = walk.counts["swaps of device code"]
        walk.change({f"{KERNELS}/own.cu": "swapped"})
        assert walk.run("load", live=True).provisional
        assert walk.counts["swaps of device code"] == swaps + 1
        walk.change({f"{KERNELS}/launch.h": "pruned"})
        assert walk.run("load", live=True).provisional
        walk.change({f"{STOCK}/common/marker.h": "stock", f"{KERNELS}/launch.h": "again"})
        assert not walk.run("load", live=True).provisional
