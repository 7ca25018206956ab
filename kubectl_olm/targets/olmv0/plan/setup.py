"""From locked operators to the Subscriptions and CatalogSources that ask for them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.inline import with_csv
from kubectl_olm.graph.paths import chain
from kubectl_olm.model.catalog import Catalog, Entry, Package
from kubectl_olm.model.lock import Lock, Locked
from kubectl_olm.model.names import dns_label
from kubectl_olm.model.objects import PIN_ANNOTATION, CatalogSource, Object, Subscription
from kubectl_olm.model.request import OperatorRequest, Pin, Request
from kubectl_olm.model.requirement import REQUIREMENT_TYPES
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.choose import dependencies_first
from kubectl_olm.plan.config import config_of
from kubectl_olm.plan.marks import Marks, marks_to_keep
from kubectl_olm.targets.olmv0.catalogs import copy_name, origin_names
from kubectl_olm.targets.olmv0.csv_config import with_reference
from kubectl_olm.targets.olmv0.model import Operator, Setup, Source
from kubectl_olm.targets.olmv0.plan.catalog_pods import pod_to_keep
from kubectl_olm.targets.olmv0.served import read_served


def set_up(request: Request, lock: Lock, namespace: str, state: ClusterState) -> Setup:
    chosen = lock.in_namespace(namespace)
    existing = {subscription.package: subscription for subscription in state.subscriptions(namespace)}
    order = dependencies_first(chosen)
    requests = {name: request.operator(name, namespace) for name in order if chosen[name].requested}
    pins = {name: (wanted and wanted.pin) or pin_of(existing.get(name)) for name, wanted in requests.items()}
    strictest = min(pins.values(), key=list(Pin).index)
    for name in reversed(order):
        inherited = (pins[dependent] for dependent in chosen[name].needed_by if dependent in pins)
        pins.setdefault(name, min(inherited, key=list(Pin).index, default=strictest))

    # OLM reads the approval mode first and the catalogs later. So a sync that changed both at once could
    # have it take the old Automatic with the whole catalog, and install whatever that offers.
    copying = {Pin.CATALOG, Pin.PLAN} if namespace in lock.on_copies else {Pin.CATALOG}
    served = {
        name
        for name, locked in chosen.items()
        if pins[name] in copying or not (locked.catalog.namespace or locked.catalog.image)
    }
    taken = {source.name for source in state.catalog_sources(namespace) if not source.ours}
    taken |= {locked.catalog.name for locked in chosen.values() if locked.catalog.namespace == namespace}
    taken |= {
        locked.catalog.name for name, locked in chosen.items() if locked.catalog.image and name not in served
    }
    served_as = partial(_served_name, served_for=lock.served_for.get(namespace, ""), taken=taken, state=state)
    operators = tuple(
        _operator(
            chosen[name],
            pins[name],
            requests.get(name),
            existing.get(name),
            served_as if name in served else None,
            request.declarative,
        )
        for name in order
    )
    rewritten = {operator.locked.package for operator in operators if operator.subscription}
    manual = Pin.PLAN in pins.values() or any(
        subscription.manual for name, subscription in existing.items() if name not in rewritten
    )
    removed = [locked for locked in lock.removed if locked.namespace == namespace]
    return Setup(namespace, operators, tuple(_sources(operators, removed, request, state, namespace)), manual)


def pin_of(subscription: Subscription | None) -> Pin:
    if subscription is None or subscription.manual:
        return Pin.PLAN
    return Pin.CATALOG if subscription.annotations.get(PIN_ANNOTATION) == Pin.CATALOG else Pin.NONE


def _served_name(
    locked: Locked, existing: Subscription | None, served_for: str, taken: set[str], state: ClusterState
) -> str:
    """The name of the CatalogSource by which we serve a copy of the operator's catalog."""
    origin = locked.catalog.name
    if existing and origin in origin_names(existing.catalog):
        source = state.find(CatalogSource.KIND, locked.namespace, existing.catalog)
        if source and CatalogSource(source.manifest).served_by_us:
            return existing.catalog
    if served_for:
        return copy_name(origin, served_for)
    return dns_label(f"{origin[:56]}-pinned") if origin in taken else origin


