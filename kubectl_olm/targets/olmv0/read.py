"""Reads OLM v0's objects, and the catalogs that its CatalogSources serve."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace

from kubectl_olm.cached import fetched_once
from kubectl_olm.errors import UsageError
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.objects import (
    MANAGED_BY,
    MANAGER,
    CatalogSource,
    Manifest,
    Object,
    dig,
)
from kubectl_olm.model.request import Request
from kubectl_olm.model.state import USUAL_GLOBAL_NAMESPACES, ClusterState, Query
from kubectl_olm.plan.defaults import fill_defaults
from kubectl_olm.runtime.runtime import Runtime, require_catalogs
from kubectl_olm.sources.names import remember_served
from kubectl_olm.targets.olmv0.catalogs import as_olm_sees, to_choose_from
from kubectl_olm.targets.olmv0.served import read_served

NOT_COPIED = "!olm.copiedFrom"
_WARNINGS = "type=Warning"
_WORKLOADS = ("Deployment", "ReplicaSet", "Pod", "Job")
_OLM_NAMESPACES = ("olm", "openshift-operator-lifecycle-manager")
_Key = tuple[str, str]  # A catalog's namespace and name.
_MANY_NAMESPACES = 20  # Beyond this, one cluster-wide list is cheaper than a list for each.


class StateReader:
    """Reads a cluster again and again, and remembers what does not change."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._served: dict[_Key, Catalog] = {}

    def read(
        self,
        namespaces: Sequence[str] | None,
        *,
        workloads: bool = False,
        everywhere: bool = False,
        catalogs: bool = True,
    ) -> ClusterState:
        """Return OLM's objects in these namespaces, or in all, and the CatalogSources that they can see.

        `workloads` adds what runs the operators, catalogs and unpack Jobs, and Warning Events.
        `everywhere` adds the CSVs, OperatorGroups and CatalogSources of all other namespaces.
        `catalogs` adds the ConfigMaps of the catalogs that we serve, which a wait can do without.
        """
        if not self.runtime.online:
            return self.runtime.read()
        from kubectl_olm.cluster.parallel import meanwhile

        state = self.runtime.read()
        # To read all namespaces, we need not know the global ones yet.
        shared = meanwhile(lambda: self._global_namespaces)
        asked: Sequence[str | None] = [None] if namespaces is None else namespaces
        visible = [None] if namespaces is None else [*namespaces, *shared.result()]
        queries = [query for namespace in asked for query in _operator_queries(namespace)]
        queries += [Query("CatalogSource", namespace) for namespace in visible]
        if catalogs or workloads:
            queries += [Query("Namespace", None, name=namespace or "") for namespace in asked]
        if catalogs:
            queries += [Query("ConfigMap", namespace, f"{MANAGED_BY}={MANAGER}") for namespace in visible]
        if everywhere and namespaces is not None:
            queries += [Query("ClusterServiceVersion", None, NOT_COPIED)]
            queries += [Query("OperatorGroup", None), Query("CatalogSource", None)]
        state = replace(self.runtime.read(queries, onto=state), global_namespaces=shared.result())
        return self._with_workloads(state, namespaces) if workloads else state

    def with_crds(self, state: ClusterState, namespaces: Sequence[str]) -> ClusterState:
        """Add the CRDs that the CSVs of the namespaces own."""
        names = [
            name for namespace in namespaces for csv in state.csvs(namespace) for name in csv.crds("owned")
        ]
        return self.runtime.read(
            [Query("CustomResourceDefinition", None, name=name) for name in names], onto=state
        )

    def read_for(self, request: Request) -> tuple[ClusterState, list[Catalog]]:
        """Return the state where the operators go, and the catalogs to choose from there."""
        namespaces = sorted({wanted.namespace for wanted in request.operators} - {""})
        if self.runtime.has_state and not all(wanted.namespace for wanted in request.operators):
            namespaces = self._suggested_namespaces(request, namespaces)
        state = self.read(namespaces, everywhere=True)
        return state, self._catalogs_for(request, state, namespaces)

    def served_catalogs(
        self,
        state: ClusterState,
        namespaces: Sequence[str] | None,
        summaries: bool = False,
        heads_will_do: bool = False,
    ) -> list[Catalog]:
        """Return the catalogs that the namespaces can see. Where others are given, or in a dump, only ours.

        If `heads_will_do`, one that cannot be read whole is a partial catalog of its channels' heads.
        """
        runtime, named = self.runtime, self.runtime.only_in_cluster
        # Global ones count also where a group shuts them out: they are what our copies were made from.
        homes = None if namespaces is None else [*namespaces, *state.global_namespaces]
        sources = [
            s for s in state.catalog_sources() if not homes or s.namespace in homes or _key(s) in named
        ]
        if runtime.online and not runtime.inputs.catalogs:
            self._ask_servers(state, homes, self._served.keys(), summaries, heads_will_do)
        elif runtime.online and (unread := named - self._served.keys()):
            self._ask_servers(state, None, set(map(_key, state.catalog_sources())) - unread, summaries)
        catalogs = {_key(s): self._served.get(_key(s)) or read_served(state, s) for s in sources}
        catalogs |= {key: catalog for key, catalog in self._served.items() if catalog.partial}
        return [
            catalog for catalog in catalogs.values() if catalog and (heads_will_do or not catalog.partial)
        ]

    def catalogs_of_olm(self, state: ClusterState, namespaces: Sequence[str] | None) -> list[Catalog]:
        """Return every catalog at hand, in the namespace and with the priority of its CatalogSource.

        With no Subscription OLM consults none, so the cluster's are not read.
        """
        served = self.served_catalogs(state, namespaces) if state.subscriptions() else []
        return as_olm_sees(self.runtime.given_catalogs, served, state)

    def _suggested_namespaces(self, request: Request, named: list[str]) -> list[str]:
        """Return where the operators go. One with no namespace takes that which its bundle suggests."""
        state = self.read(named)
        placed = fill_defaults(request, self._catalogs_for(request, state, named), state, Lock())
        return sorted({wanted.namespace for wanted in placed})

    def _catalogs_for(self, request: Request, state: ClusterState, namespaces: list[str]) -> list[Catalog]:
        given = self.runtime.given_catalogs
        if request.declarative:  # It says with `servedAs` what the cluster has.
            matched = set()
        elif self.runtime.online:
            matched = {
                subscription.catalog for name in namespaces for subscription in state.subscriptions(name)
            }
        else:
            matched = {catalog.name for catalog in given}
        # A lock has to name content, which the heads of a PackageManifest lack.
        served = self.served_catalogs(state, namespaces, heads_will_do=request.typed)
        _require_upgrade_edges(request, served, state)
        catalogs = to_choose_from(given, served, state, namespaces, matched)
        require_catalogs(self.runtime, catalogs, request)
        return catalogs

    def _ask_servers(
        self,
        state: ClusterState,
        namespaces: Sequence[str] | None,
        but_for: Container[_Key],
        summaries: bool,
        heads_will_do: bool = False,
    ) -> None:
        from kubectl_olm.targets.olmv0.catalog_servers import cluster_catalogs

        cluster, options = self.runtime.cluster, self.runtime.inputs.source_options
        reading = cluster_catalogs(
            cluster,
            state,
            namespaces,
            options,
            summaries=summaries,
            heads_will_do=heads_will_do,
            but_for=but_for,
        )
        catalogs, notices = self.runtime.enter_context(reading)
        self.runtime.warn(*notices)
        self._served |= {_key(catalog): catalog for catalog in catalogs}
        if catalogs:
            remember_served(cluster.transport.endpoint.server, self._served.values())

    def _with_workloads(self, state: ClusterState, namespaces: Sequence[str] | None) -> ClusterState:
        homes = state.operator_namespaces if namespaces is None else namespaces
        beside = {source.namespace for source in state.catalog_sources()} - set(homes)
        if namespaces is not None:
            beside &= set(state.global_namespaces)
        scopes: Sequence[str | None] = [None] if len(homes) > _MANY_NAMESPACES else homes
        queries = [Query(kind, namespace) for namespace in scopes for kind in _WORKLOADS if kind != "Job"]
        # OLM unpacks a bundle beside its catalog.
        queries += [Query("Job", namespace) for namespace in scopes if state.catalog_sources(namespace)]
        queries += [Query("Event", namespace, fields=_WARNINGS) for namespace in [*scopes, *beside]]
        # OLM reports a failed resolution on the Namespace, whose Events are kept in `default`.
        queries += [Query("Event", "default", fields=f"{_WARNINGS},involvedObject.kind=Namespace")]
        for namespace in sorted(beside):
            queries += [Query("Job", namespace)]
            queries += [Query("Pod", namespace, label) for label in ("job-name", "olm.catalogSource")]
        state = self.runtime.read(queries, onto=state)
        # An autoscaler's word on a pod is no warning.
        unplaced = [pod for pod in state.of_kind("Pod") if pod.condition("PodScheduled", "False")][
            :_MANY_NAMESPACES
        ]
        queries = [
            Query("Event", pod.namespace, fields=f"involvedObject.name={pod.name}") for pod in unplaced
        ]
        state = self.runtime.read(queries, onto=state)
        wanted = {*homes, *beside}
        kept = [
            manifest
            for manifest in state.objects
            if manifest["kind"] not in (*_WORKLOADS, "Event") or _home(manifest) in wanted
        ]
        return replace(state, objects=tuple(kept))

    @fetched_once
    def _global_namespaces(self) -> tuple[str, ...]:
        """The one that is named, or that OLM was started with, or else the usual ones that exist."""
        if named := self.runtime.inputs.global_namespace:
            return (named,)
        usual = [Query("Namespace", None, name=name) for name in USUAL_GLOBAL_NAMESPACES]
        found = self.runtime.read(
            [Query("Deployment", None, fields="metadata.name=catalog-operator"), *usual]
        )
        if "Deployment" in found.unread:
            queries = [Query("Deployment", home, name="catalog-operator") for home in _OLM_NAMESPACES]
            found = self.runtime.read(queries, onto=found)
        if configured := next(filter(None, map(_catalog_namespace_of, found.objects)), ""):
            return (configured,)
        existing = tuple(name for name in USUAL_GLOBAL_NAMESPACES if found.find("Namespace", "", name))
        upstream, openshift = USUAL_GLOBAL_NAMESPACES
        return existing or (openshift if self.runtime.serves("ClusterVersion") else upstream,)


