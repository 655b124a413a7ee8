"""The compilers' warnings about the project's files, which last as long as the code is the same."""

from collections.abc import Sequence

from trtllm_tui.devbuild.compiler import Compiler
from trtllm_tui.devbuild.unit import Unit
from trtllm_tui.model.report import Diagnostic
from trtllm_tui.model.versioned import Versioned
from trtllm_tui.pipeline.outcome import diagnose
from trtllm_tui.system import store
from trtllm_tui.system.hashes import digest_of


class _LastWarnings(Versioned):
    code: str = ""
    warnings: tuple[Diagnostic, ...] = ()


def own_warnings(compiler: Compiler, units: Sequence[Unit]) -> tuple[Diagnostic, ...]:
    """Of the last compile, or the run that confirms a verdict would take them off the screen."""
    files, record = compiler.files, compiler.folder / "warnings.json"
    code = digest_of(sorted(unit.cache.key for unit in units))
    if not compiler.compiled:
        last = store.load_cache(record, _LastWarnings)
        return last.warnings if last.code == code else ()
    warnings: tuple[Diagnostic, ...] = ()
    if any("warning" in line for line in compiler.output):
        own = {file.project_path for file in files.files}
        warnings = tuple(each for each in diagnose(compiler.output, files) if each.file in own)
    store.save(record, _LastWarnings(code, warnings))
    return warnings
