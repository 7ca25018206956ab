"""A bundle as its author keeps it: manifests/ and metadata/."""

import base64
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any, NamedTuple

from kubectl_olm.documents.document import SUFFIXES, Document
from kubectl_olm.documents.locate import KeyPath, typed_text
from kubectl_olm.documents.schema import check
from kubectl_olm.fbc.blobs import Blob
from kubectl_olm.fbc.bundle_properties import crd_apis, derive, listed, problem_at
from kubectl_olm.fbc.csv import related_images
from kubectl_olm.fbc.draft import Fault
from kubectl_olm.fbc.inline import decoded
from kubectl_olm.fbc.manifest_rules import manifest_problems
from kubectl_olm.model.bundle import Property
from kubectl_olm.model.contents import CRD_KIND
from kubectl_olm.model.image import image_objection
from kubectl_olm.model.names import quoted
from kubectl_olm.model.objects import Csv, Manifest, dig, filled
from kubectl_olm.model.report import Problem
from kubectl_olm.model.requirement import Api
from kubectl_olm.model.version import Version

ANNOTATION_PREFIX = "operators.operatorframework.io.bundle."
# The fields of olm.csv.metadata that come from the CSV's spec, by their names there.
_SPEC_FIELDS = {
    "apiServiceDefinitions": "apiservicedefinitions",
    "crdDescriptions": "customresourcedefinitions",
    **{name: name for name in ("description", "displayName", "installModes", "keywords", "links")},
    **{name: name for name in ("maintainers", "maturity", "minKubeVersion", "nativeAPIs", "provider")},
}
_FIXED_ANNOTATIONS = {"mediatype.v1": "registry+v1", "manifests.v1": "manifests/", "metadata.v1": "metadata/"}


@dataclass(frozen=True, eq=False)
class BundleFolder:
    csv: Document
    package: str
    version: Version
    channels: tuple[str, ...]
    default_channel: str
    properties: tuple[Property, ...]
    manifests: tuple[str, ...]  # Base64 of each, as compact JSON.
    image: str = ""
    mode: str = ""  # The update graph that a ci.yaml asks for.

    @property
    def name(self) -> str:
        return Csv(self.csv.value).name

    @property
    def release(self) -> str:
        return Csv(self.csv.value).text("spec", "release")

    def blob(self, inline: bool = False) -> Blob:
        """Its olm.bundle. One that has an image carries the CSV's metadata or, if `inline`, all manifests."""
        identity = filled(packageName=self.package, release=self.release, version=self.version.text)
        properties = [Property("olm.package", identity), *self.properties]
        if self.image:
            properties.sort(key=lambda found: found.type)  # As opm lists them.
        if self.image and not inline:
            properties.append(Property("olm.csv.metadata", csv_metadata(self.csv.value)))
        else:
            properties += [Property("olm.bundle.object", {"data": data}) for data in self.manifests]
        return filled(
            schema="olm.bundle",
            name=self.name,
            package=self.package,
            image=self.image,
            properties=[found._asdict() for found in properties],
            relatedImages=_related_images(self.csv.value, self.image),
        )


class ParsedBundle(NamedTuple):
    bundle: BundleFolder | None  # None if opm cannot make a valid catalog entry of it.
    problems: list[Problem]

    @property
    def sound(self) -> BundleFolder | None:
        """The bundle, unless it has an error."""
        return None if _failed(self.problems) else self.bundle


def parse_bundle(
    folder: str, manifests: Iterable[Document | Problem], metadata: Iterable[Document | Problem]
) -> ParsedBundle:
    """Read and check the documents of a bundle's two folders."""
    problems: list[Problem] = []
    objects = list(_objects(_first_of_each_file(manifests, problems), problems))
    all_parsed = not _failed(problems)
    settings = list(_first_of_each_file(metadata, problems))
    package, channels, default = _placement(folder, settings, problems)
    csvs = [document for document in objects if document.value["kind"] == Csv.KIND]
    others = [document for document in objects if document.value["kind"] != Csv.KIND]
    crds = [document.value for document in others if document.value["kind"] == CRD_KIND]
    for extra in csvs[1:]:
        message = f"the bundle has a second ClusterServiceVersion, beside {csvs[0].file}"
        problems.append(problem_at("error", extra, ["kind"], message, "give it a bundle of its own"))
    fatal = list(_unrenderable(folder, csvs[:1], crds))
    apis = [api for crd in crds for api in crd_apis(crd)]
    derived = [] if fatal else list(derive(csvs[0], apis, settings))
    fatal += [found for found in derived if isinstance(found, Problem)]
    if all_parsed:  # Else what seems to be missing may be in a file that does not parse.
        problems += fatal
        mistyped = [problem for document in [*csvs[:1], *others] for problem in _wrong_types(document)]
        told = {(problem.file, problem.line) for problem in fatal}
        problems += [problem for problem in mistyped if (problem.file, problem.line) not in told]
        problems += manifest_problems(csvs[0], others) if csvs and not mistyped else ()
    problems = [replace(problem, package=package) for problem in problems]
    if _failed(fatal) or not package:
        return ParsedBundle(None, problems)
    unique = {json.dumps(found, sort_keys=True): found for found in derived if isinstance(found, Property)}
    properties = tuple(unique[key] for key in sorted(unique))  # opm's order, which OLM then resolves in.
    version = Version.parse(csvs[0].value["spec"]["version"])
    encoded = tuple(_encoded(document.value) for document in objects if document not in csvs[1:])
    return ParsedBundle(
        BundleFolder(csvs[0], package, version, channels, default, properties, encoded), problems
    )


