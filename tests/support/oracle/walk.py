"""The seeded steps, and the comparison after each."""

import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from unittest.mock import patch

import psutil

from oracle.world import KERNELS, OPTIONAL, PLUGIN, REQUIRED, World, markers
from trtllm_tui.devbuild import linker
from trtllm_tui.model.events import StageFinished
from trtllm_tui.model.request import Request
from trtllm_tui.pipeline.runner import Pipeline

_SETTINGS = ("FLAG", "CXXFLAGS", "NVCC_APPEND_FLAGS")
_SWITCHES = ("CPATH", "ccache", "no shortcuts")
_VALUES = ("v0", "v1", "v2", "v3")  # few, so that caches meet the same content again
_ALWAYS_LOADED = {
    *("plugin", "launch", "ownKernel.host", "ownKernel.sm80"),
    *("helper", "vendor", "searched"),
}
_PATIENCE_SECONDS = 60


class DifferenceError(AssertionError):
    pass


class Walk:
    def __init__(self, root, seed, *, generator="Ninja", ccache=False):
        self.world = World(root, generator)
        self.log = []
        self.counts = Counter()
        self._random = random.Random(seed)
        self._switches = [name for name in _SWITCHES if name != "ccache" or shutil.which(name)]
        self._past = []
        self._live = None
        self._loaded = {}
        self.world.become(self.world.files, {**self.world.settings, "ccache": ccache})

    def close(self):
        if self._live:
            self._live.close()
            self._live = None

    def step(self):
        """One random change, or now and then several, and a run."""
        actions = {
            self._edit: 26,
            self._edit_own_source: 12,
            self._add_or_delete: 22,
            self._change_setting: 9,
            self._switch: 6,
            self._change_architectures: 2,
            self._undo: 10,
            self._kill: 5,
            self._damage: 6,
            self._forget: 2,
        }
        count = self._random.choice([1, 1, 1, 2])
        chosen = self._random.choices(list(actions), list(actions.values()), k=count)
        for action in chosen:
            self.counts[action.__name__.strip("_")] += 1
            action()
        until = self._random.choices(["load", "build", "install"], [7, 8, 5])[0]
        if self._edit_own_source in chosen:
            self.run("load", live=True)
        else:
            self.run(until, live=until == "load" and self._random.random() < 0.5)

    # ---- Changes

    def change(self, files=(), settings=(), *, backdate=False):
        """None deletes a file, or takes a setting out."""
        world = self.world
        self.log.append(f"{dict(files) | dict(settings)}{', backdated' * backdate}")
        self._past.append((world.files, world.settings))
        merged = ({**world.files, **dict(files)}, {**world.settings, **dict(settings)})
        kept = ({k: v for k, v in each.items() if v is not None} for each in merged)
        world.become(*kept, backdate=backdate)

    def _other_value(self, old):
        return self._random.choice([value for value in _VALUES if value != old])

    def _edit(self, names=None):
        name = self._random.choice(names or sorted(self.world.files))
        value = self._other_value(self.world.files[name])
        self.change({name: value}, backdate=self._random.random() < 0.4)

    def _edit_own_source(self):
        """These edits take shortcuts, once a live run has had its idle time."""
        if not self._live or self._random.random() < 0.5:  # as the run that confirms a verdict
            self.run("load", live=True)
        self._edit([f"{KERNELS}/own.cu", f"{KERNELS}/launch.h", f"{PLUGIN}/mine.cpp"])

    def _add_or_delete(self):
        present = sorted(self.world.files.keys() - REQUIRED.keys())
        # With many of them present, a new one would shadow nothing.
        if self._random.random() < len(present) / 5:
            self.change({self._random.choice(present): None})
        else:
            name = self._random.choice(sorted(OPTIONAL.keys() - present))
            self.change({name: self._other_value("v0")}, backdate=self._random.random() < 0.4)

    def _change_setting(self):
        name = self._random.choice(_SETTINGS)
        old = self.world.settings.get(name)
        is_removed = old and self._random.random() < 0.4
        self.change(settings={name: None if is_removed else self._other_value(old)})

    def _switch(self):
        name = self._random.choice(self._switches)
        self.change(settings={name: None if self.world.settings.get(name) else True})

    def _change_architectures(self):
        has_two = ";" in self.world.settings["architectures"]
        self.change(settings={"architectures": "80-real" if has_two else "80-real;86-real"})

    def _undo(self):
        if self._past:
            self.log.append("undo")
            self.world.become(*self._past.pop(), backdate=self._random.random() < 0.4)

    def _kill(self):
        """Edit, `kill -9` a run once it has started so many processes, and change things again."""
        self._edit()
        self.close()
        patience = self._random.randint(2, 30)
        self.log.append(f"kill after {patience} processes")
        command = [sys.executable, "-m", "trtllm_tui", "--once", "--until", "install"]
        run = psutil.Popen(command, cwd=self.world.project, stdout=subprocess.DEVNULL)
        seen = set()
        while run.poll() is None and len(seen) < patience:
            with suppress(psutil.Error):
                seen.update(run.children(recursive=True))
            time.sleep(0.02)
        with suppress(psutil.NoSuchProcess):
            run.kill()
        run.wait()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while any(map(_lives, seen)):
            assert time.monotonic() < deadline, "a process has outlived its run"
            time.sleep(0.02)
        if self.world.loaded.resolve().parent.name == "devbuild":  # it got as far as `load`
            self._loaded = markers(self.world.loaded)
        self._random.choice([self._undo, self._edit, self._add_or_delete, self._change_setting])()

    def _damage(self):
        """Cut short one of our caches, or something that the tree has built."""
        world = self.world
        kinds = [
            world.project.glob(".trtllm-tui/devbuild/**/*"),
            world.project.glob(".trtllm-tui/[sdb]*/*"),
            world.project.glob(".trtllm-tui/hashes.json"),
            world.build.glob(".trtllm-tui/**/*"),
            world.build.glob("tensorrt_llm/**/*.[ao]"),
            world.build.glob("tensorrt_llm/plugins/*.so"),
        ]
        if files := sorted(path for path in self._random.choice(kinds) if path.is_file()):
            path = self._random.choice(files)
            self.log.append(f"truncate {path.relative_to(world.root)}")
            with path.open("r+b") as file:
                file.truncate(path.stat().st_size // 2)

    def _forget(self):
        self.close()
        folder = self._random.choice([self.world.project / ".trtllm-tui", self.world.build])
        self.log.append(f"delete {folder.relative_to(self.world.root)}")
        shutil.rmtree(folder, ignore_errors=True)

    # ---- A run, and what must hold after it

    def run(self, until, *, live=False):
        """A live run may be provisional, and is followed by idle work, as in the workbench."""
        self.log.append(f"run to {until}{', live' * live}")
        if not live:
            self.close()
        self.world.loaded.unlink(missing_ok=True)
        pipeline = self._live or Pipeline(self.world.project, self._hear, live=live)
        self._live = pipeline
        with patch.object(linker, "swap_device_code", wraps=linker.swap_device_code) as swap:
            result = pipeline.run(Request(until))
        self.counts["swaps of device code"] += swap.call_count
        report = result.report
        assert report.ok, self._story(f"The run failed: {report.diagnostics}")
        self.counts["provisional verdicts"] += report.provisional
        if live:
            pipeline.use_idle_time(result)
        else:
            self.close()

        clean = self.world.clean_build()
        wanted = _ALWAYS_LOADED | self._loaded.keys() | {"extra"} & clean.keys()
        self._compare("loaded", self._loaded, {site: clean.get(site) for site in wanted})
        if report.stage("build").passed:
            (library,) = report.stage("build").details.libraries
            self._compare("built", markers(self.world.root / library), clean)
        if until == "install":
            package = self.world.root / report.stage("install").details.folder
            (library,) = package.glob("libs/*.so")
            module = {"python": self.world.files["project/overlay/tensorrt_llm/mine.py"]}
            self._compare("installed", markers(library), clean)
            self._compare("installed", markers(package / "mine.py"), module)
        return report

    def _hear(self, event):
        """A `load` that is skipped vouches for what the last one loaded."""
        if isinstance(event, StageFinished):
            if event.result.name == "load" and event.result.status == "ran":
                self._loaded = markers(self.world.loaded)
            elif event.result.name == "load":
                self._loaded = self._loaded if event.result.status == "skipped" else {}
            self.world.loaded.unlink(missing_ok=True)

    def _compare(self, what, found, clean):
        if found != clean:
            sites = sorted(s for s in found.keys() | clean.keys() if found.get(s) != clean.get(s))
            rows = (f"{s}: {found.get(s)}, but a clean build has {clean.get(s)}" for s in sites)
            raise DifferenceError(self._story(f"Old code is {what}. {'; '.join(rows)}"))

    def _story(self, ending):
        return "\n".join([*self.log[-12:], ending])


def _lives(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
