"""One operator on its way to its goal: what is allowed next, and what sets it right when it is off course."""

from dataclasses import replace
from functools import cached_property

from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.csv import installed_bundle
from kubectl_olm.model.objects import Csv, Subscription
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.hops import downgrade
from kubectl_olm.targets.olmv0.approve.moves import GiveUp, Write, adopt
from kubectl_olm.targets.olmv0.approve.policy import ApprovalPolicy
from kubectl_olm.targets.olmv0.csv_config import config_in
from kubectl_olm.targets.olmv0.install_plans import PlannedBundle, installed_content
from kubectl_olm.targets.olmv0.plan.simulate import lock_unreachable
from kubectl_olm.targets.olmv0.progress import is_replaceable, progress_of, unclaimed_csv
from kubectl_olm.targets.olmv0.record import (
    RECORD_ANNOTATION,
    Hop,
    Record,
    offered_other_content,
    readable_record,
    record_of,
    running_other_content,
)


class Course:
    def __init__(self, subscription: Subscription, policy: ApprovalPolicy, state: ClusterState) -> None:
        self.subscription, self.package = subscription, subscription.package
        self.goal, self.progress = policy.goals[self.package], progress_of(subscription, state)
        self._policy, self._state = policy, state

    @cached_property
    def reached(self) -> bool:
        return self.progress.name == self.goal.last.csv or (self.goal.or_later and self._is_beyond)

    @cached_property
    def unclaimed(self) -> Csv | None:
        """The CSV that the Subscription had before it was made anew, or before a failed or erased hop."""
        namespace, running = self._policy.namespace, self.progress.name
        return unclaimed_csv(self._state, namespace, self.package, self.goal.names, running)

    @cached_property
    def other_record(self) -> Record | None:
        """The Subscription's record, if that pins something else than the goal."""
        record = None if self.goal.held or self.goal.or_later else readable_record(self.subscription)
        return record if record and not record.hops[-1].is_same(self.goal.last) else None

    @cached_property
    def allowed(self) -> list[Hop]:
        """The hops that may be approved: those that are left, were shown, and are in the record."""
        goal, recorded = self.goal, readable_record(self.subscription)
        if (
            self.reached
            or self.other_record
            or (not recorded and RECORD_ANNOTATION in self.subscription.annotations)
        ):
            return []
        left = (
            goal.record.hops
            if goal.or_later and not self.progress.csv
            else goal.record.ahead_of(self.progress.name)
        )
        return [
            hop
            for hop in left
            if goal.shown is None or hop.csv in goal.shown
            if not recorded or any(map(hop.is_same, recorded.hops))
        ]

    def recover(self) -> Write | GiveUp | None:
        """The move out of a state in which OLM would never offer the next hop, if the operator is in one."""
        if self.goal.held:
            return None
        try:
            record_of(self.subscription)
        except RefusedError as error:
            return GiveUp(self.package, error)
        if self.other_record or (self.progress.csv and _is_deleted(self.progress.csv)):
            return None
        return (
            self._adopt() or self._refuse_downgrade() or self._leave_failed_hop() or self._replace_content()
        )

    def switch_channel(self, offered: bool) -> Write | None:
        """Follow the next hop's channel: a cluster that missed a sync may be behind a change of channel."""
        hop = self._next_hop
        if offered or not hop.channel or self.subscription.channel in ("", hop.channel):
            return None
        news = f"{self.package} follows channel {hop.channel} to {hop.csv}"
        return Write(news, self.subscription, {"channel": hop.channel})

    def refuse(self, planned: PlannedBundle) -> GiveUp:
        """Give up, since OLM insists on a bundle that is not allowed."""
        goal, subscription = self.goal.last.csv, self.subscription
        if hop := next((hop for hop in self.allowed if hop.csv == planned.name), None):
            error = offered_other_content(hop, planned.content, subscription)
        elif self.progress.csv:
            error = lock_unreachable(goal, self.progress.name, planned.name)
        else:
            message = f"OLM offers {planned.name} instead of {goal}, which was not approved"
            hint = f"check the startingCSV of {subscription}, and that its catalog is the one planned with"
            error = RefusedError("not-allowed", message, hint)
        return GiveUp(self.package, error)

    @property
    def is_past_goal(self) -> bool:
        """Whether it is at a later version than its goal, with no failed hop to take back."""
        return self._is_beyond and not self.progress.is_dead_end(self.goal.names)

    @property
    def _next_hop(self) -> Hop:
        """The allowed hop that comes next. From a version that is not on record, some lie behind."""
        csv = self.progress.csv
        if not csv:
            return self.allowed[-1]
        if csv.name in self.goal.names:
            return self.allowed[0]
        running = installed_bundle(csv.manifest).version
        return next((hop for hop in self.allowed if hop.version > running), self.allowed[-1])

    @cached_property
    def _is_beyond(self) -> bool:
        csv = self.progress.csv
        return bool(
            csv
            and csv.name not in self.goal.names
            and installed_bundle(csv.manifest).version > self.goal.last.version
        )

    def _adopt(self) -> Write | None:
        return adopt(self.unclaimed, self.subscription) if self.unclaimed else None

    def _leave_failed_hop(self) -> Write | None:
        """Delete one of the two CSVs between which OLM is stuck, and a plan that failed on the way."""
        csv, forerunner, plan = progress = self.progress
        retried = plan if plan and plan.name in self._policy.failed_at_start else None
        if csv and progress.unfinished and (retried or csv.name in self._policy.ignored_failures):
            if progress.is_dead_end(self.goal.names):
                return Write(f"deleted {csv.name}, which had failed", csv, orphans=True)
            if forerunner and not (self.reached or _is_deleted(forerunner)):
                # OLM does the same once a hop succeeds. A Pending CSV has not yet taken over what runs.
                news = f"deleted {forerunner.name}, so that OLM plans on from {csv.name}"
                return Write(news, forerunner, orphans=csv.phase == "Pending")
        if forerunner and self._is_never_replaced(forerunner):
            return self._once_matched(
                Write(f"deleted {forerunner.name}, which OLM would never replace", forerunner, orphans=True)
            )
        if retried and not (self.reached and not progress.unfinished):
            return Write(f"deleted {retried.name}, which had failed", retried)
        return None

    def _is_never_replaced(self, csv: Csv) -> bool:
        lasting = csv.name in self._policy.unhealthy_at_start or csv.phase == "Failed"
        return lasting and not (is_replaceable(csv) or _is_deleted(csv))

    def _once_matched(self, move: Write) -> Write | None:
        """The move, once the new CSV can find its config: it starts as soon as the old one is gone."""
        matched = self.subscription.installed_csv == self.progress.name
        return replace(move, after_quiet=(self.subscription,)) if matched else None

    def _replace_content(self) -> Write | GiveUp | None:
        csv, locked = self.progress.csv, self.goal.last
        if not csv or csv.name != locked.csv or self.goal.or_later:
            return None
        found = installed_content(self._state, csv)
        differs = found.differs_from(locked.content)
        # It may differ again after a replacement, if OLM went by an earlier content of the catalog.
        if self.goal.outdated_uid and (differs or csv.text("metadata", "uid") == self.goal.outdated_uid):
            return Write(f"deleted {csv.name}, to install its new content", csv, orphans=True)
        # Config that release 0.1.0 wrote into the CSV makes it differ too. The doctor reports that.
        if differs and self.goal.shown is None and not config_in(csv, self.subscription, self._state):
            return GiveUp(self.package, running_other_content(csv, found, locked.content))
        return None

    def _refuse_downgrade(self) -> GiveUp | None:
        csv = self.progress.csv
        if not csv or self.reached or not self.is_past_goal:
            return None
        running = replace(installed_bundle(csv.manifest), package=self.package)
        return GiveUp(self.package, downgrade(running, self.goal.last.version.text, self._policy.namespace))


def _is_deleted(csv: Csv) -> bool:
    return bool(csv.text("metadata", "deletionTimestamp"))
