"""Internal. What installs operators: a folder for each target, and the protocol that workflows know it by."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from kubectl_olm.diagnose.installed import Installed
from kubectl_olm.errors import OlmError
from kubectl_olm.hints import Hint
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.managed import Managed
from kubectl_olm.model.objects import Manifest, Object
from kubectl_olm.model.plan import Plan, Planned, TargetPlan
from kubectl_olm.model.report import Finding, Notice
from kubectl_olm.model.request import CatalogSpec, OperatorRequest, Pin, Request, TargetName
from kubectl_olm.model.state import ClusterState
from kubectl_olm.runtime.runtime import Runtime

if TYPE_CHECKING:
    from kubectl_olm.browse.rules import UpgradeRules
    from kubectl_olm.lock.adoption import Adoption
    from kubectl_olm.model.platform import Release
    from kubectl_olm.plan.edits import Edit
    from kubectl_olm.plan.preflight import Report
    from kubectl_olm.review.compare import Review
    from kubectl_olm.runtime.waiting import Waiter


class Uninstall(Protocol):
    """The removal of some operators, planned and not yet begun."""

    @property
    def objects(self) -> Sequence[Object]:
        """What gets deleted."""

    @property
    def collected(self) -> Sequence[Object]:
        """What Kubernetes then deletes along with those, and a user may not expect to lose."""

    @property
    def kept(self) -> dict[str, str]:
        """Each object that stays, with a remark."""

    def carry_out(self, runtime: Runtime, waiter: "Waiter") -> None:
        """Delete the objects, in an order that a second run can take up."""


class Approval(Protocol):
    """What waits for approval, and how much of it is allowed."""

    @property
    def pending(self) -> list[Manifest]:
        """The plans that wait, as `approve -o json` prints them."""

    @property
    def is_due(self) -> bool:
        """Whether there is anything to do, or to wait for."""

    def reviews(self, runtime: Runtime) -> list["Review"]:
        """What each operator's allowed hops change, and what in the cluster would make one fail."""

    def without_doomed(self, reviews: Sequence["Review"]) -> "Approval":
        """Give up the operators that would fail. Raises their errors if that leaves nothing to do."""

    def check_pending(self, runtime: Runtime) -> None:
        """Raise the errors that `carry_out` would meet at the plans that wait."""

    def carry_out(self, runtime: Runtime, waiter: "Waiter", forced: bool) -> list[str]:
        """Approve all that is allowed, through every hop, and return its names.

        Only if `forced` may that overwrite somebody's objects.
        """


class Diagnosis(NamedTuple):
    state: ClusterState
    findings: list[Finding]
    has_operators: bool


