"""Warnings about bundles that opm accepts and OLM cannot install."""

from collections.abc import Iterator

from kubectl_olm.fbc.blobs import Blob, PropertiesByType
from kubectl_olm.fbc.csv import as_metadata_property
from kubectl_olm.fbc.draft import Fault
from kubectl_olm.fbc.inline import inline_csv
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Package
from kubectl_olm.model.names import quoted
from kubectl_olm.model.requirement import (
    REQUIREMENT_TYPES,
    Api,
    Requirement,
    parse_requirement,
)

MISSPELT_SKIP_RANGE = "misspelt-skip-range"


def bundle_warnings(
    blob: Blob, bundle: Bundle, properties: PropertiesByType, needs: list[Requirement]
) -> Iterator[Fault]:
    """Also adds the bundle's readable requirements to `needs`."""
    if len(set(bundle.provides)) < len(bundle.provides):
        yield from _repeated_apis(blob, bundle)
    for index, metadata in properties.get("olm.csv.metadata", {}).items():
        if metadata and (annotations := metadata.get("annotations")):
            yield from _misspellings(annotations, bundle, ("properties", index, "value", "annotations"))
    if not REQUIREMENT_TYPES.isdisjoint(properties):
        yield from _unreadable_requirements(blob, bundle, needs)
    if bundle.manifests and (csv := inline_csv(bundle.manifests)):
        yield from _misspellings(as_metadata_property(csv)["annotations"], bundle, ("properties",))


def _repeated_apis(blob: Blob, bundle: Bundle) -> Iterator[Fault]:
    indexes = (index for index, each in enumerate(blob["properties"]) if each.get("type") == "olm.gvk")
    firsts: dict[Api, int] = {}
    for index, api in zip(indexes, bundle.provides, strict=True):
        if firsts.setdefault(api, index) != index:
            message = f"{bundle.name} provides {api} twice, so OLM sees it clash with itself"
            yield Fault(("properties", index), "repeated-gvk", message, "remove the repeat", "warning")


def _unreadable_requirements(blob: Blob, bundle: Bundle, needs: list[Requirement]) -> Iterator[Fault]:
    for index, each in enumerate(blob["properties"]):
        if (kind := each.get("type")) in REQUIREMENT_TYPES:
            try:
                needs.append(parse_requirement(kind, each.get("value")))
            except ValueError as error:
                message = f"OLM cannot read an {kind} of {bundle.name}: {error}"
                fix = "correct it, since it stops all resolution that comes near this bundle"
                yield Fault(("properties", index, "value"), "invalid-constraint", message, fix, "warning")


def _misspellings(annotations: Blob, bundle: Bundle, path: tuple[str | int, ...]) -> Iterator[Fault]:
    for key in annotations:
        if (
            "kip" in key
            and key != "olm.skipRange"
            and "".join(filter(str.isalpha, key.lower())) == "olmskiprange"
        ):
            message = f"{bundle.name} has the annotation {quoted(key)}, which gives no upgrade edge"
            fix = "spell it olm.skipRange in the CSV, and set skipRange on the bundle's channel entries"
            yield Fault((*path, key), MISSPELT_SKIP_RANGE, message, fix, "warning")


def has_skip_range(package: Package, bundle: str) -> bool:
    return any(
        each.entries[bundle].skip_range for each in package.channels.values() if bundle in each.entries
    )
