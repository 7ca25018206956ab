"""opm's rules for one bundle, beyond its schema. What is empty here, the schema has reported."""

import re
from collections.abc import Iterator
from typing import Any

from kubectl_olm.documents.limits import LIMIT_EXCEEDED, UnreadableError
from kubectl_olm.documents.locate import KeyPath
from kubectl_olm.documents.read import CATALOG
from kubectl_olm.fbc.blobs import Blob, PropertiesByType
from kubectl_olm.fbc.draft import Fault
from kubectl_olm.fbc.inline import decoded
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.image import image_objection
from kubectl_olm.model.names import quoted
from kubectl_olm.model.version import Version

_JSON_START = re.compile(rb"\s*\{")


def bundle_faults(blob: Blob, bundle: Bundle, properties: PropertiesByType) -> Iterator[Fault]:
    name = bundle.name
    if objects := properties.get("olm.bundle.object"):
        for index, value in objects.items():
            yield from _object_faults((value or {}).get("data"), ("properties", index, "value", "data"), name)
    elif not bundle.image:
        fix = "set image to its bundle image, or add its manifests as olm.bundle.object properties"
        yield Fault(("image",), "no-image", f"{name} has neither an image nor inline manifests", fix)
    if bundle.image and (reason := image_objection(bundle.image)):
        message = f"{name} has the image {quoted(bundle.image, 300)}, which is not a valid reference"
        yield Fault(("image",), "invalid-image", message, f"correct it: {reason}")
    if bundle.related_images:
        yield from _related_image_faults(blob["relatedImages"], name)
    if len(described := properties.get("olm.csv.metadata", ())) > 1:
        message = f"{name} has more than one olm.csv.metadata property, so opm cannot serve the catalog"
        yield Fault(("properties", [*described][1]), "repeated-metadata", message, "keep only one", "warning")
    if identities := properties.get("olm.package"):
        first, *others = identities
        yield from _identity_faults(bundle, identities[first] or {}, ("properties", first, "value"))
        if others:
            message = f"{name} has more than one olm.package property"
            fix = "keep only the one with its package and version"
            yield Fault(("properties", others[0]), "package-property", message, fix)
    elif blob.get("properties") is not None:
        fix = "add {type: olm.package, value: {packageName: ..., version: ...}} to its properties"
        yield Fault(("properties",), "package-property", f"{name} has no olm.package property", fix)


def _identity_faults(bundle: Bundle, value: Blob, path: KeyPath) -> Iterator[Fault]:
    name, package = bundle.name, bundle.package
    named, version, release = value.get("packageName"), value.get("version"), value.get("release")
    if named and named != package:
        message = f"{name} is in package {quoted(package)}, but its olm.package property says {quoted(named)}"
        yield Fault((*path, "packageName"), "package-property", message, "make the two the same")
    if version and version != bundle.version.text:  # The bundle has what could be made of it.
        message = f"{name} has the version {quoted(version)}, which is not a strict semantic version"
        yield Fault((*path, "version"), "invalid-version", message, _version_fix(version))
    elif version and release:
        yield from _release_faults(name, f"{package}-v{version}-{release}", version, release, path)


def _version_fix(version: str) -> str:
    try:
        return f"write {Version.tolerant(version)}"
    except ValueError:
        return "write three numbers, as in 1.2.3 or 1.2.3-rc.1, with no v and no leading zeros"


def _release_faults(name: str, due: str, version: str, release: str, path: KeyPath) -> Iterator[Fault]:
    if "+" in release or not is_version(f"0.0.0-{release}"):
        fix = "write letters, digits and dashes, with dots between the parts and no leading zeros"
        yield Fault((*path, "release"), "invalid-release", f"{name} has the release {quoted(release)}", fix)
    elif "+" in version:
        message = f"{name} has both a release and build metadata in its version"
        yield Fault((*path, "version"), "invalid-release", message, "remove the + and what follows it")
    elif name != due:
        message = f"{name} has a release, and so must be named {due}"
        yield Fault(("name",), "invalid-release", message, "rename it, here and in its channels")


def is_version(text: str) -> bool:
    try:
        Version.parse(text)
    except ValueError:
        return False
    return True


def _related_image_faults(images: list[Blob | None], name: str) -> Iterator[Fault]:
    for index, related in enumerate(images):
        if related and (image := related.get("image")) and (reason := image_objection(image)):
            entry = f"relatedImages[{index}]" + (f" ({related['name']})" if related.get("name") else "")
            message = f"{entry} of {name} is {quoted(image, 300)}, which is not a valid reference"
            yield Fault(("relatedImages", index, "image"), "invalid-image", message, f"correct it: {reason}")


def _object_faults(data: Any, path: KeyPath, name: str) -> Iterator[Fault]:
    if not isinstance(data, str):
        return
    try:
        manifest = decoded(data)
        if not _JSON_START.match(manifest):
            from kubectl_olm.documents import yaml_stream

            yaml_stream.parse(manifest, "", 1, CATALOG)
    except ValueError:
        yield not_base64(path, f"an olm.bundle.object of {name}")
    except UnreadableError as error:
        code = LIMIT_EXCEEDED if error.code == LIMIT_EXCEEDED else "invalid-object"
        message = f"in an olm.bundle.object of {name}, at its line {error.offset + 1}, {error.message}"
        yield Fault(path, code, message, f"{error.fix}, and encode it again")


def not_base64(path: KeyPath, subject: str) -> Fault:
    fix = "encode it again with `base64`, and keep any = at its end"
    return Fault(path, "invalid-base64", f"{subject} is not padded base64", fix)
