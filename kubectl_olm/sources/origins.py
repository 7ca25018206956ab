"""What a SOURCE names: files, an image in a folder, or an image in a registry."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from kubectl_olm.errors import UsageError, did_you_mean
from kubectl_olm.model.image import ImageReference
from kubectl_olm.model.names import dns_label
from kubectl_olm.resources import CATALOGS, typed_path

OPERATORHUB = "quay.io/operatorhubio/catalog:latest"
_ALIASES = {"examples": str(CATALOGS / "examples"), "operatorhub": OPERATORHUB}
_FILE_SUFFIX = re.compile(r"\.(json|jsonl|yaml|yml)$", re.IGNORECASE)
_PATH_START = re.compile(r"[./\\~]|[a-zA-Z]:[/\\]")
_LOGIN = re.compile(r"^(\w+://[^/@]*|(\w+://)?[^/:]{2,}:(?!//).*)@(?=[\w.-]+(:\d+)?(/|$))(?!sha\d+:)")
_HOST = re.compile(r"(localhost|\d+(\.\d+){3}|[\w.-]+\.[a-zA-Z]{2,})/")


class LayoutImage(NamedTuple):
    folder: Path
    tag: str


Origin = Path | LayoutImage | ImageReference


def origin_of(source: str, base: Path = Path()) -> Origin:
    """Return what a source names. An alias wins over a folder, and what is on disk over an image."""
    text = _ALIASES.get(source, source)
    if text.startswith("oci:"):
        folder, tag = _split_layout(text, base)
        return LayoutImage(base / typed_path(folder), tag)
    path = base / typed_path(text)
    if text and source != "operatorhub" and os.path.lexists(path):
        return path
    if _LOGIN.match(text):
        message = f"{_LOGIN.sub('', text)} is written with a password, which a source cannot have"
        raise UsageError("bad-source", message, "leave it out, and run `docker login` (or podman's) first")
    if not _looks_like_image(text, base):
        raise UsageError(
            "cannot-open",
            f"cannot open {path if text else 'an empty source'}: no such file or folder",
            *did_you_mean(source, _ALIASES),
            "a source is a path, oci:DIR, examples, operatorhub, or an image with its registry or tag",
        )
    try:
        return ImageReference.parse(text.removeprefix("docker://"))
    except ValueError as error:
        message = f"{source} is no file or folder, and no image either: {error}"
        raise UsageError(
            "bad-source", message, "write an image as registry.example/team/catalog:v1"
        ) from None


def rebased(source: str, folder: Path, base: Path) -> str:
    """Rewrite a source that is relative to `folder` to be relative to `base`."""
    scheme = "oci:" if source.startswith("oci:") else ""
    path = source.removeprefix(scheme).removeprefix("//" if scheme else "")
    fixed = source in _ALIASES or typed_path(path).is_absolute()
    if folder == base or fixed or (not scheme and _looks_like_image(source, folder)):
        return source
    relative = Path(os.path.relpath(folder.resolve() / path, base.resolve())).as_posix()
    return scheme + (relative if relative.startswith("../") else f"./{relative}")


def default_name(source: str) -> str:
    """Return the last part of the path or repository, without tag or extension, as a DNS label."""
    if source.startswith("oci:"):
        source = _split_layout(source, Path())[0]
    elif _looks_like_image(source, Path()):
        source = re.sub(r"[:@][^/]*$", "", _LOGIN.sub("", source))
    last = Path(os.path.normpath(Path.cwd() / typed_path(source))).name
    return dns_label(_FILE_SUFFIX.sub("", last)) or "catalog"


def _looks_like_image(text: str, base: Path) -> bool:
    """Tell an image from a path. A mistyped path must never be sent to a registry."""
    if _PATH_START.match(text) or _FILE_SUFFIX.search(text) or text.endswith("/"):
        return False
    return ":" in text or (bool(_HOST.match(text)) and not os.path.lexists(base / text.partition("/")[0]))


def _split_layout(source: str, base: Path) -> tuple[str, str]:
    text = source.removeprefix("oci:").removeprefix("//")
    drive, rest = os.path.splitdrive(text)
    folder, _, tag = rest.partition(":")
    return (text, "") if os.path.lexists(base / text) else (drive + folder, tag)
