"""The entry point: from arguments to a command, and from its failure to an exit code.

All else is imported inside the functions, where a Ctrl-C is already caught.
"""

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from kubectl_olm.errors import OlmError, RefusedError, UnavailableError, UsageError, redacted, unopenable

DEBUG_VARIABLE = "KUBECTL_OLM_DEBUG"
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # What a shell reports for SIGINT and SIGPIPE.


class InternalError(OlmError):
    """A bug of ours, which no script must take for an answer."""


def main() -> None:
    # A catalog is millions of objects with no cycles, which the default threshold would scan again and again.
    gc.set_threshold(1_000_000, 50, 100)
    nowhere = io.TextIOWrapper(io.BytesIO())  # For a stream that is closed, as by `>&-`.
    sys.stdin, sys.stdout, sys.stderr = (given or nowhere for given in (sys.stdin, sys.stdout, sys.stderr))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    status = 70
    atexit.register(lambda: _leave_threads(status))  # The first to be registered is the last to run.
    try:
        status = _run_to_the_end(sys.argv[1:])
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except SystemExit as stop:  # As on SIGTERM.
        status = int(stop.code or 0)
    except OSError as error:  # There is nowhere left to say it.
        _drop_output(1, 2)
        status = _PIPE_CLOSED if isinstance(error, BrokenPipeError) else 2
    gc.freeze()
    sys.exit(status)


def _leave_threads(status: int) -> None:
    """End at once if a watch or request is still open. OpenSSL's clean-up would free what its thread uses."""
    threading = sys.modules.get("threading")
    if threading and threading.active_count() > 1:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


def run(words: Sequence[str]) -> int:
    from kubectl_olm.cli import terminal
    from kubectl_olm.cli.commands import overview
    from kubectl_olm.cli.hints import cluster_flags
    from kubectl_olm.cli.words import split_command

    cluster_flags.set(())
    if words and words[0] == "__complete":
        from kubectl_olm.cli.complete import complete

        terminal.out("\n".join(complete(words[1:])))
        return 0
    name = ""
    try:
        name, rest = split_command(words)
        if name in ("", "catalog"):
            terminal.out(overview(name))
            return 0
        from kubectl_olm.cli.parser import invoke
        from kubectl_olm.progress import while_silent

        with while_silent(f"kubectl olm {name}"):
            return invoke(name, rest)
    except OlmError as error:
        return _report(error, words, compares=name in ("diff", "catalog diff") or "--check" in words)


def exit_code(error: OlmError, compares: bool) -> int:
    """For a command that compares, 1 is kept for "differs"."""
    if isinstance(error, InternalError):
        return 70  # EX_SOFTWARE
    if isinstance(error, UnavailableError):
        return 3
    return 1 if isinstance(error, RefusedError) and not compares else 2


def _run_to_the_end(words: Sequence[str]) -> int:
    """With the output written, and a message for what no command has foreseen."""
    interrupts = _noted_interrupts()
    try:
        status = run(words)
        sys.stdout.flush()
    except Exception as error:
        if isinstance(error, BrokenPipeError):
            raise
        if interrupts:
            return _INTERRUPTED
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            _drop_output(1)
            message = f"cannot write {error.filename or 'the output'}: {error.strerror}"
            return _report(UsageError("cannot-write", message, "make room, and run the command again"), words)
        if isinstance(error, OSError) and error.filename:  # Even a look at a path's status can be refused.
            return _report(unopenable(error.filename, error), words)
        if isinstance(error, MemoryError):
            hint = "check that no input is endless, and give a smaller one or more memory"
            return _report(UsageError("limit-exceeded", "there is not enough memory", hint), words)
        return _report(_as_bug(error), words)
    return status


def _noted_interrupts() -> list[int]:
    """Return a list that gets each Ctrl-C, of which an import or native code can make another error."""
    import signal

    interrupts = []

    def interrupt(number: int, _: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # A background job ignores it.
        signal.signal(signal.SIGINT, interrupt)
    return interrupts


def _as_bug(error: Exception) -> InternalError:
    import traceback

    said = redacted(" ".join(str(error).split()))
    message = f"this is a bug in kubectl olm: {type(error).__name__}: {said[:200]}"
    hint = f"please report it, with what the command prints when {DEBUG_VARIABLE}=1 is set"
    trace = "".join(traceback.format_exception(error)) if os.environ.get(DEBUG_VARIABLE) else ""
    return InternalError("internal", message, hint, details=trace.splitlines())


def _report(error: OlmError, words: Sequence[str], compares: bool = False) -> int:
    from kubectl_olm.cli import terminal
    from kubectl_olm.cli.words import asks_for

    terminal.fail(error, as_json=asks_for(words, "json"))
    return exit_code(error, compares)


def _drop_output(*descriptors: int) -> None:
    """Python flushes once more at exit, and would fail again."""
    for descriptor in descriptors:
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
