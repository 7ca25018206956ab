"""Where an operator stands, also halfway through a hop, or after its Subscription was made anew."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.csv import installed_bundle
from kubectl_olm.model.bundle import Bundle, Property
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.objects import NEEDS_ANNOTATION, Csv, InstallPlan, Object, Subscription
from kubectl_olm.model.requirement import REQUIREMENT_TYPES
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.resolver_input import ResolverInput, Subscribed
from kubectl_olm.targets.olmv0.install_plans import installing_plan
from kubectl_olm.targets.olmv0.record import readable_record


class Progress(NamedTuple):
    csv: Csv | None = None  # The one that the Subscription has, or is about to record.
    forerunner: Csv | None = None  # Stays until `csv` succeeds, and keeps OLM from resolving the namespace.
    failed_plan: InstallPlan | None = None  # It was to install the next CSV, or finish this one.

    @property
    def name(self) -> str:
        return self.csv.name if self.csv else ""

    @property
    def unfinished(self) -> bool:
        return bool(self.csv and self.csv.phase != "Succeeded" and (self.forerunner or self.failed_plan))

    def is_dead_end(self, hops: Sequence[str]) -> bool:
        """Whether the unfinished CSV has to go, so that the way to the last hop starts before it.

        That is where the hops go round it, or end at it and its plan has failed before it ever ran.
        """
        csv, forerunner, plan = self
        if not (csv and self.unfinished):
            return False
        if csv.name == hops[-1]:
            return bool(plan and csv.name in plan.installs and not _has_run(csv))
        return bool(forerunner and forerunner.name in hops and csv.name not in hops)


def is_unhealthy(csv: Csv) -> bool:
    """Whether OLM has looked at the CSV, and would not let a successor take its place."""
    return bool(csv.phase) and not is_replaceable(csv)


def is_replaceable(csv: Csv) -> bool:
    """Whether OLM lets a successor take its place, which it does only once the CSV has succeeded."""
    return csv.phase in ("Succeeded", "Replacing", "Deleting")


def progress_of(subscription: Subscription, state: ClusterState) -> Progress:
    csvs = {csv.name: csv for csv in state.csvs(subscription.namespace)}
    csv = csvs.get(subscription.current_csv) or csvs.get(subscription.installed_csv)
    plan = installing_plan(state, subscription.namespace, subscription.current_csv)
    forerunner = csvs.get(csv.text("spec", "replaces")) if csv else None
    return Progress(
        csv, None if forerunner is csv else forerunner, plan if plan and plan.phase == "Failed" else None
    )


def unclaimed_csv(
    state: ClusterState, namespace: str, package: str, names: Collection[str], running: str
) -> Csv | None:
    """The latest CSV of the package, or with one of these names, that no Subscription has.

    Beside a running CSV only its successor counts: a late status write of OLM's can erase a hop.
    """
    claimed = {name for s in state.subscriptions(namespace) for name in (s.installed_csv, s.current_csv)}
    csvs = state.csvs(namespace)
    replaced = {csv.text("spec", "replaces") for csv in csvs if csv.text("spec", "replaces") != csv.name}
    loose = (
        csv
        for csv in csvs
        if csv.name not in claimed | replaced and not csv.text("metadata", "deletionTimestamp")
        if running in ("", csv.text("spec", "replaces"))
    )
    return next((csv for csv in loose if csv.name in names or _package_of(csv) == package), None)


def running_bundles(state: ClusterState, namespace: str, catalogs: Sequence[Catalog] = ()) -> list[Bundle]:
    """The namespace's CSVs as bundles, with the requirements that a pinned catalog hid from them."""
    present = ResolverInput.of(state, namespace, ())
    return list(with_hidden_requirements(present, state, catalogs).installed)


def with_hidden_requirements(
    present: ResolverInput, state: ClusterState, catalogs: Sequence[Catalog]
) -> ResolverInput:
    """Add the requirements that a pinned catalog hid from OLM, from records or else from catalogs."""
    whole = {}
    for subscription in state.subscriptions(present.namespace):
        bundle, record = present.running(subscription.package), readable_record(subscription)
        if not bundle or any(declared.type in REQUIREMENT_TYPES for declared in bundle.properties):
            continue
        if record and record.hops[-1].csv == bundle.name:
            hidden: Iterable[Property] = record.requires
        else:
            served = NEEDS_ANNOTATION in subscription.annotations
            packages = filter(
                None, (catalog.packages.get(subscription.package) for catalog in catalogs if served)
            )
            originals = (
                package.bundles[bundle.name] for package in packages if bundle.name in package.bundles
            )
            hidden = [declared for original in originals for declared in original.properties]
        if requirements := [declared for declared in hidden if declared.type in REQUIREMENT_TYPES]:
            whole[bundle] = replace(bundle, properties=(*bundle.properties, *requirements))
    return replace(
        present,
        installed=tuple(whole.get(bundle, bundle) for bundle in present.installed),
        subscriptions=tuple(
            s._replace(installed=whole.get(s.installed, s.installed)) if s.installed else s
            for s in present.subscriptions
        ),
    )


def starting_point(
    state: ClusterState, namespace: str, hops: Mapping[str, Sequence[str]], catalogs: Sequence[Catalog]
) -> ResolverInput:
    """The namespace once `Course.recover` has set these operators right. `hops` has their CSV names."""
    dead_ends = {str(progress.csv) for progress in dead_ends_in(state, namespace, hops)}
    if dead_ends:
        state = replace(
            state, objects=tuple(found for found in state.objects if str(Object(found)) not in dead_ends)
        )
    present = ResolverInput.of(state, namespace, ())
    subscriptions = {subscription.name: subscription for subscription in present.subscriptions}
    installed = {bundle.name: bundle for bundle in present.installed}
    for package, names in hops.items():
        running = bundle.name if (bundle := present.running(package)) else ""
        if csv := unclaimed_csv(state, namespace, package, names, running):
            installed.pop(running, None)
            installed[csv.name] = installed_bundle(csv.manifest, package)
            subscription = present.subscription(package) or Subscribed(package, package, "", "")
            subscriptions[subscription.name] = subscription._replace(installed=installed[csv.name])
    present = replace(
        present, subscriptions=tuple(subscriptions.values()), installed=tuple(installed.values())
    )
    return with_hidden_requirements(present, state, catalogs)


def dead_ends_in(state: ClusterState, namespace: str, hops: Mapping[str, Sequence[str]]) -> list[Progress]:
    found = (
        (progress_of(s, state), hops[s.package])
        for s in state.subscriptions(namespace)
        if hops.get(s.package)
    )
    return [progress for progress, names in found if progress.is_dead_end(names)]


def _has_run(csv: Csv) -> bool:
    """Whether it has ever succeeded. It leaves that phase whenever its pod restarts."""
    return any(entry.get("phase") == "Succeeded" for entry in csv.items("status", "conditions"))


def _package_of(csv: Csv) -> str:
    with suppress(RefusedError):
        return installed_bundle(csv.manifest).package
    return ""
