"""Running tasks in the target Python, in processes that are made ahead of time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from trtllm_tui.system.process import Runner
from trtllm_tui.worker.messages import Preparation, Result, Task, imports_in
from trtllm_tui.workers.worker import OnMessage, OutdatedError, Worker, WorkerError

if TYPE_CHECKING:  # a run with nothing to do is spared these imports
    from concurrent.futures import Future, ThreadPoolExecutor

    from trtllm_tui.worker.messages.checks import Contracts
    from trtllm_tui.workers.fork_server import ForkServer

__all__ = ["WorkerError", "Workers"]

_LAUNCH = str(Path(__file__).parent.parent / "worker" / "launch.py")
_POLL_SECONDS = 0.05


class _Spares(msgspec.Struct):
    """The workers that wait for one kind of task, oldest first. A fork may fail, giving None."""

    waiting: list[Future[Worker | None]] = []
    wanted: int = 0
    preparation: Preparation | None = None


class Workers:
    """The target Python. With `keep_warm`, each kind of task has workers that wait for it.

    One thread uses it. After `start_ahead` or `refill`, it has to be closed.
    """

    def __init__(self, python: Path, env: Mapping[str, str], *, keep_warm: bool = False) -> None:
        self.python = python
        self.env = dict(env)
        self.keep_warm = keep_warm
        self.last_contracts: tuple[str, Contracts] | None = None  # with their fingerprint
        self._spares: dict[tuple[str, tuple[str, ...]], _Spares] = defaultdict(_Spares)
        self._spent: list[Worker] = []  # they have answered, and may still be ending
        self._server: ForkServer | None = None

    @cached_property
    def _background(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(1, "workers")

    def call(
        self,
        runner: Runner,
        task: Task[Result],
        *,
        warm_up: Sequence[str] = (),
        wrapper: Sequence[str] = (),
        on_message: OnMessage | None = None,
    ) -> Result:
        """Do a task in a process of its own, and return its result.

        `warm_up` names functions to run first, as `module:function` in the worker package. They
        must load nothing that a save can change. Those named `import_...` run only once, in the
        fork server. `wrapper` is a program to run Python under, such as compute-sanitizer.
        """
        while True:
            runner.raise_if_cancelled()
            worker = None if wrapper else self._take(runner, type(task), warm_up)
            worker = worker or self._start(warm_up, wrapper)
            try:
                answer = worker.ask(runner, task, on_message)
            except OutdatedError:
                self._spent.append(worker)
                continue
            except BaseException:
                worker.discard()
                raise
            if self.keep_warm or self._server:
                self._spent.append(worker)  # nobody waits the 0.2 s in which a context is freed
            else:
                worker.discard()
            return answer

    def expect(self, task: type[Task[Any]], warm_up: Sequence[str], count: int = 1) -> None:
        """Note that a task will be asked for, so that `refill` gets `count` workers ready."""
        if self.keep_warm and warm_up:
            spares = self._spares_for(task, warm_up)
            spares.wanted = max(spares.wanted, count)

    def prepare(self, task: type[Task[Any]], warm_up: Sequence[str], work: Preparation) -> None:
        """Have the worker for the next such task do `work` while it waits."""
        self._spares_for(task, warm_up).preparation = work

    def start_ahead(
        self,
        task: type[Task[Any]],
        warm_up: Sequence[str],
        count: int = 1,
        work: Preparation | None = None,
    ) -> None:
        """Have `count` workers wait for a task that this run will ask for, each doing `work`."""
        waiting = self._spares_for(task, warm_up).waiting
        waiting += [self._make(warm_up) for _ in range(count - len(waiting))]
        if work:
            waiting[:] = [self._background.submit(_prepared, each, work) for each in waiting]
        for worker in [each for each in self._spent if each.process.has_ended]:
            self._spent.remove(worker)
            self._background.submit(worker.discard)

    def dismiss(self, task: type[Task[Any]], warm_up: Sequence[str]) -> None:
        """No more such tasks will come."""
        for spare in self._spares.pop((task.handler, tuple(warm_up)), _Spares()).waiting:
            self._background.submit(_discard, spare)

    def refill(self) -> None:
        """Start the workers that are missing, without waiting for them."""
        for (_, warm_up), spares in self._spares.items():
            missing = spares.wanted - len(spares.waiting)
            spares.waiting += [self._make(warm_up) for _ in range(missing)]
            if spares.preparation and spares.waiting:
                work, spares.preparation = spares.preparation, None
                spares.waiting[0] = self._background.submit(_prepared, spares.waiting[0], work)
        while self._spent:
            self._background.submit(self._spent.pop().discard)

    def close(self) -> None:
        if self._server:
            self._server.close()
        if self._spares or self._spent:
            self._background.shutdown()
        waiting = (each.result() for spares in self._spares.values() for each in spares.waiting)
        for worker in filter(None, [*waiting, *self._spent]):
            worker.discard()

    def _spares_for(self, task: type[Task[Any]], warm_up: Sequence[str]) -> _Spares:
        return self._spares[task.handler, tuple(warm_up)]

    def _take(self, runner: Runner, task: type[Task[Any]], warm_up: Sequence[str]) -> Worker | None:
        from concurrent.futures import wait

        self.expect(task, warm_up)
        waiting = self._spares_for(task, warm_up).waiting
        if not waiting and imports_in(warm_up) and (self.keep_warm or self._server):
            waiting.append(self._make(warm_up))
        while waiting:
            while not wait(waiting[:1], _POLL_SECONDS).done:
                runner.raise_if_cancelled()
            if worker := waiting.pop(0).result():
                if not worker.process.has_ended:
                    return worker
                self._spent.append(worker)
        return None

    def _make(self, warm_up: Sequence[str]) -> Future[Worker | None]:
        from concurrent.futures import Future

        if imports_in(warm_up) and (server := self._fork_server()):
            return self._background.submit(Worker.fork, server, warm_up)
        started: Future[Worker | None] = Future()
        started.set_result(self._start(warm_up))
        return started

    def _fork_server(self) -> ForkServer | None:
        """None if this Python cannot be forked, as when importing torch starts CUDA."""
        from trtllm_tui.workers.fork_server import ForkServer

        if self._server and self._server.has_ended and self._server.has_forked:
            self._server.close()
            self._server = None
        self._server = self._server or ForkServer([str(self.python), _LAUNCH], self._child_env)
        return None if self._server.has_ended else self._server

    def _start(self, warm_up: Sequence[str], wrapper: Sequence[str] = ()) -> Worker:
        return Worker.start([*wrapper, str(self.python), _LAUNCH], warm_up, self._child_env)

    @property
    def _child_env(self) -> dict[str, str]:
        return {**self.env, "PYTHONUNBUFFERED": "1"}


def _discard(spare: Future[Worker | None]) -> None:
    if worker := spare.result():
        worker.discard()


def _prepared(spare: Future[Worker | None], work: Preparation) -> Worker | None:
    if (worker := spare.result()) and not worker.is_prepared:
        worker.prepare(work)
    return worker
