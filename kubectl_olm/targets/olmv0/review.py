"""Reviews under OLM v0, where the cluster has the old version and any that OLM has unpacked for a plan.

Neither then needs a registry or a login.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from kubectl_olm.errors import OlmError, RefusedError
from kubectl_olm.fbc.contents import from_config_map, from_manifests, plan_properties
from kubectl_olm.fbc.csv import NO_VERSION, PROPERTIES_ANNOTATION
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.contents import BundleContents
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import Csv, InstallPlan, Manifest, Object, Subscription
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.review.compare import Move, Release, Review
from kubectl_olm.review.crd import Crd
from kubectl_olm.runtime import reviews
from kubectl_olm.runtime.reviews import BundleMove
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.targets.olmv0.foreign import Arrival, Cargo, unchecked
from kubectl_olm.targets.olmv0.install_plans import PlannedBundle, bundles_in, step_manifest
from kubectl_olm.targets.olmv0.read import NOT_COPIED
from kubectl_olm.targets.olmv0.record import Content

_NAMESPACED_ROLE_KINDS = ("Role", "RoleBinding")
_ROLE_KINDS = (*_NAMESPACED_ROLE_KINDS, "ClusterRole", "ClusterRoleBinding")


def review_pending(state: ClusterState, namespace: str, runtime: Runtime) -> list[Review]:
    """Review each bundle of the plan that waits in the namespace, or in each."""
    namespaces = [namespace] if namespace else sorted({plan.namespace for plan in state.install_plans()})
    moves = [
        _from_running(_move_to(planned, name, runtime), planned.replaces, state, runtime)
        for name in namespaces
        for planned in _offered(state, name).values()
    ]
    return reviews.review_on_cluster(moves, runtime)


def review_moves(moves: Sequence[BundleMove], state: ClusterState, runtime: Runtime) -> list[Review]:
    """Review moves from what runs. Only what OLM has not unpacked yet is pulled."""
    at_hand = dict(found for move in moves for found in _in_waiting_plan(move, state, runtime))
    read = reviews.read_moves([move._replace(old=None) for move in moves], runtime, at_hand)
    started = [
        _from_running(move, old.name if old else "", state, runtime)
        for move, (old, _, _) in zip(read, moves, strict=True)
    ]
    return reviews.review_on_cluster(started, runtime)


def refusals_of(
    plan: InstallPlan, names: Collection[str], state: ClusterState, runtime: Runtime, guarded: Collection[str]
) -> Iterator[tuple[str, RefusedError]]:
    """Yield those of these CSVs that OLM would fail to install, or that would take a `guarded` kind's name.

    Once approved, a plan cannot be taken back, and one that fails leaves the operator between two versions.
    """
    offered = {name: planned for name, planned in bundles_in(plan).items() if name in names}
    moves = {name: _move_to(planned, plan.namespace, runtime) for name, planned in offered.items()}
    crds = reviews.read_crds(list(moves.values()), runtime)
    for name, move in moves.items():
        if obstacles := reviews.existing_obstacles(move, reviews.live_crds(move, crds), runtime):
            yield name, reviews.obstacle_error(move.package, obstacles)
        elif guarded:
            arrival = Arrival(_cargo_of(offered[name], move, runtime), plan.namespace, state)
            if error := overwrite_refusal(arrival, guarded, runtime):
                yield name, error


def overwrite_refusal(arrival: Arrival, kinds: Collection[str], runtime: Runtime) -> RefusedError | None:
    keys = arrival.new_objects(kinds)
    state = runtime.read(reviews.named_queries(keys), once=True)
    live = list(filter(None, (state.find(*key) for key in keys)))
    if any(map(arrival.may_be_a_strangers, live)):  # That is rare, and all the plans are large.
        state = runtime.read(
            [Query(InstallPlan.KIND, None), Query(Csv.KIND, None, NOT_COPIED)], state, once=True
        )
    if state.unread:
        reason = f"there is no right to read {first_few(sorted(state.unread))}"
        runtime.warn(unchecked("objects", arrival.cargo.csv, arrival.namespace, reason))
    return arrival.refusal(live, state)


def _cargo_of(planned: PlannedBundle, move: Move, runtime: Runtime) -> Cargo:
    contents = move.hops[0].contents
    if isinstance(contents, OlmError):
        runtime.warn(unchecked("Deployments or accounts", planned.name, move.namespace, contents.message))
        return Cargo.of_steps(planned)
    return Cargo.of(contents)


def _offered(state: ClusterState, namespace: str) -> Mapping[str, PlannedBundle]:
    plan = state.newest_plan(namespace)
    return bundles_in(plan) if plan and not plan.approved else {}


def _in_waiting_plan(
    move: BundleMove, state: ClusterState, runtime: Runtime
) -> Iterator[tuple[Bundle, BundleContents]]:
    """The hops that the plan has, unless that has other content under their name."""
    offered = _offered(state, move.namespace)
    for hop in move.hops:
        planned = None if hop.manifests and not hop.image else offered.get(hop.name)
        if planned and not Content.of(hop).differs_from(planned.content):
            with suppress(OlmError):
                yield hop, _contents(planned, runtime)


def _move_to(planned: PlannedBundle, namespace: str, runtime: Runtime) -> Move:
    bundle = planned.bundle
    version = planned.name if bundle.version == NO_VERSION else bundle.version.text
    try:
        release = Release(version, _contents(planned, runtime))
    except OlmError as error:
        release = Release(version, error)
    return Move(bundle.package or planned.name, None, [release], namespace)


def _contents(planned: PlannedBundle, runtime: Runtime) -> BundleContents:
    """What the plan's steps hold, and what is in the ConfigMap that they refer to."""
    steps = [step_manifest(resource) for resource in planned.resources]
    manifests = [step for step in steps if not _is_reference(step) and step.get("kind") != Subscription.KIND]
    if reference := next(filter(_is_reference, steps), None):
        unpacked = _unpacked(reference, runtime)
        manifests += (
            found.manifest for found in unpacked.objects if not (planned.csv and found is unpacked.csv)
        )
    elif not manifests:
        raise RefusedError("not-unpacked", f"OLM has not unpacked {planned.name} yet")
    return from_manifests(planned.name, manifests, properties=planned.bundle.properties)


