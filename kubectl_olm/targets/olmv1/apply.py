"""Applies the catalogs, then moves each ClusterExtension's pin from hop to hop."""

from collections.abc import Sequence
from dataclasses import replace

from kubectl_olm.cluster.client import Cluster, ForbiddenError
from kubectl_olm.errors import RefusedError
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.contents import CRD_KIND
from kubectl_olm.model.objects import Manifest, Object, rolled_out
from kubectl_olm.model.plan import Planned
from kubectl_olm.model.report import Finding, Notice, Wait
from kubectl_olm.model.state import ClusterState
from kubectl_olm.model.version import Version
from kubectl_olm.plan.edits import Edit
from kubectl_olm.runtime.custom_resources import delete_all
from kubectl_olm.runtime.edits import apply_pending
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.runtime.waiting import Waiter
from kubectl_olm.targets.olmv1.crds import KEEP, is_kept, release_marks
from kubectl_olm.targets.olmv1.diagnose import UNREADY, deployments_of, extension_findings, outage, unnoticed
from kubectl_olm.targets.olmv1.model import Extension, ExtensionsPlan, OlmV1Plan
from kubectl_olm.targets.olmv1.objects import (
    CATALOGD,
    UNINSTALLING,
    ClusterCatalog,
    ClusterExtension,
    catalogs_in,
    crds_query,
    cut_off,
    extension_of,
    extensions_in,
    progress,
)
from kubectl_olm.targets.olmv1.render import PASSING, extension_manifest

_RETRY = "kubectl-olm/retry"


def apply(planned: Planned[OlmV1Plan], edits: Sequence[Edit], runtime: Runtime, waiter: Waiter) -> None:
    plan = planned.plan
    unwritten = [e for e in edits if e.action != "unchanged" and e.target.kind != ClusterExtension.KIND]

    def prepare(state: ClusterState) -> list[Wait]:
        if unwritten:
            for extension in _moved_by_catalogs(plan, state):
                _keep_crds(extension.name, runtime.cluster)
            apply_pending(unwritten, runtime.cluster)
            return [Wait("")]
        catalogs = catalogs_in(state)
        return list(filter(None, (_loading(catalogs[s.name]) for s in plan.catalogs if s.name in catalogs)))

    waiter.until(prepare)
    waiter.until(lambda _: _hand_over_crds(plan, runtime.cluster))
    final = {edit.target.name: edit for edit in edits if edit.target.kind == ClusterExtension.KIND}
    walks = [
        _Walk(
            _stops(extension, namespace),
            extension_of(extension.locked.package, planned.state),
            final[extension.name],
            runtime,
            waiter,
        )
        for namespace in plan.namespaces
        for extension in namespace.extensions
    ]
    waiter.until(
        lambda state: list(filter(None, (walk.advance(state) for walk in walks))),
        [namespace.name for namespace in plan.namespaces],
        lambda state: [finding for walk in walks for finding in walk.findings(state)],
    )
    delete_all(plan.superseded, runtime.cluster)


def _moved_by_catalogs(plan: OlmV1Plan, state: ClusterState) -> list[ClusterExtension]:
    """Return the extensions that v1 may upgrade as soon as one of our catalogs changes."""
    return [
        extension
        for extension in extensions_in(state)
        if any(extension.selects(catalog.name, state) for catalog in plan.catalogs)
    ]


def _keep_crds(extension: str, cluster: Cluster) -> None:
    """Mark every CRD of the extension, so that no later version takes one away."""
    for crd in map(Object, cluster.list(CRD_KIND, None, crds_query(extension).labels)):
        if not is_kept(crd):
            cluster.patch(crd.manifest, KEEP, guarded=False)


def _hand_over_crds(plan: OlmV1Plan, cluster: Cluster) -> list[Wait]:
    for extension in plan.extensions:
        for crd in extension.adopted:
            cluster.patch(
                crd.manifest, release_marks(extension.name, extension.locked.namespace), guarded=False
            )
    return []


def _loading(catalog: ClusterCatalog) -> Wait | None:
    """While it loads a new image, catalogd goes on serving the old one."""
    if catalog.serving and catalog.served_image.partition("@")[2] == catalog.image.partition("@")[2]:
        return None
    suspicion = outage(catalog) if progress(catalog) else unnoticed(catalog, CATALOGD)
    return Wait(f"catalogd to serve the catalog {catalog.name}", suspicion)


def _stops(extension: Extension, plan: ExtensionsPlan) -> list[tuple[Bundle, Manifest]]:
    """Each bundle that is to run, with the manifest that asks for it."""
    locked = extension.locked
    between = [change.bundle for change in plan.changes if change.bundle.package == locked.package][:-1]
    # v1 looks for edges only in the channels that are named, and a lock's hops may be from an earlier one.
    passing = replace(locked, channel="") if locked.catalog.partial else locked
    pins = [replace(extension, locked=passing, versions=hop.version.text) for hop in between]
    manifests = [*(extension_manifest(pin, passing=True) for pin in pins), extension_manifest(extension)]
    return list(zip([*between, locked.bundle], manifests, strict=True))


