"""OLM v1 as a Target. What only some commands need is imported where it is used, to keep start-up short."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from kubectl_olm.diagnose.installed import Installed
from kubectl_olm.errors import RefusedError, UsageError
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.managed import GroupKind, Managed
from kubectl_olm.model.objects import Manifest
from kubectl_olm.model.plan import Plan, Planned
from kubectl_olm.model.platform import Release
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import CatalogSpec, OperatorRequest, Pin, Request, TargetName
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.plan.edits import Edit
from kubectl_olm.runtime.runtime import require_catalogs
from kubectl_olm.targets import Approval, Diagnosis, Uninstall
from kubectl_olm.targets.olmv1.model import OlmV1Plan
from kubectl_olm.targets.olmv1.objects import ClusterExtension, crds_of, crds_query, extensions_in
from kubectl_olm.targets.olmv1.read import (
    ExtensionReader,
    catalogs_at_hand,
    extension_named,
    upgrade_requests,
)

if TYPE_CHECKING:
    from kubectl_olm.browse.rules import UpgradeRules
    from kubectl_olm.lock.adoption import Adoption
    from kubectl_olm.plan.preflight import Report
    from kubectl_olm.review.compare import Review
    from kubectl_olm.runtime.waiting import Waiter


class OlmV1(ExtensionReader):
    name = TargetName.OLMV1
    short_name = "v1"

    def is_present(self) -> bool:
        return self.runtime.serves("ClusterExtension", "ClusterCatalog")

    def managed(self, namespace: str) -> list[Managed]:
        state = self.runtime.read([Query(ClusterExtension.KIND, None, essential=True)])
        extensions = extensions_in(state, namespace)
        state = self.runtime.read([crds_query(extension.name) for extension in extensions], onto=state)
        return [
            Managed(ext.package, ext.home, ext, frozenset(map(GroupKind.of, crds_of(ext.name, state))))
            for ext in extensions
        ]

    def read_for(self, request: Request) -> tuple[ClusterState, list[Catalog]]:
        state = self.read([], everywhere=True)
        catalogs = catalogs_at_hand(self.runtime, state, by_name=not request.declarative)
        require_catalogs(self.runtime, catalogs, request)
        return state, catalogs

    def catalogs_in_sight(self, namespace: str, summaries: bool) -> tuple[ClusterState, list[Catalog]]:
        state = self.read([])
        return state, catalogs_at_hand(self.runtime, state)

    def upgrade_rules(self) -> "UpgradeRules":
        from kubectl_olm.targets.olmv1.rules import EveryEdge

        return EveryEdge()

    def fill_defaults(
        self, request: Request, catalogs: Sequence[Catalog], state: ClusterState, previous: Lock
    ) -> list[OperatorRequest]:
        from kubectl_olm.targets.olmv1 import choose

        return choose.fill_defaults(request, catalogs, state, previous)

    def choose(
        self,
        request: Request,
        catalogs: Sequence[Catalog],
        state: ClusterState,
        previous: Lock,
        favoured: Lock,
    ) -> Lock:
        from kubectl_olm.targets.olmv1 import choose

        return choose.choose(request, catalogs, state, previous, favoured)

    def upgrades(self, request: Request, namespace: str, everywhere: bool) -> list[OperatorRequest]:
        return list(upgrade_requests(request, self, namespace, everywhere))

    def plan(self, request: Request, lock: Lock, state: ClusterState) -> Planned[OlmV1Plan]:
        from kubectl_olm.targets.olmv1 import check
        from kubectl_olm.targets.olmv1.plan import make_plan

        state = self.with_surroundings(state, lock)
        plan = make_plan(request, lock, state, {})
        hops = (
            hop for extension in plan.extensions if extension.makes_account for hop in extension.locked.hops
        )
        if bundles := [hop.bundle for hop in hops if hop.bundle.image]:
            from kubectl_olm.sources.contents import read_all_contents

            contents = read_all_contents(bundles, self.runtime.inputs.source_options)
            plan = make_plan(request, lock, state, dict(zip(bundles, contents, strict=True)))
        check.refuse_unstoppable_drops(plan)
        return Planned(request, lock, state, plan)

    def forecast(self, namespace: str) -> Plan:
        from kubectl_olm.targets.olmv1.forecast import forecast

        state = self.read([namespace] if namespace else None, everywhere=True)
        state = self.runtime.read([crds_query(e.name) for e in extensions_in(state, namespace)], onto=state)
        return forecast(state, catalogs_at_hand(self.runtime, state), namespace)

    def render(self, planned: Planned[OlmV1Plan]) -> dict[str, list[Manifest]]:
        from kubectl_olm.targets.olmv1.render import folders

        for obstacle in filter(None, (extension.obstacle for extension in planned.plan.extensions)):
            raise obstacle
        return folders(planned.plan)

    def check_sync(self, planned: Planned[OlmV1Plan], earlier: Lock) -> None:
        from kubectl_olm.targets.olmv1 import sync

        sync.refuse_losses(planned, earlier)

    def sync_notices(self, planned: Planned[OlmV1Plan]) -> Iterable[Notice]:
        from kubectl_olm.targets.olmv1 import sync

        return sync.sync_notices(planned)

    def reviews(self, planned: Planned[OlmV1Plan] | None, namespace: str) -> list["Review"]:
        from kubectl_olm.targets.olmv1.review import review_planned

        return review_planned(planned, self.runtime) if planned else []

    def check_needs_force(self, planned: Planned[OlmV1Plan], edits: Sequence[Edit]) -> None:
        from kubectl_olm.targets.olmv1 import check

        check.refuse_tracked_passing(planned.plan, edits)
        check.refuse_foreign_crds(planned.plan, planned.state)
        if self.runtime.online:
            self._check_images(planned)

    def _check_images(self, planned: Planned[OlmV1Plan]) -> None:
        from kubectl_olm.sources.contents import read_all_contents
        from kubectl_olm.targets.olmv1.images import refuse_doomed

        @cache
        def kinds_in(group: str) -> set[str]:
            return {resource.kind for resource in self.runtime.cluster.resources_in(group)}

        bundles = [change.bundle for change in planned.plan.changes]
        contents = read_all_contents(bundles, self.runtime.inputs.source_options)
        refuse_doomed(planned, dict(zip(bundles, contents, strict=True)), kinds_in)

    def check_cluster(self, planned: Planned[OlmV1Plan]) -> None:
        from kubectl_olm.targets.olmv1 import check

        check.refuse_leaving(planned.plan, planned.state)
        if not planned.dry_run:
            check.refuse_missing_cluster_catalogs(planned.plan, planned.state)

    def apply(self, planned: Planned[OlmV1Plan], edits: Sequence[Edit], waiter: "Waiter") -> None:
        from kubectl_olm.targets.olmv1.apply import apply

        apply(planned, edits, self.runtime, waiter)

    def running(self, namespace: str) -> list[Bundle]:
        return list(
            filter(None, (extension.installed for extension in extensions_in(self.read([]), namespace)))
        )

    def approval(self, locked: tuple[Request, Lock] | None, namespace: str) -> Approval | None:
        return None

    def approve_forever(
        self, namespaces: Sequence[str], log: Callable[[str], None], beat: Callable[[], None]
    ) -> None:
        return

    def uninstall(self, words: Sequence[str], namespace: str, with_crds: bool) -> Uninstall | None:
        from kubectl_olm.targets.olmv1.uninstall import plan_uninstall

        return plan_uninstall(words, self, namespace, with_crds)

    def installed(self, namespace: str) -> list[Installed]:
        from kubectl_olm.targets.olmv1.diagnose import as_installed

        state = self.read([namespace] if namespace else None, workloads=True)
        extensions = sorted(
            extensions_in(state, namespace), key=lambda extension: (extension.home, extension.package)
        )
        catalogs = catalogs_at_hand(self.runtime, state) if extensions else []
        return [as_installed(extension, state, catalogs) for extension in extensions]

    def diagnose(self, namespace: str, package: str) -> Diagnosis:
        from kubectl_olm.targets.olmv1.diagnose import diagnose

        state = self.read([namespace] if namespace else None, workloads=True, everywhere=True)
        extensions = (
            [extension_named(package, state, namespace)] if package else extensions_in(state, namespace)
        )
        catalogs = catalogs_at_hand(self.runtime, state) if extensions else []
        findings = diagnose(state, extensions, catalogs, all_catalogs=not (package or namespace))
        return Diagnosis(state, findings, bool(extensions))

    def preflight(
        self,
        namespace: str,
        release: Release,
        next_catalogs: Sequence[CatalogSpec],
        locked: tuple[Request, Lock] | None,
    ) -> "Report":
        from kubectl_olm.plan.preflight import OperatorVerdict, Report, Verdict

        if locked:
            message = f"{locked[0].file} is for OLM v1, whose upgrade rules preflight does not know"
            hint = Hint("see what the next catalog breaks", olm("catalog", "diff", "OLD", "NEW"))
            raise UsageError("usage", message, hint)
        report, message = Report(), "it is a ClusterExtension, and OLM v1 is not checked"
        for extension in extensions_in(self.read([]), namespace):
            version = extension.installed.version.text if extension.installed else ""
            report.operators.append(
                OperatorVerdict(extension.package, extension.home, version, "", Verdict.UNKNOWN, message)
            )
        return report

    def adopt(self, namespace: str, pin: Pin | None, given: Sequence[Catalog]) -> "Adoption":
        message = "only OLM v0's operators can be imported"
        raise RefusedError("not-installed", message, Hint("see what runs", olm("list")))
