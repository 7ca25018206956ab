"""Carries out the moves that `next_move` decides on, until every operator has arrived or been given up."""

import time
from collections.abc import Callable, Sequence

from kubectl_olm.cluster.client import ForbiddenError
from kubectl_olm.errors import OlmError, RefusedError, UnavailableError
from kubectl_olm.model.objects import InstallPlan, Object, Subscription
from kubectl_olm.model.report import Finding, Wait
from kubectl_olm.model.state import ClusterState
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.runtime.waiting import Advance, Waiter, stopped_by, together
from kubectl_olm.targets.olmv0.approve.course import Course
from kubectl_olm.targets.olmv0.approve.moves import GiveUp, Write
from kubectl_olm.targets.olmv0.approve.next_move import Withdrawal, next_move
from kubectl_olm.targets.olmv0.approve.nudge import Nudger, updated_now
from kubectl_olm.targets.olmv0.approve.objections import objections
from kubectl_olm.targets.olmv0.approve.policy import ApprovalPolicy
from kubectl_olm.targets.olmv0.diagnose.findings import diagnose
from kubectl_olm.targets.olmv0.receipt import awaits_receipt
from kubectl_olm.targets.olmv0.record import CONTENT_MISMATCH, UNREADABLE

_QUIET_SECONDS = 1.0  # OLM's status writes come in bursts, and the last would overwrite ours.
_MOST_HESITATION = 6.0
_MOST_BACKOFF = 10
_JUDGED_HERE = (CONTENT_MISMATCH, UNREADABLE)  # The moves deal with these themselves.


def approve_until_done(
    policies: Sequence[ApprovalPolicy],
    runtime: Runtime,
    waiter: Waiter,
    errors: Sequence[OlmError] = (),
    beside: Advance = lambda _: (),
) -> list[str]:
    """Return the approved CSVs, as namespace/name. If any operator was given up, raise that at the end.

    `errors` are of operators that were given up beforehand, and `beside` is other work for the same loop.
    """
    approvers = [Approver(policy, runtime, lambda news, _: waiter.tell(news)) for policy in policies]

    def advance(state: ClusterState) -> list[Wait]:
        return [*beside(state), *(wait for approver in approvers if (wait := approver.advance(state)))]

    def examine(state: ClusterState) -> list[Finding]:
        return [finding for approver in approvers for finding in approver.examine(state)]

    def give_up(findings: Sequence[Finding]) -> None:
        for approver in approvers:
            approver.stop_for(findings)

    timeout = []
    try:
        waiter.until(advance, [policy.namespace for policy in policies], examine, give_up)
    except UnavailableError as error:
        timeout.append(error)
    if failures := [*errors, *(error for approver in approvers for _, error in approver.given_up), *timeout]:
        raise together(failures)
    return [name for approver in approvers for name in approver.approved]


