"""The lock beside an operators.yaml."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from kubectl_olm.documents.authored import read_authored, refuse_newer
from kubectl_olm.documents.limits import DOCUMENT, LIMIT_EXCEEDED
from kubectl_olm.documents.write import to_yaml
from kubectl_olm.errors import RefusedError, UsageError
from kubectl_olm.hints import Hint
from kubectl_olm.lock.format import LOCK_VERSION, lock_document, lock_from
from kubectl_olm.model.lock import Lock
from kubectl_olm.sources.origins import rebased

_HEADER = "# Written by `kubectl olm lock`. Commit it, and do not edit it.\n"
_RECOVERY = (
    "a lock is not edited or merged by hand: restore it from Git (after a conflict, either side's),"
    " and run `kubectl olm lock` again"
)


def lock_path(file: Path) -> Path:
    return file.with_suffix(".lock")


def read_lock(path: Path) -> Lock | None:
    if not os.path.lexists(path):
        return None
    try:
        document = read_authored(path, "lock", partial(refuse_newer, key="lockVersion", newest=LOCK_VERSION))
        return lock_from(document.value)
    except RefusedError as error:
        if error.code == "invalid-file":
            error.hints = (Hint(_RECOVERY),)
        raise
    except ValueError as error:
        raise RefusedError("invalid-file", f"{path} is damaged: {error}", _RECOVERY) from None


def read_other_lock(path: Path, base: Path = Path()) -> Lock:
    """The lock that a flag names, by its own path or its file's, with sources relative to `base`."""
    lock = read_lock(lock_path(path) if path.suffix in (".yaml", ".yml") else path)
    if lock is None:
        raise UsageError(
            "cannot-open", f"there is no lock at {path}", "check the path, or lock that file first"
        )
    catalogs = (
        replace(catalog, source=catalog.source and rebased(catalog.source, path.parent, base))
        for catalog in lock.catalogs
    )
    return replace(lock, catalogs=tuple(catalogs))


def lock_text(lock: Lock) -> str:
    text = _HEADER + to_yaml(lock_document(lock))
    if len(text.encode()) > DOCUMENT.size:
        message = f"the lock would pass {DOCUMENT.size >> 20} MiB, and could not be read again"
        history = "or, if it has earlier hops, drop them with `lock --forget-history`"
        raise RefusedError(LIMIT_EXCEEDED, message, "use a catalog whose bundles are images", history)
    return text
