"""A SOURCE to a Catalog, through the cache. What only a cold read needs is imported only then."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from kubectl_olm.cached import fetched_once
from kubectl_olm.errors import RefusedError
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.image import ImageReference
from kubectl_olm.model.report import Problem
from kubectl_olm.progress import working
from kubectl_olm.sources import stored
from kubectl_olm.sources.digests import digest_of
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.sources.origins import LayoutImage, Origin, default_name, origin_of
from kubectl_olm.sources.tags import known_digest, remember_digest
from kubectl_olm.sources.walk import BundleFiles, catalog_files, find_bundles

if TYPE_CHECKING:
    from kubectl_olm.documents.document import Document

__all__ = ["SourceOptions", "cached_catalogs", "default_name", "load_catalog", "open_catalog"]

_FEWEST_ON_DEMAND = 32  # Fewer bundles take a second to read.


def load_catalog(source: str, options: SourceOptions, base: Path = Path()) -> Catalog:
    """Return the catalog that a source names. A relative path is relative to `base`."""
    return replace(_reading(source, options, base).catalog, source=source)


def open_catalog(
    source: str, options: SourceOptions, base: Path, after_full_read: Callable[[Catalog], None]
) -> Catalog:
    """The same, but a large tree of bundles is read on demand.

    `after_full_read` is called with the catalog once all of it has been read, which may be never.
    """
    reading = _reading(source, options, base)

    def whole() -> Catalog:
        after_full_read(catalog := replace(reading.catalog, source=source))
        return catalog

    if reading.files and (tree := reading.files.on_demand(whole)):
        return replace(tree, source=source)
    return whole()


def _reading(source: str, options: SourceOptions, base: Path) -> "_Reading":
    reading = _Reading(source, origin_of(source, base), options)
    shared = options.readings
    return (
        reading if shared is None else cast(_Reading, shared.setdefault((reading.origin, options), reading))
    )


@dataclass
class _Reading:
    source: str
    origin: Origin
    options: SourceOptions

    @fetched_once
    def files(self) -> "_Files | None":
        """None for an image or a pipe."""
        if not isinstance(self.origin, Path) or self.origin.is_fifo() or self.origin.is_char_device():
            return None
        return _Files(self.source, self.origin, self.options)

    @fetched_once
    def catalog(self) -> Catalog:
        if self.files:
            return self.files.load()
        if isinstance(self.origin, Path):
            from kubectl_olm.sources.blobs import load_pipe

            return load_pipe(self.origin, self.options)
        catalog = _load_image(self.source, self.origin, self.options)
        return replace(catalog, of_bundles=not (catalog.image or isinstance(self.origin, LayoutImage)))


def cached_catalogs() -> Iterator[Catalog]:
    """Yield what was read lately, the latest first. It may be out of date, but needs no network."""
    return stored.recent()


class _Files:
    """A catalog, a template or bundles on disk, as they were when they were first looked at."""

    def __init__(self, source: str, path: Path, options: SourceOptions) -> None:
        self._source, self._path, self._options = source, path, options
        self._files = catalog_files(path)
        self._digest, self._bundles = self._survey(self._files, trust_timestamps=not options.refresh)
        self._key = f"{self._digest} as {'bundles' if self._bundles else 'a catalog'}"
        self._here = f"{self._key} {path}"  # Defects name their files, so they hold only for this path.

    @fetched_once
    def _cached(self) -> Catalog | None:
        if self._options.refresh:
            return None
        return stored.fetch(self._key, self._read) or stored.fetch(self._here, self._read)

    def load(self) -> Catalog:
        return replace(self._cached or self._read(), of_bundles=bool(self._bundles))

    def on_demand(self, whole: Callable[[], Catalog]) -> Catalog | None:
        if len(self._bundles) < _FEWEST_ON_DEMAND or self._options.refresh or self._cached:
            return None
        from kubectl_olm.sources.bundle_tree import read_on_demand

        tree = read_on_demand(self._bundles, self._read_some, whole)
        return tree and replace(tree, digest=self._digest, of_bundles=True)

    def _read(self) -> Catalog:
        from kubectl_olm.sources.blobs import load_files

        with working(f"reading {self._source}"):
            catalog = load_files(self._path, self._files, self._options)
        if catalog.digest:  # A template. Its images may change while its file does not.
            return catalog
        self._require_unchanged()
        catalog = replace(catalog, source=self._source, digest=self._digest)
        stored.store(self._here if catalog.defects else self._key, catalog)
        return catalog

    def _read_some(self, bundles: list[BundleFiles]) -> Catalog:
        key = f"{self._here} {bundles[0].folder}"

        def read() -> Catalog:
            from kubectl_olm.fbc.build import build
            from kubectl_olm.sources.bundles import read_bundles

            with working(f"reading {self._source}"):
                catalog = _loaded(build(read_bundles(bundles)))
            self._require_unchanged()
            stored.store(key, catalog)
            return catalog

        return stored.fetch(key, read) or read()

    def _survey(self, files: list[Path], trust_timestamps: bool) -> tuple[str, list[BundleFiles]]:
        bundles = find_bundles(self._path, files)
        in_bundles = dict.fromkeys(file for bundle in bundles for file in bundle.files)
        return digest_of(self._path, list(in_bundles) or files, trust_timestamps), bundles

    def _require_unchanged(self) -> None:
        if self._survey(catalog_files(self._path), trust_timestamps=True)[0] != self._digest:
            raise source_changed(self._source)


def _load_image(source: str, origin: LayoutImage | ImageReference, options: SourceOptions) -> Catalog:
    def cached(digest: str) -> Catalog | None:
        if options.refresh or not digest:
            return None
        pinned = origin if isinstance(origin, LayoutImage) else replace(origin, digest=digest)

        def rebuild() -> Catalog:
            catalog = _load_image(source, pinned, replace(options, refresh=True))
            if catalog.digest != digest:
                raise source_changed(source)
            return catalog

        return stored.fetch(_image_key(origin, digest), rebuild)

    if catalog := cached(known_digest(origin, options)):
        return catalog
    from kubectl_olm.sources.blobs import read_image
    from kubectl_olm.sources.images.pull import opened

    with opened(origin, options) as found:
        digest = found.image.digest
        remember_digest(origin, options, digest)
        if catalog := cached(digest):
            return catalog
        image = "" if found.is_bundle else found.pinned
        catalog = replace(_loaded(read_image(found)), source=source, digest=digest, image=image)
        catalog = replace(catalog, catalog_dir=found.unserved_folder if image else "")
    stored.store(_image_key(origin, digest), catalog)
    return catalog


def _image_key(origin: LayoutImage | ImageReference, digest: str) -> str:
    """Return a cache key with the image's name, which is in its defects and in what a cluster pulls."""
    if isinstance(origin, LayoutImage):
        return f"oci:{origin.folder}@{digest}"
    return str(replace(origin, tag="", digest=digest))


def _loaded(documents: Iterable["Document | Problem"]) -> Catalog:
    from kubectl_olm.fbc.load import load

    return load(documents)[0]


def source_changed(source: str) -> RefusedError:
    return RefusedError(
        "source-changed", f"{source} changed while it was being read", "run the command again"
    )
