"""Applies a plan hop by hop: the inventory, the CRDs, the rest; then, once the pods run, it prunes."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from kubectl_olm.cluster.client import Cluster
from kubectl_olm.cluster.kinds import KNOWN
from kubectl_olm.errors import RefusedError
from kubectl_olm.model.contents import CRD_KIND
from kubectl_olm.model.objects import PACKAGE_LABEL, Manifest, Object, rolled_out
from kubectl_olm.model.report import Finding, Wait
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan import edited_data
from kubectl_olm.plan.edits import Edit, as_declared, merge_patch, replaced_config, without_old_config
from kubectl_olm.render.bundle.shipped import apply_order
from kubectl_olm.runtime.edits import apply_pending, apply_whole
from kubectl_olm.runtime.waiting import Waiter
from kubectl_olm.targets.plain import leftovers
from kubectl_olm.targets.plain.diagnose import pod_findings
from kubectl_olm.targets.plain.inventory import Inventory, Ref, inventories_in, read_inventory
from kubectl_olm.targets.plain.model import PlainPlan, Stage, Track
from kubectl_olm.targets.plain.read import InventoryReader
from kubectl_olm.targets.plain.sharing import holders_of

# It may be run again after a failure. It is done once it returns no Wait.
Task = Callable[[ClusterState], Wait | None]


def apply(plan: PlainPlan, edits: Sequence[Edit], reader: InventoryReader, waiter: Waiter) -> None:
    """A fault stops only its own track, and is raised once the others are through."""
    namespaces = [edit for edit in edits if edit.target.kind == "Namespace" and edit.action != "unchanged"]
    unchanged = {Ref.of(edit.manifest) for edit in edits if edit.action == "unchanged"}
    walks = [_Walk(track, plan, unchanged, reader, waiter) for track in plan.tracks]

    def advance(state: ClusterState) -> list[Wait]:
        apply_pending(namespaces, reader.runtime.cluster)
        return list(filter(None, [walk.advance(state) for walk in walks]))

    def examine(state: ClusterState) -> list[Finding]:
        return [finding for walk in walks for finding in walk.findings(state)]

    while not all(walk.is_over for walk in walks):
        try:
            waiter.until(advance, [namespace.name for namespace in plan.namespaces], examine)
        except RefusedError as fault:
            if not [walk for walk in walks if walk.give_up_on(fault)]:
                raise
    if faults := list(dict.fromkeys(walk.fault for walk in walks if walk.fault)):
        faults[0].details += tuple(f"  also: {other.message}" for other in faults[1:])
        raise faults[0]


class _Walk:
    """One track's way. Each hop gets its pods running before the next, since operators migrate data."""

    def __init__(
        self, track: Track, plan: PlainPlan, unchanged: set[Ref], reader: InventoryReader, waiter: Waiter
    ) -> None:
        self._reader, self._cluster, self._waiter = reader, reader.runtime.cluster, waiter
        self._expected = {route.key: route.before for route in plan.routes}
        self._goals = {route.key: route.bundles[-1] for route in plan.routes}
        # The edits compare the cluster with the last hop, which says nothing once another is applied.
        direct = (route.key for route in plan.routes if len(route.bundles) == 1)
        self._unchanged = dict.fromkeys(direct, unchanged)
        self._starting: list[Inventory] = []
        self._tasks: deque[Task] = deque(task for step in track for task in self._tasks_of(step))
        self.fault: RefusedError | None = None

    @property
    def is_over(self) -> bool:
        return bool(self.fault) or not self._tasks

    def advance(self, state: ClusterState) -> Wait | None:
        try:
            while not self.is_over:
                if wait := self._tasks[0](state):
                    return wait
                self._tasks.popleft()
        except RefusedError as fault:
            self.fault = fault
        return None

    def findings(self, state: ClusterState) -> list[Finding]:
        starting = () if self.is_over else self._starting
        return [finding for inventory in starting for finding in pod_findings(inventory, state)]

    def give_up_on(self, fault: RefusedError) -> bool:
        """Stop here if the fault is about one of the operators that this track waits for."""
        findings = fault.facts.get("findings")
        places = {(f.namespace, f.package) for f in findings} if isinstance(findings, Sequence) else set()
        if is_ours := not self.is_over and any(inventory.key in places for inventory in self._starting):
            self.fault = fault
        return is_ours

    def _tasks_of(self, step: Sequence[Stage]) -> Iterable[Task]:
        yield from (partial(self._begin, stage) for stage in step)
        for definitions in (True, False):
            for stage in step:
                manifests = [m for m in stage.objects if (m["kind"] == CRD_KIND) == definitions]
                yield from (partial(self._write, manifest, stage) for manifest in manifests)
                yield from (partial(self._established, Ref.of(crd)) for crd in manifests if definitions)
        yield partial(self._start, step)
        yield from (partial(self._finish, stage) for stage in step)

    def _inventory(self, stage: Stage) -> tuple[Inventory | None, Manifest | None]:
        live = self._cluster.get(*stage.inventory.ref)
        return read_inventory(Object(live or {})), live

    def _still_ours(self, stage: Stage) -> tuple[Inventory, Manifest | None]:
        """Return the inventory, unless another run has gone on to another version."""
        inventory, live = self._inventory(stage)
        if not inventory or inventory.applied.name != stage.inventory.bundle.name:
            raise _overtaken(stage)
        return inventory, live

    def _apply(self, manifest: Manifest, live: Manifest | None = None) -> None:
        """It is ours, or new, or was taken over with --force. StaleError says that `live` has changed."""
        guard = {"resourceVersion": live["metadata"]["resourceVersion"]} if live else {}
        apply_whole(manifest | {"metadata": manifest["metadata"] | guard}, self._cluster, force=True)

    def _record(self, inventory: Inventory, before: Inventory | None, live: Manifest | None) -> None:
        if not before or before.manifest != inventory.manifest:
            self._apply(inventory.manifest, live)

    def _begin(self, stage: Stage, _: ClusterState) -> None:
        before, live = self._inventory(stage)
        begun = stage.inventory.begun(before, self._goals[stage.key])
        if _versions(before) not in (_versions(self._expected[stage.key]), _versions(begun)):
            raise _overtaken(stage)
        self._record(begun, before, live)

    def _write(self, manifest: Manifest, stage: Stage, _: ClusterState) -> None:
        ref = Ref.of(manifest)
        if ref in self._unchanged.get(stage.key, ()) or (ref in stage.borrowed and self._cluster.get(*ref)):
            return
        live = self._prepared(manifest, stage) if ref.kind in (*leftovers.KINDS, *edited_data.KINDS) else None
        self._apply(edited_data.keeping_edits(manifest, live), live)

    def _prepared(self, manifest: Manifest, stage: Stage) -> Manifest | None:
        """Return the live object, rid of what is in the way. A slower run than another stops here."""
        live = self._cluster.get(*Ref.of(manifest))
        self._still_ours(stage)
        if live and leftovers.must_be_remade(Object(live), manifest):
            self._cluster.delete(live, guarded=True)
            return None
        if live and (patch := leftovers.clearing_patch(Object(live), manifest)):
            live = self._cluster.patch(live, patch)
        return self._reconfigured(live, manifest) if live and replaced_config(live, manifest) else live

    def _reconfigured(self, live: Manifest, manifest: Manifest) -> Manifest:
        """An apply would leave the config that a sync has set. One patch does both, so no pod has a mix."""
        applied = self._cluster.apply(manifest, dry_run=True, force=True)
        wanted = without_old_config(applied, live, manifest)
        if wanted == applied:
            return live
        return self._cluster.patch(live, merge_patch(as_declared(live), as_declared(wanted)))

    def _established(self, ref: Ref, _: ClusterState) -> Wait | None:
        crd = Object(self._cluster.get(*ref) or {})
        if refusal := crd.condition("NamesAccepted", "False"):
            message = f"the cluster does not serve {ref}: {refusal.get('message')}"
            raise RefusedError(
                "name-clash", message, "delete the CRD that has those names, if nothing uses it"
            )
        return None if crd.condition("Established") else Wait("the CRDs to be served")

    def _start(self, step: Sequence[Stage], _: ClusterState) -> Wait | None:
        """Wait once, since the state at hand is from before our writes."""
        starting = [stage.inventory for stage in step]
        is_fresh, self._starting = self._starting == starting, starting
        return None if is_fresh else Wait("")

    def _finish(self, stage: Stage, state: ClusterState) -> Wait | None:
        inventory = stage.inventory
        begun, live = self._still_ours(stage)
        for ref in inventory.of_kind("Deployment"):
            if not ((deployment := state.find(*ref)) and rolled_out(deployment)):
                return Wait(f"the pods of {ref.name}, for {inventory.bundle}")
        if dropped := [ref for ref in begun.objects if ref not in inventory.objects]:
            others = inventories_in(self._reader.read([], everywhere=True))
            held = holders_of(other for key, other in others.items() if key != stage.key)
            for found in live_objects([ref for ref in dropped if ref not in held], self._cluster):
                release(found, stage.key.namespace, self._cluster)
        self._record(inventory, begun, live)
        self._expected[stage.key] = inventory
        self._starting = [other for other in self._starting if other is not inventory]
        self._waiter.tell(f"{inventory.bundle} is installed")
        return None


