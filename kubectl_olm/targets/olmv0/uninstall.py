"""Removes operators in an order that a second run can take up: the CSV, which names the rest, goes last."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from kubectl_olm.cluster.client import Cluster, ForbiddenError
from kubectl_olm.diagnose.clock import RETRYING, latest
from kubectl_olm.errors import RefusedError
from kubectl_olm.hints import Hint, kubectl
from kubectl_olm.model.objects import CatalogSource, Object, dig
from kubectl_olm.model.report import Finding, Wait
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.plan.installed import not_installed, require_one
from kubectl_olm.runtime.custom_resources import delete_all, empty_crds, resources_of
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.runtime.waiting import Waiter
from kubectl_olm.targets.olmv0.apply import live_server, remove_catalog
from kubectl_olm.targets.olmv0.diagnose.deletions import held_by_finalizer
from kubectl_olm.targets.olmv0.diagnose.namespace import named
from kubectl_olm.targets.olmv0.install_plans import approved_resources
from kubectl_olm.targets.olmv0.ownership import targets_of
from kubectl_olm.targets.olmv0.read import StateReader
from kubectl_olm.targets.olmv0.removal import Removal, refuse_shared_crds, removal_of, running
from kubectl_olm.targets.olmv0.render import allow_list

_SETTLING_SECONDS = 4.0
# The kinds of steps whose objects OLM gives to the CSV, and the kinds of those objects.
_SHIPPED_KINDS = {"BundleSecret": "Secret"} | {
    kind: kind
    for kind in (
        "ConfigMap",
        "Service",
        "ServiceMonitor",
        "PrometheusRule",
        "PodDisruptionBudget",
        "NetworkPolicy",
        "VerticalPodAutoscaler",
    )
}


@dataclass(frozen=True)
class SubscriptionUninstall:
    state: ClusterState
    packages: tuple[str, ...]
    removal: Removal
    servers: Mapping[CatalogSource, Sequence[Object]]  # Of the removal's catalogs.
    collected: tuple[Object, ...]
    crds: tuple[Object, ...] = ()  # Those to delete.
    resources: tuple[Object, ...] = ()  # Of those CRDs.

    @property
    def objects(self) -> list[Object]:
        servers = (part for server in self.servers.values() for part in server)
        return [*self.resources, *self.removal.objects, *servers, *self.crds]

    @property
    def kept(self) -> dict[str, str]:
        """Each object that stays, with a remark."""
        home, crds = self.removal.namespace, () if self.crds else self.removal.crds
        return {
            **{f"ClusterServiceVersion/{home}/{b.name}": ", a dependency" for b in self.removal.dependencies},
            **{f"CustomResourceDefinition/{name}": " and its objects" for name in crds},
            f"Namespace/{home}": "",
        }

    def carry_out(self, runtime: Runtime, waiter: Waiter) -> None:
        cluster, removal = runtime.cluster, self.removal

        def remove_csvs(state: ClusterState) -> list[Wait]:
            """Look afresh, since a plan that was under way may have added a CSV."""
            bundles, known = running(state, removal.namespace), {csv.name for csv in removal.csvs}
            left = [
                csv for csv, bundle in bundles.items() if csv.name in known or bundle.package in self.packages
            ]
            delete_all(left, cluster)
            waits = [Wait(f"OLM to clean up after {csv.name}") for csv in left]
            return waits or [Wait("")] * (time.monotonic() < settled)

        def stuck_csvs(state: ClusterState) -> Iterable[Finding]:
            # The wait counts the time itself, since no timestamp moves while a deletion hangs.
            leaving = (
                csv for csv in state.csvs(removal.namespace) if csv.text("metadata", "deletionTimestamp")
            )
            return (held_by_finalizer(csv, grace=RETRYING) for csv in leaving)

        empty_crds(self.crds, cluster, waiter, self._why_ignored)
        if removal.still_allowed is not None:
            cluster.apply(allow_list(removal.namespace, removal.still_allowed), force=True)
        delete_all(removal.subscriptions, cluster)
        for source, server in self.servers.items():
            remove_catalog(source, server, cluster)
        delete_all([*self.crds, *removal.unneeded], cluster)
        settled = time.monotonic() + (seconds := self._seconds_to_settle())
        waiter.until(remove_csvs, [removal.namespace], stuck_csvs)
        if seconds:
            delete_all(self.crds, cluster)

    def _seconds_to_settle(self) -> float:
        """OLM may run a plan once more just after its end, from a stale cache, and bring the CSV back."""
        plans = [plan for plan in self.state.install_plans(self.removal.namespace) if plan.approved]
        if any(plan.phase not in ("Complete", "Failed") for plan in plans):
            return _SETTLING_SECONDS
        return min(max(latest(plans) + _SETTLING_SECONDS - time.time(), 0), _SETTLING_SECONDS)

    def _why_ignored(self, resource: Object) -> str:
        csvs = self.removal.csvs
        if not any(csv.phase in ("Succeeded", "Replacing", "Installing") for csv in csvs):
            return "its operator does not run"
        targets = targets_of(csvs[0], self.state)
        if resource.namespace and targets and resource.namespace not in targets:
            return f"its operator does not watch namespace {resource.namespace}"
        return ""


def plan_uninstall(
    words: Sequence[str], reader: StateReader, namespace: str, with_crds: bool
) -> SubscriptionUninstall | None:
    runtime = reader.runtime
    state = reader.read([namespace] if namespace else None, everywhere=with_crds)
    homes = {word: _homes(word, state, namespace) for word in words}
    for word in (word for word in words if not homes[word]):
        if not (traces := _traces_of(word, runtime, namespace)):
            raise not_installed(
                word,
                (subscription.package for subscription in state.subscriptions(namespace or None)),
                namespace,
            )
        if with_crds:
            _refuse_abandoned_crds(word, traces, state, runtime.cluster)
    found = [place for places in homes.values() for place in places]
    if not found:
        return None
    require_one([home for home, _ in found], f"{' or '.join(words)} is installed")
    packages = tuple(dict.fromkeys(package for _, package in found))
    removal = removal_of(packages, state, found[0][0])
    servers = {source: live_server(source, state, runtime) for source in removal.catalogs}
    collected = tuple(_shipped(removal, state, runtime))
    if not with_crds:
        return SubscriptionUninstall(state, packages, removal, servers, collected)
    refuse_shared_crds(removal, state)
    cluster = runtime.cluster
    crds = [
        Object(crd) for name in removal.crds if (crd := cluster.get("CustomResourceDefinition", None, name))
    ]
    return SubscriptionUninstall(
        state, packages, removal, servers, collected, tuple(crds), tuple(resources_of(crds, cluster))
    )


def _shipped(removal: Removal, state: ClusterState, runtime: Runtime) -> list[Object]:
    """What the CSVs own beyond the operator itself, such as a bundle's ConfigMap that a user has edited.

    The plans tell, as long as OLM keeps them. ConfigMaps are also looked up; Secrets are never read.
    """
    home, names = removal.namespace, {csv.name for csv in removal.csvs}
    shipped = {
        (_SHIPPED_KINDS[kind], dig(resource, "name"))
        for resource in approved_resources(state, home, names)
        if (kind := dig(resource, "kind")) in _SHIPPED_KINDS
    }
    for config_map in runtime.read([Query("ConfigMap", home)]).of_kind("ConfigMap", home):
        owners = {owner.get("name") for owner in config_map.items("metadata", "ownerReferences")}
        if owners and owners <= names:
            shipped.add(("ConfigMap", config_map.name))
    return [named(kind, home, name) for kind, name in sorted(shipped)]


def _homes(word: str, state: ClusterState, namespace: str) -> list[tuple[str, str]]:
    """Namespace and package. A CSV that has lost its Subscription counts too.

    The word is a package or, only if none is called so, the name of a Subscription or a CSV.
    """
    installed = [(s.namespace, s.package, s.name) for s in state.subscriptions(namespace or None)]
    for home in [namespace] if namespace else state.operator_namespaces:
        installed += ((home, bundle.package, bundle.name) for bundle in running(state, home).values())
    by_package = {(home, package) for home, package, _ in installed if package == word}
    return sorted(by_package or {(home, package) for home, package, name in installed if name == word})


def _traces_of(package: str, runtime: Runtime, namespace: str) -> list[str]:
    """OLM leaves an Operator object behind, which tells a second run from a misspelling."""
    with suppress(ForbiddenError):
        served = runtime.online and runtime.cluster.serves("Operator")
        names = [Object(manifest).name for manifest in runtime.cluster.list("Operator")] if served else []
        return [name for name in names if name.startswith(f"{package}.{namespace}")]
    return []


def _refuse_abandoned_crds(package: str, traces: list[str], state: ClusterState, cluster: Cluster) -> None:
    labelled = (cluster.list("CustomResourceDefinition", None, f"operators.coreos.com/{t}") for t in traces)
    in_use = {name for csv in state.csvs() for role in ("owned", "required") for name in csv.crds(role)}
    if names := sorted({Object(crd).name for crds in labelled for crd in crds} - in_use):
        raise RefusedError(
            "not-installed",
            f"{package} is already uninstalled, so its CRDs stay: no operator runs to clean up their objects",
            "install it again, and uninstall it with --delete-crds",
            Hint("or delete them and their objects as they are", kubectl("delete", "crd", *names)),
        )
