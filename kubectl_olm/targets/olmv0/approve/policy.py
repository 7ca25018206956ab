"""What a wait may approve in a namespace, and when it is done."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from kubectl_olm.diagnose.clock import STARTING, created
from kubectl_olm.errors import RefusedError
from kubectl_olm.model.objects import Csv
from kubectl_olm.model.report import Finding
from kubectl_olm.model.request import Pin
from kubectl_olm.model.state import ClusterState
from kubectl_olm.targets.olmv0.approve.moves import GiveUp
from kubectl_olm.targets.olmv0.foreign import GUARDED_KINDS, kinds_at_risk
from kubectl_olm.targets.olmv0.model import Setup, SubscriptionsPlan
from kubectl_olm.targets.olmv0.plan.setup import pin_of
from kubectl_olm.targets.olmv0.progress import is_replaceable, progress_of
from kubectl_olm.targets.olmv0.record import Hop, Record, record_in_cluster


@dataclass(frozen=True)
class Goal:
    record: Record  # It ends at the version to reach.
    shown: frozenset[str] | None = None  # The only CSVs that may be approved. None: any hop of the record.
    or_later: bool = False  # Nothing holds OLM back, so a later version will do.
    held: bool = False  # It is a neighbour that only has to go on running.
    outdated_uid: str = ""  # The CSV that has other content than is locked, and is to be replaced.

    @property
    def last(self) -> Hop:
        return self.record.hops[-1]

    @property
    def names(self) -> list[str]:
        return [hop.csv for hop in self.record.hops]


@dataclass(frozen=True)
class ApprovalPolicy:
    namespace: str
    goals: Mapping[str, Goal]  # By package.
    left_to_olm: Mapping[str, Hop] = field(default_factory=dict)  # These come with a Subscription of OLM's.
    # The CSVs that had not succeeded when we began, and are not the goal. A hop that fails later stops us.
    unhealthy_at_start: frozenset[str] = frozenset()
    # Those of them that never will. The upgrade may cure them.
    ignored_failures: frozenset[str] = frozenset()
    failed_at_start: frozenset[str] = frozenset()  # The plans that had failed by then, and get another try.
    guarded: frozenset[str] = GUARDED_KINDS  # The kinds of which OLM may overwrite nobody's objects.

    @property
    def images(self) -> set[str]:
        """The bundle images of its hops."""
        hops = [
            *self.left_to_olm.values(),
            *(hop for goal in self.goals.values() for hop in goal.record.hops),
        ]
        return {hop.content.image for hop in hops} - {""}

    def starting_from(self, state: ClusterState) -> Self:
        """The policy, with what was already wrong in this state."""
        unhealthy, ignored, plans = set(), set(), set()
        for subscription in state.subscriptions(self.namespace):
            if not (goal := self.goals.get(subscription.package)) or goal.held:
                continue
            csv, forerunner, failed_plan = progress_of(subscription, state)
            unhealthy |= {forerunner.name} if forerunner and not is_replaceable(forerunner) else set()
            plans |= {failed_plan.name} if failed_plan else set()
            if csv and csv.name != goal.last.csv and not is_replaceable(csv):
                unhealthy.add(csv.name)
                ignored |= {csv.name} if failed_plan or csv.phase == "Failed" else set()
        return replace(
            self,
            unhealthy_at_start=frozenset(unhealthy),
            ignored_failures=frozenset(ignored),
            failed_at_start=frozenset(plans),
        )

    def ignoring(self, errors: Iterable[Finding], state: ClusterState, now: float) -> Self:
        """The policy that goes past the CSVs which were unhealthy at the start, and by these errors stay so.

        A CSV that is younger than the error's grace may yet succeed. So may one that its forerunner, or an
        override, holds back on purpose.
        """
        failing = {
            csv.name
            for error in errors
            if error.grace < STARTING and error.code != "not-upgradeable"
            if (csv := state.find(Csv.KIND, self.namespace, _name_of(error)))
            if csv.name in self.unhealthy_at_start and now - created(csv) >= error.grace
        }
        return replace(self, ignored_failures=self.ignored_failures | failing)

    def without(self, package: str) -> Self:
        """The policy once an operator has been given up or, with no package, all have."""
        goals = {name: goal for name, goal in self.goals.items() if package not in ("", name)}
        return replace(self, goals=goals, left_to_olm=self.left_to_olm if goals else {})

    def is_hit_by(self, finding: Finding) -> bool:
        """Whether the finding holds up a goal. A neighbour's own fault does not."""
        in_the_way = bool(self.goals) and finding.package in ("", *self.goals)
        return in_the_way and _name_of(finding) not in self.ignored_failures | self.failed_at_start


def policy_of_plan(plan: SubscriptionsPlan, state: ClusterState, forced: bool) -> ApprovalPolicy:
    """Allow just the steps that the plan showed."""
    goals = {
        bundle.package: Goal(
            Record((Hop(bundle.name, bundle.version),)), frozenset(), or_later=True, held=True
        )
        for bundle in plan.relied_on
        if bundle.package
    }
    for operator in (operator for operator in plan.setup.operators if not operator.left_to_olm):
        package = operator.locked.package
        shown = frozenset(change.bundle.name for change in plan.changes if change.bundle.package == package)
        outdated = plan.outdated.get(package)
        uid = outdated.csv.text("metadata", "uid") if outdated else ""
        goals[package] = Goal(plan.records[package], shown, operator.pin is Pin.NONE, outdated_uid=uid)
    subscribed = {package for package, goal in goals.items() if not goal.held}
    brought = (change for change in plan.changes if change.bundle.package not in subscribed)
    left_to_olm = {change.bundle.name: Hop.to(change.bundle, change.channel) for change in brought}
    guarded = frozenset() if forced else kinds_at_risk(plan.name, state)
    return ApprovalPolicy(plan.name, goals, left_to_olm, guarded=guarded).starting_from(state)


def policy_of_lock(setup: Setup, state: ClusterState) -> ApprovalPolicy:
    """Allow the hops of a lock."""
    goals = {
        operator.locked.package: Goal(operator.record, or_later=operator.pin is Pin.NONE)
        for operator in setup.operators
        if not operator.left_to_olm
    }
    brought = [operator.record.hops[-1] for operator in setup.operators if operator.left_to_olm]
    return ApprovalPolicy(setup.namespace, goals, {hop.csv: hop for hop in brought}).starting_from(state)


def policy_of_records(state: ClusterState, namespace: str) -> tuple[ApprovalPolicy, list[GiveUp]]:
    """Allow what each Subscription's own record does. Those that cannot be read are given up."""
    goals, errors = {}, []
    for subscription in state.subscriptions(namespace):
        try:
            if record := record_in_cluster(subscription, state):
                goals[subscription.package] = Goal(record, or_later=pin_of(subscription) is Pin.NONE)
        except RefusedError as error:
            errors.append(GiveUp(subscription.package, error))
    return ApprovalPolicy(namespace, goals).starting_from(state), errors


def needs_approver(state: ClusterState, namespace: str) -> bool:
    """Whether OLM cannot go on by itself there: plans wait for approval, or a hop is unfinished."""
    subscriptions = state.subscriptions(namespace)
    waiting = any(
        plan.phase == "RequiresApproval" and not plan.approved for plan in state.install_plans(namespace)
    )
    return waiting or any(s.manual or progress_of(s, state).unfinished for s in subscriptions)


def _name_of(finding: Finding) -> str:
    return finding.failed or finding.object.rpartition("/")[2]
