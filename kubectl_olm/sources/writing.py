"""The one way to write files: whole, or not at all."""

import glob
import os
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from kubectl_olm.errors import UsageError

_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def write_file(path: Path, text: str, private: bool = False) -> None:
    """Write through a symbolic link, as an editor would. Only its owner may read a private file."""
    write_files([(Path(os.path.realpath(path)) if path.is_symlink() else path, text)], private=private)


def write_files(
    texts: Iterable[tuple[Path, str | bytes]], obsolete: Iterable[Path] = (), private: bool = False
) -> None:
    """No file changes until all are staged beside their places. Then they are renamed, in this order.

    The texts may be made on the way, so that one goes to the disk while the next is made.
    """
    path, staged = Path(), {}
    try:
        with _stop_signals_deferred() as stops, ExitStack() as undo:
            for path, text in texts:
                staged[path] = _stage(path, text, undo, private)
                if stops:
                    return  # All is undone, and then the signal has its effect.
            for path in staged:
                staged[path].replace(path)
            undo.pop_all()
            for path in obsolete:
                path.unlink()
    except OSError as error:
        message = f"cannot write {path}: {error.strerror}"
        raise UsageError("cannot-write", message, "check the path, its access and the free space") from None


def left_staged(path: Path) -> list[Path]:
    """Return what runs that were killed outright had staged for the path."""
    return sorted(path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"))


def _stage(path: Path, text: str | bytes, undo: ExitStack, private: bool) -> Path:
    if path.exists() and not path.is_file():
        raise UsageError("cannot-write", f"cannot write {path}: it is no regular file", "name another path")
    for folder in reversed(path.parents):
        if not folder.is_dir():
            folder.mkdir()
            undo.callback(_remove_if_empty, folder)
    staged = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    with open(staged, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as stream:
        undo.callback(staged.unlink, missing_ok=True)
        if path.exists() and not private:
            shutil.copymode(path, staged)
        stream.write(text.encode() if isinstance(text, str) else text)
        stream.flush()
        os.fsync(stream.fileno())
    return staged


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _stop_signals_deferred() -> Iterator[list[int]]:
    """Yield the list of those that have come. One that is ignored, as under nohup, stays so."""
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in _STOP_SIGNALS
        if signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
