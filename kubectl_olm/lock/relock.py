"""When a lock has to move, and what it starts from when it does."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from kubectl_olm.errors import RefusedError, did_you_mean
from kubectl_olm.graph.channel import flaw
from kubectl_olm.graph.paths import upgrades
from kubectl_olm.lock.format import lock_document
from kubectl_olm.model.catalog import Catalog, Package
from kubectl_olm.model.lock import Lock, Locked, Unversioned
from kubectl_olm.model.plan import Plan
from kubectl_olm.model.request import OperatorRequest, Pin, Request, Upgrade
from kubectl_olm.model.version import VersionRange
from kubectl_olm.plan.placement import default_scope


def misfits(request: Request, lock: Lock) -> Iterator[str]:
    """Where the file asks for something that the lock does not give."""
    locked_catalogs = {catalog.name: catalog for catalog in lock.catalogs}
    for spec in request.catalogs:
        catalog = locked_catalogs.get(spec.name)
        if not catalog:
            yield f"the catalog {spec.name} is new"
        elif spec.source not in ("", catalog.source):
            yield f"{spec.name} was locked from {catalog.source or 'a cluster'}, not from {spec.source}"
        elif spec.namespace != catalog.namespace:
            yield f"the catalog {spec.name} has another `servedAs` than when it was locked"
    for wanted in request.operators:
        locked = lock.find(wanted.package, wanted.namespace)
        if operator := lock.find_unversioned(wanted.package, wanted.namespace):
            if not _does_without_version(wanted, operator):
                yield f"{wanted.package} has no version in the lock, and what the file asks for needs one"
        elif not locked or not locked.requested:
            yield f"{wanted.package} is not locked" + (wanted.namespace and f" in {wanted.namespace}")
        elif mismatch := _mismatch(wanted, locked):
            yield f"{locked.bundle} is locked, but the file asks for {mismatch}"
    yield from filter(None, (_unwanted(locked, request) for locked in lock.operators))
    for operator in lock.unversioned:
        if not request.operator(operator.package, operator.namespace):
            yield f"{operator.package} is locked in {operator.namespace}, but no longer in the file"


def _does_without_version(wanted: OperatorRequest, operator: Unversioned) -> bool:
    """Whether it only follows the cluster's own catalog. A target that needs a bundle even so will refuse."""
    follows = wanted.pin is not Pin.CATALOG and not wanted.versions
    return follows and wanted.catalog in ("", operator.catalog.name)


def _mismatch(wanted: OperatorRequest, locked: Locked) -> str:
    if wanted.versions and locked.bundle.version not in wanted.versions:
        return f"version {wanted.versions}"
    if wanted.channel not in ("", locked.channel):
        return f"channel {wanted.channel}"
    if wanted.pin is Pin.CATALOG and not (
        locked.channel and (locked.bundle.image or locked.bundle.manifests)
    ):
        return "pin catalog, which needs more of its catalog than was imported"
    return "" if wanted.catalog in ("", locked.catalog.name) else f"catalog {wanted.catalog}"


def _unwanted(locked: Locked, request: Request) -> str:
    if locked.requested and not request.operator(locked.package, locked.namespace):
        return f"{locked.package} is locked in {locked.namespace}, but no longer in the file"
    if request.catalogs and all(spec.name != locked.catalog.name for spec in request.catalogs):
        return f"{locked.package} is locked from {locked.catalog.name}, which is no longer in the file"
    objection = request.platform.objection(locked.bundle)
    return objection and f"{locked.bundle} {objection}"


def withdrawals(lock: Lock, catalogs: Sequence[Catalog]) -> Iterator[str]:
    """Locked bundles that their catalog has dropped or changed. One that has merely grown gives none."""
    by_name = {catalog.name: catalog for catalog in catalogs}
    for locked in lock.operators:
        old, catalog = locked.bundle, by_name.get(locked.catalog.name)
        if catalog and (old.image or old.manifests):  # An imported one may be known only from its CSV.
            package = catalog.packages.get(locked.package)
            now = package.bundles.get(old.name) if package else None
            if now is None:
                yield f"{old} is no longer in the catalog {catalog.name}"
            elif (now.image, now.manifests) != (old.image, old.manifests):
                yield f"{old} has changed in the catalog {catalog.name}"


def unheld(request: Request, lock: Lock) -> Iterator[str]:
    """Operators that the file wants held, and that were imported with no version. They still render."""
    for operator in lock.unversioned:
        wanted = request.operator(operator.package, operator.namespace)
        if wanted and wanted.pin is Pin.PLAN:
            yield f"{wanted.package} has no version yet, which pin plan needs"


