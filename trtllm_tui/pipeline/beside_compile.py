"""What `compile` gets ready for others: workers for the next stages, and flags for the editor."""

from contextlib import suppress

from trtllm_tui.devbuild.plan import DevPlan
from trtllm_tui.pipeline.context import Context
from trtllm_tui.system import machine
from trtllm_tui.worker.messages.checks import CheckContracts, CheckValues
from trtllm_tui.worker.messages.loading import Load
from trtllm_tui.workers.check_files import CONTRACTS_WARM_UP, check_files


def start_workers(context: Context, load: Load) -> None:
    """Importing torch and starting CUDA take as long as a compile."""
    workers = context.tools.workers
    if "load" in context.planned and load.steps:
        workers.start_ahead(Load, load.warm_up)
    has_checks = bool(check_files(context.project.root))
    if "check" in context.planned and load.steps and not has_checks:
        workers.start_ahead(CheckContracts, [CONTRACTS_WARM_UP])
    if checks_values(context):
        workers.start_ahead(CheckValues, CheckValues.warm_up)


def checks_values(context: Context) -> bool:
    """Whether this run is to call the project's code on a GPU."""
    return bool("check" in context.planned and check_files(context.project.root) and machine.gpus())


def tell_clangd(context: Context, plan: DevPlan) -> None:
    from trtllm_tui.devbuild.clangd import write_compile_commands

    toolchains = plan.compiler.inputs.toolchains
    with suppress(OSError):  # only for the editor, and some mounts have no symbolic links
        write_compile_commands(context.project, plan.files, plan.build.commands, toolchains)
