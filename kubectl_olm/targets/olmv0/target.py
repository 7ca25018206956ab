"""OLM v0 as a Target. What only some commands need is imported where it is used, to keep start-up short."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from kubectl_olm.diagnose.installed import Installed
from kubectl_olm.errors import UsageError
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.managed import Managed
from kubectl_olm.model.objects import Manifest
from kubectl_olm.model.plan import Plan, Planned
from kubectl_olm.model.platform import Release
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import CatalogSpec, OperatorRequest, Pin, Request, TargetName
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.defaults import fill_defaults
from kubectl_olm.targets import Approval, Diagnosis, Uninstall
from kubectl_olm.targets.olmv0.catalogs import to_choose_from
from kubectl_olm.targets.olmv0.model import OlmV0Plan
from kubectl_olm.targets.olmv0.read import StateReader
from kubectl_olm.targets.olmv0.served import secrets_to_provide, too_large_to_apply

if TYPE_CHECKING:
    from kubectl_olm.browse.rules import UpgradeRules
    from kubectl_olm.lock.adoption import Adoption
    from kubectl_olm.plan.edits import Edit
    from kubectl_olm.plan.preflight import Report
    from kubectl_olm.review.compare import Review
    from kubectl_olm.runtime.waiting import Waiter


class OlmV0(StateReader):
    name = TargetName.OLM
    short_name = "v0"

    def is_present(self) -> bool:
        return self.runtime.serves("Subscription", "ClusterServiceVersion", "CatalogSource")

    def managed(self, namespace: str) -> list[Managed]:
        from kubectl_olm.targets.olmv0.managed import managed

        return list(managed(self.read([namespace] if namespace else None, catalogs=False), namespace))

    def catalogs_in_sight(self, namespace: str, summaries: bool) -> tuple[ClusterState, list[Catalog]]:
        namespaces = [namespace] if namespace else []
        state, given = self.read(namespaces), self.runtime.given_catalogs
        served = self.served_catalogs(state, namespaces, summaries, heads_will_do=True)
        return state, to_choose_from(given, served, state, namespaces, {catalog.name for catalog in given})

    def upgrade_rules(self) -> "UpgradeRules":
        from kubectl_olm.browse.rules import HEAD_FIRST

        return HEAD_FIRST

    def fill_defaults(
        self, request: Request, catalogs: Sequence[Catalog], state: ClusterState, previous: Lock
    ) -> list[OperatorRequest]:
        return fill_defaults(request, catalogs, state, previous)

    def choose(
        self,
        request: Request,
        catalogs: Sequence[Catalog],
        state: ClusterState,
        previous: Lock,
        favoured: Lock,
    ) -> Lock:
        from kubectl_olm.targets.olmv0.choose import SubscriptionChooser

        return SubscriptionChooser(catalogs, state, previous, favoured).choose(request)

    def upgrades(self, request: Request, namespace: str, everywhere: bool) -> list[OperatorRequest]:
        from kubectl_olm.targets.olmv0.upgrades import upgrades

        return upgrades(request, self, namespace, everywhere)

    def plan(self, request: Request, lock: Lock, state: ClusterState) -> Planned[OlmV0Plan]:
        from kubectl_olm.targets.olmv0.plan.assemble import make_plan

        if request.service_account and request.typed:
            raise UsageError(
                "usage", "--service-account is only for OLM v1", "drop it, or add --target olmv1"
            )
        plan = make_plan(request, lock, state)
        if self.runtime.online and any(notice.code == "api-dropped" for notice in plan.warnings):
            # Only the CRDs say whether that API is stored.
            plan = make_plan(request, lock, self.with_crds(state, lock.namespaces))
        return Planned(request, lock, state, plan)

    def forecast(self, namespace: str) -> Plan:
        from kubectl_olm.targets.olmv0.plan.forecast import forecast

        namespaces = [namespace] if namespace else None
        state = self.read(namespaces, workloads=True)
        return forecast(state, self.catalogs_of_olm(state, namespaces), state.platform, namespace)

    def render(self, planned: Planned[OlmV0Plan]) -> dict[str, list[Manifest]]:
        from kubectl_olm.targets.olmv0.render import manifests
        from kubectl_olm.targets.olmv0.render_approver import with_approver

        opm_image = planned.request.opm_image
        return with_approver(
            {plan.name: manifests(plan, opm_image) for plan in planned.plan.namespaces}, planned
        )

    def check_sync(self, planned: Planned[OlmV0Plan], earlier: Lock) -> None:
        """OLM v0 never deletes a CRD."""

    def sync_notices(self, planned: Planned[OlmV0Plan]) -> Iterable[Notice]:
        from kubectl_olm.render.argo import openshift_gitops_notices

        manifests = [manifest for folder in self.render(planned).values() for manifest in folder]
        yield from too_large_to_apply(manifests)
        yield from secrets_to_provide(planned.plan)
        yield from openshift_gitops_notices(manifests, planned)

    def reviews(self, planned: Planned[OlmV0Plan] | None, namespace: str) -> list["Review"]:
        from kubectl_olm.runtime.reviews import planned_moves
        from kubectl_olm.targets.olmv0.review import review_moves, review_pending

        if planned:
            return review_moves(planned_moves(planned), planned.state, self.runtime)
        return review_pending(
            self.read([namespace] if namespace else None, catalogs=False), namespace, self.runtime
        )

    def check_needs_force(self, planned: Planned[OlmV0Plan], edits: Sequence["Edit"]) -> None:
        from kubectl_olm.targets.olmv0 import check
        from kubectl_olm.targets.olmv0.foreign import refuse_foreign_edits

        refuse_foreign_edits(edits)
        check.refuse_lost_modes(planned.plan)
        check.refuse_other_content(planned.plan, forced=False)
        if self.runtime.online:
            check.refuse_missing_secrets(planned.plan, self.runtime.cluster)
            check.refuse_overwrites(planned, self.runtime)

    def check_cluster(self, planned: Planned[OlmV0Plan]) -> None:
        from kubectl_olm.targets.olmv0 import check

        check.require_approval_rights(planned, self.runtime.cluster)
        check.refuse_other_content(planned.plan, forced=True)
        check.refuse_copied_csvs(planned, self.runtime.cluster)
        if not planned.dry_run:
            check.refuse_missing_catalogs(planned.plan, planned.state)

    def apply(self, planned: Planned[OlmV0Plan], edits: Sequence["Edit"], waiter: "Waiter") -> None:
        from kubectl_olm.targets.olmv0.apply import apply

        apply(planned, edits, self, waiter)

    def running(self, namespace: str) -> list[Bundle]:
        from kubectl_olm.targets.olmv0.removal import running

        return list(running(self.read([namespace], catalogs=False), namespace).values())

    def approval(self, locked: tuple[Request, Lock] | None, namespace: str) -> Approval | None:
        from kubectl_olm.targets.olmv0.approve.read import approval_of_lock, approval_of_records

        return approval_of_lock(self, *locked) if locked else approval_of_records(self, namespace)

    def approve_forever(
        self, namespaces: Sequence[str], log: Callable[[str], None], beat: Callable[[], None]
    ) -> None:
        from kubectl_olm.targets.olmv0.approve.watcher import approve_forever

        approve_forever(self, namespaces, log, beat)

    def uninstall(self, words: Sequence[str], namespace: str, with_crds: bool) -> Uninstall | None:
        from kubectl_olm.targets.olmv0.uninstall import plan_uninstall

        return plan_uninstall(words, self, namespace, with_crds)

    def installed(self, namespace: str) -> list[Installed]:
        from kubectl_olm.targets.olmv0.diagnose.read import installed

        return installed(self, namespace)

    def diagnose(self, namespace: str, package: str) -> Diagnosis:
        from kubectl_olm.targets.olmv0.diagnose.read import diagnosis

        return diagnosis(self, namespace, package)

    def preflight(
        self,
        namespace: str,
        release: Release,
        next_catalogs: Sequence[CatalogSpec],
        locked: tuple[Request, Lock] | None,
    ) -> "Report":
        from kubectl_olm.targets.olmv0.preflight.read import check_cluster, check_lock

        if locked:
            return check_lock(self, namespace, release, next_catalogs, *locked)
        return check_cluster(self, namespace, release, next_catalogs)

    def adopt(self, namespace: str, pin: Pin | None, given: Sequence[Catalog]) -> "Adoption":
        from kubectl_olm.targets.olmv0.adopt.adoption import adopt

        namespaces = [namespace] if namespace else None
        state = self.read(namespaces)
        return adopt(state, namespace, given, self.served_catalogs(state, namespaces), pin)