def packages_of(request: Request, lock: Lock) -> set[str]:
    return {locked.package for locked in lock.operators} | {wanted.package for wanted in request.operators}


def unlocked(request: Request, lock: Lock, upgrades: Sequence[OperatorRequest]) -> tuple[Request, Lock]:
    """Return the request with these packages free to move on, and the rest of the lock, to be favoured.

    A dependency that is to go to a given version is requested for the occasion.
    """
    known, asked = packages_of(request, lock), {upgrade.package: upgrade.versions for upgrade in upgrades}
    for name in sorted(asked.keys() - known):
        hints = did_you_mean(name, known) or (f"add it to {request.file}",)
        raise RefusedError("unknown-package", f"{name} is in neither {request.file} nor its lock", *hints)

    def freed(wanted: OperatorRequest) -> OperatorRequest:
        if versions := asked[wanted.package]:
            return replace(wanted, versions=narrowed(wanted, versions, request.file))
        return replace(wanted, upgrade=Upgrade.IF_POSSIBLE)

    operators = [freed(wanted) if wanted.package in asked else wanted for wanted in request.operators]
    for locked in lock.operators:
        if (versions := asked.get(locked.package)) and not request.operator(locked.package, locked.namespace):
            beside = (
                request.operator(name, locked.namespace) for name in lock.in_namespace(locked.namespace)
            )
            pins = (wanted.pin for wanted in beside if wanted and wanted.pin)
            pin = min(pins, key=list(Pin).index, default=None)
            needed = OperatorRequest(locked.package, versions, catalog=locked.catalog.name, pin=pin)
            operators.append(replace(needed, namespace=locked.namespace))
    kept = tuple(locked for locked in lock.operators if locked.package not in asked)
    return replace(request, operators=tuple(operators)), Lock(lock.catalogs, kept)


def narrowed(wanted: OperatorRequest, versions: VersionRange, file: str) -> VersionRange:
    """The versions that are asked for now, as far as the file allows them."""
    allowed, (low, high) = wanted.versions, versions.hull
    if allowed is None or (low == high and low in allowed):
        return versions
    if low == high:
        message = f"cannot take {wanted.package} {versions}: {file} asks for {allowed}"
        raise RefusedError("unsatisfiable", message, f"widen the version of {wanted.package} there")
    both = tuple((*ours, *theirs) for ours in versions.alternatives for theirs in allowed.alternatives)
    return VersionRange(f"{versions} within {allowed}", both)


def without_catalogs(request: Request, old: Lock, moving: Collection[str]) -> Lock:
    """The part of the next lock that needs no catalog, for those which only a cluster has.

    An entry that still fits stays. Under pin none, an operator with no version needs none.
    """
    known = {(catalog.namespace, catalog.name): catalog for catalog in old.catalogs}
    absent = {
        spec.name: known.get((spec.namespace, spec.name))
        or Catalog({}, {}, name=spec.name, namespace=spec.namespace, partial=True)
        for spec in request.catalogs
        if not spec.source
    }
    only = request.catalogs[0].name if len(request.catalogs) == 1 else ""
    kept: list[Locked] = []
    unversioned = []
    for wanted in request.operators:
        catalog = absent.get(wanted.catalog or only)
        if not (catalog and wanted.namespace) or wanted.package in moving:
            continue
        locked = old.find(wanted.package, wanted.namespace)
        if locked and not (_mismatch(wanted, locked) or request.platform.objection(locked.bundle)):
            kept.append(replace(locked, requested=True))
        elif wanted.pin is Pin.NONE and not wanted.versions:
            before = old.find_unversioned(wanted.package, wanted.namespace)
            start = before.starting_csv if before else ""
            unversioned.append(Unversioned(wanted.package, wanted.namespace, catalog, start))
    needed = [dependency for locked in kept for dependency in dependencies_of(locked, old)]
    operators = {(locked.namespace, locked.package): locked for locked in (*needed, *kept)}
    return Lock(tuple(absent.values()), tuple(operators.values()), unversioned=tuple(unversioned))


def dependencies_of(locked: Locked, lock: Lock) -> list[Locked]:
    """What the lock holds for the operator's sake, directly or not."""
    beside, found = lock.in_namespace(locked.namespace), [locked]
    del beside[locked.package]
    for dependent in found:
        found += [beside.pop(name) for name in list(beside) if dependent.package in beside[name].needed_by]
    return [replace(dependency, requested=False) for dependency in found[1:]]


