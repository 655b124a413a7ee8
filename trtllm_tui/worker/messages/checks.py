"""Reading check files, and checking contracts and values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, List, Literal, Sequence, Tuple

from trtllm_tui.worker.messages import Failure, Place, Preparation, Task
from trtllm_tui.worker.messages.loading import Libraries, OpSchema

CaseKey = Tuple[str, str]  # a target, and a case's label
TargetKindName = Literal["plugin", "op", "function"]

# Added to the namespace of an unedited op, which is loaded beside the edited one.
STOCK_SUFFIX = "_stock"


def stock_op_name(name: str) -> str:
    return name.replace("::", f"{STOCK_SUFFIX}::", 1)


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: str  # as torch names it
    name: str = ""


@dataclass(frozen=True)
class DeclaredCase:
    """One target in one case of a check."""

    target: str  # `name`, with the version if the check gives one
    kind: TargetKindName
    name: str
    label: str
    file: str
    line: int
    has_reference: bool
    fields: dict[str, Any]  # every value that is not a tensor, whether the plugin takes it or not
    inputs: tuple[Tensor, ...]
    against_stock: bool = False  # its reference is the tree's unedited code
    tune: dict[str, tuple[str, ...]] = field(default_factory=dict)  # values, by constant

    @property
    def key(self) -> CaseKey:
        return (self.target, self.label)


@dataclass(frozen=True)
class ListCases(Task[List[DeclaredCase]]):
    handler = "check.files:list_cases"
    check_files: tuple[str, ...]


@dataclass(frozen=True)
class NamedTargets:
    names: tuple[str, ...]
    imports: tuple[str, ...]  # the modules that the check files imported


@dataclass(frozen=True)
class ListTargets(Task[NamedTargets]):
    handler = "check.files:list_targets"
    check_files: tuple[str, ...]


@dataclass(frozen=True)
class NeedsTorch:
    """The check files cannot be read with a fake torch."""

    is_missing: bool = False


@dataclass(frozen=True)
class MethodProblem:
    """An error or a warning about one method of a plugin."""

    method: str
    message: str
    hint: str = ""
    output: str = ""  # the end of what the plugin printed


@dataclass(frozen=True)
class DeclaredOutput:
    shape: tuple[int, ...]  # with -1 for a size that depends on the data
    dtype: str
    is_size_tensor: bool = False


@dataclass(frozen=True)
class PluginUsage:
    """How a plugin has to be called, as the contract check found out."""

    dynamic: Literal["all", "rows", "none"] = "all"  # which sizes may vary within one engine
    undeclared_fields: dict[str, str] = field(default_factory=dict)  # those it reads, with types


@dataclass
class Contract:
    """What the contract check found of one plugin."""

    plugin: str
    version: str
    interface: Literal["v2", "v3"]
    classes: list[str]  # the plugin's, if one could be made, and the creator's
    usage: PluginUsage = field(default_factory=PluginUsage)
    violations: list[MethodProblem] = field(default_factory=list)
    warnings: list[MethodProblem] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    lacks_a_gpu: bool = False
    lacks_arguments: bool = False  # fields, inputs, or other ranks
    serialized_bytes: int | None = None
    outputs: dict[CaseKey, tuple[DeclaredOutput, ...]] = field(default_factory=dict)
    targets: list[str] = field(default_factory=list)  # its names in the checks
    untested_types: list[str] = field(default_factory=list)  # accepted, and in no case
    untested_formats: list[str] = field(default_factory=list)  # for more axes than any case has

    @property
    def status(self) -> Literal["passed", "failed", "not_checked"]:
        if self.violations:
            return "failed"
        return "not_checked" if self.lacks_a_gpu or self.lacks_arguments else "passed"


@dataclass(frozen=True)
class Contracts:
    contracts: list[Contract]
    cases: list[DeclaredCase]
    imports: list[str]  # the modules that the check files imported
    has_torch: bool


@dataclass(frozen=True)
class CheckContracts(Task[Contracts]):
    """Of the `own` creators, by name and version, and of any that a check names."""

    handler = "check.contracts:check_contracts"
    libraries: Libraries
    check_files: tuple[str, ...]
    own: tuple[tuple[str, str], ...]
    has_gpu: bool
    ops: tuple[OpSchema, ...] = ()
    only_own: bool = False  # pass over all other targets


@dataclass(frozen=True)
class ReferenceOutput:
    shape: tuple[int, ...]
    dtype: str
    unwidened_dtype: str  # when the reference gets its inputs in the case's own types
    may_be_whole: bool  # no value was seen to have a fraction


@dataclass(frozen=True)
class ReferenceResult:
    """What the reference returns in one case."""

    cases: tuple[CaseKey, ...]  # one for each target
    outputs: tuple[ReferenceOutput, ...]


@dataclass(frozen=True)
class ReferencesRun:
    """A case that cannot run without a GPU has neither a result nor a failure."""

    results: tuple[ReferenceResult, ...] = ()
    failures: tuple[Failure, ...] = ()
    imports: tuple[str, ...] = ()


@dataclass(frozen=True)
class DryRunReferences(Task[ReferencesRun]):
    handler = "check.reference_dry_run:run_references"
    check_files: tuple[str, ...]
    libraries: Libraries | None = None


@dataclass(frozen=True)
class CaseStarted:
    key: CaseKey


@dataclass(frozen=True)
class CaseFinished:
    """A case may run several times, as with each tactic. The last message has its result."""

    key: CaseKey
    status: Literal["passed", "failed", "not_checked"]
    message: str = ""
    hint: str | None = None
    error: float | None = None
    median_us: float | None = None
    spread_us: float = 0.0
    bytes: int = 0
    reference_us: float | None = None
    stock_us: float | None = None
    stock_spread_us: float = 0.0
    place: Place | None = None  # of the author's Python that raised


@dataclass(frozen=True)
class CaseWarning:
    key: CaseKey
    message: str
    hint: str | None = None


@dataclass(frozen=True)
class ExtraCheckStarted:
    """Every case has its result. What follows may end the process of a sound target."""

    key: CaseKey
    what: str
    if_it_ends: CaseWarning | None = None


@dataclass(frozen=True)
class ValuesChecked:
    obstacle: str | None  # why no case could run
    imports: list[str]


@dataclass(frozen=True)
class CheckValues(Task[ValuesChecked]):
    """Sends the messages above as it runs each case of each of the `targets`."""

    handler = "check.gpu:check_values"
    warm_up = ("check.gpu:import_torch", "check.gpu:dry_run")
    libraries: Libraries
    check_files: tuple[str, ...]
    targets: tuple[str, ...]
    sanitize: bool
    usage: dict[str, PluginUsage] = field(default_factory=dict)  # by target
    stock: Libraries | None = None  # of the tree's unedited code
    cases: tuple[CaseKey, ...] | None = None  # only these
    has_extras: bool = True  # large values and graph capture
    measures_bandwidth: bool = False


@dataclass(frozen=True)
class Bandwidth:
    """What a large copy on the GPU reads and writes."""

    bytes_per_second: float


@dataclass(frozen=True)
class ProfileCase(Task[None]):
    """Call the one case of `check` with the profiler on."""

    handler = "check.profiling:run_case"
    check: CheckValues


@dataclass(frozen=True)
class PrepareCases(Preparation):
    """Make the inputs, and run and time the references, for a `CheckValues`."""

    handler = "check.gpu:prepare_cases"
    check_files: tuple[str, ...]
    tensorrt: str | None = None  # is loaded too


@dataclass(frozen=True)
class Signature:
    """All that an engine bakes in of a plugin, for one set of input shapes."""

    identity: tuple[str, ...]  # name, version, namespace and interface
    serialized: tuple[tuple[str, str, str], ...]  # each field's name, type and bytes in hexadecimal
    formats: tuple[tuple[str, ...], ...]  # those that each input and output takes
    outputs: tuple[Tensor, ...]
    workspace_bytes: int
    tactics: tuple[int, ...]


@dataclass(frozen=True)
class DescribePlugin(Task[List[Signature]]):
    """A signature for each set of input `shapes`, such as a profile's least, best and greatest."""

    handler = "check.plugin.signature:describe"
    libraries: Libraries
    plugin: str
    version: str | None
    fields: dict[str, Any]
    dtypes: Sequence[str]
    shapes: Sequence[Sequence[Sequence[int]]]
