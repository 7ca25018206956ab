"""From an operators.yaml and its old lock to the new one. Nothing is written here."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from kubectl_olm.errors import OlmError, RefusedError
from kubectl_olm.hints import Hint
from kubectl_olm.lock.changes import (
    LockChange,
    change_notices,
    changes,
    dropped_unversioned,
    held_by_file,
    scope_changes,
)
from kubectl_olm.lock.digests import digests_in, only_tagged, with_digests
from kubectl_olm.lock.format import lock_document, lock_from
from kubectl_olm.lock.promotion import (
    catalogs_from_lock,
    favourites,
    promoted,
    promotion_history,
    with_own_content,
    with_remembered_channels,
)
from kubectl_olm.lock.relock import (
    differs,
    joined,
    misfits,
    overtaken,
    packages_of,
    unheld,
    unlocked,
    with_held_scopes,
    with_planned_namespaces,
    with_removed,
    with_served_names,
    withdrawals,
    without_catalogs,
    without_history,
)
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.image import ImageReference
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.objects import Manifest
from kubectl_olm.model.plan import Plan
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import OperatorRequest, Request
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.notices import approvals_end, copies_stay
from kubectl_olm.plan.placement import unused_namespaces
from kubectl_olm.runtime.runtime import ClusterUse, Runtime
from kubectl_olm.sources.contents import require_all_contents
from kubectl_olm.sources.lock_file import lock_path, read_lock
from kubectl_olm.sources.operators_file import read_request
from kubectl_olm.targets import AnyTarget, load
from kubectl_olm.workflows.plan import plan_request, rendered

_PAST_A_JUMP = Hint("upgrade it, use `pin: catalog`, or, if no cluster is behind, add --forget-history")


@dataclass(frozen=True)
class LockOptions:
    """Reasons to move a lock that still fits."""

    upgrade: tuple[OperatorRequest, ...] = ()
    upgrade_all: bool = False
    versions_from: Lock | None = None
    forget_history: bool = False


@dataclass(frozen=True)
class Relocked:
    lock: Lock
    differs: bool
    reasons: list[str]  # Why the old one would not do.
    changes: list[LockChange]
    jumps: list[str]  # Why a cluster that is behind would not get to it.


class Rendering(NamedTuple):
    plan: Plan
    manifests: list[Manifest]
    notices: list[Notice]  # For a sync.


def relock(request: Request, target: AnyTarget, old: Lock | None, options: LockOptions) -> Relocked:
    """Work out the next lock from the file, its catalogs and the old lock, never from what a cluster runs."""
    before = new = old or Lock()
    reasons = list(_reasons(request, target, old, options)) if old else []
    if reasons or not old or options.upgrade or options.upgrade_all or options.versions_from:
        choice = _promote if options.versions_from else _choose_with_what_is_at_hand
        chosen = lock_from(lock_document(choice(request, target, before, options)))
        if reasons or not old or changes(old, chosen):
            new = with_served_names(with_removed(with_held_scopes(chosen, before), before), before)
            new = with_digests(new, digests_in(before, options.versions_from or Lock()))
    new = replace(new, on_copies=frozenset() if options.forget_history else before.on_copies)
    plan, _, notices = rendering(request, new, target, earlier=before)
    new = with_planned_namespaces(without_history(new) if options.forget_history else new, plan)
    if plan.applies_bundles and (tagged := only_tagged(new)):
        contents = require_all_contents(tagged, target.runtime.inputs.source_options)
        new = with_digests(new, {bundle.image: found.digest for bundle, found in contents.items()})
    found, upgraded = (
        changes(before, new),
        [wanted.package for wanted in options.upgrade if not wanted.versions],
    )
    reasons += scope_changes(before, new)
    target.runtime.warn(*plan.warnings, *change_notices(found), *dropped_unversioned(before, new), *notices)
    target.runtime.warn(*held_by_file(request, upgraded, found), *unused_namespaces(request, new.namespaces))
    target.runtime.warn(
        *(
            approvals_end(name, request)
            for name in sorted(before.manual - new.manual)
            if name in new.namespaces
        )
    )
    target.runtime.warn(*map(copies_stay, sorted(new.on_copies & new.manual)))
    at_hand = (
        target.runtime.given_catalogs if target.runtime.inputs.catalogs and not options.versions_from else []
    )
    jumps = list(overtaken(new, plan, at_hand))
    target.runtime.warn(*(Notice("lock-unreachable", jump, _PAST_A_JUMP) for jump in jumps))
    return Relocked(new, not old or differs(new, old), reasons, found, jumps)


def upgrades_by_file(
    files: Sequence[str], upgrades: Sequence[OperatorRequest]
) -> dict[str, tuple[OperatorRequest, ...]]:
    """Give each file the upgrades of the packages that it has. All refuse one that none has."""
    packages: dict[str, set[str]] = {file: set() for file in files}
    for file in files if upgrades and len(files) > 1 else ():
        with suppress(OlmError):  # The file's own run reports that.
            packages[file] = packages_of(read_request(Path(file)), read_lock(lock_path(Path(file))) or Lock())
    known = set().union(*packages.values())
    return {
        file: tuple(wanted for wanted in upgrades if wanted.package in own or wanted.package not in known)
        for file, own in packages.items()
    }


def rendering(request: Request, lock: Lock, target: AnyTarget, earlier: Lock | None = None) -> Rendering:
    """What `render` makes of a lock, with no cluster. Raises what that would."""
    offline = _offline(request, target)
    planned = plan_request(request, offline, lock)
    if earlier:
        offline.check_sync(planned, earlier)
    manifests = [manifest for folder in rendered(planned, offline).values() for manifest in folder]
    return Rendering(planned.plan, manifests, list(offline.sync_notices(planned)))


def _reasons(request: Request, target: AnyTarget, old: Lock, options: LockOptions) -> Iterator[str]:
    """Why the old lock will not do. A promotion does not ask the catalogs, since it may need none."""
    yield from (found := [*misfits(request, old), *unheld(request, old)])
    if target.runtime.inputs.catalogs and not options.versions_from:
        yield from (withdrawn := list(withdrawals(old, target.runtime.given_catalogs)))
        if not (found or withdrawn):
            yield from _stale_images(request, target, old, options.upgrade_all)


def _stale_images(request: Request, target: AnyTarget, old: Lock, upgrade_all: bool) -> Iterator[str]:
    """Catalog images that clusters pull by a digest which their tag has left, and a registry may collect."""
    now = {catalog.name: catalog.image for catalog in target.runtime.given_catalogs}
    left = [
        catalog for catalog in old.catalogs if catalog.image not in ("", now.get(catalog.name, catalog.image))
    ]
    tree = str(rendering(request, old, target).manifests) if left else ""
    for catalog in (catalog for catalog in left if catalog.image in tree):
        if upgrade_all:
            yield f"the catalog {catalog.name} has a new image"
        elif not _exists(catalog.image, target.runtime):
            yield f"the registry no longer has {catalog.image}, from which clusters get {catalog.name}"


def _exists(image: str, runtime: Runtime) -> bool:
    from kubectl_olm.sources.images.pull import opened

    try:
        with opened(ImageReference.parse(image), runtime.inputs.source_options):
            return True
    except RefusedError as error:
        if error.code != "image-not-found":
            raise
        return False


def _choose_with_what_is_at_hand(
    request: Request, target: AnyTarget, old: Lock, options: LockOptions
) -> Lock:
    """Choose. A catalog that only a cluster has is needed just for the operators that must move."""
    runtime = target.runtime
    if runtime.online or not runtime.only_in_cluster or options.upgrade_all:
        return _choose(request, target, old, options)
    upgraded = {wanted.package for wanted in options.upgrade}
    kept = without_catalogs(request, old, upgraded)
    settled = {(locked.namespace, locked.package) for locked in kept.operators if locked.requested}
    settled |= {(operator.namespace, operator.package) for operator in kept.unversioned}
    rest = tuple(wanted for wanted in request.operators if (wanted.namespace, wanted.package) not in settled)
    if not settled or not upgraded <= {wanted.package for wanted in rest}:
        return _choose(request, target, old, options)
    named = {wanted.catalog for wanted in rest}
    specs = tuple(spec for spec in request.catalogs if spec.source or not named.isdisjoint(("", spec.name)))
    if not specs:
        return kept
    narrowed = load(
        target.name, Runtime(replace(runtime.inputs, catalogs=specs), ClusterUse.NEVER, runtime.warn)
    )
    return joined(kept, _choose(replace(request, operators=rest, catalogs=specs), narrowed, old, options))


def _choose(request: Request, target: AnyTarget, old: Lock, options: LockOptions) -> Lock:
    everything = [OperatorRequest(locked.package) for locked in old.operators]
    freed, favoured = unlocked(request, old, (*(everything if options.upgrade_all else ()), *options.upgrade))
    state, catalogs = _catalogs(freed, target)
    if options.forget_history:
        freed = replace(freed, operators=tuple(target.fill_defaults(freed, catalogs, state, old)))
    lock = target.choose(freed, catalogs, state, _history(old, options), favoured)
    operators = (
        replace(
            locked, requested=locked.requested and bool(request.operator(locked.package, locked.namespace))
        )
        for locked in lock.operators
    )
    return _with_used_catalogs(replace(lock, operators=tuple(operators)), request)


def _promote(request: Request, target: AnyTarget, old: Lock, options: LockOptions) -> Lock:
    other = options.versions_from or Lock()
    request, runtime = promoted(request, other), target.runtime
    lent = catalogs_from_lock(request, runtime.inputs.catalogs, old, other)
    state, catalogs = (_offline(request, target).read([]), lent) if lent else _catalogs(request, target)
    operators = target.fill_defaults(request, catalogs, state, old)
    history = promotion_history(operators, _history(old, options), other)
    request = replace(request, operators=tuple(operators))
    lock = target.choose(request, catalogs, state, history, favourites(operators, old, other))
    lock = with_remembered_channels(lock, history) if lent else with_own_content(lock, catalogs)
    return _with_used_catalogs(lock, request)


def _offline(request: Request, target: AnyTarget) -> AnyTarget:
    """The same target, with neither cluster nor dump."""
    inputs = target.runtime.inputs
    inputs = replace(inputs, states=(), global_namespace=inputs.global_namespace or request.global_namespace)
    return load(target.name, Runtime(inputs, ClusterUse.NEVER, lambda _: None))


def _catalogs(request: Request, target: AnyTarget) -> tuple[ClusterState, list[Catalog]]:
    """The catalogs, and of a cluster just what kind it is."""
    seen, catalogs = target.read_for(request)
    return ClusterState((), seen.platform, seen.global_namespaces), catalogs


def _history(old: Lock, options: LockOptions) -> Lock:
    """Where hops start. What was removed may still run."""
    return Lock() if options.forget_history else Lock(old.catalogs, (*old.operators, *old.removed))


def _with_used_catalogs(lock: Lock, request: Request) -> Lock:
    used = {spec.name for spec in request.catalogs} | {locked.catalog.name for locked in lock.operators}
    return replace(lock, catalogs=tuple(catalog for catalog in lock.catalogs if catalog.name in used))