class _Walk:
    """One extension's way. Each hop gets its pods running before the next, since operators migrate data."""

    def __init__(
        self,
        stops: list[tuple[Bundle, Manifest]],
        start: ClusterExtension | None,
        edit: Edit,
        runtime: Runtime,
        waiter: Waiter,
    ) -> None:
        self._stops, self._edit, self._runtime, self._waiter = stops, edit, runtime, waiter
        self._writes = len(stops) > 1 or edit.action != "unchanged"
        self._asked, self._exists = False, start is not None
        # The pins and the bundles that are no news: those that the plan saw, and the stops behind us.
        self._known_pins = {start.versions} if start else set()
        self._known_bundles = {start.installed.name} if start and start.installed else set()

    def advance(self, state: ClusterState) -> Wait | None:
        if not self._stops:
            return None
        (bundle, manifest), extension = self._stops[0], extension_of(self._stops[0][0].package, state)
        if extension.deleted if extension else self._exists:
            raise _changed_meanwhile(f"somebody else is uninstalling {bundle.package}")
        if extension and self._is_overtaken(extension, bundle):
            if len(self._stops) == 1:
                raise _changed_meanwhile(f"somebody else has moved {extension} past {bundle.version}")
            return self._go_on(state)
        if not self._asked:
            # An earlier run may have stopped at a hop, which has yet to run.
            if extension and PASSING in extension.annotations and (wait := _starting(extension, state)):
                return wait
            self._ask(manifest, extension)
            self._asked = self._exists = True
        elif extension and _has_reached(extension, bundle):
            if wait := _starting(extension, state):
                return wait
            if "Deployment" in state.unread:
                message = f"you may not list Deployments, so whether {bundle.package} runs is unknown"
                self._runtime.warn(Notice("rollout-unknown", message))
            self._keep_for_later(extension)
            self._waiter.tell(f"{bundle} is installed")
            return self._go_on(state)
        return Wait(f"OLM v1 to install {bundle}")

    def _go_on(self, state: ClusterState) -> Wait | None:
        (passed, _), *self._stops = self._stops
        self._known_pins.add(passed.version.text)
        self._known_bundles.add(passed.name)
        self._asked = False
        return self.advance(state)

    def _is_overtaken(self, extension: ClusterExtension, bundle: Bundle) -> bool:
        """Say whether another run has gone further. v1 would be stuck at a pin behind what it runs."""
        if not (extension.pinned and ClusterExtension(self._stops[0][1]).pinned):
            return False
        pin, running = extension.versions, extension.installed
        if pin not in self._known_pins and Version.tolerant(pin.strip("=v ")) > bundle.version:
            return True
        return bool(running and running.name not in self._known_bundles and running.version > bundle.version)

    def _ask(self, manifest: Manifest, extension: ClusterExtension | None) -> None:
        cluster = self._runtime.cluster
        if extension and extension.uninstalling:  # That run was killed before it deleted anything.
            others = [name for name in extension.finalizers if name != UNINSTALLING]
            extension = ClusterExtension(
                cluster.patch(extension.manifest, {"metadata": {"finalizers": others}} | cut_off(False))
            )
        if self._writes:
            if extension:
                _keep_crds(extension.name, cluster)
                guard = {"resourceVersion": extension.text("metadata", "resourceVersion")}
                manifest = manifest | {"metadata": manifest["metadata"] | guard}
            cluster.apply(manifest, force=self._edit.force)
        elif extension and progress(extension).get("reason") == "Retrying":
            # After many failures v1 waits minutes for its next try, unless the extension is written to.
            for value in ("true", None):
                cluster.patch(
                    extension.manifest, {"metadata": {"annotations": {_RETRY: value}}}, guarded=False
                )

    def _keep_for_later(self, extension: ClusterExtension) -> None:
        """Protect its CRDs from the upgrades that a GitOps tool, or v1 by itself, makes without us."""
        try:
            _keep_crds(extension.name, self._runtime.cluster)
        except ForbiddenError as denial:
            message = f"a later version of {extension.package} may delete a CRD: {denial.message}"
            self._runtime.warn(Notice("crd-unprotected", message))

    def findings(self, state: ClusterState) -> list[Finding]:
        """Not on the pods of the version that is being left, which the next may well cure."""
        if not (self._stops and (extension := extension_of(self._stops[0][0].package, state))):
            return []
        rolling_out = progress(extension).get("reason") == "RollingOut"
        leaving = self._asked and not (rolling_out or _has_reached(extension, self._stops[0][0]))
        return [
            finding
            for finding in extension_findings(extension, state)
            if not (leaving and finding.code == UNREADY)
        ]


def _changed_meanwhile(message: str) -> RefusedError:
    return RefusedError("changed-meanwhile", message, Hint("see what runs now", olm("list")))


def _has_reached(extension: ClusterExtension, bundle: Bundle) -> bool:
    """The Installed condition stays true through an upgrade, failed or not, so it tells nothing."""
    if not (running := extension.installed):
        return False
    arrived = running.name == bundle.name or (not extension.pinned and running.version > bundle.version)
    return arrived and progress(extension).get("reason") == "Succeeded"


def _starting(extension: ClusterExtension, state: ClusterState) -> Wait | None:
    starting = [obj.name for obj in deployments_of(extension, state) if not rolled_out(obj)]
    return Wait(f"the pods of {starting[0]}, for {extension.installed}") if starting else None
