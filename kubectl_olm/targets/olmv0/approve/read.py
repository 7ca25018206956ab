"""Finds what `approve` may approve: by a lock, or by the records in the cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from kubectl_olm.errors import OlmError, RefusedError
from kubectl_olm.fbc.csv import installed_bundle
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.objects import InstallPlan, Manifest, filled
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import Request
from kubectl_olm.model.state import ClusterState
from kubectl_olm.review.compare import Review
from kubectl_olm.runtime.reviews import BundleMove, obstacle_error
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.runtime.waiting import Waiter, together
from kubectl_olm.targets.olmv0.approve.approver import approve_until_done
from kubectl_olm.targets.olmv0.approve.next_move import NamespaceApproval, next_move
from kubectl_olm.targets.olmv0.approve.objections import objections
from kubectl_olm.targets.olmv0.approve.policy import (
    ApprovalPolicy,
    needs_approver,
    policy_of_lock,
    policy_of_records,
)
from kubectl_olm.targets.olmv0.plan.records import failed_hop_notice
from kubectl_olm.targets.olmv0.plan.setup import set_up
from kubectl_olm.targets.olmv0.read import StateReader
from kubectl_olm.targets.olmv0.review import review_moves


@dataclass(frozen=True)
class PlanApproval:
    state: ClusterState
    policies: Sequence[ApprovalPolicy]
    errors: Sequence[OlmError] = ()  # Of the operators that have no goal, and should.
    lock: Lock = field(default_factory=Lock)

    @property
    def pending(self) -> list[Manifest]:
        approvals = (NamespaceApproval(self.state, policy) for policy in self.policies)
        return [_document(approval.pending, approval) for approval in approvals if approval.pending]

    @property
    def is_due(self) -> bool:
        return bool(self.errors) or any(next_move(self.state, policy, {}) for policy in self.policies)

    def reviews(self, runtime: Runtime) -> list[Review]:
        return review_moves(
            [move for policy in self.policies for move in self._moves(policy)], self.state, runtime
        )

    def without_doomed(self, reviews: Sequence[Review]) -> Self:
        policies, errors = {policy.namespace: policy for policy in self.policies}, list(self.errors)
        for review in (review for review in reviews if review.obstacles):
            policies[review.namespace] = policies[review.namespace].without(review.package)
            errors.append(obstacle_error(review.package, review.obstacles, review.hops, review.namespace))
        rest = replace(self, policies=list(policies.values()), errors=())
        if len(errors) > len(self.errors) and not rest.is_due:
            raise together(errors)
        return replace(rest, errors=errors)

    def check_pending(self, runtime: Runtime) -> None:
        errors = []
        for policy in self.policies:
            approval = NamespaceApproval(self.state, policy)
            names = [name for name, planned in approval.permitted.items() if planned.resources]
            if approval.pending and names:
                errors += [
                    error for _, error in objections(approval.pending, names, self.state, policy, runtime)
                ]
        if errors:
            raise together(errors)

    def _moves(self, policy: ApprovalPolicy) -> Iterator[BundleMove]:
        """A record names a hop's image. Inline manifests are only in the lock, until OLM offers them."""
        locked = self.lock.in_namespace(policy.namespace).values()
        bundles = {hop.name: hop.bundle for operator in locked for hop in operator.hops}
        for course in NamespaceApproval(self.state, policy).operators:
            running = course.unclaimed or course.progress.csv
            ahead = course.allowed if running else course.allowed[-1:]
            if course.unclaimed and ahead:
                ahead = list(course.goal.record.ahead_of(course.unclaimed.name))
            if hops := [
                bundles.get(hop.csv) or Bundle(hop.csv, course.package, hop.version, image=hop.content.image)
                for hop in ahead
            ]:
                yield BundleMove(
                    installed_bundle(running.manifest) if running else None, hops, policy.namespace
                )

    def carry_out(self, runtime: Runtime, waiter: Waiter, forced: bool) -> list[str]:
        policies = [replace(policy, guarded=frozenset()) if forced else policy for policy in self.policies]
        return approve_until_done(policies, runtime, waiter, self.errors)


def approval_of_lock(reader: StateReader, request: Request, lock: Lock) -> PlanApproval:
    state = reader.read(lock.namespaces, catalogs=False)
    setups = (set_up(request, lock, name, state) for name in lock.namespaces if lock.in_namespace(name))
    policies = [policy_of_lock(setup, state) for setup in setups]
    _warn_of_deletions(policies, state, reader.runtime)
    return PlanApproval(state, policies, lock=lock)


def approval_of_records(reader: StateReader, namespace: str) -> PlanApproval:
    state = reader.read([namespace] if namespace else None, catalogs=False)
    policies, errors = [], []
    for name in [namespace] if namespace else state.operator_namespaces:
        policy, unreadable = policy_of_records(state, name)
        errors += [error for _, error in unreadable]
        plan = state.newest_plan(name)
        if policy.goals and needs_approver(state, name):
            policies.append(policy)
        elif plan and not plan.approved and not unreadable:
            waits = (
                f"{plan} waits with {', '.join(sorted(plan.installs))}, and nothing in {name} has a record"
            )
            if namespace:
                hint = Hint("say which versions you want", olm("upgrade", "PKG@VERSION", "-n", name))
                raise RefusedError("no-allow-list", waits, hint, "or approve against a lock, with -f")
            reader.runtime.warn(Notice("no-allow-list", f"{waits}, so it is left alone"))
    _warn_of_deletions(policies, state, reader.runtime)
    return PlanApproval(state, policies, errors)


def _warn_of_deletions(policies: Sequence[ApprovalPolicy], state: ClusterState, runtime: Runtime) -> None:
    for policy in policies:
        for course in NamespaceApproval(state, policy).operators:
            notice = failed_hop_notice(course.progress, course.goal.names)
            if notice and not course.is_past_goal:
                runtime.warn(notice)


def _document(plan: InstallPlan, approval: NamespaceApproval) -> Manifest:
    bundles = [
        {"name": name, "allowed": approval.permits(planned), "objects": dict(Counter(sorted(planned.kinds)))}
        | filled(replaces=planned.replaces in approval.csvs and planned.replaces)
        for name, planned in approval.offered.items()
    ]
    return {"namespace": plan.namespace, "name": plan.name, "bundles": bundles}
