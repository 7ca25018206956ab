"""Applies a plan's objects in stages, sees OLM through it, and clears what it made obsolete."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from kubectl_olm.cluster.client import Cluster, ForbiddenError, StaleError
from kubectl_olm.model.objects import CatalogSource, Manifest, Object, Subscription
from kubectl_olm.model.plan import Planned
from kubectl_olm.model.report import Finding, Wait
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.plan.edits import Edit
from kubectl_olm.runtime.edits import apply_pending, apply_whole
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.runtime.waiting import Waiter
from kubectl_olm.targets.olmv0.approve.approver import approve_until_done
from kubectl_olm.targets.olmv0.approve.policy import policy_of_plan
from kubectl_olm.targets.olmv0.catalog_keeper import CatalogKeeper
from kubectl_olm.targets.olmv0.check import refuse_overtaken
from kubectl_olm.targets.olmv0.config_changes import ConfigChanges
from kubectl_olm.targets.olmv0.diagnose.catalog_sources import not_serving
from kubectl_olm.targets.olmv0.diagnose.findings import diagnose
from kubectl_olm.targets.olmv0.model import OlmV0Plan, SubscriptionsPlan
from kubectl_olm.targets.olmv0.plan.followers import follower_waits
from kubectl_olm.targets.olmv0.read import StateReader
from kubectl_olm.targets.olmv0.receipt import awaits_receipt, receipt_request
from kubectl_olm.targets.olmv0.removal import outdated_config_maps, unused_catalogs
from kubectl_olm.targets.olmv0.served import server_of


def apply(planned: Planned[OlmV0Plan], edits: Sequence[Edit], reader: StateReader, waiter: Waiter) -> None:
    """Apply the edits. Catalogs come first and have to answer, since a silent one stops OLM."""
    runtime, plans = reader.runtime, planned.plan.namespaces
    namespaces = [plan.name for plan in plans]
    keepers = [
        CatalogKeeper(source, plan, planned, edits, runtime)
        for plan in plans
        for source in plan.setup.sources
        if source.packages
    ]
    kept = {name for keeper in keepers for name in keeper.objects}
    edits = [edit for edit in edits if str(edit.target) not in kept]
    early, late = list[Edit](), list[Edit]()
    for edit in (edit for edit in edits if edit.action != "unchanged"):
        (early if edit.target.kind in ("Namespace", "Secret", CatalogSource.KIND) else late).append(edit)
    images = [CatalogSource(edit.manifest) for edit in edits if edit.target.kind == CatalogSource.KIND]
    subscriptions = [edit for edit in late if edit.target.kind == Subscription.KIND]

    def keep_catalogs(state: ClusterState) -> list[Wait]:
        return list(filter(None, (keeper.advance(state) for keeper in keepers)))

    def bring_up_catalogs(state: ClusterState) -> list[Wait]:
        for edit in subscriptions:
            refuse_overtaken(edit, planned.state, state)
        apply_pending(early, runtime.cluster)
        return [*keep_catalogs(state), *filter(None, (_connecting(source, state) for source in images))]

    def subscribe(state: ClusterState) -> list[Wait]:
        while late:
            apply_whole(_guarded(late[0], planned.state, state), runtime.cluster, late[0].force)
            late.pop(0)
        return []

    sources = [*images, *(keeper.catalog_source for keeper in keepers)]
    waiter.until(bring_up_catalogs, namespaces, lambda state: not_serving(state, sources))
    configs = ConfigChanges(planned, runtime, waiter)
    configs.prepare()
    _require_approval_first(subscriptions, planned.state, runtime.cluster, waiter)
    waiter.until(subscribe, namespaces)
    policies = [policy_of_plan(plan, planned.state, planned.forced) for plan in plans]
    approve_until_done(policies, runtime, waiter, beside=keep_catalogs)
    followers = partial(follower_waits, [plan.setup for plan in plans])
    waiter.until(
        lambda state: [*followers(state), *configs.waits(state)], namespaces, partial(_faults, planned)
    )
    if any(source.ours for name in namespaces for source in planned.state.catalog_sources(name)):
        state = reader.read(namespaces)
        for plan in plans:
            _clear_leftovers(plan, planned.state, state, keepers, runtime)


def live_server(source: CatalogSource, state: ClusterState, runtime: Runtime) -> list[Object]:
    """Return the objects of ours that serve a catalog, or did. Those that we may not read are presumed."""
    stubs = list(map(Object, server_of(source)))
    live = runtime.read(Query(stub.kind, stub.namespace, name=stub.name) for stub in stubs)
    found = (live.find(stub.kind, stub.namespace, stub.name) for stub in stubs)
    presumed = (stub for stub in stubs if stub.kind in live.unread)
    return [*(obj for obj in found if obj and obj.ours), *presumed, *outdated_config_maps(state, source)]


def remove_catalog(source: CatalogSource, server: Sequence[Object], cluster: Cluster) -> None:
    """Delete a catalog of ours. The CatalogSource goes first: with no server, it would stop OLM there.

    Nothing names the server after that. So it is given to the CatalogSource, and goes even if we are killed.
    """
    owner = {key: source.text(key) for key in ("apiVersion", "kind")}
    owner |= {key: source.text("metadata", key) for key in ("name", "uid")}
    for part in server:
        with suppress(ForbiddenError, StaleError):
            cluster.patch(part.manifest, {"metadata": {"ownerReferences": [owner]}}, guarded=False)
    for part in (source, *server):
        cluster.delete(part.manifest)


def _require_approval_first(
    edits: Sequence[Edit], before: ClusterState, cluster: Cluster, waiter: Waiter
) -> None:
    """Make a namespace Manual, and let OLM see that, before a Subscription there moves to another catalog.

    OLM reads the approval mode first and the catalogs later. So it could take the old Automatic with the new
    catalog, and install whatever that offers.
    """
    moving = {  # One Subscription for each such namespace.
        old.namespace: old
        for new in (Subscription(edit.manifest) for edit in edits)
        for old in before.subscriptions(new.namespace)
        if new.manual
        and old.name == new.name
        and (old.catalog_namespace, old.catalog) != (new.catalog_namespace, new.catalog)
        and not any(other.manual for other in before.subscriptions(new.namespace))
    }
    asked_at: dict[str, float] = {}

    def advance(state: ClusterState) -> Iterator[Wait]:
        for found in filter(None, (state.find(old.kind, old.namespace, old.name) for old in moving.values())):
            live = Subscription(found.manifest)
            if live.namespace not in asked_at:
                live = Subscription(cluster.patch(live.manifest, {"spec": {"installPlanApproval": "Manual"}}))
                if live.text("status", "lastUpdated"):
                    cluster.patch(live.manifest, {"status": receipt_request(live)}, subresource="status")
                asked_at[live.namespace] = time.monotonic()
                yield Wait("")
            elif awaits_receipt([live], asked_at[live.namespace]):
                yield Wait(f"OLM to see that {live.namespace} needs approvals")

    if moving:
        waiter.until(lambda state: list(advance(state)), list(moving))


def _guarded(edit: Edit, planned: ClusterState, now: ClusterState) -> Manifest:
    """The edit's manifest. A Subscription's applies only while no other run has pinned it."""
    target = edit.target
    live = now.find(target.kind, target.namespace, target.name) if target.kind == Subscription.KIND else None
    if not live:
        return edit.manifest
    refuse_overtaken(edit, planned, now)
    return edit.manifest | {
        "metadata": edit.manifest["metadata"] | {"resourceVersion": live.text("metadata", "resourceVersion")}
    }


def _connecting(source: CatalogSource, state: ClusterState) -> Wait | None:
    live = state.find(source.kind, source.namespace, source.name)
    ready = live and CatalogSource(live.manifest).connection == "READY"
    return None if ready else Wait(f"OLM to connect to the catalog {source.name}")


def _faults(planned: Planned[OlmV0Plan], state: ClusterState) -> Iterator[Finding]:
    for plan in planned.plan.namespaces:
        packages = {"", *plan.records, *plan.unversioned}
        yield from (finding for finding in diagnose(state, (), [plan.name]) if finding.package in packages)


def _clear_leftovers(
    plan: SubscriptionsPlan,
    before: ClusterState,
    now: ClusterState,
    keepers: Sequence[CatalogKeeper],
    runtime: Runtime,
) -> None:
    """Delete the ConfigMaps and catalogs that were in use before. Any other may be a second run's new one."""
    spent = {name for keeper in keepers for name in keeper.spent}
    once_used = {subscription.catalog for subscription in before.subscriptions(plan.name)}
    with suppress(ForbiddenError):
        for source in now.catalog_sources(plan.name):
            for config_map in outdated_config_maps(now, source):
                if str(config_map) in spent:
                    runtime.cluster.delete(config_map.manifest)
        for source in unused_catalogs(now, plan.name):
            if source.name in once_used:
                remove_catalog(source, live_server(source, now, runtime), runtime.cluster)