def _is_reference(manifest: Manifest) -> bool:
    return manifest.get("kind") == "ConfigMap" and "catalogSourceName" in manifest


def _unpacked(reference: Manifest, runtime: Runtime) -> BundleContents:
    namespace, name = str(reference.get("namespace")), str(reference.get("name"))
    state = runtime.read([Query("ConfigMap", namespace, name=name, essential=True)])
    config_map = state.find("ConfigMap", namespace, name)
    if not (config_map and config_map.manifest.keys() & {"data", "binaryData"}):
        raise RefusedError("not-unpacked", f"ConfigMap/{namespace}/{name} does not have its manifests")
    return from_config_map(config_map)


def _from_running(move: Move, csv_name: str, state: ClusterState, runtime: Runtime) -> Move:
    """The move, starting at the CSV of that name if it is there.

    Nothing records what else that bundle had. The CRDs and roles that the hops name are taken as the
    cluster has them, and their other objects as unchanged.
    """
    running = state.find(Csv.KIND, move.namespace, csv_name)
    if not running:
        return move
    csv, hops = Csv(running.manifest), move.known_hops
    wanted = {(Crd.KIND, "", name) for name in csv.crds("owned")}
    for shipped in (found for hop in hops for found in hop.objects if found.kind in (Crd.KIND, *_ROLE_KINDS)):
        home = move.namespace if shipped.kind in _NAMESPACED_ROLE_KINDS else ""
        wanted.add((shipped.kind, home, shipped.name))
    live = runtime.read(reviews.named_queries(wanted))
    present: list[Object] = list(filter(None, (live.find(*key) for key in sorted(wanted))))
    present += (found for hop in hops[-1:] for found in hop.others if found.kind not in _ROLE_KINDS)
    properties = plan_properties(csv.annotations.get(PROPERTIES_ANNOTATION))
    contents = from_manifests(csv_name, [found.manifest for found in (csv, *present)], properties=properties)
    if hops and not contents.crds and (Crd.KIND in live.unread or (csv.crds("owned") and not live.live)):
        contents = replace(contents, crds=hops[0].crds)
        move = move._replace(gaps=["the CRDs that are in the cluster now"])
    return move._replace(old=Release(contents.version, contents))