def joined(first: Lock, second: Lock) -> Lock:
    """The two parts of a lock as one. An operator that both have is taken from the first."""
    catalogs = {catalog.name: catalog for catalog in (*second.catalogs, *first.catalogs)}
    operators = {
        (locked.namespace, locked.package): locked for locked in (*second.operators, *first.operators)
    }
    unversioned = (*first.unversioned, *second.unversioned)
    for operator in unversioned:
        operators.pop((operator.namespace, operator.package), None)
    return Lock(tuple(catalogs.values()), tuple(operators.values()), unversioned=unversioned)


def with_held_scopes(new: Lock, old: Lock) -> Lock:
    """Keep what each namespace watches, for as long as one of its operators stays.

    A lock from before scopes were written down has the default of its operators, as it was rendered then.
    """
    stayed = {locked.namespace for locked in old.operators if new.find(locked.package, locked.namespace)}
    stayed |= {operator.namespace for operator in old.unversioned}.intersection(new.namespaces)
    defaults = {name: default_scope(old.in_namespace(name).values(), name) for name in stayed}
    return replace(new, scopes={name: old.scopes.get(name, defaults[name]) for name in stayed})


def with_served_names(new: Lock, old: Lock) -> Lock:
    """Name each namespace's served catalogs after one of its packages, so that another file's differ.

    The name stays for as long as that package does. A namespace locked with none keeps the plain one.
    """
    names = {}
    for namespace in {locked.namespace for locked in new.operators}:
        requested = sorted(name for name, locked in new.in_namespace(namespace).items() if locked.requested)
        if requested and (namespace in old.served_for or not old.in_namespace(namespace)):
            kept = old.served_for.get(namespace, "")
            names[namespace] = kept if kept in requested else requested[0]
    return replace(new, served_for=names)


def with_planned_namespaces(lock: Lock, plan: Plan) -> Lock:
    """Write down what each namespace watches, whether its plans need approval, and what else holds OLM."""
    manual = frozenset(part.name for part in plan.namespaces if part.needs_approval)
    copied = frozenset(part.name for part in plan.namespaces if part.has_copies)
    return replace(
        lock,
        scopes={part.name: part.scope for part in plan.namespaces if part.scope is not None},
        manual=manual,
        on_copies=(copied - manual) | (copied & lock.on_copies),
    )


def overtaken(lock: Lock, plan: Plan, catalogs: Sequence[Catalog]) -> Iterator[str]:
    """Name the locked versions that a later entry of the cluster's catalog makes OLM jump over."""
    whole = {catalog.name: catalog for catalog in catalogs if catalog.in_cluster}
    for part in (part for part in plan.namespaces if part.needs_approval):
        for locked in (
            locked for locked in lock.in_namespace(part.name).values() if locked.package not in part.served
        ):
            package = (
                whole[locked.catalog.name].packages.get(locked.package)
                if locked.catalog.name in whole
                else None
            )
            if package and (jump := _jump_past(locked, package)):
                yield jump


def _jump_past(locked: Locked, package: Package) -> str:
    names = {hop.name for hop in locked.hops}
    for origin, hop in reversed(list(pairwise(locked.hops))):
        channel = package.channels.get(locked.hop_channels.get(hop.name, locked.channel))
        offered = upgrades(channel, origin.bundle) if channel and not flaw(channel) else []
        if offered and offered[0].name not in names:
            jump = f"from {origin.bundle.version} it jumps to {offered[0].bundle.version}"
            return f"OLM no longer stops at {locked.bundle}: {jump}"
    return ""


def differs(new: Lock, old: Lock) -> bool:
    """Whether the file has to be written. What the old one merely lacks is no reason."""
    scopes = {name: scope for name, scope in new.scopes.items() if name in old.scopes}
    on_copies = new.on_copies & {*old.scopes, *old.served_for, *old.manual, *old.on_copies}
    comparable = replace(new, scopes=scopes, manual=new.manual & old.manual, on_copies=on_copies)
    return lock_document(comparable) != lock_document(old)


def without_history(lock: Lock) -> Lock:
    return replace(lock, operators=tuple(map(_last_hop_only, lock.operators)), removed=())


def with_removed(new: Lock, old: Lock) -> Lock:
    """Remember what has left the file, since it runs on until it is uninstalled."""
    gone = (
        replace(locked, requested=False, needed_by=())
        for locked in (*old.removed, *old.operators)
        if not (
            new.find(locked.package, locked.namespace)
            or new.find_unversioned(locked.package, locked.namespace)
        )
    )
    return replace(new, removed=tuple(map(_last_hop_only, gone)))


def _last_hop_only(locked: Locked) -> Locked:
    return replace(locked, hops=locked.hops[-1:], hop_channels={})
