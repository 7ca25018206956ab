"""From the resolver's answer to the operators that go into a lock."""

from bisect import insort
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from kubectl_olm.errors import RefusedError
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Catalog, Offer
from kubectl_olm.model.intent import Request
from kubectl_olm.model.lock import Locked
from kubectl_olm.model.requirement import Requirement
from kubectl_olm.plan.choice.why import reasons
from kubectl_olm.plan.prediction.hops import up_to
from kubectl_olm.plan.prediction.predict import dependents
from kubectl_olm.plan.prediction.situation import Situation
from kubectl_olm.plan.prediction.soundness import new_flaws
from kubectl_olm.resolve.candidates import requirements_of, within_range
from kubectl_olm.resolve.question import Demand, Link, Question, Resolution
from kubectl_olm.resolve.search import resolve
from kubectl_olm.resolve.wording import listed


def picks(answer: Resolution, question: Question, requests: Mapping[Request, Catalog]) -> Iterator[Locked]:
    """What was asked for, and whatever is new that it, or an installed operator, needs."""
    by_package = {request.package: request for request in requests}
    asked = {offer: by_package[d.package] for d, offer in answer.answers.items() if d.package in by_package}
    installed = [offer for offer in answer.selected if not offer.catalog]
    for offer in answer.needed_by([*asked, *installed]):
        request = asked.get(offer)
        if request or offer.catalog:
            home = Offer(offer.bundle, requests[request], request.channel) if request else offer
            yield replace(
                as_locked(home, question.namespace),
                requested=bool(request),
                needed_by=dependents(answer.selected[offer]),
                why=tuple(reasons(offer, home, request, question, answer)),
            )


def as_locked(offer: Offer, namespace: str) -> Locked:
    bundle, catalog, channel_name = offer
    assert catalog
    package = catalog.packages[bundle.package]
    channel = package.channels[channel_name]
    entry = channel.entries.get(bundle.name) or up_to(bundle, (), package)[-1]
    deprecation = package.deprecation or channel.deprecation
    return Locked(package.name, namespace, catalog, channel_name, (entry,), deprecation=deprecation)


def needed_on_the_way(
    chosen: Mapping[str, Locked], question: Question, situation: Situation
) -> dict[str, Locked]:
    """Dependencies of the hops between, which the final versions may no longer have."""
    at_hand = [*situation.installed, *(hop.bundle for each in chosen.values() for hop in each.hops)]
    at_hand.sort(key=attrgetter("version"))
    present = {bundle.package for bundle in at_hand}
    favoured = {**question.favoured, **{each.bundle.name: each.channel for each in chosen.values()}}
    seen: set[Requirement] = set()
    extra: dict[str, Locked] = {}
    for locked in chosen.values():
        for hop in still_to_pass(locked, situation):
            fresh = set(requirements_of(hop)) - seen
            seen |= fresh
            if all(_is_met(need, at_hand) for need in fresh):
                continue
            alone = Demand(locked.package, "", (Offer(hop, locked.catalog, locked.channel),))
            answer = resolve(replace(question, demands=(alone,), installed=(), favoured=favoured))
            for offer, links in answer.selected.items() if isinstance(answer, Resolution) else ():
                if offer.bundle.package not in present:
                    extra[offer.bundle.package] = _for_a_hop(offer, links, locked.namespace)
                    present.add(offer.bundle.package)
                    insort(at_hand, offer.bundle, key=attrgetter("version"))
    _require_room(extra, chosen, situation)
    return extra


def _require_room(extra: Mapping[str, Locked], chosen: Mapping[str, Locked], situation: Situation) -> None:
    """What comes for a hop stays, so it has to fit in at the end too."""
    final = [bundle for bundle in situation.installed if bundle.package not in chosen]
    final += [locked.bundle for locked in chosen.values()]
    if extra and (found := new_flaws(final, [*final, *(locked.bundle for locked in extra.values())])):
        raise RefusedError(
            "unsatisfiable",
            f"cannot upgrade in one go: a hop needs {listed(extra)}, which the final versions rule out",
            f"upgrade in stages, and uninstall {listed(extra)} once nothing needs it",
            details=[f"  {line}" for line in (*(locked.why[0] for locked in extra.values()), *found)],
        )


def _is_met(need: Requirement, by_version: Sequence[Bundle]) -> bool:
    return any(bundle.meets(need) for bundle in within_range(by_version, need))


def _for_a_hop(offer: Offer, links: Sequence[Link], namespace: str) -> Locked:
    why = f"{links[0].dependent.bundle}, on the way, needs {links[0].requirement}"
    return replace(as_locked(offer, namespace), needed_by=dependents(links), why=(why,))


def still_to_pass(locked: Locked, situation: Situation) -> list[Bundle]:
    """The hops that a cluster may still have to pass through."""
    bundles = [hop.bundle for hop in locked.hops[:-1]]
    running = situation.running(locked.package)
    names = [bundle.name for bundle in bundles]
    if running is None:
        return [] if situation.installed or situation.subscriptions else bundles[1:]
    if running.name == locked.bundle.name:
        return []
    return bundles[names.index(running.name) + 1 :] if running.name in names else bundles
