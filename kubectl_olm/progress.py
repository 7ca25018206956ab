"""Progress on a terminal, for whatever takes long enough to be noticed. Safe to use from several threads."""

import atexit
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

DELAY_SECONDS = 0.7  # With the start of the program, about a second.

_lock = threading.Lock()
_display: "Progress | None" = None  # One for all tasks, while any of them shows.


@contextmanager
def working(description: str, size: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a line on stderr while the block lasts. Yield a function that counts bytes towards `size`.

    The line is erased at the end, so the block must print nothing.
    """
    task = _Task(description, size)
    if not _has_screen():
        yield task.advance
        return
    timer = threading.Timer(DELAY_SECONDS, task.show)
    timer.daemon = True
    timer.start()
    try:
        yield task.advance
    finally:
        timer.cancel()
        timer.join()
        task.hide()


@contextmanager
def while_silent(description: str) -> Iterator[None]:
    """Show a line whenever the block has printed nothing for a while. Its results take the line away."""
    if not _has_screen():
        yield
        return
    with (
        redirect_stdout(_Output(sys.stdout, resumes=False)),
        redirect_stderr(_Output(sys.stderr, resumes=True)),
        _silence.filled_with(description),
    ):
        yield


def standing_back() -> AbstractContextManager[None]:
    """Take that line away while the block lasts, since another program may ask the user something."""
    return _silence.broken(resume=True)


def _has_screen() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


class _Task:
    def __init__(self, description: str, size: int | None) -> None:
        self._description = "".join(filter(str.isprintable, description))
        self._size, self._done = size, 0
        self._id: TaskID | None = None

    def advance(self, count: int) -> None:
        self._done += count
        if self._id is not None and _display:
            _display.update(self._id, completed=self._done)

    def show(self) -> None:
        global _display
        with _lock:
            _display = _display or _started_display()
            self._id = _display.add_task(self._description, total=self._size, completed=self._done)

    def hide(self) -> None:
        global _display
        with _lock:
            if self._id is not None and _display:
                _display.remove_task(self._id)
                if not _display.tasks:
                    _display.stop()
                    _display = None


class _Silence:
    """The line of the command as a whole, which shows only while nobody else uses the terminal."""

    def __init__(self) -> None:
        self._lock, self._line = threading.RLock(), ExitStack()
        self._description, self._speakers = "", 0

    @contextmanager
    def filled_with(self, description: str) -> Iterator[None]:
        try:
            with self.broken(resume=True):
                self._description = description
            yield
        finally:
            with self.broken(resume=False):
                self._description = ""

    @contextmanager
    def broken(self, resume: bool) -> Iterator[None]:
        with self._lock:
            self._speakers += 1
            self._line.close()
        try:
            yield
        finally:
            with self._lock:
                self._speakers -= 1
                if resume and self._description and not self._speakers:
                    self._line.enter_context(working(self._description))


class _Output:
    """A stream that breaks the silence. Text with no line break, such as a question, is never drawn over."""

    def __init__(self, stream: TextIO, resumes: bool) -> None:
        self.stream, self._resumes = stream, resumes

    def write(self, text: str) -> int:
        with _silence.broken(resume=self._resumes and text.endswith("\n")):
            return self.stream.write(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        self.stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def _started_display() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

    description = TextColumn("{task.description}", markup=False)
    display = Progress(
        *(SpinnerColumn(), description, TaskProgressColumn(), TimeElapsedColumn()),
        console=Console(file=sys.stderr.stream if isinstance(sys.stderr, _Output) else sys.stderr),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    display.start()
    atexit.register(display.stop)  # Ctrl-C leaves other threads' tasks behind, and the cursor hidden.
    return display


_silence = _Silence()
if sys.platform != "win32":  # A child would wait for ever on a module that the display was just importing.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
