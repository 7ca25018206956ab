"""Sees to it that the pods have their config when a command ends, and none that was removed or replaced."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from kubectl_olm.cluster.failures import ForbiddenError
from kubectl_olm.errors import OlmError
from kubectl_olm.model.objects import Csv, InstallPlan, Manifest, Object, Subscription, dig, rolled_out
from kubectl_olm.model.plan import Planned
from kubectl_olm.model.report import Wait
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.runtime.waiting import Waiter
from kubectl_olm.sources.contents import read_contents
from kubectl_olm.targets.olmv0.csv_config import (
    CHECKED_LABEL,
    env_secret_stub,
    has_config,
    names_only,
    secret_data,
    without_config,
)
from kubectl_olm.targets.olmv0.install_plans import without_csvs
from kubectl_olm.targets.olmv0.model import OlmV0Plan, Operator
from kubectl_olm.targets.olmv0.plan.records import inline_original
from kubectl_olm.targets.olmv0.progress import progress_of
from kubectl_olm.targets.olmv0.record import kin_of

_SECONDS_TO_NOTICE = 20  # For OLM to give a Deployment its config.


class ConfigChanges:
    def __init__(self, planned: Planned[OlmV0Plan], runtime: Runtime, waiter: Waiter) -> None:
        self._planned, self._runtime, self._waiter = planned, runtime, waiter
        # Each operator that had its Subscription before, with that as it was then.
        self._subscribed = [
            (operator, subscription)
            for plan in planned.plan.namespaces
            for operator in plan.setup.operators
            for subscription in planned.state.subscriptions(plan.name)
            if subscription.name == operator.subscription
        ]
        self._dirty = {
            (plan.name, package): csv
            for plan in planned.plan.namespaces
            for package, csv in plan.config_in_csvs.items()
        }
        self._generations: dict[str, str] = {}
        self._first_seen: dict[str, float] = {}

    def prepare(self) -> None:
        """Do what needs the old config, before the new Subscriptions make a second run forget it."""
        changed = {old.namespace for operator, old in self._subscribed if operator.config != old.config}
        before = self._runtime.read(Query("Deployment", namespace) for namespace in sorted(changed))
        self._generations = {
            str(found): found.text("metadata", "generation") for found in before.of_kind("Deployment")
        }
        for operator, old in self._subscribed:
            if csv := self._dirty.get((old.namespace, old.package)):
                self._take_out(csv, operator, old)
            if not (old.manual or operator.env_by_reference) and secret_data(old.config):
                with suppress(ForbiddenError):  # Then we did not write one either.
                    self._runtime.cluster.delete(env_secret_stub(old))

    def waits(self, state: ClusterState) -> Iterator[Wait]:
        """Wait for each operator's pods to have its config. OLM takes a moment to notice a new one."""
        self._empty_ended_plans(state)
        configured = list(self._configured())
        deployments = self._runtime.read(Query("Deployment", each.locked.namespace) for each, _ in configured)
        for operator, earlier in configured:
            namespace = operator.locked.namespace
            live = state.find(Subscription.KIND, namespace, operator.subscription)
            csv = progress_of(Subscription(live.manifest), state).csv if live else None
            for entry in csv.items("spec", "install", "spec", "deployments") if csv else ():
                deployment = deployments.find("Deployment", namespace, entry.get("name", ""))
                if csv and deployment and not self._is_settled(deployment, csv, operator.config, earlier):
                    yield Wait(f"the pods of {deployment.name} to run with their config")

    def _configured(self) -> Iterator[tuple[Operator, Manifest | None]]:
        """The operators whose pods may lack their config, each with the one that it ran with, if it ran.

        With no approval to hold OLM back, a first pod may start without its config, and be replaced.
        """
        earlier = {(old.namespace, old.name): old.config for _, old in self._subscribed if old.installed_csv}
        for plan in self._planned.plan.namespaces:
            for operator in plan.setup.operators:
                old = earlier.get((plan.name, operator.subscription))
                if old or (operator.config and (old is not None or not plan.setup.manual)):
                    yield operator, old

    def _is_settled(self, deployment: Object, csv: Csv, config: Manifest, earlier: Manifest | None) -> bool:
        # An admission webhook, or the spelling of a quantity, may keep it from ever looking as declared.
        if earlier not in (None, config) and (generation := self._generations.get(str(deployment))):
            noticed = deployment.text("metadata", "generation") != generation
        else:
            waited = time.monotonic() - self._first_seen.setdefault(str(deployment), time.monotonic())
            noticed = waited > _SECONDS_TO_NOTICE and has_config(deployment, csv, names_only(config), {})
        given = noticed or has_config(deployment, csv, config, earlier or {})
        return given and rolled_out(deployment) and csv.phase == "Succeeded"

    def _take_out(self, csv: Csv, operator: Operator, old: Subscription) -> None:
        """Take the config out of the CSV, and first out of the finished plans of that operator."""
        original, cluster = (
            inline_original(operator, csv) or self._original(operator, csv),
            self._runtime.cluster,
        )

        def advance(state: ClusterState) -> list[Wait]:
            self._empty_plans(csv, state.install_plans(csv.namespace))
            if live := state.find(csv.kind, csv.namespace, csv.name):
                install = dig(without_config(live.manifest, old.config, original), "spec", "install")
                cluster.patch(
                    live.manifest,
                    {"metadata": {"labels": {CHECKED_LABEL: "true"}}, "spec": {"install": install}},
                )
            return []

        self._waiter.until(advance, [csv.namespace])
        self._waiter.tell(f"took the config out of {csv.name}")

    def _empty_ended_plans(self, state: ClusterState) -> None:
        """Take the config out of the plans that were still running when the CSVs lost it."""
        for csv in self._dirty.values():
            begun = {plan.name for plan in self._planned.state.install_plans(csv.namespace) if plan.approved}
            ended = (plan for plan in state.install_plans(csv.namespace) if plan.name in begun)
            self._empty_plans(csv, ended)

    def _empty_plans(self, csv: Csv, plans: Iterable[InstallPlan]) -> None:
        for plan in plans:
            steps = without_csvs(plan, kin_of(csv.name, plan.installs))
            if plan.phase in ("Complete", "Failed") and steps != plan.steps:
                self._runtime.cluster.patch(plan.manifest, {"status": {"plan": steps}}, subresource="status")

    def _original(self, operator: Operator, csv: Csv) -> Manifest | None:
        """The CSV in its bundle image, if we can pull that."""
        for hop in (hop for hop in operator.locked.hops if hop.name == csv.name and hop.bundle.image):
            try:
                return read_contents(hop.bundle, self._runtime.inputs.source_options).csv.manifest
            except OlmError as error:
                self._waiter.tell(
                    f"going by the config's names, since the bundle cannot be read: {error.message}"
                )
        return None
