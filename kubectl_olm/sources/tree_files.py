"""A rendered tree on disk. Only files that start with our header are read, replaced or deleted."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from kubectl_olm.errors import RefusedError, UsageError, unopenable
from kubectl_olm.render.tree import header
from kubectl_olm.sources.writing import write_files


class FileChange(NamedTuple):
    path: str
    old: str  # Empty where there is no file.
    new: str

    @property
    def action(self) -> Literal["created", "updated", "deleted"]:
        return "updated" if self.old and self.new else "created" if self.new else "deleted"


def tree_changes(folder: Path, files: Mapping[str, str]) -> list[FileChange]:
    """Return what would change, with deletions last. Raise where somebody else's file is in the way."""
    try:
        if folder.exists() and not folder.is_dir():
            raise UsageError("cannot-write", f"{folder} is not a folder", "name a folder for --output-dir")
        ours = _our_files(folder)
        for name in files:
            if name not in ours:
                _require_room(folder, name)
    except OSError as error:
        raise unopenable(error.filename or folder, error) from None
    every = (FileChange(name, ours.get(name, ""), files.get(name, "")) for name in {**files, **ours})
    return [change for change in every if change.old != change.new]


def write_tree(folder: Path, changes: Sequence[FileChange]) -> None:
    obsolete = [folder / change.path for change in changes if not change.new]
    write_files([(folder / change.path, change.new) for change in changes if change.new], obsolete)
    for path in obsolete:
        with suppress(OSError):  # It stays if somebody keeps a file of their own there.
            path.parent.rmdir()


def _our_files(folder: Path) -> dict[str, str]:
    found = {}
    for path in sorted([*folder.glob("kustomization.yaml"), *folder.glob("*/*.yaml")]):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and not _link_to(folder, name):
            # A checkout with CRLF line ends or a byte-order mark is the same tree.
            with path.open(encoding="utf-8-sig", errors="replace") as stream:
                if (first := stream.readline(1000)) == header(name):
                    found[name] = first + stream.read()
    return found


def _link_to(folder: Path, name: str) -> Path | None:
    """Find a symbolic link on the way from the folder to the file, which could lead out of it."""
    return next(
        (path for path in (folder / name.partition("/")[0], folder / name) if path.is_symlink()), None
    )


def _require_room(folder: Path, name: str) -> None:
    path, link = folder / name, _link_to(folder, name)
    if link:
        problem = f"{link} is a symbolic link"
    elif path.parent.is_file():
        problem = f"{path.parent} is a file, where a folder has to go"
    elif path.exists():
        problem = f"{path} was not written by kubectl olm"
    else:
        return
    hint = "move it away, or render into a folder of its own and name that in your kustomization.yaml"
    raise RefusedError("foreign-file", f"{problem}, so nothing was changed", hint)
