"""The command line, run in this process."""

import contextlib
import functools
import io
import json
import shlex
import signal
from dataclasses import dataclass
from unittest import mock

import yaml
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from kubectl_olm.cli.main import run
from kubectl_olm.cli.words import split_command
from kubectl_olm.resources import SCHEMAS


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str
    words: list

    @property
    def json(self):
        """Checked against the schema that is published for it."""
        document = json.loads(self.out)
        name = "error" if "error" in document else split_command(self.words)[0].replace("upgrade", "install")
        output_validator(name.replace(" ", "-")).validate(document)
        return document

    @property
    def objects(self):
        return list(yaml.safe_load_all(self.out))

    def of_kind(self, kind):
        return [each for each in self.objects if each["kind"] == kind]


@functools.cache
def output_validator(name):
    def retrieve(file):
        return Resource.from_contents(json.loads((SCHEMAS / "output" / file).read_text()))

    return Draft202012Validator(retrieve(f"{name}.json").contents, registry=Registry(retrieve=retrieve))


def olm(line, *more, status=0, stdin=""):
    """`line` is split as a shell would, and `more` is taken as it is. A status of None accepts any."""
    out, err = io.StringIO(), io.StringIO()
    piped = mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
    words = [*shlex.split(line), *map(str, more)]
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), piped:
        exit_status = run(words)
    result = Result(exit_status, out.getvalue(), err.getvalue(), words)
    assert status in (None, result.status), f"exit {result.status}\n{result.out}\n{result.err}"
    return result


def refusal(line, *more, status=1, stdin=""):
    """The error as `-o json` gives it."""
    return olm(line, *more, "-o", "json", status=status, stdin=stdin).json["error"]


def hear_ctrl_c():
    """For `preexec_fn`: a test run in the background starts with it ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
