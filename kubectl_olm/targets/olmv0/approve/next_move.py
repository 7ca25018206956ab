"""Looks at a namespace and says what to do next: one write, or wait, or nothing.

Every decision follows from the cluster's state, so a run can be killed, repeated or doubled. A plan is
approved only at the very resourceVersion at which it was seen to hold just allowed hops with their content.
"""

from collections.abc import Mapping
from typing import NamedTuple

from kubectl_olm.model.objects import CatalogSource, InstallPlan, Object, Subscription
from kubectl_olm.model.report import Wait
from kubectl_olm.model.request import Pin
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.soundness import new_flaws
from kubectl_olm.resolve.wording import listed
from kubectl_olm.targets.olmv0 import hold
from kubectl_olm.targets.olmv0.approve.course import Course
from kubectl_olm.targets.olmv0.approve.moves import (
    GiveUp,
    Write,
    refer_to,
    reset_subscription,
    wait_for_neighbour,
    wait_for_offer,
    wait_for_pinned_dependency,
    wait_for_record,
    wait_for_subscription,
)
from kubectl_olm.targets.olmv0.approve.policy import ApprovalPolicy
from kubectl_olm.targets.olmv0.install_plans import PlannedBundle, bundles_in, cut_to
from kubectl_olm.targets.olmv0.plan.setup import pin_of
from kubectl_olm.targets.olmv0.plan.simulate import not_alone
from kubectl_olm.targets.olmv0.progress import progress_of, running_bundles

Move = Write | GiveUp | Wait

# How often OLM has to repeat a wrong offer. It may answer from an earlier content of a catalog that we serve.
_TRIES, _TRIES_IF_SERVED = 1, 7


class Withdrawal(NamedTuple):
    """This run has made OLM think an offer over: so many times, and last at this generation of plans."""

    generation: int
    times: int = 1


def next_move(
    state: ClusterState, policy: ApprovalPolicy, withdrawn: Mapping[str, Withdrawal]
) -> Move | None:
    """The first move that applies. `withdrawn` is by CSV name."""
    if not policy.goals:
        return None
    namespace = NamespaceApproval(state, policy)
    return (
        namespace.release_hold()
        or next(filter(None, (operator.recover() for operator in namespace.operators)), None)
        or namespace.preset_installed_csv()
        or namespace.in_flight()
        or namespace.unblock()
        or namespace.reset_outdated_offer(withdrawn)
        or namespace.approve()
        or namespace.awaited()
        or namespace.clean_up_plans()
    )


