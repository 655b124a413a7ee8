"""Watching a project. An event only means "rescan": content decides whether anything changed."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from trtllm_tui.model.config import CONFIG_NAME, STATE_FOLDER
from trtllm_tui.model.errors import WorkbenchError
from trtllm_tui.system.files import stamp
from trtllm_tui.system.hashes import HashCache, differences
from trtllm_tui.system.mounts import gives_events
from trtllm_tui.workspace.named_sources import NamedSources
from trtllm_tui.workspace.project import Project
from trtllm_tui.workspace.sources import scan_project
from trtllm_tui.workspace.standalone.build_files import generation_inputs
from trtllm_tui.workspace.standalone.libraries import own_libraries

QUIET_SECONDS = 0.025  # an editor's save is several events, and "save all" several files
QUIET_AFTER_CLOSE_SECONDS = 0.008  # the last event was the end of a write
LONGEST_WAIT_SECONDS = 0.5
POLL_SECONDS = 0.3
SAFETY_SECONDS = 3.0  # events do get lost, so rescan now and then all the same
_LARGEST_HASHED = 16 << 20  # a model is judged by its timestamps
_READS = ("opened", "closed_no_write")


class _Wake(FileSystemEventHandler):
    def __init__(self, flag: threading.Event) -> None:
        self._flag = flag
        self.quiet_seconds = QUIET_SECONDS

    def on_any_event(self, event: FileSystemEvent) -> None:
        if event.event_type not in _READS and f"/{STATE_FOLDER}/" not in f"{event.src_path!s}/":
            if not (event.is_directory and event.event_type == "modified"):  # one follows each
                is_closed = event.event_type == "closed"
                self.quiet_seconds = QUIET_AFTER_CLOSE_SECONDS if is_closed else QUIET_SECONDS
            self._flag.set()


def _outside(project: Project, hashes: HashCache, scanned: list[str]) -> set[str]:
    """The files beyond the project's folder that its keys bring in."""
    tables = (project.config, *project.config.lib.values())
    entries = (entry for keys in tables for entry in (*keys.sources, *keys.include))
    if not any(entry.startswith(("..", "/", "~")) for entry in entries):
        return set()
    libraries = own_libraries(NamedSources(project, hashes, scanned))
    return {path for library in libraries for path in library.files if path.startswith("../")}


class Watcher:
    """Calls `on_change`, on a thread of its own, with the files whose content changed."""

    def __init__(self, root: Path, on_change: Callable[[list[str]], None], *, poll: bool) -> None:
        self.polling = poll or not gives_events(root)
        self._root = root
        self._on_change = on_change
        self._hashes = HashCache(root / STATE_FOLDER / "hashes.json")
        self._project: Project | None = None
        self._config_stamp = ""
        self._seen: dict[str, str] = {}
        self._scan_seconds = 0.0
        self._wake = threading.Event()
        self._events = _Wake(self._wake)
        self._stopped = False
        self._observer: BaseObserver | None = None
        self._observed: set[Path] = set()  # folders outside the project
        self._thread = threading.Thread(target=self._watch, name="watcher", daemon=True)

    def start(self) -> None:
        """Changes from now on are reported."""
        self._seen = self._scan()
        self.polling |= bool(self._project and self._project.config.poll)
        if not self.polling:
            try:
                observer = Observer()
                observer.schedule(self._events, str(self._root), recursive=True)
                observer.start()
                self._observer = observer
            except OSError:  # the limit of inotify watches
                self.polling = True
        self._wake.set()  # for a save made while the watches were being set
        self._thread.start()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()
        if self._observer:
            self._observer.stop()
            self._observer.join()
        if self._thread.is_alive():
            self._thread.join()

    def _watch(self) -> None:
        while not self._stopped:
            # A large project is scanned less often, to keep to a small share of one core.
            if self.polling:
                self._wake.wait(max(POLL_SECONDS, 10 * self._scan_seconds))
            else:
                self._wake.wait(max(SAFETY_SECONDS, 300 * self._scan_seconds))
            self._settle()
            found = self._scan()
            self._observe_outside(found)
            changed, self._seen = differences(self._seen, found), found
            if changed and not self._stopped:
                self._on_change(changed)

    def _observe_outside(self, names: Iterable[str]) -> None:
        folders = {(self._root / name).parent.resolve() for name in names if name.startswith("../")}
        for folder in folders - self._observed if self._observer else ():
            self._observed.add(folder)
            with suppress(OSError):  # the rescans will do
                assert self._observer
                self._observer.schedule(self._events, str(folder))

    def _settle(self) -> None:
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while self._wake.is_set() and time.monotonic() < deadline:
            self._wake.clear()
            self._wake.wait(self._events.quiet_seconds)

    def _scan(self) -> dict[str, str]:
        started = time.thread_time()
        found = {name: self._identify(f"{self._root}/{name}") for name in self._names()}
        self._scan_seconds = time.thread_time() - started
        return found

    def _names(self) -> list[str]:
        """While the configuration is broken, the last good one says what to watch."""
        with suppress(WorkbenchError, OSError):
            if self._config_stamp != (current := stamp(self._root / CONFIG_NAME)):
                self._config_stamp = current
                self._project = Project.load(self._root)
        try:
            if not self._project:
                return [CONFIG_NAME]
            scanned = scan_project(self._project)
            inputs = [] if self._project.config.tree else generation_inputs(self._project)
            return [*scanned, *inputs, *_outside(self._project, self._hashes, scanned)]
        except (WorkbenchError, OSError):  # a change in itself, so that `sync` gets to say why
            return [*self._seen, CONFIG_NAME, "."]

    def _identify(self, path: str) -> str:
        try:
            current = stamp(path)
            is_large = int(current.partition(":")[0] or 0) > _LARGEST_HASHED
            return current if is_large else self._hashes.digest(path)
        except OSError:
            return "unreadable"  # `sync` will say why