def _failed(problems: list[Problem]) -> bool:
    return any(problem.severity == "error" for problem in problems)


def _encoded(manifest: Manifest) -> str:
    return base64.b64encode(json.dumps(manifest, separators=(",", ":"), sort_keys=True).encode()).decode()


def _wrong_types(document: Document) -> Iterator[Problem]:
    return (replace(problem, code="invalid-bundle") for problem in check(document, "bundle"))


def _first_of_each_file(found: Iterable[Document | Problem], problems: list[Problem]) -> Iterator[Document]:
    """The first document of each file. opm and OLM v0 read no further."""
    for file, group in groupby(found, key=lambda item: item.file):
        first, *others = islice(group, 2)
        if isinstance(first, Problem):
            problems.append(first if file.endswith(SUFFIXES) else stray(file, "is not YAML or JSON"))
            continue
        yield first
        if first.source_line > 1 and isinstance(first.source, bytes):
            message = "opm and OLM v0 take what is above the --- for the file's only document, and skip this"
            fix = "remove the ---, or move it to the first line"
            problems.append(Problem("error", "invalid-bundle", file, first.source_line - 1, message, fix))
        if others and isinstance(first.value, dict):
            message, fix = "only the first document of a bundle's file is read", "give each its own file"
            problems.append(Problem("warning", "bundle-content", file, others[0].line, message, fix))


def stray(file: str, reason: str) -> Problem:
    """The warning for a part of a bundle's folder that opm passes over, and operator-sdk refuses."""
    message = f"it {reason}, and is left out"
    return Problem("warning", "bundle-content", file, 1, message, "move it out of the bundle")


def _objects(documents: Iterable[Document], problems: list[Problem]) -> Iterator[Document]:
    for document in documents:
        if (kind := dig(document.value, "kind")) and isinstance(kind, str):
            yield document
        else:
            problems.append(stray(document.file, "is not a Kubernetes object"))


def _placement(
    folder: str, settings: list[Document], problems: list[Problem]
) -> tuple[str, tuple[str, ...], str]:
    """The package, the channels and the default channel."""
    keys = [ANNOTATION_PREFIX + key for key in ("package.v1", "channels.v1", "channel.default.v1")]
    named = (found for found in settings if any(dig(found.value, "annotations", key) for key in keys))
    document = next(named, None) or Document({}, f"{folder}/metadata/annotations.yaml", source="")
    package, joined, default = (_typed(document, ["annotations", key], problems) for key in keys)
    channels = tuple(dict.fromkeys(filter(None, map(str.strip, joined.split(",")))))
    missing = " and ".join(key for key, value in zip(keys, [package, channels], strict=False) if not value)
    if not missing:
        problems += (fault.at(document) for fault in _annotation_faults(document.value["annotations"]))
    elif not _failed([problem for problem in problems if problem.file == document.file]):
        message, fix = f"the bundle has no {missing}", "set that under `annotations` in this file"
        problems.append(problem_at("error", document, ["annotations"], message, fix))
    return package, channels, default


def _annotation_faults(annotations: Manifest) -> Iterator[Fault]:
    """What operator-sdk demands beyond the package and the channels."""
    for name, value in _FIXED_ANNOTATIONS.items():
        key = ANNOTATION_PREFIX + name
        if key not in annotations or (name == "mediatype.v1" and annotations[key] != value):
            message = f"operator-sdk needs the annotation {key} to be {value}"
            yield Fault(("annotations", key), "annotations", message, f"write `{key}: {value}`", "warning")
    if annotations.get(key := f"{ANNOTATION_PREFIX}channel.default.v1", "absent") in ("", None):
        message, fix = "the default channel is empty", "name a channel, or remove the line"
        yield Fault(("annotations", key), "annotations", message, fix, "warning")


