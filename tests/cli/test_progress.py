"""A command that is silent for long says that it works, and never draws over what else is on the terminal."""

import os
import pty
import subprocess
import sys
import time

import pytest

from kubectl_olm import progress
from tests.support.testbed.api import eventually

LINE = "kubectl olm list"
A_WHILE = 0.3  # Many times the delay, for a line that must not appear.


@pytest.fixture
def screen(capsys, monkeypatch):
    """A function that returns what was drawn since the last call."""
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0.01)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True)
    return lambda: capsys.readouterr().err


def appears(screen):
    return eventually(lambda: LINE in screen(), "the line")


def stays_away(screen):
    screen()
    time.sleep(A_WHILE)
    return screen() == ""


def test_a_command_that_waits_for_its_input_shows_a_line_and_then_just_its_result():
    display, terminal = pty.openpty()
    words = [sys.executable, "-m", "kubectl_olm", "list", "--state", "-"]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    os.set_blocking(display, False)
    with subprocess.Popen(words, env=os.environ | {"TERM": "xterm"}, text=True, **streams) as command:
        shown = bytearray()

        def has_line():
            shown.extend(stream.read() or b"")
            return LINE.encode() in shown

        with os.fdopen(display, "rb", buffering=0) as stream:
            eventually(has_line, "the line")
            subscription = "apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\n"
            subscription += "metadata: {name: lamp, namespace: default}\nspec: {name: lamp}\n"
            result, _ = command.communicate(subscription, timeout=60)
    os.close(terminal)
    assert (command.returncode, "lamp" in result, "\x1b" in result) == (0, True, False)


def test_a_warning_only_puts_the_line_off(screen):
    with progress.while_silent(LINE):
        appears(screen)
        print("warning", file=sys.stderr)
        assert appears(screen)
    assert stays_away(screen)


@pytest.mark.parametrize(("stream", "text"), [("stdout", "result\n"), ("stderr", "Do this? [y/N] ")])
def test_a_result_or_a_question_is_not_drawn_over(screen, stream, text):
    with progress.while_silent(LINE):
        appears(screen)
        getattr(sys, stream).write(text)
        assert stays_away(screen)


def test_a_login_has_the_terminal_to_itself(screen):
    with progress.while_silent(LINE):
        with progress.standing_back():
            print("a warning about another cluster", file=sys.stderr)
            assert stays_away(screen)
        assert appears(screen)


def test_a_dumb_terminal_gets_no_line(screen, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    with progress.while_silent(LINE):
        assert stays_away(screen)
    assert screen() == ""
