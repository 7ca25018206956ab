"""Reads the inventories and the objects that they list, and finds the operators that a command names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kubectl_olm.cluster.kinds import KNOWN
from kubectl_olm.errors import OlmError, UsageError
from kubectl_olm.hints import Hint
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.objects import PACKAGE_LABEL, rolled_out
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import CatalogSpec, OperatorRequest, Request, Upgrade
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.plan.installed import not_installed, require_one
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.targets.plain.inventory import (
    INVENTORY_LABEL,
    Inventory,
    Key,
    Ref,
    damaged,
    inventories_in,
    refuse_damaged,
)

INVENTORIES = Query("ConfigMap", None, INVENTORY_LABEL)
# Whoever can write a ConfigMap can write an inventory, so we fetch from no other source that one names.
_BUILT_IN_SOURCES = ("operatorhub", "examples")


class InventoryReader:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def read(
        self,
        namespaces: Sequence[str] | None,
        *,
        workloads: bool = False,
        everywhere: bool = False,
        catalogs: bool = True,
    ) -> ClusterState:
        """The inventories and Deployments of these namespaces, or of all. `everywhere`: all inventories."""
        scopes: list[str | None] = [None] if namespaces is None else [*namespaces]
        queries = [
            INVENTORIES._replace(namespace=scope, essential=True)
            for scope in ([None] if everywhere else scopes)
        ]
        queries += [Query("Deployment", scope, PACKAGE_LABEL) for scope in scopes]
        try:
            state = self.runtime.read(queries)
        except OlmError as error:
            if everywhere and error.code == "forbidden":  # Installs share CRDs, so -n would not help.
                error.hints = error.hints[-1:]
            raise
        if not workloads:
            return state
        # Pods and Events are many, and tell something only where a rollout has not ended.
        homes = {found.namespace for found in state.of_kind("Deployment") if not rolled_out(found)}
        kinds = {"Pod": "", "Event": "", "Certificate": PACKAGE_LABEL}
        return self.runtime.read(
            (Query(kind, home, kinds[kind]) for home in homes for kind in kinds), onto=state
        )

    def with_objects(self, state: ClusterState, refs: Iterable[Ref]) -> ClusterState:
        """Return the state with those of these objects that exist."""
        queries = (Query(ref.kind, ref.namespace or None, name=ref.name) for ref in refs if ref.kind in KNOWN)
        return self.runtime.read(queries, onto=state)

    def catalogs_for(self, inventories: Iterable[Inventory]) -> list[Catalog]:
        """Return those that were given or, with none, the built-in ones that the operators came from."""
        specs = {CatalogSpec(i.catalog, i.source) for i in inventories if i.source in _BUILT_IN_SOURCES}
        return self.runtime.given_catalogs or [self.runtime.load(spec) for spec in sorted(specs, key=str)]

    def require_catalogs(self, request: Request, inventories: Sequence[Inventory]) -> list[Catalog]:
        if catalogs := self.catalogs_for(inventories):
            return catalogs
        message = "with no OLM, the cluster has no catalog to choose from"
        if request.file:
            raise UsageError("no-catalog", message, f"give each catalog of {request.file} a `source:`")
        source = next((inventory.source for inventory in inventories), "operatorhub")
        again = request.again("--catalog", source)
        raise UsageError("no-catalog", message, Hint("name one", again))

    def upgrade_requests(
        self, request: Request, namespace: str, everywhere: bool
    ) -> Iterator[OperatorRequest]:
        """With no package named, for each operator of the namespace, or of all."""
        state = self.read([namespace] if namespace else None)
        for wanted in request.operators:
            key = inventory_named(wanted.package, state, namespace).key
            yield replace(wanted, package=key.package, namespace=key.namespace, upgrade=Upgrade.OR_FAIL)
        if request.operators or not (installed := inventories_in(state, namespace)):
            return
        if not everywhere:
            require_one([key.namespace for key in installed], "there are operators", ", or all with -A")
        catalogs = self.require_catalogs(request, list(installed.values()))
        for key in installed:
            if any(key.package in catalog.listings for catalog in catalogs):
                yield OperatorRequest(key.package, namespace=key.namespace, upgrade=Upgrade.IF_POSSIBLE)
            else:
                self.runtime.warn(
                    Notice("unknown-package", f"{key.package} is in no catalog at hand, so it stays")
                )


def inventory_named(word: str, state: ClusterState, namespace: str) -> Inventory:
    """Find it by its package or its own name. With no namespace, it must be in only one."""
    refuse_damaged(state, (Key(config_map.namespace, word) for config_map in damaged(state, namespace)))
    installed = inventories_in(state, namespace).values()
    found = [inventory for inventory in installed if word in (inventory.key.package, inventory.ref.name)]
    if not found:
        raise not_installed(word, (inventory.key.package for inventory in installed), namespace)
    require_one([inventory.key.namespace for inventory in found], f"{word} is installed")
    return found[0]