def _versions(inventory: Inventory | None) -> list[str]:
    bundles = (inventory.running, inventory.pending) if inventory else ()
    return [bundle.name if bundle else "" for bundle in bundles]


def _overtaken(stage: Stage) -> RefusedError:
    return RefusedError("stale", f"another run has changed {stage.key} meanwhile", "run the command again")


def check_may_prune(plan: PlainPlan, cluster: Cluster) -> None:
    """Delete in a dry run what the plan drops, so that a denial shows before anything is changed."""
    listed = (ref for route in plan.routes if route.before for ref in route.before.objects)
    for found in live_objects((ref for ref in listed if str(ref) in plan.deletes), cluster):
        cluster.delete(found.manifest, dry_run=True)


def live_objects(refs: Iterable[Ref], cluster: Cluster) -> list[Object]:
    """Return those that exist and bear our label, in the order of deleting. Another's is never touched."""
    found = (Object(cluster.get(*ref) or {}) for ref in refs if ref.kind in KNOWN)
    return sorted((obj for obj in found if PACKAGE_LABEL in obj.labels), key=apply_order, reverse=True)


def release(found: Object, namespace: str, cluster: Cluster) -> None:
    """Delete an object that no version has any more, unless it is a CRD, which holds users' data."""
    if found.kind != CRD_KIND:
        cluster.delete(found.manifest)
    elif found.text("spec", "conversion", "webhook", "clientConfig", "service", "namespace") == namespace:
        # As OLM does. With its webhook gone, reading its objects would fail, and so would garbage collection.
        cluster.patch(found.manifest, leftovers.NO_CONVERSION)
