"""Packages by name, keyword or API. Only listings are read, so no package is loaded."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from kubectl_olm.browse.rules import HEAD_FIRST, UpgradeRules
from kubectl_olm.errors import did_you_mean
from kubectl_olm.model.catalog import Catalog, Listing
from kubectl_olm.model.names import first_few
from kubectl_olm.model.requirement import Api
from kubectl_olm.resolve.explain import similar_packages

_API_VERSION = re.compile(r"v\d+((alpha|beta)\d*)?")


class ApiPattern(NamedTuple):
    """In lower case. An empty part stands for any."""

    name: str  # A kind, or its plural.
    group: str = ""
    version: str = ""

    @staticmethod
    def typed(text: str) -> "ApiPattern":
        """Kind, Kind.group, Kind.version.group, group/version/Kind, a CRD's name, or as we print an API."""
        words = text.lower().split()
        parts = "/".join(reversed(words)).split("/")
        if len(parts) == 1:
            name, *rest = parts[0].split(".")
            version = rest.pop(0) if rest and _API_VERSION.fullmatch(rest[0]) else ""
            return ApiPattern(name, ".".join(rest), version)
        version = next(filter(_API_VERSION.fullmatch, parts), "")
        if version:
            parts.remove(version)
        return ApiPattern("/".join(parts[1:]), parts[0], version)

    def matches(self, api: Api) -> bool:
        in_group = self.group in ("", api.group.lower())
        return any(self) and in_group and self.version in ("", api.version.lower()) and self.names(api)

    def names(self, api: Api) -> bool:
        """Catalogs do not record a CRD's plural, so it is formed as Kubernetes' tools form it."""
        kind = api.kind.lower()
        return self.name in ("", kind, f"{kind}s", f"{kind}es", f"{kind.removesuffix('y')}ies")


class Match(NamedTuple):
    catalog: Catalog
    listing: Listing
    apis: list[Api]  # Those that fit the pattern. With none given, all that it provides.


def search(
    catalogs: Sequence[Catalog],
    text: str,
    pattern: ApiPattern | None = None,
    rules: UpgradeRules = HEAD_FIRST,
) -> list[Match]:
    """Best first. Every word of the text has to be found."""
    words = text.casefold().split()
    ranked = []
    for catalog in catalogs:
        for listing in catalog.listings.values():
            distances = [_distance(word, listing) for word in words]
            if None in distances:
                continue
            apis = sorted(api for api in listing.provides if not pattern or pattern.matches(api))
            if apis or not pattern:
                rank = sum(filter(None, distances)) if listing.name != "-".join(words) else -1
                match = Match(catalog, rules.listing(catalog, listing), apis)
                ranked.append(((rank, listing.name, -catalog.priority), match))
    return [match for _, match in sorted(ranked, key=lambda pair: pair[0])]


def _distance(word: str, listing: Listing) -> int | None:
    """How far from the package's name the word is found. Most packages lack it, which one search shows."""
    texts = (
        listing.name,
        listing.display_name,
        listing.summary,
        *listing.keywords,
        *chain(*listing.provides),
    )
    if word not in " ".join(texts).casefold():
        return None

    def places() -> Iterator[bool]:
        name = listing.name.casefold()
        yield word == name.removesuffix("-operator")
        yield name.startswith(word)
        yield word in name
        yield word in listing.display_name.casefold()
        yield any(word in keyword.casefold() for keyword in listing.keywords)
        yield word in listing.summary.casefold()
        yield any(word in (api.kind.casefold(), api.group.casefold()) for api in listing.provides)

    return next((distance for distance, found in enumerate(places()) if found), None)


def near_misses(catalogs: Sequence[Catalog], text: str, pattern: ApiPattern | None) -> Iterable[str]:
    """Hints for a search that found nothing."""
    listings = [listing for catalog in catalogs for listing in catalog.listings.values()]
    if not pattern:
        names = {listing.name for listing in listings}
        words = {word for name in names for word in name.split("-")}
        return similar_packages(text, names) or did_you_mean(text.lower(), words)
    if providers := search(catalogs, "", pattern):
        return [f"that API comes with {first_few([match.listing.name for match in providers])}"]
    apis = {api: listing.name for listing in listings for api in listing.provides}
    group = pattern.group or pattern.name
    dotted = f"{pattern.name}.{group}"  # A bare group reads like Kind.group.
    near = [api for api in apis if (pattern.name and pattern.names(api)) or api.group in (group, dotted)]
    near.sort(key=lambda api: (not pattern.names(api), api.group != pattern.group, api))
    hints = [f"{apis[api]} provides {api}" for api in near[:5]]
    return hints or did_you_mean(pattern.name, {api.kind.lower() for api in apis})
