"""Plain manifests as a Target. What only some commands need is imported where it is used."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from kubectl_olm.diagnose.installed import Installed
from kubectl_olm.errors import RefusedError, UsageError
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.certificates import Certificates
from kubectl_olm.model.contents import CRD_KIND
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.managed import Managed
from kubectl_olm.model.objects import PACKAGE_LABEL, Manifest
from kubectl_olm.model.plan import Plan, Planned
from kubectl_olm.model.platform import Release
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import CatalogSpec, OperatorRequest, Pin, Request, TargetName
from kubectl_olm.model.requirement import Api
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.targets import Approval, Diagnosis, Uninstall
from kubectl_olm.targets.plain.inventory import (
    Inventory,
    Key,
    Ref,
    inventories_in,
    inventory_maps,
    refuse_damaged,
)
from kubectl_olm.targets.plain.read import INVENTORIES, InventoryReader, inventory_named

if TYPE_CHECKING:
    from kubectl_olm.browse.rules import UpgradeRules
    from kubectl_olm.lock.adoption import Adoption
    from kubectl_olm.plan.edits import Edit
    from kubectl_olm.plan.preflight import Report
    from kubectl_olm.review.compare import Review
    from kubectl_olm.runtime.waiting import Waiter
    from kubectl_olm.targets.plain.model import PlainPlan


class Plain(InventoryReader):
    name = TargetName.PLAIN
    short_name = "plain"

    def is_present(self) -> bool:
        """Whether it runs an operator here or, where there is no OLM to ask instead, has left a CRD.

        There it also counts as present for a user who may look only into some namespaces.
        """
        if inventory_maps(state := self.runtime.read([INVENTORIES])):
            return True
        if self.runtime.serves("Subscription", "ClusterExtension"):
            return False
        if state.live and INVENTORIES.kind in state.unread:
            return True
        crds = self.runtime.read([Query(CRD_KIND, None, PACKAGE_LABEL)]).of_kind(CRD_KIND)
        return any(PACKAGE_LABEL in crd.labels for crd in crds)

    def managed(self, namespace: str) -> list[Managed]:
        from kubectl_olm.targets.plain.diagnose import as_managed

        state = self.runtime.read([INVENTORIES._replace(namespace=namespace or None, essential=True)])
        return [as_managed(inventory, state) for inventory in inventories_in(state, namespace).values()]

    def read_for(self, request: Request) -> tuple[ClusterState, list[Catalog]]:
        state = self.read([], everywhere=True)
        known = [
            i for i in inventories_in(state).values() if request.operator(i.key.package, i.key.namespace)
        ]
        return state, self.require_catalogs(request, known)

    def catalogs_in_sight(self, namespace: str, summaries: bool) -> tuple[ClusterState, list[Catalog]]:
        state = self.read([], everywhere=True)
        return state, self.catalogs_for(inventories_in(state).values())

    def upgrade_rules(self) -> "UpgradeRules":
        from kubectl_olm.browse.rules import HEAD_FIRST

        return HEAD_FIRST

    def fill_defaults(
        self, request: Request, catalogs: Sequence[Catalog], state: ClusterState, previous: Lock
    ) -> list[OperatorRequest]:
        from kubectl_olm.targets.plain.choose import fill_defaults

        return fill_defaults(request, catalogs, state, previous)

    def choose(
        self,
        request: Request,
        catalogs: Sequence[Catalog],
        state: ClusterState,
        previous: Lock,
        favoured: Lock,
    ) -> Lock:
        from kubectl_olm.targets.plain.choose import choose

        return choose(request, catalogs, state, previous, favoured)

    def upgrades(self, request: Request, namespace: str, everywhere: bool) -> list[OperatorRequest]:
        return list(self.upgrade_requests(request, namespace, everywhere))

    def plan(self, request: Request, lock: Lock, state: ClusterState) -> Planned["PlainPlan"]:
        from kubectl_olm.sources.contents import require_all_contents
        from kubectl_olm.targets.plain import leftovers
        from kubectl_olm.targets.plain.plan import make_plan
        from kubectl_olm.targets.plain.routes import past_failed_hop, route_of
        from kubectl_olm.targets.plain.sharing import foreign_notices, unlisted

        if request.service_account and request.typed:
            raise UsageError("usage", "--service-account is only for OLM v1", "drop it")
        for operator in lock.unversioned:
            hint = Hint(
                "lock it from a catalog", olm("lock", "-f", request.file, "--upgrade", operator.package)
            )
            raise RefusedError("version-unknown", f"the lock has no version for {operator.package}", hint)
        installed = inventories_in(state)
        refuse_damaged(state, (Key(locked.namespace, locked.package) for locked in lock.operators))
        operators = (locked for locked in lock.operators if locked.requested or not request.no_deps)
        routes = [route_of(locked, request, installed) for locked in operators]
        homes = (Ref("Namespace", "", name) for name in lock.namespaces)
        deployments = (ref for r in routes if r.before for ref in r.before.of_kind("Deployment"))
        state = self.with_objects(state, (*homes, *deployments))
        routes = [past_failed_hop(r) if self._has_failed(r.before) else r for r in routes]
        bundles = [bundle for route in routes for bundle in route.bundles]
        contents = require_all_contents(bundles, self.runtime.inputs.source_options)
        plan = make_plan(request, routes, contents, state, self._certificates(state), cache(self._is_served))
        wanted = unlisted(plan.stages, installed)
        state = self.with_objects(state, (*wanted, *leftovers.suspects(plan)))
        foreign = tuple(foreign_notices(wanted, routes, state))
        plan = replace(plan, warnings=(*plan.warnings, *foreign), hazards=(*foreign, *plan.hazards))
        return Planned(request, lock, state, leftovers.foreseen(plan, state))

    def _has_failed(self, inventory: Inventory | None) -> bool:
        from kubectl_olm.targets.plain.diagnose import pod_findings

        if not (inventory and inventory.pending):
            return False
        return any(pod_findings(inventory, self.read([inventory.key.namespace], workloads=True)))

    def _certificates(self, state: ClusterState) -> Certificates:
        by_openshift = (
            self.runtime.online and state.platform.openshift and not self.runtime.serves("Certificate")
        )
        return Certificates.OPENSHIFT if by_openshift else Certificates.CERT_MANAGER

    def _is_served(self, api: Api) -> bool:
        """With no cluster to ask, we take it that it is."""
        return not self.runtime.online or self.runtime.serves(api.kind)

    def forecast(self, namespace: str) -> Plan:
        return Plan(())  # With no OLM, nothing happens by itself.

    def render(self, planned: Planned["PlainPlan"]) -> dict[str, list[Manifest]]:
        from kubectl_olm.targets.plain.render import folders

        return folders(planned.plan)

    def check_sync(self, planned: Planned["PlainPlan"], earlier: Lock) -> None:
        """No sync loses data, since every CRD is marked as never to be pruned."""

    def sync_notices(self, planned: Planned["PlainPlan"]) -> Iterable[Notice]:
        from kubectl_olm.targets.plain.render import sync_notices

        return sync_notices(planned.plan)

    def reviews(self, planned: Planned["PlainPlan"] | None, namespace: str) -> list["Review"]:
        from kubectl_olm.runtime.reviews import planned_moves, read_moves, review_on_cluster

        return (
            review_on_cluster(read_moves(planned_moves(planned), self.runtime), self.runtime)
            if planned
            else []
        )

    def check_needs_force(self, planned: Planned["PlainPlan"], edits: Sequence["Edit"]) -> None:
        for code, message, hint in planned.plan.hazards:
            raise RefusedError(code, message, *filter(None, [hint]), "or go on all the same, with --force")

    def check_cluster(self, planned: Planned["PlainPlan"]) -> None:
        from kubectl_olm.targets.plain.apply import check_may_prune

        check_may_prune(planned.plan, self.runtime.cluster)

    def apply(self, planned: Planned["PlainPlan"], edits: Sequence["Edit"], waiter: "Waiter") -> None:
        from kubectl_olm.targets.plain.apply import apply

        apply(planned.plan, edits, self, waiter)

    def running(self, namespace: str) -> list[Bundle]:
        installed = inventories_in(self.read([namespace]), namespace).values()
        return [inventory.running for inventory in installed if inventory.running]

    def approval(self, locked: tuple[Request, Lock] | None, namespace: str) -> Approval | None:
        return None

    def approve_forever(
        self, namespaces: Sequence[str], log: Callable[[str], None], beat: Callable[[], None]
    ) -> None:
        return

    def uninstall(self, words: Sequence[str], namespace: str, with_crds: bool) -> Uninstall | None:
        from kubectl_olm.targets.plain.uninstall import plan_uninstall

        return plan_uninstall(words, self, namespace, with_crds)

    def installed(self, namespace: str) -> list[Installed]:
        from kubectl_olm.targets.plain.diagnose import as_row

        state = self.read([namespace] if namespace else None, workloads=True)
        installed = inventories_in(state, namespace).values()
        catalogs = self.catalogs_for(installed) if installed else []
        return [as_row(inventory, state, catalogs) for inventory in installed]

    def diagnose(self, namespace: str, package: str) -> Diagnosis:
        from kubectl_olm.targets.plain.diagnose import damage_findings, findings_of, outlined

        state = self.read([namespace] if namespace else None, workloads=True)
        if namespace:  # A dependency may run elsewhere.
            state = self.runtime.read([INVENTORIES], onto=state)
        examined = (
            [inventory_named(package, state, namespace)]
            if package
            else [*inventories_in(state, namespace).values()]
        )
        # No dump holds a Secret, and only one that doctor wrote holds all the rest.
        checked = {i: [ref for ref in i.objects if state.live and ref.kind != "Secret"] for i in examined}
        state = self.with_objects(state, (ref for refs in checked.values() for ref in refs))
        findings = [] if package else list(damage_findings(state, namespace))
        findings += (
            finding for inventory in examined for finding in findings_of(inventory, state, checked[inventory])
        )
        return Diagnosis(outlined(state), findings, bool(examined))

    def preflight(
        self,
        namespace: str,
        release: Release,
        next_catalogs: Sequence[CatalogSpec],
        locked: tuple[Request, Lock] | None,
    ) -> "Report":
        from kubectl_olm.plan.preflight import Report
        from kubectl_olm.targets.plain.diagnose import verdict_on

        if locked:
            return Report(
                [verdict_on(op.bundle, op.namespace, op.channel, release) for op in locked[1].operators]
            )
        installed = inventories_in(self.read([namespace] if namespace else None), namespace).values()
        return Report([verdict_on(i.bundle, i.key.namespace, i.channel, release) for i in installed])

    def adopt(self, namespace: str, pin: Pin | None, given: Sequence[Catalog]) -> "Adoption":
        message = "only OLM's operators can be imported"
        raise RefusedError("not-installed", message, Hint("see what runs", olm("list")))
