"""The one writer of YAML. What it writes means the same to Go, PyYAML and YAML 1.2."""

import io
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from ruamel.yaml import YAML, events

from kubectl_olm.documents.scalars import WORDS

# Whatever one of those readers could take for a number, a date or a time.
_NUMBER_LIKE = re.compile(
    r"""[-+]? (?: 0[xob][0-9a-f_+-]* | [0-9_]* \.? [0-9_]* (?:e[-+_]*[0-9_]+)? | [0-9][0-9_]* (?::[0-9_.]+)+ )
      | [0-9]{4}-[0-9]{1,2}-[0-9]{1,2} (?:[t\s].*)?""".replace("[0-9_]*", "[0-9_]*+"),
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_NEEDS_ESCAPES = re.compile("[^\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]")
_NEEDS_QUOTES = re.compile(r"""^[][{},#&*!|>'"%@` ]|^[-?] |^(---|\.\.\.)|: | #|[: ]$""")
_SURROGATE = re.compile("[\ud800-\udfff]")  # No UTF-8 can hold one, and Go reads it as U+FFFD.
_UNLIMITED = 2**31 - 1


def to_yaml(*values: Any) -> str:
    """A document for each value, in block style, with keys in the order given."""
    return "---\n".join(map(_document, values))


def _document(value: Any) -> str:
    # Events, since a representer would take many times as long, and knows only one version's quoting.
    start = [events.StreamStartEvent(), events.DocumentStartEvent(explicit=False)]
    stream = chain(start, _events(value), [events.DocumentEndEvent(explicit=False)])
    writer, text = YAML(typ="safe"), io.StringIO()
    writer.width = _UNLIMITED
    writer.emit(stream, text)
    return text.getvalue()


def _events(value: Any) -> Iterator[events.Event]:
    if isinstance(value, str):
        style = _style(value)
        yield _scalar(_SURROGATE.sub("\ufffd", value) if style == '"' else str(value), style)
    elif isinstance(value, Mapping):
        yield events.MappingStartEvent(None, None, True, flow_style=False)
        for key, item in value.items():
            yield from _events(key)
            yield from _events(item)
        yield events.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield events.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield events.SequenceEndEvent()
    else:
        yield _scalar(_spelt(value), None)


def _scalar(text: str, style: str | None) -> events.ScalarEvent:
    return events.ScalarEvent(None, None, (True, True), text, style=style)


def _style(text: str) -> str | None:
    """None leaves it to the emitter, which quotes what would not parse."""
    if not text.isprintable() and _NEEDS_ESCAPES.search(text):
        return '"'
    if "\n" in text:
        # A block that starts or ends in blank space needs indicators that readers and editors get wrong.
        return '"' if text[0] in " \n" or text.endswith(("\n\n", " ")) else "|"
    if "'" in text and _NEEDS_QUOTES.search(text):  # The emitter would double each apostrophe.
        return '"'
    return '"' if text in WORDS or text in ("=", "<<") or _NUMBER_LIKE.fullmatch(text) else None


def _spelt(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, float):  # YAML 1.1 needs the point in 1.0e+20.
        return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
    if isinstance(value, int):
        return str(value)
    raise TypeError(f"cannot write a {type(value).__name__} as YAML")
