"""Getting a process ready for the value check. Nothing here loads what a save can change."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import lru_cache

from trtllm_tui.worker.channel import TaskError, has_task, send
from trtllm_tui.worker.messages.checks import Bandwidth, CheckValues, PrepareCases, ValuesChecked


def import_torch() -> None:
    with suppress(ImportError):  # `start` says so
        import trtllm_tui.worker.check.values  # noqa: F401


def use_two_queues() -> None:
    """The driver makes and ends one context at a time, and half of that goes into eight queues."""
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "2")


@lru_cache(maxsize=None)
def start() -> str | None:
    """Import torch and start CUDA, or say why not."""
    try:
        import torch
    except ImportError:
        return "the target Python has no torch"
    if not torch.cuda.is_available():
        return "torch finds no GPU" if torch.version.cuda else "torch was built without CUDA"
    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.zeros(1, device="cuda")
    return None


def dry_run() -> None:
    """CUDA loads each kernel of torch on its first use. Use the usual ones while nobody waits."""
    if start():
        return
    import torch

    from trtllm_tui.worker import python_ops
    from trtllm_tui.worker.check import streams, values
    from trtllm_tui.worker.check.op import triton_kernels

    streams.use_own_stream()
    streams.hold_default_stream()
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        if has_task():
            break
        with suppress(RuntimeError):  # an older GPU lacks some of these
            values.dry_run(torch.empty(64, 64, device="cuda").uniform_().normal_().to(dtype))
    if python_ops.has_compilers and not has_task():
        triton_kernels.dry_run()
    torch.cuda.synchronize()


def prepare_cases(task: PrepareCases) -> None:
    if not start():
        from trtllm_tui.worker.check import ahead

        ahead.prepare(task)


def check_values(task: CheckValues) -> ValuesChecked:
    """`values.check_all`, if this Python can run it."""
    if obstacle := start():
        return ValuesChecked(obstacle, [])
    from trtllm_tui.worker.check import files, judge, streams, timing, values

    streams.use_own_stream()
    if task.measures_bandwidth:
        with suppress(RuntimeError):  # the GPU's memory is full
            send(Bandwidth(timing.copy_bandwidth()))
    try:
        values.check_all(task)
    except judge.GpuFaultError as fault:
        advice = None if task.sanitize else "Run with --sanitize to find the line."
        raise TaskError(str(fault), fault.failure.hint or advice) from fault
    return ValuesChecked(None, files.imported_files())