def _typed(document: Document, path: KeyPath, problems: list[Problem]) -> str:
    value = dig(document.value, *map(str, path))
    if not isinstance(value, int | float):
        return value.strip() if isinstance(value, str) else ""
    text = typed_text(document, path) or str(value)
    if text != str(value).lower():
        message = f"other tools read the unquoted {text} as {str(value).lower()}"
        problems.append(problem_at("warning", document, path, message, f'write "{text}"'))
    return text


def _unrenderable(folder: str, csvs: Sequence[Document], crds: Sequence[Manifest]) -> Iterator[Problem]:
    """Why opm cannot make a valid catalog entry of the CSV, of which there is one at most."""
    if not csvs:
        message = "the bundle has no ClusterServiceVersion"
        yield Problem("error", "invalid-bundle", f"{folder}/manifests", 1, message, "put one in this folder")
        return
    csv, view = csvs[0], Csv(csvs[0].value)
    if not view.name:
        yield problem_at("error", csv, ["metadata"], "the CSV has no name", "set metadata.name")
    try:
        Version.parse(view.text("spec", "version"))
    except ValueError as error:
        fix = "write all three numbers, with no v"
        yield problem_at("error", csv, ["spec", "version"], f"spec.version: {error}", fix)
    if not isinstance(dig(csv.value, "spec", "skips"), list | None):
        yield problem_at("error", csv, ["spec", "skips"], "spec.skips is not a list", "list the CSVs' names")
    yield from _unknown_crds(csv, crds)
    for index, related in enumerate(listed(csv.value, "spec", "relatedImages")):
        if (image := related.get("image")) and (reason := image_objection(str(image))):
            path: KeyPath = ["spec", "relatedImages", index, "image"]
            message = f"opm refuses the related image {image!r}: {reason}"
            yield problem_at("error", csv, path, message, "write it as registry.example/team/name:tag")


def _unknown_crds(csv: Document, crds: Sequence[Manifest]) -> Iterator[Problem]:
    shipped = {(str(dig(crd, "spec", "names", "plural")), api) for crd in crds for api in crd_apis(crd)}
    for role in ("owned", "required"):
        entries = dig(csv.value, "spec", "customresourcedefinitions", role)
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            name, version, kind = (str(dig(entry, key) or "") for key in ("name", "version", "kind"))
            plural, dot, group = name.partition(".")
            path: KeyPath = ["spec", "customresourcedefinitions", role, index]
            if not dot:
                message = f"{quoted(name)} is not the name of a CRD"
                yield problem_at("error", csv, path, message, "write it as PLURAL.GROUP")
            elif role == "owned" and (plural, api := Api(group, version, kind)) not in shipped:
                message = f"the CSV owns {api} as {name}, but no CRD in the bundle defines it"
                yield problem_at("error", csv, path, message, "add the CRD to manifests/, or stop owning it")


def csv_metadata(csv: Manifest) -> Manifest:
    """The value of the olm.csv.metadata property that stands for the CSV."""
    fields: dict[str, Any] = {name: dig(csv, "spec", key) for name, key in _SPEC_FIELDS.items()}
    fields |= {name: dig(csv, "metadata", name) for name in ("annotations", "labels")}
    return {name: fields[name] for name in sorted(fields) if fields[name]}


def csv_icon(csv: Manifest) -> Manifest:
    """The CSV's first icon, as an olm.package holds it. It is empty if that is missing or not base64."""
    for icon in listed(csv, "spec", "icon")[:1]:
        with suppress(ValueError):
            if data := decoded(str(icon.get("base64data") or "")):
                return {
                    "base64data": base64.b64encode(data).decode(),
                    "mediatype": icon.get("mediatype") or "",
                }
    return {}


def _related_images(csv: Manifest, own: str) -> list[Blob]:
    """The images that the CSV lists, those that its pods run, and the bundle's own."""
    entries = listed(csv, "spec", "relatedImages")
    named = {(str(entry.get("image") or ""), str(entry.get("name") or "")) for entry in entries}
    unnamed = {*related_images(csv), own} - {image for image, _ in named}
    pairs = sorted(named | {(image, "") for image in unnamed})
    return [{"name": name, "image": image} for image, name in pairs if image]
