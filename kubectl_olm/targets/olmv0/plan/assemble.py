"""From a lock and the state of a cluster to the plan that brings the one to the other."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.inline import inline_csv
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.lock import Lock, Locked
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import Pin, Request
from kubectl_olm.model.requirement import PackageInRange
from kubectl_olm.model.state import ClusterState
from kubectl_olm.model.step import Change, Step
from kubectl_olm.plan.notices import change_notices, deprecated
from kubectl_olm.plan.placement import mode_fault, namespace_to_render
from kubectl_olm.plan.resolver_input import ResolverInput, not_visible, visible
from kubectl_olm.plan.soundness import new_flaws
from kubectl_olm.resolve.candidates import requirements_of
from kubectl_olm.resolve.wording import listed
from kubectl_olm.targets.olmv0.csv_config import reference_suffices
from kubectl_olm.targets.olmv0.model import OlmV0Plan, Operator, Setup, SubscriptionsPlan
from kubectl_olm.targets.olmv0.plan.catalog_pods import pod_notices
from kubectl_olm.targets.olmv0.plan.followers import follower_notices, with_followers
from kubectl_olm.targets.olmv0.plan.groups import (
    approval_notices,
    group_for,
    refuse_api_conflicts,
    refuse_retargeting,
)
from kubectl_olm.targets.olmv0.plan.records import (
    csvs_with_config,
    listed_csvs,
    outdated_csvs,
    record_in_plan,
    recovery_notices,
    with_replacements,
)
from kubectl_olm.targets.olmv0.plan.setup import pin_of, set_up
from kubectl_olm.targets.olmv0.plan.simulate import simulate
from kubectl_olm.targets.olmv0.progress import dead_ends_in, starting_point


def make_plan(request: Request, lock: Lock, state: ClusterState) -> OlmV0Plan:
    plans, warnings = [], list[Notice]()
    for namespace in lock.namespaces:
        setup = _setup(namespace, request, lock, state)
        warnings += (
            *approval_notices(setup, request, state),
            *follower_notices(setup, request),
            *pod_notices(setup),
        )
        plan, start = _namespace_plan(setup, request, lock, state)
        _refuse_unsupported_modes(plan, start, state)
        _refuse_unseen_ranges(plan, start, state)
        warnings += (*_notices(plan, start, request, state), *recovery_notices(plan, start, state))
        plans.append(plan)
    refuse_api_conflicts(plans, state)
    return OlmV0Plan(tuple(plans), tuple(dict.fromkeys(warnings)))


def _setup(namespace: str, request: Request, lock: Lock, state: ClusterState) -> Setup:
    setup = set_up(request, lock, namespace, state) if lock.in_namespace(namespace) else Setup(namespace)
    for operator in setup.operators:
        if operator.source_namespace not in (namespace, *state.global_namespaces):
            raise not_visible(operator.source, operator.source_namespace, namespace)
    setup = with_followers(setup, request, lock, state)
    _refuse_taken_names(setup, state)
    return setup


def _refuse_taken_names(setup: Setup, state: ClusterState) -> None:
    """OLM would go on running the other package under the Subscription, and never install this one."""
    names = {operator.subscription: operator.locked.package for operator in setup.operators}
    names |= {follower.wanted.name: follower.wanted.package for follower in setup.followers}
    for other in state.subscriptions(setup.namespace):
        if (package := names.get(other.name, other.package)) != other.package:
            raise RefusedError(
                "name-taken",
                f"{other} is there already, for {other.package}",
                f"list {package} in an operators.yaml with another `name:`, or take another namespace",
                Hint("or first uninstall that one", olm("uninstall", other.package, "-n", other.namespace)),
            )


def _namespace_plan(
    setup: Setup, request: Request, lock: Lock, state: ClusterState
) -> tuple[SubscriptionsPlan, ResolverInput]:
    """The plan for one namespace, and the point that its steps start from."""
    namespace, chosen = setup.namespace, lock.in_namespace(setup.namespace)
    group = group_for(setup, request, lock, state)
    if not request.declarative:
        refuse_retargeting(setup, group, state)
    if any(locked.catalog.in_cluster for locked in lock.removed if locked.namespace == namespace):
        group = replace(
            group, excludes_global_catalogs=False
        )  # Its Subscription may follow a global catalog.

    hops = {package: [hop.name for hop in locked.hops] for package, locked in chosen.items()}
    start = starting_point(state, namespace, hops, lock.catalogs)
    start = replace(start, catalogs=tuple(visible(lock.catalogs, namespace, state)))
    is_proved = namespace in lock.proved_steps and not dead_ends_in(state, namespace, hops)
    simulated = lock.proved_steps[namespace] if is_proved else simulate(setup, start)
    unpinned = {operator.locked.package for operator in setup.operators if operator.pin is Pin.NONE}
    steps = tuple(tuple(_explained(change, chosen, unpinned) for change in step) for step in simulated)

    records = {op.locked.package: record_in_plan(op, steps, request, state) for op in setup.operators}
    config_in_csvs = csvs_with_config(setup, state)
    outdated = {
        name: found
        for name, found in outdated_csvs(setup, records, state).items()
        if name not in config_in_csvs
    }
    setup, replacements = with_replacements(setup, outdated, start)
    plan = SubscriptionsPlan(
        namespace,
        (*filter(None, [replacements]), *steps),
        setup,
        group,
        namespace_to_render(request.namespace(namespace), request, state),
        listed_csvs(setup, records, request, state),
        _relied_on(chosen, start),
        records,
        outdated,
        config_in_csvs,
    )
    return plan, start


def _explained(change: Change, chosen: Mapping[str, Locked], unpinned: Container[str]) -> Change:
    """To OLM, everything that we subscribe to was simply asked for."""
    locked = chosen.get(change.bundle.package)
    if locked is None:
        return change
    upgrade = change.why[:1] if change.replaces else ()
    if change.bundle.name != locked.bundle.name:
        return replace(change, why=upgrade or change.why)
    from_lock = "in the lock, but held by nothing" if locked.package in unpinned else "locked"
    from_lock += f", for {', '.join(locked.needed_by)}" if locked.needed_by else ""
    return replace(change, why=(*upgrade, *(locked.why or [from_lock])), needed_by=locked.needed_by)


def _relied_on(chosen: Mapping[str, Locked], start: ResolverInput) -> tuple[Bundle, ...]:
    others = [bundle for bundle in start.installed if bundle.package not in chosen]
    needing = [locked.bundle for locked in chosen.values()]
    relied: list[Bundle] = []
    while others and needing:
        needs = requirements_of(needing.pop())
        found = [bundle for bundle in others if any(bundle.meets(need) for need in needs)]
        others = [bundle for bundle in others if bundle not in found]
        relied += found
        needing += found
    return tuple(relied)


def _refuse_unsupported_modes(plan: SubscriptionsPlan, start: ResolverInput, state: ClusterState) -> None:
    """A mode that is lost on an upgrade only warns, since the group may have to change between two hops."""
    bundles = [change.bundle for change in plan.changes if not change.replaces]
    if any(group.targets != plan.group.targets for group in state.groups(plan.name)):
        upgraded = {change.replaces for change in plan.changes}
        bundles += [bundle for bundle in start.installed if bundle not in upgraded]
    for bundle in bundles:
        if fault := mode_fault(bundle, plan.group.targets, plan.name):
            how = (
                "set that with --watch-namespace or `watch:`"
                if plan.group.rendered
                else "or take another namespace"
            )
            hint = f"{fault[1]}; {how}"
            if rival := next((other for other in bundles if _share_no_mode(bundle, other)), None):
                hint = f"no OperatorGroup suits both it and {rival}, so they cannot share a namespace"
            raise RefusedError("unsupported-install-mode", fault[0], hint)


def _share_no_mode(one: Bundle, other: Bundle) -> bool:
    modes, others = one.metadata.install_modes, other.metadata.install_modes
    return bool(modes and others and set(modes).isdisjoint(others))


def _notices(
    plan: SubscriptionsPlan, start: ResolverInput, request: Request, state: ClusterState
) -> Iterator[Notice]:
    platform = request.platform.or_else(state.platform)
    by_package = defaultdict(list)
    for change in plan.changes:
        by_package[change.bundle.package].append(change)
        yield from change_notices(change, plan.group.targets, plan.name, platform, state)
    for operator in plan.setup.operators:
        yield from operator_notices(operator, by_package[operator.locked.package])
    if any(operator.pin is Pin.CATALOG for operator in plan.setup.operators):
        whole = {hop.name: hop.bundle for operator in plan.setup.operators for hop in operator.locked.hops}
        yield from lockstep_notices(
            plan.steps, [whole.get(bundle.name, bundle) for bundle in start.installed]
        )


def operator_notices(operator: Operator, own: Sequence[Change]) -> Iterator[Notice]:
    """`own` are the changes to its package."""
    locked = operator.locked
    if locked.deprecation:
        yield deprecated(f"{locked.package} (channel {locked.channel})", locked.deprecation)
    if own and not own[0].replaces and locked.bundle.metadata.install_modes is None:
        message = (
            f"the catalog does not say which install modes {locked.bundle} supports; assuming AllNamespaces"
        )
        yield Notice("unknown-install-modes", message)
    if own and operator.pin is Pin.NONE and own[-1].bundle.name != locked.bundle.name:
        yield Notice(
            "not-pinned", f"with pin none, OLM takes {locked.package} on to {own[-1].bundle.version}"
        )
    if operator.config and (racing := [change.bundle for change in own if _config_races(operator, change)]):
        versions = listed(str(bundle.version) for bundle in racing)
        message = f"the first pod of {locked.package} {versions} may start without its config"
        yield Notice("config-race", f"{message}; `pin: plan` avoids that, with the approver for GitOps")


def _config_races(operator: Operator, change: Change) -> bool:
    """Whether the first pod may start without its config. Whoever approves a plan prevents that."""
    if operator.pin is Pin.PLAN:
        return False
    csv = inline_csv(change.bundle.manifests) if operator.env_by_reference else None
    return not (csv and reference_suffices(csv, operator.config))


def _refuse_unseen_ranges(plan: SubscriptionsPlan, start: ResolverInput, state: ClusterState) -> None:
    """Refuse to let OLM upgrade an operator freely whose dependent's range a pinned catalog hides from it."""
    pins = {subscription.package: pin_of(subscription) for subscription in state.subscriptions(plan.name)}
    pins |= {operator.locked.package: operator.pin for operator in plan.setup.operators}
    bundles = {bundle.package: bundle for bundle in (*start.installed, *plan.bundles)}
    named = {bundle.package for bundle in plan.bundles}
    for dependent in (bundle for package, bundle in bundles.items() if pins.get(package) is Pin.CATALOG):
        for need in requirements_of(dependent):
            is_free = isinstance(need, PackageInRange) and pins.get(need.package) is Pin.NONE
            if (
                isinstance(need, PackageInRange)
                and is_free
                and not need.versions.is_open_ended
                and named & {dependent.package, need.package}
            ):
                raise RefusedError(
                    "unsatisfiable",
                    f"{dependent} needs {need}, and with pin none nothing keeps {need.package} within that",
                    f"pin {need.package} too, or leave both to OLM with pin none",
                )


def lockstep_notices(steps: Sequence[Step], installed: Sequence[Bundle]) -> Iterator[Notice]:
    """A pinned catalog has no requirements, so OLM moves all operators at once, whatever each needs."""
    before = list(installed)
    for step in steps:
        replaced = {change.replaces.name for change in step if change.replaces}
        after = [bundle for bundle in before if bundle.name not in replaced] + [
            change.bundle for change in step
        ]
        for flaw in new_flaws(before, after):
            yield Notice(
                "hop-conflict", f"between two hops {flaw}, which OLM will not check; bump them one at a time"
            )
        before = after
