"""What the stages have to say about a file, a plan or a cluster."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from kubectl_olm.hints import Hint
from kubectl_olm.model.objects import Subscription

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Problem:
    """Something wrong at a line of a file."""

    severity: Severity
    code: str
    file: str
    line: int
    message: str
    fix: str = ""
    package: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class Notice(NamedTuple):
    """A warning that does not stop the command."""

    code: str
    message: str
    hint: Hint | None = None


@dataclass(frozen=True)
class Finding:
    """Something wrong in a cluster."""

    severity: Severity
    code: str
    object: str  # Kind/namespace/name of the one to fix.
    message: str
    fix: tuple[Hint, ...]  # In order. One that starts with "or" is another way than those before it.
    namespace: str = ""  # Where it holds operators up, which need not be where the object is.
    package: str = ""  # The only operator that it holds up. Empty: all of the namespace.
    grace: float = 0  # For how many seconds a healthy run may show it.
    failed: str = ""  # The name of the CSV or plan that it stops, which need not be the one to fix.


class Wait(NamedTuple):
    """What a command is waiting for."""

    on: str
    suspicion: Finding | None = None  # What is wrong, if this lasts.
    nudge: Subscription | None = None  # A write to it makes OLM look again.
