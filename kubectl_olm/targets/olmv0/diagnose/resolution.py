"""Why OLM cannot resolve a namespace: the one true cause, from its ResolutionFailed or from the objects."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from kubectl_olm.diagnose import commands
from kubectl_olm.diagnose.clock import RETRYING, created
from kubectl_olm.errors import did_you_mean
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.names import package_stem
from kubectl_olm.model.objects import Csv, Subscription
from kubectl_olm.model.report import Finding
from kubectl_olm.targets.olmv0.diagnose.catalog_sources import reload_grace
from kubectl_olm.targets.olmv0.diagnose.namespace import (
    NamespaceState,
    csv_names,
    listing,
    source_of,
    unreferenced,
    wanted_csv,
)

_NOTHING_FOUND = re.compile(
    r"no operators found (?:from catalog (?P<catalog>\S+) in namespace \S+"
    r"|(?:with name (?P<csv>.+?) )?(?:in channel (?P<channel>.*?) of|in)"
    r" package (?P<package>.*?) in the catalog)"
    r" referenced by subscription (?P<subscription>[^\s,]+)"
)
_BROKEN_CHANNEL = re.compile(
    r'in channel "(?P<channel>[^"]*)" of package "(?P<package>[^"]*)"(?:: (?P<chains>.*))?'
)
_SHARED_API = re.compile(r"(?P<bundles>(?:\S+/\S+, )*\S+/\S+ and \S+/\S+) provide (?P<api>\S+ \(\S+\))")
_NEED = re.compile(
    r"bundle (\S+) requires an operator (.+?)(?=, (?:bundle |subscription |clusterservice|\S+/)|$)"
)


def reported_failure(here: NamespaceState) -> Iterator[Finding]:
    said = here.resolution_error
    if not said or "error using catalogsource" in said:
        return
    if found := _NOTHING_FOUND.search(said):
        yield from _nothing_found(here, found)
    elif found := _BROKEN_CHANNEL.search(said):
        yield _broken_channel(here, found)
    elif "constraints not satisfiable" in said:
        yield _shared_api(here, said) or _unsatisfiable(here, said)
    else:
        yield _prevented(here, said)


def _prevented(here: NamespaceState, said: str) -> Finding:
    """OLM stopped before it got as far as solving."""
    sub = suspect(here, said)
    if (found := re.search(r'properties of csv "([^"]+)"', said)) and found[1] in here.csvs:
        csv = here.csvs[found[1]]
        drop = commands.on("annotate", csv, "operatorframework.io/properties-")
        message = f"OLM cannot read the properties of {csv.name}, so it resolves nothing here: {said}"
        fix = Hint("correct that annotation, or remove it", drop, commands.resolve_again(sub))
        return here.error("unsatisfiable", csv, message, fix)
    if re.search("olm.constraint|constraint is empty|bundle into steps|operator properties|legacy dep", said):
        message = f"OLM cannot read a bundle that {sub.package} needs{blocks_too(here, sub)}: {said}"
        fix = Hint("have the catalog's author mend it; to see where", olm("validate", "CATALOG"))
        return here.error("invalid-bundle", source_of(sub), message, fix)
    return here.unrecognised(sub, "ResolutionFailed", said)


def unknown_package(here: NamespaceState, sub: Subscription) -> Finding:
    catalog = here.catalog(sub.catalog_namespace, sub.catalog)
    hints = did_you_mean(sub.package, catalog.packages if catalog else ())
    fact = f"catalog {sub.catalog} has no package {sub.package}"
    return _misnamed(here, sub, "unknown-package", "name", fact, hints)


def unknown_channel(here: NamespaceState, sub: Subscription) -> Finding:
    package = here.package(sub)
    hints: tuple[str, ...] = ()
    if package:
        hints = (f"it has {listing(package.channels)}", *did_you_mean(sub.channel, package.channels))
    fact = f"package {sub.package} has no channel {sub.channel} in catalog {sub.catalog}"
    return _misnamed(here, sub, "unknown-channel", "channel", fact, hints)


def unknown_starting_csv(here: NamespaceState, sub: Subscription) -> Finding:
    package = here.package(sub)
    channels = package.ranked_channels if package else []
    homes = [channel.name for channel in channels if sub.starting_csv in channel.entries]
    offered = {name for channel in channels if sub.channel in ("", channel.name) for name in channel.entries}
    hints = (f"it is in {listing(homes)}",) if homes else did_you_mean(sub.starting_csv, offered)
    where = f"channel {sub.channel} of package" if sub.channel else "package"
    fact = f"{where} {sub.package} has no {sub.starting_csv}"
    return _misnamed(here, sub, "unknown-starting-csv", "startingCSV", fact, hints)


def suspect(here: NamespaceState, said: str) -> Subscription:
    """Of the Subscriptions that a message names, the latest one that has nothing installed."""
    words = set(re.findall(r"[\w-]+(?:\.[\w-]+)*", said))
    return max(
        here.subscriptions,
        key=lambda sub: (bool({sub.name, sub.package} & words), not sub.installed_csv, created(sub)),
    )


def blocks_too(here: NamespaceState, culprit: Subscription) -> str:
    others = listing(sub.package for sub in here.subscriptions if sub.package != culprit.package)
    return f" (OLM resolves a namespace as a whole, so this blocks {others} too)" if others else ""


def _misnamed(
    here: NamespaceState, sub: Subscription, code: str, key: str, fact: str, hints: tuple[str, ...]
) -> Finding:
    message = "; ".join([fact + blocks_too(here, sub), *hints])
    return here.error(
        code,
        sub,
        message,
        Hint(f"correct spec.{key}", commands.on("edit", sub)),
        grace=reload_grace(here, sub),
    )


def _nothing_found(here: NamespaceState, found: re.Match[str]) -> Iterator[Finding]:
    """Nothing, if the Subscription has been corrected since."""
    for sub in here.subscriptions:
        asked = {
            "catalog": sub.catalog,
            "package": sub.package,
            "channel": sub.channel,
            "csv": sub.starting_csv,
        }
        if sub.name != found["subscription"] or any(found[key] not in (None, asked[key]) for key in asked):
            continue
        if found["csv"]:
            yield unknown_starting_csv(here, sub)
        elif found["channel"]:
            yield unknown_channel(here, sub)
        elif found["package"] is not None:
            yield unknown_package(here, sub)
        elif here.state.find("CatalogSource", sub.catalog_namespace, sub.catalog):
            # Either the catalog is empty, or it came after the Subscription and OLM has yet to try again.
            yield replace(unknown_package(here, sub), grace=RETRYING)


def _broken_channel(here: NamespaceState, found: re.Match[str]) -> Finding:
    sub = suspect(here, found["package"])
    flaw = f"has more than one head: {found['chains']}" if found["chains"] else "has no head, or loops"
    return here.error(
        "invalid-channel",
        source_of(sub),
        f"channel {found['channel']} of package {found['package']} {flaw}{blocks_too(here, sub)}",
        "link the entries into one chain with replaces or skips, and publish the catalog again",
        Hint("to see where, validate the catalog", olm("validate", "CATALOG")),
    )


def _shared_api(here: NamespaceState, said: str) -> Finding | None:
    # OLM words a clash between two versions of one package in the same way.
    for found in _SHARED_API.finditer(said):
        names = [name.rpartition("/")[2] for name in re.split(", | and ", found["bundles"])]
        if len(set(map(package_stem, names))) > 1:
            sub = suspect(here, said)
            others = [
                commands.resolve_again(subscription)
                for subscription in here.subscriptions
                if subscription.name != sub.name
            ]
            drop = [commands.on("delete", sub), *others[:1]]
            return here.error(
                "api-conflict",
                sub,
                f"{listing(names)} provide the same API, {found['api']}, "
                f"and a namespace can have only one provider{blocks_too(here, sub)}",
                Hint(f"keep one of them; to drop {sub.package}", *drop),
            )
    return None


def _unsatisfiable(here: NamespaceState, said: str) -> Finding:
    sub = suspect(here, said)
    needs = {need: bundle for bundle, need in _NEED.findall(said)}
    clash = re.search(r"originate from package ([^\s,]+)| provide (\S+) \(", said)
    facts = [f"{bundle} needs an operator {need}" for need, bundle in needs.items()]
    if gone := re.findall(r"bundle (\S+) is deprecated", said):
        facts.append(f"OLM refuses {listing(name.rpartition('/')[2] for name in gone)} as deprecated")
    elif not facts:
        facts = [said.removeprefix("constraints not satisfiable: ")]
    elif clash:
        facts.append(f"no one version of {clash[1] or clash[2]} suits all that is installed or asked for")
    else:
        facts.append("no catalog that this namespace sees offers one")
    return here.error(
        "unsatisfiable",
        sub,
        f"{sub.package} cannot be resolved{blocks_too(here, sub)}: {'; '.join(facts)}",
        Hint("add a catalog that has it, or choose another channel or version", commands.on("edit", sub)),
        grace=reload_grace(here, sub),
    )


def duplicates(here: NamespaceState) -> Iterator[Finding]:
    by_package = defaultdict(list)
    for sub in here.subscriptions:
        by_package[sub.package].append(sub)
    for package, subs in by_package.items():
        # Deleting the one that holds the CSV would leave an orphan.
        keeper, *extras = sorted(subs, key=lambda sub: (wanted_csv(sub) not in here.csvs, created(sub)))
        if extras:
            yield here.error(
                "duplicate-subscription",
                extras[-1],
                f"package {package} has {len(subs)} Subscriptions ({listing(sub.name for sub in subs)}), "
                f"and OLM can serve only one",
                Hint(
                    f"keep {keeper.name}",
                    *(commands.on("delete", sub) for sub in extras),
                    commands.resolve_again(keeper),
                ),
            )


def orphans(here: NamespaceState) -> Iterator[Finding]:
    """A CSV with no Subscription does no harm until one asks for its package or its APIs."""
    said = here.resolution_error
    blamed = [] if "requires an operator" in said else unreferenced(said)
    for csv in here.csvs.values():
        if csv.name in here.leaving or here.subscriber(csv.name):
            continue
        rival = next((sub for sub in here.subscriptions if here.package_of(csv) == sub.package), None)
        if rival and rival in here.waiting and rival.installed_csv == rival.current_csv != "":
            continue  # Its successor was recorded ahead of time, for the sake of spec.config.
        if csv.name in blamed or (rival and not _arriving(here, csv, rival)):
            yield _orphan(here, csv, rival)


def _arriving(here: NamespaceState, csv: Csv, sub: Subscription) -> bool:
    """Whether OLM has just made it, and has yet to record that in the Subscription."""
    plan = here.newest_plan
    return bool(plan and plan.generation and csv.name in csv_names(plan) and created(sub) <= created(plan))


def _orphan(here: NamespaceState, csv: Csv, rival: Subscription | None) -> Finding:
    blocked = f"Subscription {rival.name}" if rival else "what the Subscriptions ask for"
    remove = "remove it, which stops that operator and keeps its CRDs"
    fix = [Hint(remove, commands.on("delete", csv))]
    if rival and wanted_csv(rival) not in here.csvs:
        adopt = commands.patch(rival, status={"currentCSV": csv.name})
        fix = [Hint("adopt it", adopt), Hint(f"or {remove}", commands.on("delete", csv))]
    elif rival and wanted_csv(rival) == csv.text("spec", "replaces"):
        adopt = commands.patch(rival, status={"currentCSV": csv.name, "installedCSV": csv.name})
        fix = [Hint("finish the upgrade: adopt it", adopt)]
    message = f"CSV {csv.name} belongs to no Subscription, and stands in the way of {blocked}"
    return here.error("orphan-csv", csv, message, *fix)
