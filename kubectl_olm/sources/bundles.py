"""Bundle folders, trees and images, read and checked."""

import base64
import gzip
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kubectl_olm.cores import on_all_cores
from kubectl_olm.documents.read import MANIFESTS, Document, read_past_errors
from kubectl_olm.errors import RefusedError, UsageError, unopenable
from kubectl_olm.fbc.build import MODES, build
from kubectl_olm.fbc.bundle_folder import ParsedBundle, parse_bundle, stray
from kubectl_olm.fbc.bundle_properties import problem_at
from kubectl_olm.model.image import ImageReference
from kubectl_olm.model.objects import dig
from kubectl_olm.model.report import Problem
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.sources.origins import origin_of
from kubectl_olm.sources.walk import CI_FILE, BundleFiles, bundle_at, catalog_files, find_bundles

if TYPE_CHECKING:
    from kubectl_olm.sources.images.pull import OperatorImage

_CONFIG_MAP_LIMIT = 2**20


def build_bundles(
    sources: Sequence[str],
    options: SourceOptions,
    mode: str = "",
    image_template: str = "",
    inline: bool = False,
) -> Iterator[Document | Problem]:
    """The blobs of a catalog of all these bundles. One that has an error is left out of them."""
    if mode and mode not in MODES:
        raise UsageError("bad-mode", f"there is no mode {mode!r}", f"choose one of {', '.join(MODES)}")
    found = read_sources(sources, options, mode)
    return build(_with_images(found, image_template) if image_template else found, inline)


def read_sources(sources: Sequence[str], options: SourceOptions, mode: str = "") -> Iterator[ParsedBundle]:
    """Each bundle of these folders, trees and images, once."""
    seen: set[Path] = set()
    for source in dict.fromkeys(sources):
        origin = origin_of(source)
        if not isinstance(origin, Path):
            from kubectl_olm.sources.images.pull import opened

            with opened(origin, options) as image:
                yield read_bundle_image(image, image.pinned, mode)
        elif origin.name != CI_FILE or len(sources) == 1:  # The shell puts it among PACKAGE/*.
            bundles = find_bundles(origin, catalog_files(origin), look_above=True)
            if not bundles:
                raise _no_bundle(source)
            fresh = [files for files in bundles if files.folder.resolve() not in seen]
            seen.update(files.folder.resolve() for files in fresh)
            yield from read_bundles(fresh, mode)


def read_bundles(bundles: Sequence[BundleFiles], mode: str = "") -> Iterator[ParsedBundle]:
    """Read bundles in order. Parsing takes most of the time, so several cores share a large tree."""
    return on_all_cores(partial(read_bundle, mode=mode), bundles)


def read_bundle_image(image: "OperatorImage", name: str, mode: str = "") -> ParsedBundle:
    """`name` is the reference by which a catalog will name the image."""
    if not image.is_bundle:
        raise _no_bundle(image.image.name)
    with image.unpacked() as (root, shown):
        return read_bundle(bundle_at(root), shown, name, mode)


def read_bundle(
    files: BundleFiles, shown: Callable[[Path], str] = str, image: str = "", mode: str = ""
) -> ParsedBundle:
    """`shown` gives a path's name in problems. With no `mode`, the package's ci.yaml may name one."""
    manifests, metadata = _documents(files.manifests, shown), _documents(files.metadata, shown)
    bundle, problems = parse_bundle(shown(files.folder), manifests, metadata)
    if not bundle:
        return ParsedBundle(None, problems)
    more = [stray(shown(path), "is hidden or a folder") for path in files.passed_over]
    more += _size_problems(files, shown(files.folder))
    for ci in () if mode else _documents(files.ci, shown):
        asked = _mode(ci) if isinstance(ci, Document) else ci
        if isinstance(asked, Problem):
            more.append(asked)
        else:
            mode = asked
    problems += (replace(problem, package=bundle.package) for problem in more)
    return ParsedBundle(replace(bundle, image=image, mode=mode), problems)


def _no_bundle(source: str) -> RefusedError:
    hint = "give a folder that has manifests/ and metadata/, a tree of such folders, or a bundle image"
    return RefusedError("no-bundle", f"{source} holds no bundle", hint)


def _documents(files: Iterable[Path], shown: Callable[[Path], str]) -> Iterator[Document | Problem]:
    for file in files:
        try:
            with file.open("rb") as stream:
                documents = read_past_errors(stream, shown(file), MANIFESTS)
                yield next(documents, Document(None, shown(file)))
                yield from documents
        except OSError as error:
            raise unopenable(file, error) from None


def _size_problems(files: BundleFiles, folder: str) -> Iterator[Problem]:
    """OLM v0 unpacks an image into a ConfigMap, with each file gzipped and then in base64."""

    def size(level: int) -> int:
        return sum(len(base64.b64encode(gzip.compress(file.read_bytes(), level))) for file in files.manifests)

    if sum(file.stat().st_size for file in files.manifests) * 4 // 3 < _CONFIG_MAP_LIMIT:
        return
    # What fits at the quickest level fits at OLM's, which takes three times as long.
    if size(level=1) > _CONFIG_MAP_LIMIT and (packed := size(level=6)) > _CONFIG_MAP_LIMIT:
        message = f"packed, the manifests take {packed:,} bytes, but OLM v0 unpacks no image of over 1 MiB"
        fix = "make them smaller, as by leaving the descriptions out of the CRDs"
        yield Problem("warning", "bundle-size", f"{folder}/manifests", 1, message, fix)


def _mode(ci: Document) -> str | Problem:
    asked = str(dig(ci.value, "updateGraph") or "")
    if not asked or asked.removesuffix("-mode") in MODES:
        return asked.removesuffix("-mode")
    fix = "write replaces-mode, semver-mode or semver-skippatch"
    return problem_at("error", ci, ["updateGraph"], f"there is no updateGraph {asked!r}", fix)


def _with_images(found: Iterable[ParsedBundle], template: str) -> Iterator[ParsedBundle]:
    owners: dict[str, tuple[str, str]] = {}
    for parsed in found:
        if not (bundle := parsed.sound) or bundle.image:
            yield parsed
            continue
        tag = "-".join(filter(None, [bundle.version.text, bundle.release])).replace(
            "+", "_"
        )  # No + in a tag.
        image = template.replace("{package}", bundle.package).replace("{version}", tag)
        try:
            if unknown := re.search(r"\{[^}]*\}?", image):
                raise ValueError(f"{unknown[0]} is neither {{package}} nor {{version}}")
            ImageReference.parse(image)
            if owners.setdefault(image, (bundle.package, tag)) != (bundle.package, tag):
                raise ValueError("that is another bundle's too")
        except ValueError as error:
            message = f"the image template gives {bundle.name} the image {image}: {error}"
            hint = "write one like registry.example/{package}:v{version}"
            raise UsageError("bad-image-template", message, hint) from None
        yield parsed._replace(bundle=replace(bundle, image=image))