class Approver:
    """One namespace's approvals, with the little that has to be remembered between two looks at it."""

    def __init__(
        self, policy: ApprovalPolicy, runtime: Runtime, tell: Callable[[str, Object | None], None]
    ) -> None:
        self.policy, self._runtime, self._tell = policy, runtime, tell
        self.approved: list[str] = []
        self.given_up: list[GiveUp] = []
        self._withdrawn: dict[str, Withdrawal] = {}
        self._first_seen: dict[object, float] = {}
        self._reset_at, self._nudger = float("-inf"), Nudger(runtime, policy.images)
        self.busy, self._is_writing = True, False

    def advance(self, state: ClusterState) -> Wait | None:
        """Make the next move, if it is time for it. None once there is nothing left to do."""
        try:
            move = next_move(state, self.policy, self._withdrawn)
            if isinstance(move, Write) and self._is_quiet(move):
                move = self._objection(move.prepares or move, state) or move
                if isinstance(move, Write):
                    self._write(move)
                    self._note(move, state)
        except RefusedError as error:
            move = GiveUp("", error)
        except ForbiddenError as error:
            # Where nothing needs approval our writes only hurry OLM, and a namespace's admin may make none.
            manual = any(subscription.manual for subscription in state.subscriptions(self.policy.namespace))
            move = GiveUp("", error) if manual else Wait(f"OLM to go on by itself, since {error.message}")
        self.busy, self._is_writing = move is not None, isinstance(move, Write)
        if isinstance(move, GiveUp):
            self.give_up(*move)
        if isinstance(move, Write | GiveUp):
            return Wait("")
        self._first_seen.clear()
        self._nudger.nudge_if_due(move and move.nudge)
        return move or (Wait("") if self._may_be_overwritten(state) else None)

    def _may_be_overwritten(self, state: ClusterState) -> bool:
        """Whether to look on, to see if OLM undoes our last write."""
        recent = time.monotonic() - self._reset_at < 2 * _QUIET_SECONDS
        return recent or awaits_receipt(state.subscriptions(self.policy.namespace), self._reset_at)

    def examine(self, state: ClusterState) -> list[Finding]:
        findings = diagnose(state, (), [self.policy.namespace]) if self.busy else []
        # Clearing a plan takes a write for each of its Subscriptions, which can outlast the finding's grace.
        in_hand = (*_JUDGED_HERE, "plan-stuck") if self._is_writing else _JUDGED_HERE
        errors = [found for found in findings if found.severity == "error" and found.code not in in_hand]
        self.policy = self.policy.ignoring(errors, state, time.time())
        hits = filter(self.policy.is_hit_by, errors)
        return [
            error
            for error in hits
            if not (self._is_for_the_clean_up(error, state) or self._is_a_neighbours_plan(error, state))
        ]

    def _is_a_neighbours_plan(self, error: Finding, state: ClusterState) -> bool:
        """Whether only others wait for a plan from the days of Manual approval. OLM plans past it."""
        subscriptions = state.subscriptions(self.policy.namespace)
        plans = (plan for plan in state.install_plans(self.policy.namespace) if not plan.approved)
        name = next((plan.name for plan in plans if str(plan) == error.object), None)
        waiting = {subscription.package for subscription in subscriptions if subscription.plan_name == name}
        automatic = not any(subscription.manual for subscription in subscriptions)
        return automatic and bool(waiting) and waiting.isdisjoint(self.policy.goals)

    def _is_for_the_clean_up(self, error: Finding, state: ClusterState) -> bool:
        """Whether an operator that has arrived waits for a dead plan, as when OLM has collected that.

        It holds nobody up, and the last moves give it a new one.
        """
        return error.code == "plan-stuck" and any(
            (str(subscription), subscription.package) == (error.object, error.package)
            and Course(subscription, self.policy, state).reached
            for subscription in state.subscriptions(self.policy.namespace)
        )

    def stop_for(self, lasting: Sequence[Finding]) -> None:
        """Give up the operators that these findings hold up."""
        own = [finding for finding in lasting if finding.namespace == self.policy.namespace]
        for package in dict.fromkeys(finding.package for finding in own):
            if self.policy.goals and package in ("", *self.policy.goals):
                self.give_up(
                    package, stopped_by([finding for finding in own if package in ("", finding.package)])
                )

    def give_up(self, package: str, error: OlmError) -> None:
        self.given_up.append(GiveUp(package, error))
        self.policy = self.policy.without(package)
        if self.policy.goals:
            self._tell(f"going on without {package}: {error.message}", None)

    def _objection(self, move: Write, state: ClusterState) -> GiveUp | None:
        if not move.approves:
            return None
        plan = InstallPlan(move.target.manifest)
        return next(objections(plan, move.approves, state, self.policy, self._runtime), None)

    def _is_quiet(self, move: Write) -> bool:
        now, target = time.monotonic(), str(move.target)
        versions = tuple(watched.text("metadata", "resourceVersion") for watched in move.after_quiet)
        wanted_for = now - self._first_seen.setdefault(target, now)
        quiet_for = now - self._first_seen.setdefault((target, versions), now)
        # Each write sets OLM off again, so at a steady pace every one of ours could be overwritten.
        earlier = self._withdrawn.get(move.withdraws)
        longer = min(earlier.times if earlier else 0, _MOST_BACKOFF) * _QUIET_SECONDS
        return (
            not move.after_quiet
            or quiet_for >= _QUIET_SECONDS + longer
            or wanted_for >= _MOST_HESITATION + longer
        )

    def _write(self, move: Write) -> None:
        """Write, unless the object has changed since the state that the move was decided on."""
        cluster = self._runtime.cluster
        if move.status:
            # A Subscription's status needs a time, and has none until OLM has first written it.
            is_first = move.target.kind == Subscription.KIND and not move.target.text("status", "lastUpdated")
            status = move.status | (updated_now() if is_first else {})
            cluster.patch(move.target.manifest, {"status": status}, subresource="status")
        elif move.spec:
            cluster.patch(move.target.manifest, {"spec": move.spec})
        else:
            cluster.delete(move.target.manifest, guarded=True, orphan=move.orphans)

    def _note(self, move: Write, state: ClusterState) -> None:
        namespace = self.policy.namespace
        self._tell(move.news, move.target)
        self._first_seen.clear()
        self.approved += [f"{namespace}/{name}" for name in move.approves]
        if move.withdraws:
            newest, earlier = state.newest_plan(namespace), self._withdrawn.get(move.withdraws)
            times = earlier.times + 1 if earlier else 1
            self._withdrawn[move.withdraws] = Withdrawal(newest.generation if newest else 0, times)
            self._reset_at = time.monotonic()
