"""A file-based catalog on disk, read as opm reads it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from kubectl_olm.documents.document import SUFFIXES
from kubectl_olm.documents.limits import LIMIT_EXCEEDED
from kubectl_olm.documents.read import CATALOG, Document, read_past_errors
from kubectl_olm.errors import unopenable
from kubectl_olm.fbc.load import STRAY_FILE
from kubectl_olm.model.report import Problem
from kubectl_olm.sources.walk import IGNORE_FILE, catalog_files


def read_catalog(path: Path) -> Iterator[Document | Problem]:
    """Every document of the catalog, and a Problem for each that cannot be read."""
    return documents_in(path, catalog_files(path))


def documents_in(root: Path, files: list[Path]) -> Iterator[Document | Problem]:
    in_git = False
    for file in files:
        if file == root:
            yield from _read(file)
        elif not file.is_file():  # Reading a pipe or a device might never end.
            message = "this is not a regular file, but a link to a folder or to nothing, or a special file"
            fix = f"put the files themselves here, or add `{file.name}` to {root / IGNORE_FILE}"
            yield Problem("error", STRAY_FILE, str(file), 1, message, fix)
        elif file.suffix.lower() in SUFFIXES and not file.name.startswith("._"):
            yield from _read(file)
        elif ".git" not in file.relative_to(root).parts:
            yield from _unless_stray(_read(file), "this file", file.name, root)
        elif not in_git:  # One problem stands for the whole folder.
            for found in _unless_stray(_read(file), "the .git folder", ".git", root):
                in_git = isinstance(found, Problem)
                yield found


def _read(file: Path) -> Iterator[Document | Problem]:
    try:
        with file.open("rb", buffering=0) as stream:
            yield from read_past_errors(stream, str(file), CATALOG)
    except OSError as error:
        raise unopenable(file, error) from None


def _unless_stray(
    documents: Iterable[Document | Problem], subject: str, pattern: str, root: Path
) -> Iterator[Document | Problem]:
    """A file that neither is named like a catalog nor starts like one is a single problem."""
    rest = iter(documents)
    first = next(rest, None)
    if first is None:
        return
    if _is_blob(first) or (isinstance(first, Problem) and first.code == LIMIT_EXCEEDED):
        yield first
        yield from rest
        return
    message = f"opm reads every file in the folder, and {subject} is not catalog data"
    if isinstance(first, Problem):
        message += f" ({first.message})"
    fix = f"add `{pattern}` to {root / IGNORE_FILE}, or move it out of the catalog"
    yield Problem("error", STRAY_FILE, first.file, first.line, message, fix)


def _is_blob(found: Document | Problem) -> bool:
    return (
        isinstance(found, Document)
        and isinstance(found.value, dict)
        and "schema" in map(str.casefold, found.value)
    )