def _require_upgrade_edges(request: Request, catalogs: Sequence[Catalog], state: ClusterState) -> None:
    """Refuse to move an installed operator by a catalog of which only the heads are known."""
    heads_only = {_key(catalog): catalog for catalog in catalogs if catalog.partial}
    for subscription in state.subscriptions():
        catalog = heads_only.get((subscription.catalog_namespace, subscription.catalog))
        if catalog and request.operator(subscription.package, subscription.namespace):
            package = catalog.packages.get(subscription.package)
            if package and subscription.installed_csv not in ("", *package.bundles):
                raise UsageError(
                    "no-catalog",
                    f"the way up from {subscription.installed_csv} is not known without the whole catalog",
                    f"name a copy with --catalog {catalog.namespace}/{catalog.name}=SOURCE",
                )


def _operator_queries(namespace: str | None) -> list[Query]:
    return [
        Query("Subscription", namespace, essential=True),
        Query("ClusterServiceVersion", namespace, NOT_COPIED, essential=True),
        Query("InstallPlan", namespace, essential=True),
        Query("OperatorGroup", namespace),
        Query("OperatorCondition", namespace),
    ]


def _catalog_namespace_of(deployment: Manifest) -> str:
    """Return the global catalog namespace that OLM's catalog operator was started with."""
    for container in dig(deployment, "spec", "template", "spec", "containers") or ():
        variables = {item["name"]: item.get("value") for item in container.get("env", ())}
        if overriding := variables.get("GLOBAL_CATALOG_NAMESPACE"):
            return str(overriding)
        words = " ".join([*container.get("command", ()), *container.get("args", ())])
        if flag := re.search(r"/catalog\b.* --?namespace[= ](\S+)", words):
            # The manifests that use a variable here fill it with the pod's own namespace.
            return Object(deployment).namespace if flag[1].startswith("$(") else flag[1]
    return ""


def _home(manifest: Manifest) -> str:
    """Return the namespace that an object is in or, for an Event on a Namespace, is about."""
    about = manifest.get("involvedObject", {})
    return str(about.get("name")) if about.get("kind") == "Namespace" else Object(manifest).namespace


def _key(named: Catalog | CatalogSource) -> _Key:
    return named.namespace, named.name