class NamespaceApproval:
    def __init__(self, state: ClusterState, policy: ApprovalPolicy) -> None:
        name = policy.namespace
        self.state, self.policy = state, policy
        self.subscriptions = state.subscriptions(name)
        self.csvs = {csv.name: csv for csv in state.csvs(name)}
        self.plans = [plan for plan in state.install_plans(name) if plan.generation]
        self.newest = state.newest_plan(name)
        self.manual = any(subscription.manual for subscription in self.subscriptions)
        self.pending = self.newest if self.manual and self.newest and not self.newest.approved else None
        self.offered = bundles_in(self.pending) if self.pending else {}
        self.operators = [
            Course(subscription, policy, state)
            for subscription in self.subscriptions
            if subscription.package in policy.goals
        ]
        self.allowed = {name: hop for name, hop in policy.left_to_olm.items() if name not in self.csvs}
        self.allowed |= {hop.csv: hop for operator in self.operators for hop in operator.allowed}

    @property
    def permitted(self) -> dict[str, PlannedBundle]:
        return {name: planned for name, planned in self.offered.items() if self.permits(planned)}

    def permits(self, planned: PlannedBundle) -> bool:
        hop = self.allowed.get(planned.name)
        if not hop or (any(hop.content) and not any(planned.content)):
            return False
        return not hop.content.differs_from(planned.content)

    def release_hold(self) -> Write | None:
        """Let an upgrade go on once OLM has matched its CSV to the Subscription, whichever run held it."""
        for condition in filter(hold.is_held, self.state.of_kind(hold.KIND, self.policy.namespace)):
            successors = {
                name for name, csv in self.csvs.items() if csv.text("spec", "replaces") == condition.name
            }
            matched = [s for s in self.subscriptions if s.installed_csv in successors]
            # A run that was killed before its approval leaves a hold on a version that may now be the goal.
            needless = any(op.reached and op.progress.name == condition.name for op in self.operators)
            if matched or (needless and not self._running_plans()):
                return Write("", condition, hold.without_hold(condition), after_quiet=tuple(matched))
        return None

    def preset_installed_csv(self) -> Write | None:
        """Set installedCSV ahead of a first install, since OLM finds the first pod's config through that.

        A status write that OLM had under way may undo it even after the approval, so then it is set again.
        """
        approved = {name for plan in self._running_plans() for name in plan.installs} | self.csvs.keys()
        for operator in self.operators:
            subscription, name = operator.subscription, operator.subscription.current_csv
            planned = self.offered.get(name)
            due = planned and self.permits(planned) and not operator.progress.csv
            undone = self.manual and name in approved and not subscription.installed_csv
            if (due or undone) and subscription.config and subscription.installed_csv != name:
                return Write("", subscription, status={"installedCSV": name})
        return None

    def in_flight(self) -> Wait | None:
        """Wait for each hop to succeed before the next begins: operators migrate data in them."""
        for plan in self._running_plans():
            return Wait(f"OLM to run {plan.name}")
        # Once the CSV of a failed hop is deleted, its forerunner stays Replacing until the next attempt.
        left = {
            name for name, csv in self.csvs.items() if csv.phase == "Replacing"
        } | self.policy.ignored_failures
        in_play = [progress_of(subscription, self.state) for subscription in self._in_play()]
        unready = [
            csv.name
            for csv, forerunner, _ in in_play
            if csv
            and (
                forerunner
                or csv.text("metadata", "deletionTimestamp")
                or (csv.phase != "Succeeded" and csv.name not in left)
            )
        ]
        return Wait(f"{listed(sorted(unready))} to succeed") if unready else None

    def unblock(self) -> Write | None:
        """Clear away a plan from the days of Manual approval, which would wait for ever, and OLM with it.

        A neighbour's is cleared only where a catalog holds it, since otherwise it would then upgrade.
        """
        held = (subscription for subscription in self.subscriptions if pin_of(subscription) is Pin.CATALOG)
        ours = {subscription.plan_name for subscription in (*self._in_play(), *held)}
        for plan in () if self.manual else self.plans:
            if plan.name in ours and plan.phase == "RequiresApproval" and not plan.approved:
                waiting = [
                    subscription for subscription in self._waiting() if subscription.plan_name == plan.name
                ]
                if waiting:
                    return reset_subscription(waiting[0])
                return Write(f"deleted {plan.name}, which nobody would approve", plan)
        return None

    def reset_outdated_offer(self, withdrawn: Mapping[str, Withdrawal]) -> Write | GiveUp | None:
        """Make OLM resolve again, which it does not for a Subscription that waits for an old plan."""
        waiting = {subscription.name for subscription in self._waiting()}
        for operator in (operator for operator in self.operators if operator.allowed):
            subscription, planned = operator.subscription, self.offered.get(operator.subscription.current_csv)
            if switch := operator.switch_channel(offered=bool(planned and self.permits(planned))):
                return switch
            if subscription.name not in waiting or operator.progress.failed_plan:
                continue
            source = subscription.catalog_namespace, subscription.catalog
            if not planned or planned.subscribes or planned.catalog != source:
                return reset_subscription(subscription)
            if not self.permits(planned):
                insists = self._insists(withdrawn.get(planned.name), subscription)
                return operator.refuse(planned) if insists else reset_subscription(subscription)
        return None

    def approve(self) -> Move | None:
        plan, kept = self.pending, self.permitted
        if not plan or not kept:
            return None
        return (
            self._await_whole_plan(plan, kept)
            or self._trim(plan, kept)
            or self._hold(plan, kept)
            or self._approve(plan, kept)
        )

    def awaited(self) -> Wait | None:
        subscribed = {operator.package for operator in self.operators}
        for package, goal in self.policy.goals.items():
            if package not in subscribed and not (goal.held and goal.last.csv in self.csvs):
                return wait_for_subscription(package, self.policy.namespace)
        for operator in self.operators:
            subscription = operator.subscription
            if operator.other_record:
                return wait_for_record(subscription, operator.other_record.hops[-1], operator.goal.last)
            if operator.reached:
                continue
            for neighbour in self.subscriptions:
                if (progress := progress_of(neighbour, self.state)).forerunner:
                    return wait_for_neighbour(subscription, neighbour, progress)
            if operator.progress.csv and subscription.current_csv == subscription.installed_csv:
                return wait_for_offer(subscription, operator.goal.last.csv)
            doing = "unpack" if subscription.condition("BundleUnpacking") else "plan"
            return Wait(f"OLM to {doing} {operator.package}", nudge=subscription)
        return None

    def clean_up_plans(self) -> Write | None:
        """Give whatever we trimmed a pending plan again, and leave no outdated plan approvable."""
        plans = {plan.name: plan for plan in self.plans}
        for subscription in self._waiting():
            plan = plans.get(subscription.plan_name)
            superseded = not plan or (plan.generation < self._generation and not plan.approved)
            if self.pending and subscription.current_csv in self.offered:
                if superseded:
                    return refer_to(self.pending, subscription)
            elif superseded or (plan and subscription.current_csv not in plan.installs):
                return reset_subscription(subscription)
        # Without the plan that `olm.generated-by` names, OLM can stall in silence.
        used = {
            name for s in self.subscriptions for name in (s.plan_name, s.annotations.get("olm.generated-by"))
        }
        outdated = (
            p for p in self.plans if p.name not in used and p.generation < self._generation and not p.approved
        )
        return next((Write("", plan) for plan in outdated), None)

    @property
    def _generation(self) -> int:
        return self.newest.generation if self.newest else 0

    def _running_plans(self) -> list[InstallPlan]:
        return [plan for plan in self.plans if plan.approved and plan.phase not in ("Complete", "Failed")]

    def _in_play(self) -> list[Subscription]:
        policy = self.policy
        return [
            s for s in self.subscriptions if s.package in policy.goals or s.current_csv in policy.left_to_olm
        ]

    def _waiting(self) -> list[Subscription]:
        """The Subscriptions whose CSV OLM has resolved to and not installed. None while it writes a plan."""
        if any(not plan.phase for plan in self.plans if plan.generation >= self._generation):
            return []
        return [s for s in self.subscriptions if s.current_csv and s.current_csv not in self.csvs]

    def _insists(self, withdrawal: Withdrawal | None, subscription: Subscription) -> bool:
        """Whether OLM has made the same offer again often enough to mean it."""
        source = self.state.find(CatalogSource.KIND, subscription.catalog_namespace, subscription.catalog)
        tries = _TRIES_IF_SERVED if source and CatalogSource(source.manifest).served_by_us else _TRIES
        return bool(withdrawal and withdrawal.generation < self._generation and withdrawal.times >= tries)

    def _await_whole_plan(self, plan: InstallPlan, kept: Mapping[str, PlannedBundle]) -> Wait | None:
        """Wait until the plan is one that OLM made with all of our Subscriptions in sight."""
        recorded = {subscription.current_csv for subscription in self.subscriptions}
        for name, planned in kept.items():
            if planned.subscribes and name not in self.policy.left_to_olm:
                return wait_for_pinned_dependency(name, plan, "")
            if not planned.subscribes and name not in recorded:
                return Wait(f"OLM to record {plan.name}")
        if late := [
            op.subscription for op in self.operators if op.allowed and not op.subscription.current_csv
        ]:
            return Wait(f"OLM to plan {listed(subscription.package for subscription in late)}", nudge=late[0])
        strangers = [
            name for name, planned in self.offered.items() if planned.subscribes and name not in kept
        ]
        if strangers and self._flaws(kept):
            return wait_for_pinned_dependency(strangers[0], plan, self._to_blame(kept))
        return None

    def _flaws(self, kept: Mapping[str, PlannedBundle]) -> list[str]:
        """What would newly be wrong if just these were installed. OLM does not check a trimmed plan."""
        before = running_bundles(self.state, self.policy.namespace)
        replaced = {planned.replaces for planned in kept.values()}
        after = [bundle for bundle in before if bundle.name not in replaced]
        return new_flaws(before, after + [planned.bundle for planned in kept.values()])

    def _to_blame(self, kept: Mapping[str, PlannedBundle]) -> str:
        """The package without which the rest has the fewest flaws."""
        packages = {
            op.subscription.current_csv: op.package
            for op in self.operators
            if op.subscription.current_csv in kept
        }
        rests = {
            package: {name: kept[name] for name in kept if name != csv} for csv, package in packages.items()
        }
        return min(rests, key=lambda package: len(self._flaws(rests[package])), default="")

    def _trim(self, plan: InstallPlan, kept: Mapping[str, PlannedBundle]) -> Write | GiveUp | None:
        held = sorted(self.offered.keys() - kept.keys())
        if held and (flaws := self._flaws(kept)):
            return GiveUp(self._to_blame(kept), not_alone(list(kept), held, flaws))
        status = cut_to(plan, kept)
        if status == {"plan": plan.steps, "bundleLookups": plan.lookups}:
            return None
        return Write(
            f"trimmed {listed(held)} from {plan.name}: not allowed" if held else "", plan, status=status
        )

    def _hold(self, plan: InstallPlan, kept: Mapping[str, PlannedBundle]) -> Write | None:
        unheld = (condition for condition in self._conditions(kept) if not hold.is_held(condition))
        if condition := next(unheld, None):
            return Write("", condition, hold.with_hold(condition), prepares=self._approve(plan, kept))
        return None

    def _conditions(self, kept: Mapping[str, PlannedBundle]) -> list[Object]:
        """The OperatorConditions of the CSVs with config that these replace."""
        old = [
            op.progress.name
            for op in self.operators
            if op.subscription.config and op.subscription.current_csv in kept
        ]
        return list(filter(None, (self.state.find(hold.KIND, self.policy.namespace, name) for name in old)))

    def _approve(self, plan: InstallPlan, kept: Mapping[str, PlannedBundle]) -> Write:
        # A status write that OLM has under way would undo a preset, and a hold has to reach its cache.
        preset = [s for s in self.subscriptions if s.config and s.installed_csv in kept]
        names = sorted(kept)
        return Write(
            f"approved {plan.name}: {', '.join(names)}",
            plan,
            {"approved": True, "clusterServiceVersionNames": names},
            after_quiet=(*preset, *self._conditions(kept)),
            approves=tuple(names),
        )