def _operator(
    locked: Locked,
    pin: Pin,
    wanted: OperatorRequest | None,
    existing: Subscription | None,
    served_as: Callable[[Locked, Subscription | None], str] | None,
    declared: bool,
) -> Operator:
    catalog = locked.catalog
    source = served_as(locked, None if declared else existing) if served_as else catalog.name
    source_namespace = locked.namespace if served_as else catalog.namespace or locked.namespace

    name = existing.name if existing else (wanted and wanted.name) or locked.package
    if not wanted and (pin is Pin.NONE or (existing and not (existing.ours or declared))):
        name = ""
    # Under `none`, a start behind the head is only spelt out where it was asked for.
    unpinned = pin is Pin.CATALOG or (pin is Pin.NONE and not (wanted and wanted.versions))
    starting_csv = "" if unpinned else locked.bundle.name
    if existing and existing.installed_csv == locked.bundle.name and pin is not Pin.CATALOG:
        starting_csv = existing.starting_csv  # It counts for the first install only: no need to touch it.
    return Operator(
        locked,
        pin,
        source,
        source_namespace,
        name,
        starting_csv,
        config_of(wanted, existing.config if existing else {}),
        served_as is not None,
        *(Marks(wanted.labels, wanted.annotations) if declared and wanted else marks_to_keep(existing)),
    )


def _sources(
    operators: tuple[Operator, ...],
    removed: Sequence[Locked],
    request: Request,
    state: ClusterState,
    namespace: str,
) -> Iterator[Source]:
    users: dict[str, list[Operator]] = {}
    for operator in operators:
        if operator.served or not operator.locked.catalog.namespace:
            users.setdefault(operator.source, []).append(operator)
    specs = {spec.name: spec for spec in request.catalogs}
    for name, group in sorted(users.items()):
        catalog = group[0].locked.catalog
        spec = specs.get(catalog.name)
        source = Source(name, (spec and spec.priority) or 0, spec.secrets if spec else ())
        source = replace(
            source, pod=spec.pod if spec and request.declarative else pod_to_keep(name, namespace, state)
        )
        if group[0].served:
            packages = _left_behind(removed, catalog.name) | _still_in_use(name, namespace, state)
            packages |= {operator.locked.package: _cut_down(operator) for operator in group}
            source = replace(source, packages=tuple(packages[name] for name in sorted(packages)))
        else:
            source = replace(source, image=catalog.image, catalog_dir=catalog.catalog_dir)
        existing = None if request.declarative else state.find(CatalogSource.KIND, namespace, name)
        yield _with_secrets(source, catalog, existing)


def _with_secrets(source: Source, origin: Catalog, existing: Object | None) -> Source:
    """Give a source that names no pull secrets those that it has now, or else those of its origin."""
    if secrets := source.secrets or tuple(existing.items("spec", "secrets") if existing else ()):
        return replace(source, secrets=secrets)
    if origin.secrets and source.has_bundle_images:
        return replace(source, secrets=origin.secrets, secrets_from=origin.namespace)
    return source


def _left_behind(removed: Sequence[Locked], catalog: str) -> dict[str, Package]:
    """For the Subscriptions that may outlive their place in the file."""
    return {
        locked.package: _one_channel(locked, [_without_requirements(locked.hops[-1])])
        for locked in removed
        if locked.catalog.name == catalog
        and locked.channel
        and (locked.bundle.image or locked.bundle.manifests)
    }


def _still_in_use(name: str, namespace: str, state: ClusterState) -> dict[str, Package]:
    """A Subscription whose package left our catalog would stop all resolution in the namespace."""
    source = state.find(CatalogSource.KIND, namespace, name)
    served = read_served(state, CatalogSource(source.manifest)) if source else None
    followers = [
        s for s in state.subscriptions(namespace) if (s.catalog, s.catalog_namespace) == (name, namespace)
    ]
    return {
        s.package: served.packages[s.package] for s in followers if served and s.package in served.packages
    }


def _cut_down(operator: Operator) -> Package:
    locked = operator.locked
    if not (locked.bundle.image or locked.bundle.manifests):
        raise RefusedError(
            "unknown-version",
            f"cannot serve {locked.bundle.name}: the catalog {locked.catalog.name} does not hold it",
            "ask for a version that it does hold, or give the catalog that this one came from",
        )
    hops = [hop for hop in locked.hops if hop.bundle.image or hop.bundle.manifests]
    if operator.pin is Pin.CATALOG:
        hops = list(map(_without_requirements, hops))
    if operator.env_by_reference:
        hops = [_with_env_reference(hop) for hop in hops]
    return _one_channel(locked, hops)


def _one_channel(locked: Locked, hops: Sequence[Entry]) -> Package:
    return Package(locked.package, locked.channel, {locked.channel: chain(locked.channel, hops)})


def _without_requirements(hop: Entry) -> Entry:
    """Or OLM would add a second Subscription for a dependency whose own one lands a moment later."""
    properties = tuple(
        declared for declared in hop.bundle.properties if declared.type not in REQUIREMENT_TYPES
    )
    return hop._replace(bundle=replace(hop.bundle, properties=properties))


def _with_env_reference(hop: Entry) -> Entry:
    manifests = with_csv(hop.bundle.manifests, lambda csv: with_reference(csv, hop.bundle.package))
    return hop._replace(bundle=replace(hop.bundle, manifests=manifests))
