"""The name of a container image, by the rules that Docker and opm share."""

from __future__ import annotations

import re
from dataclasses import dataclass

_LABEL = r"[a-zA-Z0-9]++(?:-++[a-zA-Z0-9]++)*+"
_PART = r"[a-z0-9]++(?:(?:__|[._]|-++)[a-z0-9]++)*+"
# A first part with an underscore is no host, but passes as a part of the path.
_NAME = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*+(?::[0-9]++)?|{_PART})(?:/{_PART})++")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_USUAL = re.compile(
    rf"[a-z0-9]++(?:[.-][a-z0-9]++)++(?:/{_PART})++(?::{_TAG.pattern})?(?:@sha256:[0-9a-f]{{64}})?", re.ASCII
)
_HEX = re.compile(r"[0-9a-f]*")
_DIGEST_LENGTHS = {"sha256": 64, "sha384": 96, "sha512": 128}
_LONGEST_NAME = 255


@dataclass(frozen=True, slots=True)
class ImageReference:
    registry: str
    repository: str
    tag: str = ""
    digest: str = ""

    @staticmethod
    def parse(text: str) -> ImageReference:
        """Read a reference, where `redis` is `docker.io/library/redis`, or raise ValueError."""
        if "://" in text:
            raise ValueError("an image reference has no scheme such as https://")
        if len(text) == 64 and _HEX.fullmatch(text):
            raise ValueError("64 hex digits are an image's ID, not its name")
        named, at, digest = text.partition("@")
        name, colon, tag = named.rpartition(":")
        if not colon or "/" in tag:  # A colon before a slash is that of a port.
            name, colon, tag = named, "", ""
        registry, repository = _name_parts(name)
        if colon and not _TAG.fullmatch(tag):
            raise ValueError("a tag is up to 128 letters, digits, _ . and -, and starts with neither . nor -")
        if at:
            _check_digest(digest)
        return ImageReference(registry, repository, tag, digest)

    def __str__(self) -> str:
        tag, digest = self.tag and f":{self.tag}", self.digest and f"@{self.digest}"
        return f"{self.registry}/{self.repository}{tag}{digest}"


def image_objection(text: str) -> str:
    """Why the text is not a reference, or nothing."""
    # A catalog has thousands, and parsing is slower. A name can grow by docker.io/ or library/.
    if len(text) <= _LONGEST_NAME - 10 and _USUAL.fullmatch(text):
        return ""
    try:
        ImageReference.parse(text)
    except ValueError as error:
        return str(error)
    return ""


def _split_registry(named: str) -> tuple[str, str]:
    registry, slash, rest = named.partition("/")
    if not slash or not ("." in registry or ":" in registry or registry == "localhost"):
        registry, rest = "docker.io", named
    if registry in ("docker.io", "index.docker.io"):
        return "docker.io", rest if "/" in rest else f"library/{rest}"
    return registry, rest


def _name_parts(typed: str) -> tuple[str, str]:
    registry, repository = _split_registry(typed)
    name = f"{registry}/{repository}"
    if len(name) > _LONGEST_NAME:
        raise ValueError(f"the name is longer than {_LONGEST_NAME} characters")
    if _NAME.fullmatch(name):
        return registry, repository
    if repository != repository.lower():
        raise ValueError("the repository's name must be lowercase")
    raise ValueError("it is not of the form registry/repository:tag, in letters, digits and . _ -")


def _check_digest(digest: str) -> None:
    algorithm, _, digits = digest.partition(":")
    length = _DIGEST_LENGTHS.get(algorithm)
    if not length:
        raise ValueError("a digest starts with sha256:, sha384: or sha512:")
    if not _HEX.fullmatch(digits):
        raise ValueError("a digest is written in lowercase hex digits")
    if len(digits) != length:
        raise ValueError(f"a {algorithm} digest has {length} hex digits, not {len(digits)}")
