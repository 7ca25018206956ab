"""Proves a choice by simulating OLM. Where OLM has its own way, that takes the place of ours."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from kubectl_olm.fbc.csv import installed_bundle
from kubectl_olm.graph.channel import channel_order, flaw
from kubectl_olm.model.catalog import Entry, Offer
from kubectl_olm.model.lock import Lock, Locked
from kubectl_olm.model.objects import Subscription
from kubectl_olm.model.request import OperatorRequest, Pin, Request
from kubectl_olm.model.step import Change
from kubectl_olm.plan.choose import Chooser, Proof
from kubectl_olm.plan.defaults import catalog_of, fitting
from kubectl_olm.plan.hops import reachable, up_to
from kubectl_olm.plan.picks import as_locked
from kubectl_olm.plan.predict import require_servable
from kubectl_olm.plan.resolver_input import ResolverInput, Subscribed, visible
from kubectl_olm.targets.olmv0.catalogs import origin_of
from kubectl_olm.targets.olmv0.model import Operator
from kubectl_olm.targets.olmv0.plan.setup import set_up
from kubectl_olm.targets.olmv0.plan.simulate import simulate
from kubectl_olm.targets.olmv0.progress import progress_of, starting_point
from kubectl_olm.targets.olmv0.record import readable_record
from kubectl_olm.targets.olmv0.served import read_served


class SubscriptionChooser(Chooser):
    def present_in(self, namespace: str, wanted: Collection[OperatorRequest]) -> ResolverInput:
        # A pinned catalog is a copy that we serve, so its source need not be one that OLM sees.
        copied = all(operator.pin is Pin.CATALOG for operator in wanted)
        usable = self.catalogs if copied else visible(self.catalogs, namespace, self.state)
        require_servable(usable)
        hops = {operator.package: self._way_round(operator) for operator in wanted}
        return replace(starting_point(self.state, namespace, hops, self.catalogs), catalogs=tuple(usable))

    def hops_in_cluster(self, namespace: str) -> Mapping[str, Sequence[Entry]]:
        served = (read_served(self.state, source) for source in self.state.catalog_sources(namespace))
        recorded = {s.package: self._recorded_hops(s) for s in self.state.subscriptions(namespace)}
        return recorded | {
            package.name: channel_order(package.ranked_channels[0])[::-1]
            for catalog in filter(None, served)
            for package in catalog.packages.values()
        }

    def prove(self, chosen: Mapping[str, Locked], present: ResolverInput, request: Request) -> Proof:
        before = self.previous.in_namespace(present.namespace)
        start = _as_locked_before(present, chosen, before) if before else present
        setup = set_up(request, Lock(operators=tuple(chosen.values())), present.namespace, self.state)
        steps = tuple(simulate(setup, start))
        taken: dict[str, list[Change]] = {}
        for change in (change for step in steps for change in step):
            taken.setdefault(change.bundle.package, []).append(change)
        outcomes = [
            _outcome(operator, taken.get(operator.locked.package, []), start) for operator in setup.operators
        ]
        # The steps hold for a plan only if that starts from the same place and asks for the same.
        as_chosen = outcomes == [operator.locked for operator in setup.operators]
        all_visible = len(visible(start.catalogs, start.namespace, self.state)) == len(start.catalogs)
        return Proof(
            list(filter(None, outcomes)), steps if as_chosen and all_visible and not before else None
        )

    def _way_round(self, wanted: OperatorRequest) -> list[str]:
        """The CSV before an unfinished hop, if the channel leads on only from that one."""
        package = catalog_of(wanted, self.catalogs, self.state).packages[wanted.package]
        channel = package.channels[wanted.channel]
        for subscription in self.state.subscriptions(wanted.namespace):
            csv, forerunner, _ = progress_of(subscription, self.state)
            if subscription.package == wanted.package and csv and forerunner and not flaw(channel):
                entries = fitting(wanted.package, channel, wanted.versions)
                onward, around = (
                    reachable(entries, channel, installed_bundle(c.manifest)) for c in (csv, forerunner)
                )
                if around and not onward and all(entry.name != csv.name for entry in around):
                    return [forerunner.name, around[0].name]
        return []

    def _recorded_hops(self, subscription: Subscription) -> Sequence[Entry]:
        """The hops of its record that its catalog still has."""
        record, catalog = readable_record(subscription), origin_of(subscription, self.catalogs, self.state)
        package = catalog.packages.get(subscription.package) if record and catalog else None
        if not (record and package):
            return ()
        return [
            up_to(package.bundles[hop.csv], (), package)[0]
            for hop in record.hops
            if hop.csv in package.bundles
        ]


def _as_locked_before(
    present: ResolverInput, chosen: Mapping[str, Locked], before: Mapping[str, Locked]
) -> ResolverInput:
    running = [
        old.bundle
        for name, old in before.items()
        if name in chosen and any(hop.name == old.bundle.name for hop in chosen[name].hops)
    ]
    subscriptions = tuple(
        Subscribed(bundle.package, bundle.package, "", "", installed=bundle) for bundle in running
    )
    return replace(present, subscriptions=subscriptions, installed=tuple(running))


def _outcome(operator: Operator, changes: Sequence[Change], start: ResolverInput) -> Locked | None:
    locked = operator.locked
    running = start.running(locked.package)
    if operator.left_to_olm and not running:
        return _olms_pick(locked, changes[0], start) if changes else None
    if operator.pin is Pin.NONE and changes and changes[-1].bundle.version < locked.bundle.version:
        return _olms_pick(locked, changes[-1], start)
    if operator.pin is Pin.PLAN and running and changes and not operator.served:
        # The cluster's catalog goes on past the target, and an entry there may skip one of our hops.
        package = locked.catalog.packages[locked.package]
        entries = package.channels[locked.channel].entries
        path = (entries[change.bundle.name] for change in changes)
        return replace(locked, hops=(*up_to(running, locked.hops, package), *path))
    return locked


def _olms_pick(locked: Locked, change: Change, start: ResolverInput) -> Locked:
    if change.bundle.name == locked.bundle.name:
        return locked
    catalog = next((catalog for catalog in start.catalogs if catalog.name == change.catalog), locked.catalog)
    picked = as_locked(Offer(change.bundle, catalog, change.channel), locked.namespace)
    return replace(picked, requested=locked.requested, needed_by=locked.needed_by, why=change.why)
