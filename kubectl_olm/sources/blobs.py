"""The blobs of any source, read afresh. A catalog that is in the cache needs none of this."""

import hashlib
import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from kubectl_olm.documents.read import CATALOG, Document, read_past_errors
from kubectl_olm.errors import unopenable
from kubectl_olm.fbc.load import load
from kubectl_olm.fbc.templates import is_template
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.report import Problem
from kubectl_olm.sources.files import documents_in, read_catalog
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.sources.origins import origin_of
from kubectl_olm.sources.walk import catalog_files, find_bundles

if TYPE_CHECKING:
    from kubectl_olm.sources.images.pull import OperatorImage
    from kubectl_olm.sources.templates import BundleData, Renderer

Found = Document | Problem


def read_source(source: str, options: SourceOptions, bundles_from: Sequence[str] = ()) -> Iterator[Found]:
    """A template is rendered, without pulling the images that the catalogs `bundles_from` hold."""
    template, rest = split_template(source, options)
    if template:
        yield from renderer(options, bundles_from).render(template)
    yield from rest


def split_template(source: str, options: SourceOptions) -> tuple[Document | None, Iterator[Found]]:
    """The template, if the source is one, and all else that is read there. A source of - is stdin."""
    if source == "-":
        return _split(read_past_errors(sys.stdin.buffer, "stdin", CATALOG))
    origin = origin_of(source)
    if isinstance(origin, Path):
        return _split_files(origin, catalog_files(origin))
    from kubectl_olm.sources.images.pull import opened

    def pulled() -> Iterator[Found]:
        with opened(origin, options) as image:
            yield from read_image(image)

    return None, pulled()


def renderer(
    options: SourceOptions, bundles_from: Sequence[str], data: "BundleData | None" = None
) -> "Renderer":
    from kubectl_olm.sources.templates import Renderer, known_bundles

    known = known_bundles(found for source in bundles_from for found in read_source(source, options))
    return Renderer(options, known, data)


def load_files(path: Path, files: list[Path], options: SourceOptions) -> Catalog:
    """Only a template's catalog comes with a digest, since its files do not tell what its images hold."""
    return _loaded(*_split_files(path, files), options)


def load_pipe(path: Path, options: SourceOptions) -> Catalog:
    from kubectl_olm.sources.digests import HashingReader

    try:
        with path.open("rb") as pipe:
            reader = HashingReader(pipe)
            catalog = _loaded(
                *_split(read_past_errors(io.BufferedReader(reader), str(path), CATALOG)), options
            )
    except OSError as error:
        raise unopenable(path, error) from None
    return replace(catalog, digest=catalog.digest or reader.digest)


def read_image(image: "OperatorImage") -> Iterator[Found]:
    if image.is_bundle:
        from kubectl_olm.fbc.build import build
        from kubectl_olm.sources.bundles import read_bundle_image

        yield from build([read_bundle_image(image, image.pinned)], inline=True)
        return
    with image.unpacked() as (folder, shown):
        yield from (_renamed(found, shown) for found in read_catalog(folder))


def _loaded(template: Document | None, rest: Iterable[Found], options: SourceOptions) -> Catalog:
    if not template:
        return load(rest)[0]
    rendered = [*renderer(options, ()).render(template), *rest]
    blobs = json.dumps([found.value for found in rendered if isinstance(found, Document)], sort_keys=True)
    return replace(load(rendered)[0], digest=f"sha256:{hashlib.sha256(blobs.encode()).hexdigest()}")


def _split_files(path: Path, files: list[Path]) -> tuple[Document | None, Iterator[Found]]:
    blobs = _blobs_in(path, files)
    # Among other files, opm passes over a template: its rendering often lies beside it.
    return _split(blobs) if len(files) == 1 else (None, blobs)


def _blobs_in(path: Path, files: list[Path]) -> Iterator[Found]:
    if bundles := find_bundles(path, files):
        from kubectl_olm.fbc.build import build
        from kubectl_olm.sources.bundles import read_bundles

        yield from build(read_bundles(bundles))
    else:
        yield from documents_in(path, files)


def _split(documents: Iterator[Found]) -> tuple[Document | None, Iterator[Found]]:
    blank = []
    for found in documents:
        if isinstance(found, Document) and is_template(found.value):
            return found, _after_template(documents)
        blank.append(found)
        if isinstance(found, Problem) or found.value is not None:
            break
    return None, chain(blank, documents)


def _after_template(rest: Iterable[Found]) -> Iterator[Problem]:
    for found in rest:
        if isinstance(found, Problem) or found.value is not None:
            message, fix = (
                "opm reads only the first document of a template",
                "move this into it, or remove it",
            )
            yield Problem("warning", "ignored-text", found.file, found.line, message, fix)


def _renamed(found: Found, shown: Callable[[str], str]) -> Found:
    if isinstance(found, Problem):
        return replace(found, file=shown(found.file), fix=shown(found.fix))
    return replace(found, file=shown(found.file))
