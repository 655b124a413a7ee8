"""`load`: ask TensorRT's registry, and torch, what the new code registers."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from trtllm_tui.model.details import LoadDetails
from trtllm_tui.model.text import summarise
from trtllm_tui.model.versioned import Versioned
from trtllm_tui.pipeline.beside_compile import checks_values
from trtllm_tui.pipeline.context import Context
from trtllm_tui.pipeline.outcome import Outcome
from trtllm_tui.pipeline.products import Compiled, Loadable
from trtllm_tui.system import store
from trtllm_tui.system.files import stamps
from trtllm_tui.system.hashes import digest_of
from trtllm_tui.targets import Targets
from trtllm_tui.worker.messages.loading import Load, Registered
from trtllm_tui.workspace.build import Build
from trtllm_tui.workspace.project_files import ProjectFiles


class _LastLoad(Versioned):
    files: tuple[str, ...] = ()  # that the project's Python ops last imported
    host_code: str = ""  # a hash of the inputs of the last load, but for device code


def run(
    context: Context, files: ProjectFiles, build: Build, compiled: Compiled, loadable: Loadable
) -> Outcome:
    targets = Targets(build, files)
    task, unverified = targets.load_task(loadable.libraries), targets.not_loaded(loadable.libraries)
    if not task.steps:
        outcome = Outcome("not_run", "the project has no kernel, plugin or op")
        if unverified:
            outcome = Outcome("unavailable", "the ops were built without torch", unverified)
        return outcome.giving(Registered())

    context.tools.workers.expect(Load, task.warm_up)
    record = context.project.state / "stages" / "load-imports.json"
    last_load = store.load_cache(record, _LastLoad)
    imports = last_load.files
    inputs = _inputs(context, files, loadable, imports)
    cache = context.cache(inputs)
    reason, if_skipped = cache.why_stale, "the libraries are the ones last loaded"
    is_left_to_check = compiled.provisional and not cache.is_first and checks_values(context)
    if reason and is_left_to_check and last_load.host_code == _host_code(inputs, compiled):
        reason, if_skipped = None, "only device code changed, and `check` runs that"
    if reason:
        context.begin(reason)
        if loadable.libraries.python and loadable.libraries.python.imported:
            context.tools.workers.start_ahead(Load, task.warm_up)  # so that `check` can fork too
        outcome, own = _load(context, targets, task, compiled.needs_tree)
        if own.imports != imports:
            now = _inputs(context, files, loadable, own.imports)
            inputs = {name: inputs.get(name, now[name]) for name in now}
            cache = context.cache(inputs)
        cache.forget()  # so that no other load's result is ever taken with this record
        store.save(record, _LastLoad(own.imports, _host_code(inputs, compiled)))
        # What a module lacks may be installed by the next run.
        if not own.not_imported:
            cache.remember(outcome)
    else:
        outcome = cache.skipped(if_skipped, LoadDetails)
        last = cache.last_details(LoadDetails)
        own = Registered(
            last.creators, last.ops, last.schemas, python_ops=last.python_ops or (), imports=imports
        )
    outcome = msgspec.structs.replace(outcome, unverified=(*unverified, *outcome.unverified))
    return (
        outcome
        if outcome.status == "failed"
        else outcome.giving(replace(own, functions=(), refused=()))
    )


def _host_code(inputs: dict[str, str], compiled: Compiled) -> str:
    """What is registered depends on no more."""
    return digest_of(inputs | {p: each.host_digest for p, each in compiled.dev_libraries.items()})


def _inputs(
    context: Context, files: ProjectFiles, loadable: Loadable, imports: Sequence[str]
) -> dict[str, str]:
    project, code = context.project, loadable.libraries.python
    modules = [f"{code.root}/{file}" for file in code.imported] if code else []
    return {
        **stamps(loadable.libraries.paths),
        **{files.display_path(p): context.tools.hashes.digest(p) for p in (*modules, *imports)},
        "the target Python": project.python_digest,
        "the project's creators": digest_of(
            [c.name for c in (*files.creators, *files.other_creators)]
        ),
        "how they register": digest_of(loadable.libraries.own_plugins),
    }


def _load(
    context: Context, targets: Targets, task: Load, needs_tree: str | None
) -> tuple[Outcome, Registered]:
    own = targets.own(context.tools.workers.call(context.tools.runner, task, warm_up=task.warm_up))
    where = "the tree's library" if needs_tree else "the dev library"
    if missing := targets.missing(own, Registered(), where):
        reason = "a creator is not registered" if missing[0].file else "nothing is registered"
        return Outcome("failed", reason, diagnostics=missing), own
    reason = "loaded; it registers nothing"
    if own.names:
        reason = f"registered {summarise(own.names, 3)}"
    elif own.functions:
        reason = f"imported; it binds {summarise(own.functions, 3)}, and registers no torch op"
    if needs_tree:
        reason += f", in the tree's library, as {needs_tree}"
    details = LoadDetails(
        own.creators,
        own.ops,
        own.schemas,
        own.functions or msgspec.UNSET,
        own.python_ops or msgspec.UNSET,
    )
    return Outcome("ran", reason, targets.unverified(own), details=details), own
