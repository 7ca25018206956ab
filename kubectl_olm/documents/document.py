"""A value, where in a file it came from, and the ways in which a file can be read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from kubectl_olm.documents.limits import Limits

SUFFIXES = (".json", ".yaml", ".yml")


@dataclass(eq=False, slots=True)
class Document:
    value: Any
    file: str
    line: int = 1
    # The text that it was parsed from, and the line on which that starts: for finding lines later.
    source: bytes | str = b""
    source_line: int = 1
    repeats_keys: bool = False
    ignored_from: int = 0  # The line of further text, which opm passes over in silence.
    within: "tuple[Document, tuple[str | int, ...]] | None" = None  # The one that it is a part of, and where.


class Dialect(NamedTuple):
    limits: Limits
    as_opm: bool = False  # A blank document counts, and a byte-order mark makes JSON into YAML.
    by_hand: bool = False  # Always YAML, with no repeated keys. Scalars keep the text typed.
    skim: Callable[[bytes], bytes] = bytes  # Cuts from the items of a long List what nobody will read.
