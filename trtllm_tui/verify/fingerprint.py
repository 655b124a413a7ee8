"""Everything that a verdict depends on."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from trtllm_tui import __version__
from trtllm_tui.model.versioned import Versioned
from trtllm_tui.system import machine, store
from trtllm_tui.system.files import stamps
from trtllm_tui.system.hashes import digest_of
from trtllm_tui.verify.job import CheckJob
from trtllm_tui.workers.check_files import CHECKS_FOLDER

_CLOCK_TICK_NS = 20_000_000


class _KnownImports(Versioned):
    imports: list[str] = []
    needs_torch: bool = False
    checks: str = ""  # the hash of the check files that needed it


class CheckFingerprint:
    """Which modules the checks import is learned by running them."""

    def __init__(self, job: CheckJob, host_source_keys: Callable[[], Mapping[str, str]]) -> None:
        self._job = job
        self._host_source_keys = cache(host_source_keys)
        self._path = job.project.state / "stages" / "check-imports.json"
        self._known = store.load_cache(self._path, _KnownImports)
        self._started = time.time_ns()
        visible = job.project.environment.get("CUDA_VISIBLE_DEVICES")
        checks = self._hashes(files_under(job.project.root / CHECKS_FOLDER))
        self._checks = digest_of(checks)
        self._for_python = {
            **checks,
            "the target Python": job.project.python_digest,
            "trtllm-tui": __version__,
        }
        self._for_targets = {
            **stamps(job.libraries.paths),
            "the project's plugins and ops": digest_of(job.own),
            "the unedited code": digest_of([file.stock_file for file in job.files.files]),
            "the choice of cases": job.case,
            "the GPU": digest_of(machine.gpus(), visible),
        }
        self._for_targets |= self._hashes(job.own.imports)
        self._imports = self._hashes(self._known.imports)

    @property
    def whole(self) -> dict[str, str]:
        return {**self._imports, **self._for_targets, **self._for_python}

    def of_references(self, imports: Iterable[str]) -> str:
        """A hash of all that the references depend on, if they import these modules."""
        known = {self._job.files.display_path(path): path for path in sorted(imports)}
        return digest_of(self._for_python, self._import_hashes(known))

    def of_host_code(self, imports: Iterable[str]) -> str:
        """The same for a result that depends on the targets too, but not on their device code."""
        return digest_of(
            self.of_references(imports), {**self._for_targets, **self._host_source_keys()}
        )

    @property
    def needs_torch(self) -> bool:
        """Whether these check files are known to be unreadable without torch."""
        return self._known.needs_torch and self._known.checks == self._checks

    def learn(self, imports: Iterable[str], *, needs_torch: bool) -> None:
        paths = sorted(set(imports))
        store.save(self._path, _KnownImports(paths, needs_torch, self._checks))
        self._imports = self._import_hashes({self._job.files.display_path(p): p for p in paths})

    def learn_more(self, imports: Iterable[str]) -> None:
        known = store.load_cache(self._path, _KnownImports)
        self.learn([*known.imports, *imports], needs_torch=known.needs_torch)

    def _import_hashes(self, paths: Mapping[str, str]) -> dict[str, str]:
        return {
            name: self._imports[name] if name in self._imports else self._hash_as_it_was(path)
            for name, path in paths.items()
        }

    def _hashes(self, paths: Iterable[str]) -> dict[str, str]:
        return {
            self._job.files.display_path(path): self._job.tools.hashes.digest(path)
            for path in paths
        }

    def _hash_as_it_was(self, path: str) -> str:
        """A module that was saved during the run may not be the one that ran."""
        result = self._job.tools.hashes.digest(path)
        saved = result and Path(path).stat().st_ctime_ns > self._started - _CLOCK_TICK_NS
        return "unknown" if saved else result


def files_under(folder: Path) -> Iterator[str]:
    """Data files count too: a check may read them."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(f for f in folders if f != "__pycache__" and not f.startswith("."))
        paths = (Path(parent, n) for n in sorted(names) if n[0] not in ".#" and n[-1] != "~")
        yield from (str(path) for path in paths if path.is_file())
