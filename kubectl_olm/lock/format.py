"""A Lock as the document that is written beside operators.yaml, and back."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from kubectl_olm.fbc.blobs import bundle_blob, bundle_from_blob, catalog_of
from kubectl_olm.graph.paths import chain
from kubectl_olm.model.catalog import Catalog, Entry, Package
from kubectl_olm.model.lock import Lock, Locked, Unversioned
from kubectl_olm.model.objects import filled
from kubectl_olm.model.version import VersionRange

LOCK_VERSION = 1

Document = dict[str, Any]


def lock_document(lock: Lock) -> Document:
    used = [locked.catalog for locked in (*lock.removed, *lock.operators)]
    used += [operator.catalog for operator in lock.unversioned]
    catalogs = {catalog.name: catalog for catalog in (*used, *lock.catalogs)}
    namespaces = {*lock.scopes, *lock.served_for, *lock.manual, *lock.on_copies}
    in_order = partial(sorted, key=attrgetter("namespace", "package"))
    return filled(
        lockVersion=LOCK_VERSION,
        catalogs=[_catalog_document(catalogs[name]) for name in sorted(catalogs)],
        namespaces=[_namespace_document(name, lock) for name in sorted(namespaces)],
        operators=list(map(_operator_document, in_order(lock.operators))),
        unversioned=list(map(_unversioned_document, in_order(lock.unversioned))),
        removed=list(map(_operator_document, in_order(lock.removed))),
    )


def _catalog_document(catalog: Catalog) -> Document:
    return filled(
        name=catalog.name,
        source=catalog.source,
        digest=catalog.digest,
        image=catalog.image,
        catalogDir=catalog.catalog_dir,
        servedAs=catalog.namespace and f"{catalog.namespace}/{catalog.name}",
        secrets=list(catalog.secrets),
    )


def _namespace_document(name: str, lock: Lock) -> Document:
    watch = {"watch": list(lock.scopes[name])} if name in lock.scopes else {}
    history = filled(
        servedFor=lock.served_for.get(name), manual=name in lock.manual, onCopies=name in lock.on_copies
    )
    return {"name": name, **watch, **history}


def _operator_document(locked: Locked) -> Document:
    return filled(
        package=locked.package,
        namespace=locked.namespace,
        version=locked.bundle.version.text,
        catalog=locked.catalog.name,
        channel=locked.channel,
        requested=locked.requested,
        neededBy=list(locked.needed_by),
        deprecation=locked.deprecation,
        hops=[_hop_document(hop, locked.hop_channels.get(hop.name, "")) for hop in locked.hops],
    )


def _unversioned_document(operator: Unversioned) -> Document:
    return filled(
        package=operator.package,
        namespace=operator.namespace,
        catalog=operator.catalog.name,
        startingCSV=operator.starting_csv,
    )


def _hop_document(hop: Entry, channel: str) -> Document:
    bundle = hop.bundle
    return filled(
        name=bundle.name,
        channel=channel,
        replaces=hop.replaces,
        skips=list(hop.skips),
        skipRange=hop.skip_range and hop.skip_range.text,
        image=bundle.image,
        digest=bundle.digest,
        relatedImages=list(bundle.related_images),
        deprecation=bundle.deprecation,
        properties=_sorted(bundle_blob(bundle)["properties"]),
    )


def _sorted(value: Any) -> Any:
    """A catalog that is written again with its keys in another order must not move the lock."""
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value) if value[key] is not None}
    return list(map(_sorted, value)) if isinstance(value, list) else value


def lock_from(document: Document) -> Lock:
    """The document has passed its schema. Raises ValueError for what a schema cannot tell."""
    catalogs = {catalog["name"]: _catalog(catalog) for catalog in document.get("catalogs", ())}
    operators = [_operator(operator, catalogs) for operator in document.get("operators", ())]
    removed = [_operator(item, catalogs) for item in document.get("removed", ())]
    unversioned = [_unversioned(operator, catalogs) for operator in document.get("unversioned", ())]
    entries = (*document.get("operators", ()), *document.get("unversioned", ()))
    for (namespace, package), count in Counter((e["namespace"], e["package"]) for e in entries).items():
        if count > 1:
            raise ValueError(f"{package} is locked twice in {namespace}")
    namespaces = document.get("namespaces", ())
    return Lock(
        tuple(catalogs.values()),
        tuple(_with_own_catalogs(operators)),
        tuple(removed),
        unversioned=tuple(unversioned),
        scopes={entry["name"]: tuple(sorted(entry["watch"])) for entry in namespaces if "watch" in entry},
        served_for={entry["name"]: entry["servedFor"] for entry in namespaces if "servedFor" in entry},
        manual=frozenset(entry["name"] for entry in namespaces if entry.get("manual")),
        on_copies=frozenset(entry["name"] for entry in namespaces if entry.get("onCopies")),
    )


def _unversioned(document: Document, catalogs: Mapping[str, Catalog]) -> Unversioned:
    package, catalog = document["package"], catalogs.get(document["catalog"])
    if not (catalog and catalog.in_cluster):
        raise ValueError(f"{package} has no version, and its catalog is not listed with `servedAs`")
    return Unversioned(package, document["namespace"], catalog, document.get("startingCSV", ""))


def _operator(document: Document, catalogs: Mapping[str, Catalog]) -> Locked:
    package, catalog, version = document["package"], document["catalog"], document["version"]
    hops = tuple(_hop(hop, package) for hop in document["hops"])
    if catalog not in catalogs:
        raise ValueError(f"{package} is from the catalog {catalog}, which is not listed")
    if version != hops[-1].bundle.version.text:
        raise ValueError(f"{package} has version {version}, but its last hop is {hops[-1].name}")
    return Locked(
        package,
        document["namespace"],
        catalogs[catalog],
        document.get("channel", ""),
        hops,
        document.get("requested", False),
        tuple(document.get("neededBy", ())),
        document.get("deprecation", ""),
        hop_channels={hop["name"]: hop["channel"] for hop in document["hops"] if "channel" in hop},
    )


def _with_own_catalogs(operators: Sequence[Locked]) -> Iterator[Locked]:
    """Catalogs that hold only the hops. Each namespace has its own, since their hops may differ."""
    groups: dict[tuple[str, str], list[Locked]] = {}
    for locked in operators:
        groups.setdefault((locked.namespace, locked.catalog.name), []).append(locked)
    for users in groups.values():
        held = catalog_of(Package(e.package, e.channel, {e.channel: chain(e.channel, e.hops)}) for e in users)
        catalog = replace(users[0].catalog, packages=held.packages, listings=held.listings)
        yield from (replace(other, catalog=catalog) for other in users)


def _catalog(document: Document) -> Catalog:
    return Catalog(
        {},
        {},
        name=document["name"],
        namespace=document.get("servedAs", "").rpartition("/")[0],
        source=document.get("source", ""),
        digest=document.get("digest", ""),
        image=document.get("image", ""),
        catalog_dir=document.get("catalogDir", ""),
        secrets=tuple(document.get("secrets", ())),
        partial=True,
    )


def _hop(document: Document, package: str) -> Entry:
    related = [{"image": image} for image in document.get("relatedImages", ())]
    bundle = bundle_from_blob({**document, "package": package, "relatedImages": related})
    return Entry(
        replace(bundle, deprecation=document.get("deprecation", ""), digest=document.get("digest", "")),
        document.get("replaces", ""),
        tuple(document.get("skips", ())),
        VersionRange.parse(document["skipRange"]) if "skipRange" in document else None,
    )
