"""A bundle's contents, from a catalog's inline objects, a folder or an image."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kubectl_olm.cluster.parallel import side_by_side
from kubectl_olm.documents.document import SUFFIXES
from kubectl_olm.documents.read import MANIFESTS, Document, DocumentError, read
from kubectl_olm.errors import OlmError, RefusedError, unopenable
from kubectl_olm.fbc.contents import from_files, from_inline, from_manifests
from kubectl_olm.model.bundle import Bundle, Property
from kubectl_olm.model.contents import BundleContents
from kubectl_olm.model.image import ImageReference
from kubectl_olm.model.report import Problem
from kubectl_olm.sources import cache
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.sources.origins import LayoutImage, origin_of
from kubectl_olm.sources.tags import known_digest, remember_digest
from kubectl_olm.sources.walk import bundle_at


def read_all_contents(bundles: Sequence[Bundle], options: SourceOptions) -> list[BundleContents | OlmError]:
    """Read bundles side by side. One that cannot be read gives its error, and hides no other."""

    def attempt(bundle: Bundle) -> BundleContents | OlmError:
        try:
            return read_contents(bundle, options)
        except OlmError as error:
            return error

    distinct = list(dict.fromkeys(bundles))
    found = dict(zip(distinct, side_by_side(attempt, distinct), strict=True))
    return [found[bundle] for bundle in bundles]


def require_all_contents(bundles: Sequence[Bundle], options: SourceOptions) -> dict[Bundle, BundleContents]:
    """Read bundles side by side, and raise the error of the first that cannot be read."""
    distinct = list(dict.fromkeys(bundles))
    return dict(zip(distinct, side_by_side(lambda b: read_contents(b, options), distinct), strict=True))


def read_contents(bundle: Bundle, options: SourceOptions) -> BundleContents:
    """Read a catalog's bundle: its image if it has one, as OLM does, and else its inline objects."""
    if bundle.image:
        try:
            image = ImageReference.parse(bundle.image)
        except ValueError as error:
            message = f"{bundle} has the image {bundle.image}, which is no image reference: {error}"
            raise RefusedError("bad-image", message, "correct it in the catalog") from None
        # OLM goes by the catalog's properties, whatever the image says.
        contents = read_image(replace(image, digest=image.digest or bundle.digest), options)
        if not bundle.properties:  # It is known only by its name and image.
            return contents
        return replace(contents, package=bundle.package, properties=bundle.properties, metadata_errors=())
    if not bundle.manifests:
        message = f"no catalog or lock at hand has the image or the manifests of {bundle}"
        raise RefusedError("no-bundle", message, "name a catalog that has it, with --catalog")
    return from_inline(bundle)


def read_source(source: str, options: SourceOptions) -> BundleContents:
    """Read what a user named: a bundle folder, oci:DIR or an image."""
    origin = origin_of(source)
    return read_folder(origin) if isinstance(origin, Path) else read_image(origin, options)


def read_folder(folder: Path, shown: Callable[[Path], str] = str, digest: str = "") -> BundleContents:
    """Read manifests/ and metadata/. `shown` gives a path's name in errors."""
    files = bundle_at(folder)
    if not files.manifests:
        raise _no_bundle(shown(folder))
    manifests = []
    for document in _documents(files.manifests, shown):
        if isinstance(document, Problem):
            raise DocumentError(document)
        manifests.append(document)
    return from_files(shown(folder), manifests, list(_documents(files.metadata, shown)), digest)


def read_image(origin: ImageReference | LayoutImage, options: SourceOptions) -> BundleContents:
    """Pull a bundle image, unless the cache has its digest. The result has that digest."""
    if not options.refresh and (contents := _cached(known_digest(origin, options))):
        return contents
    from kubectl_olm.sources.images.pull import opened

    with opened(origin, options) as found:
        digest = found.image.digest
        remember_digest(origin, options, digest)
        if not options.refresh and (contents := _cached(digest)):
            return contents
        if not found.is_bundle:
            raise _no_bundle(found.image.name)
        with found.unpacked() as (root, shown):
            contents = read_folder(root, shown, digest)
    _store(contents)
    return contents


def _documents(files: Iterable[Path], shown: Callable[[Path], str]) -> Iterator[Document | Problem]:
    for file in files:
        try:
            with file.open("rb") as stream:
                yield from read(stream, shown(file), MANIFESTS)
        except DocumentError as error:
            if file.suffix in SUFFIXES:  # OLM passes over a README or the like.
                yield error.problem
        except OSError as error:
            raise unopenable(file, error) from None


def _no_bundle(name: str) -> RefusedError:
    hint = "give a folder that has manifests/ and metadata/, or a bundle image"
    return RefusedError("no-bundle", f"{name} is not a bundle", hint)


def _cache_file(digest: str) -> Path:
    return cache.location("note", f"bundle {digest}")


def _store(contents: BundleContents) -> None:
    manifests = [found.manifest for found in contents.objects]
    value = [manifests, contents.package, contents.properties, contents.metadata_errors]
    packed = zlib.compress(json.dumps(value).encode(), level=1)  # With a checksum.
    cache.write(_cache_file(contents.digest), lambda file: file.write(packed))


def _cached(digest: str) -> BundleContents | None:
    with suppress(OSError, ValueError, zlib.error):
        manifests, package, pairs, errors = json.loads(zlib.decompress(_cache_file(digest).read_bytes()))
        cache.mark_used(_cache_file(digest))
        contents = from_manifests(digest, manifests, package, (Property(*pair) for pair in pairs), digest)
        return replace(contents, metadata_errors=tuple(errors))
    return None
