"""What to ask OLM v1 for: a bundle for each request, by itself, and the hops that lead to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kubectl_olm.errors import RefusedError, UsageError
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Catalog, Channel, Entry, Package
from kubectl_olm.model.lock import Lock, Locked
from kubectl_olm.model.names import dns_label, is_dns_label
from kubectl_olm.model.request import OperatorRequest, Pin, Request, Upgrade
from kubectl_olm.model.state import ClusterState
from kubectl_olm.model.version import Version
from kubectl_olm.plan.defaults import (
    ambiguous_catalog,
    channel_named,
    named_catalogs,
    unknown_package,
    unknown_version,
)
from kubectl_olm.plan.hops import downgrade, up_to
from kubectl_olm.targets.olmv1.catalogs import best_of, selected_for
from kubectl_olm.targets.olmv1.objects import catalogs_in, extension_of
from kubectl_olm.targets.olmv1.paths import furthest, no_path, package_in, pinnable, ways_from
from kubectl_olm.targets.olmv1.plan import settings_for, verdict_on
from kubectl_olm.targets.olmv1.settings import ExtensionSettings
from kubectl_olm.targets.olmv1.verdicts import BundleVerdict, Reason, report

_NO_LOCK = Lock()


def choose(
    request: Request,
    catalogs: Sequence[Catalog],
    state: ClusterState,
    previous: Lock = _NO_LOCK,
    favoured: Lock = _NO_LOCK,
) -> Lock:
    """As for v0, but one operator's failure hides no other's: they are reported together."""
    _require_distinct(request.operators)
    chosen: list[Locked] = []
    verdicts: list[BundleVerdict] = []
    failures: list[RefusedError] = []
    for wanted in request.operators:
        if chosen and request.typed and not (wanted.namespace or extension_of(wanted.package, state)):
            wanted = replace(wanted, namespace=chosen[0].namespace)
        try:
            before = previous.find(wanted.package)
            locked = _Choice(wanted, request, state, before).make(catalogs, favoured.find(wanted.package))
            settings = settings_for(locked, request, state, {})
            verdicts.append(verdict_on(locked, settings, before.bundle if before else None))
            chosen.append(locked)
        except RefusedError as failure:
            failures.append(failure)
            reason = Reason(failure.code, failure.message, certain=False)
            verdicts.append(BundleVerdict(wanted.package, wanted.namespace, None, (reason,), failure.hints))
    if failures and len(verdicts) == 1:
        raise failures[0]
    if any(verdict.word == "refused" for verdict in verdicts):
        raise report(verdicts)
    if failures:
        raise report(verdicts, failures[0].code)
    return Lock(tuple(catalogs), tuple(chosen))


def fill_defaults(
    request: Request, catalogs: Sequence[Catalog], state: ClusterState, previous: Lock
) -> list[OperatorRequest]:
    """Each request with the catalog, channel and namespace that it would get."""

    def settled(wanted: OperatorRequest) -> OperatorRequest:
        choice = _Choice(wanted, request, state, previous.find(wanted.package))
        catalog, package = choice.origin(catalogs)
        channel, fitting = choice.fitting(package)
        return replace(
            wanted, catalog=catalog.name, channel=channel.name, namespace=choice.namespace(fitting[0].bundle)
        )

    return list(map(settled, request.operators))


def _require_distinct(requests: Sequence[OperatorRequest]) -> None:
    packages = [wanted.package for wanted in requests]
    if twice := next((name for name in packages if packages.count(name) > 1), None):
        hint = "under OLM v1 a cluster runs a package once: name it once"
        raise UsageError("duplicate-operator", f"{twice} is asked for twice", hint)


@dataclass(frozen=True)
class _Choice:
    wanted: OperatorRequest
    request: Request
    state: ClusterState
    before: Locked | None

    def make(self, catalogs: Sequence[Catalog], favoured: Locked | None) -> Locked:
        catalog, package = self.origin(catalogs)
        channel, fitting = self.fitting(package)
        settings = ExtensionSettings(
            replace(self.wanted, namespace=self.namespace(fitting[0].bundle)), self.request, self.state
        )
        self._require_same_namespace(settings.wanted.namespace)
        favoured = None if settings.follows_channel else favoured  # v1 would not stay there.
        kept = [entry for entry in fitting if favoured and entry.name == favoured.bundle.name]
        hops = self._hops(package, channel, kept or fitting, settings)
        return Locked(
            package.name,
            settings.wanted.namespace,
            catalog,
            channel.name,
            tuple(hops),
            requested=True,
            deprecation=package.deprecation or channel.deprecation,
            why=(f"you asked for {self.wanted}",),
        )

    def origin(self, catalogs: Sequence[Catalog]) -> tuple[Catalog, Package]:
        """It stays with the catalog that it has, while that holds it."""
        name, named = self.wanted.package, named_catalogs(self.wanted, catalogs)
        packages = {catalog: package for catalog in named if (package := package_in(catalog, name))}
        holders = list(packages)
        if not (self.wanted.catalog or self.request.catalogs):
            self._require_own_catalog(holders)
        if not holders:
            raise unknown_package(name, named)
        as_locked = [
            catalog for catalog in holders if self.before and catalog.name == self.before.catalog.name
        ]
        best = best_of(as_locked or selected_for(name, holders, self.state) or holders)
        if len(best) > 1:
            raise ambiguous_catalog(name, best)
        return best[0], packages[best[0]]

    def _require_own_catalog(self, holders: Sequence[Catalog]) -> None:
        """Another catalog's package of that name may be anybody's, so only the user moves it there."""
        name, existing = self.wanted.package, extension_of(self.wanted.package, self.state)
        if existing and not selected_for(name, holders, self.state):
            own = [c for c in catalogs_in(self.state).values() if existing.selects(c.name, self.state)]
            code = "catalog-unreachable" if own else "catalog-missing"
            fault = "is gone"
            if own:
                fault = "is switched off" if own[0].switched_off else "cannot be read, or no longer has it"
            message = f"the catalog of {existing} {fault}"
        elif self.before and holders and all(holder.name != self.before.catalog.name for holder in holders):
            code = "catalog-missing"
            message = f"{name} is locked from {self.before.catalog.name}, which is gone or no longer has it"
        else:
            return
        moves = [f"or, if you trust that one, ask for {holder.name}/{name}" for holder in holders[:3]]
        raise RefusedError(code, message, "bring the catalog back", *moves)

    def namespace(self, bundle: Bundle) -> str:
        existing = extension_of(self.wanted.package, self.state)
        known = existing.home if existing else self.before.namespace if self.before else ""
        suggested = bundle.metadata.suggested_namespace
        fresh = suggested if is_dns_label(suggested) else dns_label(bundle.package)
        return self.wanted.namespace or known or fresh

    def _require_same_namespace(self, namespace: str) -> None:
        """A sync that forces the change deletes the extension first, and its CRDs with it."""
        if (before := self.before) and before.namespace != namespace:
            raise RefusedError(
                "immutable-field",
                f"{before.package} is locked in namespace {before.namespace}, and no sync can move it",
                Hint(
                    "pause syncing, and uninstall it from each cluster, which keeps its data",
                    olm("uninstall", before.package, "--target", "olmv1", "--force"),
                ),
                "then lock with --forget-history, and install it again",
            )

    def _channels(self, package: Package) -> list[Channel]:
        """Those to look in, in order."""
        if self.wanted.channel:
            return [channel_named(package, self.wanted.channel)]
        existing, ranked = extension_of(package.name, self.state), package.ranked_channels
        if existing and (own := [channel for channel in ranked if channel.name in existing.channels]):
            return own
        if existing and (running := existing.installed):
            moves = self.wanted.upgrade is not Upgrade.NEVER
            return sorted(
                ranked, key=lambda c: not (running.name in c.entries or (moves and furthest(running, c)))
            )
        stays = self.before.channel if self.before and self.wanted.upgrade is Upgrade.NEVER else ""
        return sorted(ranked, key=lambda channel: channel.name != stays)

    def fitting(self, package: Package) -> tuple[Channel, list[Entry]]:
        """The first channel that has a version which is asked for, and those versions, best first."""
        channels, versions = self._channels(package), self.wanted.versions
        for channel in channels:
            entries = pinnable(channel.entries.values())
            if fitting := [entry for entry in entries if self._admits(entry.bundle.version)]:
                self._require_build(fitting[0].bundle)
                return channel, self._runnable(fitting)
        if not versions:
            raise RefusedError("invalid-channel", f"{package.name} has no bundle", "choose another --channel")
        raise unknown_version(self.wanted, package, channels)

    def _admits(self, version: Version) -> bool:
        """Left to follow a range, v1 passes over prereleases unless the range names one."""
        versions = self.wanted.versions
        if not versions:
            return True
        is_prerelease = "-" in version.text.partition("+")[0]
        passed_over = is_prerelease and self.wanted.pin is Pin.NONE and "-" not in versions.text
        return version in versions and not passed_over

    def _require_build(self, best: Bundle) -> None:
        asked = self.wanted.versions.text.removeprefix("v") if self.wanted.versions else ""
        if "+" in asked and asked[0].isdigit() and asked != best.version.text:
            message = f"OLM v1 cannot hold {best.package} at {asked}: a pin ignores what follows the +"
            raise RefusedError("lock-unreachable", message, f"ask for {best.version}, which it would install")

    def _runnable(self, entries: Sequence[Entry]) -> list[Entry]:
        platform = self.request.platform.or_else(self.state.platform)
        if runnable := [entry for entry in entries if not platform.objection(entry.bundle)]:
            return runnable
        best = entries[0].bundle
        hint = "no other version that fits runs there either: widen the range, or try another --channel"
        raise RefusedError("unsatisfiable", f"{best} {platform.objection(best)}", hint)

    def _first(self, fitting: Sequence[Entry], settings: ExtensionSettings) -> Entry:
        """Return the best entry. While v1 cannot tell what runs, the pin stays: no edge can be checked."""
        existing = settings.existing
        if not (existing and existing.hides_installed and existing.pinned) or settings.follows_channel:
            return fitting[0]
        if self.wanted.upgrade is Upgrade.OR_FAIL:
            raise RefusedError(
                "incomplete-state",
                f"OLM v1 cannot tell which version of {existing.package} runs, so no upgrade can be planned",
                Hint("see why, and mend that first", olm("doctor", existing.package)),
            )
        pin = existing.versions.strip("=v ")
        return next((entry for entry in fitting if entry.bundle.version.text == pin), fitting[0])

    def _hops(
        self, package: Package, channel: Channel, fitting: Sequence[Entry], settings: ExtensionSettings
    ) -> list[Entry]:
        history = self.before.hops if self.before else ()
        running = settings.running
        origin = running or (history[-1].bundle if history else None)
        if origin is None:
            return [self._first(fitting, settings)]
        behind = up_to(origin, history, package)
        moves = self.wanted.upgrade is not Upgrade.NEVER or settings.follows_channel
        fits = not self.wanted.versions or origin.version in self.wanted.versions
        # v1 goes on resolving an installed extension, so its channel must hold the bundle.
        may_stay = origin.name in (channel.entries if running and fits else [entry.name for entry in fitting])
        if may_stay and not moves:
            return behind
        ahead = [
            entry for entry in fitting if entry.bundle.version >= origin.version and entry.name != origin.name
        ]
        # Round the bundles that v1 refuses, if there is a way. If not, the verdict names the one in the way.
        graphs = ways_from(origin, channel, settings.passes), ways_from(origin, channel)
        for way in (ways[entry.name] for entry in ahead for ways in graphs if entry.name in ways):
            return [*behind, *way]
        if may_stay and not (ahead and self.wanted.upgrade is Upgrade.OR_FAIL):
            return behind
        if ahead:
            raise no_path(package, channel, origin, ahead[0].bundle, locked_only=not running)
        if running and fits:
            raise no_path(package, channel, origin, fitting[0].bundle, locked_only=False)
        if running:
            raise downgrade(running, str(self.wanted.versions), settings.wanted.namespace)
        return up_to(fitting[0].bundle, history, package)
