"""`catalog push`: a catalog, checked and then published as an image."""

import json
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kubectl_olm.documents.document import Document
from kubectl_olm.errors import UsageError
from kubectl_olm.fbc.load import load, no_package, refusal
from kubectl_olm.fbc.output import by_package
from kubectl_olm.model.image import ImageReference
from kubectl_olm.model.names import first_few
from kubectl_olm.model.report import Notice
from kubectl_olm.progress import working
from kubectl_olm.sources.blobs import read_source
from kubectl_olm.sources.images.pull import opened_any
from kubectl_olm.sources.images.push import catalog_image, push
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.sources.origins import LayoutImage, origin_of
from kubectl_olm.sources.tags import remember_digest


class Pushed(NamedTuple):
    image: str  # By digest, unless it is in an OCI layout.
    digest: str
    packages: list[str]
    notices: list[Notice]


def push_catalog(
    source: str,
    image: str,
    options: SourceOptions,
    bundles_from: Sequence[str] = (),
    base_image: str = "",
    architectures: Sequence[str] = ("amd64",),
) -> Pushed:
    """The image holds exactly the blobs that were checked, as a JSON file for each package."""
    destination, base = _destination(image), _image(base_image) if base_image else None
    found = list(read_source(source, options, bundles_from))
    catalog, errors = load(found, with_metadata=False)
    if errors or not catalog.packages:
        raise refusal(
            "invalid-catalog", f"{source} is invalid, so nothing was pushed", errors or [no_package(source)]
        )
    if catalog.defects:
        raise refusal("invalid-catalog", f"opm cannot serve {source}, so nothing was pushed", catalog.defects)
    packages = by_package(item for item in found if isinstance(item, Document))
    files = {f"{name}/catalog.json": _canonical(documents) for name, documents in packages.items()}
    with opened_any(base, options) if base else nullcontext() as lower:
        parts = catalog_image(files, sorted(set(architectures)), lower)
    with working(f"pushing {image}"):
        push(parts, destination, options)
    digest = parts[-1].digest
    remember_digest(destination, options, "")  # What the tag had a moment ago is out of date.
    name = (
        str(replace(destination, tag="", digest=digest)) if isinstance(destination, ImageReference) else image
    )
    bundles = (bundle for package in catalog.packages.values() for bundle in package.bundles.values())
    inline = [bundle.name for bundle in bundles if not bundle.image]
    message = f"OLM v1 installs only bundles that have an image, and {first_few(inline)} will not do"
    return Pushed(name, digest, list(packages), [Notice("no-bundle-image", message)] * bool(inline))


def _canonical(documents: list[Document]) -> str:
    """Text that depends on neither the order of the blobs nor that of their keys."""
    return "".join(sorted(f"{json.dumps(document.value, sort_keys=True)}\n" for document in documents))


def _image(text: str) -> LayoutImage | ImageReference:
    origin = origin_of(text)
    if isinstance(origin, Path):
        raise UsageError("usage", f"{text} is a path, not an image", f"for an OCI layout, write oci:{text}")
    return origin


def _destination(text: str) -> LayoutImage | ImageReference:
    hint = "write it as registry.example/team/catalog:v1, or oci:DIR"
    origin = _image(text)
    no_folder = re.fullmatch(r"oci:(//)?(:.*)?", text)
    if no_folder or (isinstance(origin, ImageReference) and f"{origin.registry}/" not in text):
        # A short name would go to Docker Hub, which nobody should find out afterwards.
        raise UsageError("usage", f"{text} names no registry or folder", hint)
    if isinstance(origin, ImageReference) and origin.digest:
        raise UsageError("usage", "an image's digest is not known before it is pushed", hint)
    return origin
