"""`compile`: the project's changed files, linked into dev libraries."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from trtllm_tui.cmake.configure_inputs import ConfigureInputs
from trtllm_tui.cmake.generators import Generators
from trtllm_tui.devbuild import duplicate_symbols
from trtllm_tui.devbuild.compiler import CompileOptions, Compiler, ToolError, step_failure
from trtllm_tui.devbuild.entry_point import INIT_FUNCTION
from trtllm_tui.devbuild.linker import DevLibrary, relinking
from trtllm_tui.devbuild.plan import DevPlan
from trtllm_tui.devbuild.stock_targets import StockTargets
from trtllm_tui.devbuild.unit import Unit
from trtllm_tui.model.config import CONFIG_NAME
from trtllm_tui.model.details import CompileDetails, Details
from trtllm_tui.model.report import Diagnostic
from trtllm_tui.model.text import summarise
from trtllm_tui.pipeline.beside_compile import start_workers, tell_clangd
from trtllm_tui.pipeline.compiler_warnings import own_warnings
from trtllm_tui.pipeline.context import Context
from trtllm_tui.pipeline.outcome import Outcome, tool_failure
from trtllm_tui.pipeline.products import Compiled, Loadable
from trtllm_tui.pipeline.stock_build import build_stock
from trtllm_tui.system.hashes import digest_of
from trtllm_tui.targets import Targets
from trtllm_tui.verify.named_targets import named_targets
from trtllm_tui.worker.messages.loading import Libraries
from trtllm_tui.workspace.build import Build
from trtllm_tui.workspace.project_files import ProjectFiles

_NAMED_SOURCES = 5


def run(context: Context, files: ProjectFiles, build: Build) -> Outcome:
    if build.why_unneeded:
        return _nothing_to_compile(context, files, build)
    tool = build.tool(context.tools.runner)
    in_checks = named_targets(context.project, context.tools) if build.has_stock_code else ()
    stock = StockTargets(build, files, in_checks)
    sources = (*files.by_path, *(target.source for target in stock.chosen))
    generators = Generators(
        tool, (build.commands[s].target for s in sources if s in build.commands)
    )
    while True:
        if generators.are_due and not (finished := generators.run()).ok:
            error = step_failure(tool.failed_steps(finished.lines), finished.lines)
            return tool_failure(error.reason, error.lines, files)
        compiler = Compiler(context.tools, build, stock.added_to(files), _options(context))
        if (outcome := _compile(context, compiler, stock)) is None:
            continue
        if generators.exist:
            read = {file for unit in compiler.units for file in unit.cache.files}
            named = map(build.folder.real, ConfigureInputs.load(build.folder).for_generators)
            generators.learn(read, have_own_inputs=not files.by_path.keys().isdisjoint(named))
        if not generators.are_due:  # else the code has just begun to read what they write
            return outcome


def _nothing_to_compile(context: Context, files: ProjectFiles, build: Build) -> Outcome:
    libraries = build.libraries_at({})
    if context.live:
        start_workers(context, Targets(build, files).load_task(libraries))
    compiled = Compiled(None, None, False, {}, idle_work=lambda: None)
    return Outcome("not_run", "the project has no C++").giving(compiled, Loadable(libraries))


def _compile(context: Context, compiler: Compiler, stock: StockTargets) -> Outcome | None:
    """None if it is worth another try, with fewer stock targets."""
    files, build = compiler.files, compiler.build
    plan, targets = DevPlan(compiler), Targets(build, files)
    libraries = {
        p.name: DevLibrary(compiler, p, plan.if_called) for p in targets.plan_libraries(plan)
    }
    paths = build.libraries_at({n: library.path for n, library in libraries.items()}, INIT_FUNCTION)
    units = plan.all_units(library.units for library in libraries.values())
    stale = [unit for unit in units if unit.object is None]
    has_work = bool(stale) or not all(library.is_current for library in libraries.values())
    reason = _why(files, stale) if has_work else "no source, header or flag changed"
    if has_work or context.live or context.request.tune:
        start_workers(context, targets.load_task(paths))
    if has_work:
        context.begin(reason)
        tell_clangd(context, plan)
    try:
        compiler.compile(stale)
        with relinking(libraries.values(), build.jobs):
            twice = _defined_twice(context, plan, has_work=has_work)
        if any(found.severity == "error" for found in twice):
            return Outcome("failed", "two files define the same function", diagnostics=twice)
        if not all(library.is_current for library in libraries.values()):
            compiler.replace_provisional()  # a shortcut must not be why one does not link
        for library in libraries.values():
            if not library.is_current:
                library.link()
    except ToolError as error:
        new = {files.display_path(unit.source) for unit in stale if unit.cache.is_new}
        failure = tool_failure(error.reason, error.lines, files)
        return _with_way_out(failure, files, [each for each in error.sources if each in new])

    compiled = _compiled(context, plan, libraries, paths, stock)
    if compiled.needs_tree and stock.keep_to_needed():
        return None
    gaps = [*_unverified(context, plan, targets, compiled.needs_tree)]
    if not compiled.needs_tree:
        gaps += _unverified_edits(context, plan, libraries, stock)
    if compiled.needs_tree and "load" in context.planned:
        context.tools.notice(f"The tree is built before `load`, as {compiled.needs_tree}.")
    outcome = Outcome(
        "ran" if has_work else "skipped",
        f"{reason} (provisional)" if compiled.provisional else reason,
        unverified=tuple(gaps),
        diagnostics=(*twice, *own_warnings(compiler, plan.all_units(()))),
        details=CompileDetails(tuple(files.display_path(u.source) for u in compiler.compiled)),
    )
    if compiled.needs_tree:
        return outcome.giving(files, compiled)
    return outcome.giving(files, compiled, Loadable(paths))


def _with_way_out(failure: Outcome, files: ProjectFiles, sources: Sequence[str]) -> Outcome:
    """A source that the workbench found, and that has never compiled, may be no part of it."""
    found = [f.project_path for f in files.files if f.can_be_excluded and f.project_path in sources]
    errors = [each for each in failure.diagnostics if each.severity == "error"]
    if not found or (errors and not errors[0].file):  # then a flag is at fault
        return failure
    entries = ", ".join(json.dumps(path, ensure_ascii=False) for path in found[:_NAMED_SOURCES])
    way_out = f"If the library does not need it, add {entries} to `exclude` in {CONFIG_NAME}."
    problems = [*failure.diagnostics, Diagnostic("error", f"{failure.reason}.", found[0])]
    at = next(number for number, each in enumerate(problems) if each.severity == "error")
    problems[at] = replace(problems[at], hint=f"{problems[at].hint or ''} {way_out}".strip())
    return replace(failure, diagnostics=tuple(problems[: max(at + 1, len(failure.diagnostics))]))


def _defined_twice(context: Context, plan: DevPlan, *, has_work: bool) -> tuple[Diagnostic, ...]:
    own = (unit for unit in plan.units if unit.source in plan.files.by_path)
    objects = {unit.source: unit.object for unit in own if unit.object}
    names = [plan.files.by_path[source].project_path for source in objects]
    groups = [[u.source for u in units if u.source in objects] for units in plan.linked_together]
    host_code = [unit.host_digest for unit in plan.units if unit.source in objects]
    cache = context.cache({"the objects": digest_of(host_code, names, groups)})
    if not cache.why_stale:
        known = cache.skipped("", Details).diagnostics
        if not (known and has_work):  # or their lines may have moved
            return known
    runner, subsets = context.tools.runner, ({s: objects[s] for s in group} for group in groups)
    found = (d for each in subsets for d in duplicate_symbols.among_own(runner, plan.files, each))
    twice = tuple(dict.fromkeys(found))
    return cache.remember(Outcome("ran", "", diagnostics=twice)).diagnostics


def _options(context: Context) -> CompileOptions:
    is_quick = context.live and not context.request.confirm
    return CompileOptions(
        shortcuts=is_quick or "build" not in context.planned,  # which needs the plain objects
        provisional=is_quick,
        line_info=context.request.sanitize or context.request.profile,
    )


def _compiled(
    context: Context,
    plan: DevPlan,
    libraries: Mapping[str, DevLibrary],
    paths: Libraries,
    stock: StockTargets,
) -> Compiled:
    reasons = (plan.needs_tree, *(library.needs_tree for library in libraries.values()))
    needs_tree = next(filter(None, reasons), None)
    units = plan.all_units(library.units for library in libraries.values())
    return Compiled(
        probe=paths.probe,
        needs_tree=needs_tree,
        provisional=not needs_tree and any(unit.is_provisional for unit in units),
        cuda_objects={
            plan.files.display_path(unit.source): unit.object
            for unit in units
            if unit.object and plan.compiler.is_own_kernel(unit)
        },
        idle_work=plan.compiler.use_idle_time,
        dev_build=None if needs_tree else (plan.compiler, libraries),
        build_stock=partial(build_stock, plan, stock, paths.probe) if stock.chosen else None,
    )


def _why(files: ProjectFiles, stale: list[Unit]) -> str:
    if not stale:
        return "relinking from objects compiled before"
    changed = [name for unit in stale for name in unit.cache.changes]
    if not changed:
        own = [files.display_path(unit.source) for unit in stale if unit.source in files.by_path]
        how = " in full" if all(unit.cache.find(["provisional"]) for unit in stale) else ""
        return f"{summarise(own or ['the dev library'])} not compiled{how} yet"
    names = (files.display_path(name) if name.startswith("/") else name for name in changed)
    short = (Path(name).name if name.startswith(("/", ".")) else name for name in names)
    return f"{summarise(list(dict.fromkeys(short)))} changed"


def _unverified(
    context: Context, plan: DevPlan, targets: Targets, needs_tree: str | None
) -> Iterator[str]:
    for source in plan.not_built:
        yield f"{plan.files.display_path(source)}: {targets.why_not_built(source)}"
    if ("load" if needs_tree else "build") in context.planned:
        return
    if needs_tree:
        yield f"only `build` can compile and link it all, as {needs_tree}"
    elif plan.own_registration:
        yield f"{plan.own_registration.project_path}: only `build` compiles it"


def _unverified_edits(
    context: Context, plan: DevPlan, libraries: Mapping[str, DevLibrary], stock: StockTargets
) -> Iterator[str]:
    linked = [unit for library in libraries.values() for unit in library.units]
    yield from stock.unchecked({unit.source for unit in linked})
    if "build" not in context.planned:
        yield from stock.uncompiled({unit.source for unit in plan.all_units([linked])})