class Target(Protocol[TargetPlan]):
    """One way to install operators, for the length of one command.

    Data flows one way: a Request is chosen into a Lock, planned, rendered, and applied as Edits.
    """

    name: TargetName
    short_name: str  # As in the code `runs-under-v0`.
    runtime: Runtime

    # Read

    def is_present(self) -> bool:
        """Whether the cluster or the dump has this target."""

    def managed(self, namespace: str) -> list[Managed]:
        """The operators that it runs or is about to, in the namespace or in all. No catalog is read."""

    def read(
        self,
        namespaces: Sequence[str] | None,
        *,
        workloads: bool = False,
        everywhere: bool = False,
        catalogs: bool = True,
    ) -> ClusterState:
        """The target's objects in these namespaces, or in all.

        `workloads` adds the pods that a diagnosis needs, and `everywhere` what in other namespaces could be
        in a plan's way. A wait does without `catalogs`.
        """

    def read_for(self, request: Request) -> tuple[ClusterState, list[Catalog]]:
        """The state where the request goes, and the catalogs to choose from there."""

    def catalogs_in_sight(self, namespace: str, summaries: bool) -> tuple[ClusterState, list[Catalog]]:
        """The catalogs that `search`, `show` and `graph` look at, with the state that names them."""

    def upgrade_rules(self) -> "UpgradeRules":
        """How those three read a channel."""

    # Choose

    def fill_defaults(
        self, request: Request, catalogs: Sequence[Catalog], state: ClusterState, previous: Lock
    ) -> list[OperatorRequest]:
        """Each operator with the catalog, channel and namespace that it would get."""

    def choose(
        self,
        request: Request,
        catalogs: Sequence[Catalog],
        state: ClusterState,
        previous: Lock,
        favoured: Lock,
    ) -> Lock:
        """The bundles to install. Hops start at what runs, else at `previous`. `favoured` stays if it can."""

    def upgrades(self, request: Request, namespace: str, everywhere: bool) -> list[OperatorRequest]:
        """The installed operators that `upgrade` names or, with none named, all that are held."""

    # Plan and render

    def plan(self, request: Request, lock: Lock, state: ClusterState) -> Planned[TargetPlan]:
        """The steps from the state to the lock."""

    def forecast(self, namespace: str) -> Plan:
        """What happens by itself in the namespace, or in all."""

    def render(self, planned: Planned[TargetPlan]) -> dict[str, list[Manifest]]:
        """The objects by folder, in the order of applying. `render` prints and `install` applies these."""

    def check_sync(self, planned: Planned[TargetPlan], earlier: Lock) -> None:
        """Raise RefusedError if applying the objects without us loses data. `earlier` is the lock before."""

    def sync_notices(self, planned: Planned[TargetPlan]) -> Iterable[Notice]:
        """What to know if a GitOps tool or kubectl applies the objects, and we do not."""

    # Check and apply

    def reviews(self, planned: Planned[TargetPlan] | None, namespace: str) -> list["Review"]:
        """What the plan changes, or else what waits for approval, and what here would make that fail."""

    def check_needs_force(self, planned: Planned[TargetPlan], edits: Sequence["Edit"]) -> None:
        """Raise RefusedError for a hazard that --force accepts."""

    def check_cluster(self, planned: Planned[TargetPlan]) -> None:
        """Raise the error that would otherwise come halfway through `apply`."""

    def apply(self, planned: Planned[TargetPlan], edits: Sequence["Edit"], waiter: "Waiter") -> None:
        """Write the edits, and wait until the locked versions run."""

    def running(self, namespace: str) -> list[Bundle]:
        """The bundles that the cluster says are installed in the namespace."""

    def approval(self, locked: tuple[Request, Lock] | None, namespace: str) -> Approval | None:
        """What a lock, or else the cluster's own records, allow. None if the target has no approvals."""

    def approve_forever(
        self, namespaces: Sequence[str], log: Callable[[str], None], beat: Callable[[], None]
    ) -> None:
        """Approve by the records until stopped, and call `beat` all along. Return if there are none."""

    def uninstall(self, words: Sequence[str], namespace: str, with_crds: bool) -> Uninstall | None:
        """The removal of the operators that the words name. None if they are all gone already."""

    # Diagnose

    def installed(self, namespace: str) -> list[Installed]:
        """The operators of the namespace, or of all."""

    def diagnose(self, namespace: str, package: str) -> Diagnosis:
        """What is wrong. For one package, what holds up just another operator is left out."""

    def preflight(
        self,
        namespace: str,
        release: "Release",
        next_catalogs: Sequence[CatalogSpec],
        locked: tuple[Request, Lock] | None,
    ) -> "Report":
        """Which operators, of the cluster or of a lock, block the move to an OpenShift release."""

    def adopt(self, namespace: str, pin: Pin | None, given: Sequence[Catalog]) -> "Adoption":
        """A request and a lock for what runs."""


AnyTarget = Target[Any]
Answer = TypeVar("Answer")


def load(name: TargetName, runtime: Runtime) -> AnyTarget:
    """The target of that name. Its folder is imported only now."""
    match name:
        case TargetName.OLM:
            from kubectl_olm.targets.olmv0.target import OlmV0

            return OlmV0(runtime)
        case TargetName.OLMV1:
            from kubectl_olm.targets.olmv1.target import OlmV1

            return OlmV1(runtime)
        case TargetName.PLAIN:
            from kubectl_olm.targets.plain.target import Plain

            return Plain(runtime)


@contextmanager
def suggesting_no_olm(request: Request) -> Iterator[None]:
    """Add the command that needs no OLM to the error that the cluster has none."""
    try:
        yield
    except OlmError as error:
        if error.code == "no-olm" and not request.target:
            catalog = () if request.catalogs or request.file else ("--catalog", "operatorhub")
            plain = request.again("--target", TargetName.PLAIN, *catalog)
            error.hints = (Hint("do it with plain manifests, which need no OLM", plain), *error.hints)
        raise


def present(runtime: Runtime) -> Iterator[AnyTarget]:
    """The target that was named, or else each that the cluster or the dump has."""
    if runtime.inputs.target:
        yield load(runtime.inputs.target, runtime)
    elif runtime.has_state:
        yield from (target for name in TargetName if (target := load(name, runtime)).is_present())


def target_of(runtime: Runtime) -> AnyTarget:
    """The first that is present, and else the default."""
    return next(present(runtime), None) or load(TargetName.OLM, runtime)


def ask_present(runtime: Runtime, ask: Callable[[AnyTarget], Answer]) -> list[Answer]:
    """The answer of each target that is present.

    One that lacks the operator in question, or that the user may not read, does not hide the others.
    """
    answers, errors = [], []
    for target in list(present(runtime)) or [target_of(runtime)]:
        try:
            answers.append(ask(target))
        except OlmError as error:
            if error.code not in ("not-installed", "forbidden"):
                raise
            errors.append((target, error))
    if not answers:
        raise errors[0][1]
    for target, denial in (failure for failure in errors if failure[1].code == "forbidden"):
        runtime.warn(
            Notice("other-target", f"--target {target.name} is here too, and is left out: {denial.message}")
        )
    return answers
