"""Which files make up a catalog, walked as opm walks its folder, and where the bundles are among them."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kubectl_olm.documents.document import SUFFIXES
from kubectl_olm.errors import unopenable

IGNORE_FILE = ".indexignore"
_GO_SYNTAX = re.compile(
    r"\\(.)|\[(\^?)((?:\\.|[^]\\])++)\]|([\\[])"
)  # An escape, a class, or half of either.
CI_FILE = "ci.yaml"


def catalog_files(path: Path) -> list[Path]:
    """The file itself, or every file below the folder that no .indexignore excludes, hidden ones too."""
    try:
        path.stat()
        if not path.is_dir():
            return [path]
        found = list(map(Path, _walk(str(path))))
        rules = [(file.parent, list(_patterns(file))) for file in found if file.name == IGNORE_FILE]
    except OSError as error:
        raise unopenable(error.filename or path, error) from None
    return [file for file in found if file.name != IGNORE_FILE and not _is_ignored(file, rules)]


def _walk(folder: str) -> Iterator[str]:
    """In order of name. A link to a folder is not followed: opm takes it for a file, and fails."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path)
        else:
            yield entry.path


class _Pattern(NamedTuple):
    """A line of an .indexignore, which opm reads much as git would.

    It is matched one name at a time, by fnmatch, which never backtracks. A gitignore library's regular
    expression can take years on a line with a dozen stars.
    """

    steps: list[str]
    brings_back: bool
    only_folders: bool

    def matches(self, names: Sequence[str]) -> bool:
        """Whether it matches the file that these names lead to, or a folder on the way."""
        names = names[:-1] if self.only_folders else names
        if len(self.steps) == 1:
            return any(fnmatchcase(name, self.steps[0]) for name in names)
        rest, at_any_depth, matched = iter(names), False, False
        for step in self.steps:
            if step in ("", "**"):
                at_any_depth = step == "**"
                continue
            candidates = rest if at_any_depth else islice(rest, 1)
            if "**" in step or not any(fnmatchcase(name, step) for name in candidates):
                return False
            at_any_depth, matched = False, True
        return matched


def _patterns(file: Path) -> Iterator[_Pattern]:
    for line in map(str.strip, file.read_text(encoding="utf-8", errors="replace").split("\n")):
        if line and not line.startswith("#"):
            with suppress(ValueError):  # To opm, a malformed pattern matches nothing.
                steps = line.removeprefix("!").removesuffix("/").split("/")
                yield _Pattern(
                    [_GO_SYNTAX.sub(_for_fnmatch, step) for step in steps], line[0] == "!", line[-1] == "/"
                )


def _for_fnmatch(found: re.Match[str]) -> str:
    escaped, negated, members, unfinished = found.groups()
    if unfinished:
        raise ValueError("the pattern ends inside an escape or a class")
    if escaped:
        return f"[{escaped}]" if escaped in "*?[" else escaped
    members = members.replace("\\", "")
    # To Go, only ^ negates a class.
    return f"[{'!' * bool(negated)}{members.lstrip('!')}{'!' * members.startswith('!')}]"


def _is_ignored(file: Path, rules: list[tuple[Path, list[_Pattern]]]) -> bool:
    """The last match wins, and unlike in git it can bring back a file of an excluded folder."""
    for folder, patterns in reversed(rules):
        if file.parts[: len(folder.parts)] == folder.parts:
            for pattern in reversed(patterns):
                if pattern.matches(file.parts[len(folder.parts) :]):
                    return not pattern.brings_back
    return False


class BundleFiles(NamedTuple):
    folder: Path
    manifests: list[Path]
    metadata: list[Path]
    ci: list[Path]  # The package's, if it has one.
    passed_over: list[Path]  # The hidden files and subfolders of manifests/, which opm does not read.

    @property
    def files(self) -> list[Path]:
        return self.manifests + self.metadata + self.ci


def find_bundles(root: Path, files: Iterable[Path], look_above: bool = False) -> list[BundleFiles]:
    """Return the bundles among all the files below `root`. `look_above` lets a ci.yaml beside it count.

    A bundle to which links lead counts once, under its own path if that is below the root.
    """
    depth = len(root.parts) + 2
    marks = (file for file in _through_links(root, files) if len(file.parts) >= depth and _marks_bundle(file))
    folders: dict[Path, Path] = {}
    for folder in dict.fromkeys(file.parents[1] for file in marks):
        folders.setdefault(folder.resolve(), folder)
    return [bundle_at(folder, with_ci=look_above or folder != root) for folder in folders.values()]


def _through_links(root: Path, files: Iterable[Path]) -> Iterator[Path]:
    """Yield the files, and then those of each folder that one of them links to. No link leads up."""
    waiting, followed = deque(files), {root.resolve(), *root.resolve().parents}
    while waiting:
        file = waiting.popleft()
        if file.name.endswith(SUFFIXES) or not file.is_dir():
            yield file
        elif file.resolve() not in followed:
            followed.add(file.resolve())
            waiting += catalog_files(file)


def bundle_at(folder: Path, with_ci: bool = False) -> BundleFiles:
    ci = (folder / ".." if folder.name in ("", "..") else folder.parent) / CI_FILE
    found = [ci] if with_ci and ci.is_file() else []
    manifests, passed_over = _listing(folder / "manifests")
    return BundleFiles(folder, manifests, _listing(folder / "metadata")[0], found, passed_over)


def _marks_bundle(file: Path) -> bool:
    """Either half will do, so that a bundle that lacks the other is told so."""
    folder, name = file.parts[-2:]
    if folder == "metadata":
        return name in ("annotations.yaml", "annotations.yml")
    return folder == "manifests" and (
        "clusterserviceversion" in name or (file.parents[1] / "metadata").is_dir()
    )


def _listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files that opm reads, and the rest."""
    try:
        entries = sorted(folder.iterdir() if folder.is_dir() else (), key=str)
        files = [entry for entry in entries if entry.name[0] != "." and entry.is_file()]
        return files, [entry for entry in entries if entry not in files]
    except OSError as error:
        raise unopenable(folder, error) from None
