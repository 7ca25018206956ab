"""Values from the events of libyaml's parser, with Go's rules and our limits.

Nothing here recurses, and an alias is measured before it is used, so no input can exhaust stack or memory.
"""

import base64
import math
import re
from collections.abc import Iterator
from typing import Any

from yaml import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from kubectl_olm.documents.limits import (
    DOCUMENT,
    DUMP,
    MAX_DEPTH,
    Limits,
    UnreadableError,
    depth_of,
    exceeded,
    extent_of,
    too_deep,
)
from kubectl_olm.documents.scalars import NUMBER_STARTS, WORDS, Plain, as_key, resolve

_MERGE = object()
_FEWER = "use fewer aliases"
_SPECIAL = {*WORDS, "<<"}
_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}
# What an item adds to the count of values. A mapping's items are its keys and values in turn.
_IN_LIST, _IN_MAPPING = 1.0, 0.5


class Builder:
    """Builds one document. With `as_typed`, scalars keep their text and a key beats a merged one."""

    def __init__(self, limits: Limits, as_typed: bool) -> None:
        self._limits = limits
        self._as_typed = as_typed
        self._anchors: dict[str, Any] = {}
        self._aliased_size = 0
        self.aliased_values = 0
        self.values = 0
        self.last_repeating: dict[str, Any] | None = None  # The last mapping to end that repeats a key.
        self.has_flow = False
        self.offset = 0  # Of the line on which the value starts.

    def build(self, events: Iterator[Any]) -> Any:  # noqa: C901 - one loop, as a call per event costs a third more
        """Take the events from a document's start to its end."""
        parents: list[tuple[list[Any], float, Any]] = []
        items: list[Any] = []
        texts: dict[str, str] = {}
        holds_once = self._limits == DUMP  # A dump stays in memory, and most of its keys and values recur.
        weight, count, most = _IN_LIST, 0.0, self._limits.values
        for event in events:
            kind = type(event)
            if kind is ScalarEvent:
                value = event.value
                if value in _SPECIAL or value[0] in NUMBER_STARTS or event.tag or event.anchor:
                    value = self._scalar(event, weight == _IN_MAPPING, len(items))
                elif holds_once:
                    value = texts.setdefault(value, value)
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                if not parents:
                    self.offset = event.start_mark.line
                parents.append((items, weight, event))
                items, weight = [], _IN_MAPPING if kind is MappingStartEvent else _IN_LIST
                if len(parents) > MAX_DEPTH:
                    raise too_deep(event.start_mark.line)
                continue
            elif kind is MappingEndEvent or kind is SequenceEndEvent:
                value = items
                items, weight, start = parents.pop()
                if start.flow_style and value:
                    self.has_flow = True
                if kind is MappingEndEvent:
                    value = self._mapping(value, start)
                if start.anchor:
                    self._anchors[start.anchor] = value
            elif kind is AliasEvent:
                count -= self.aliased_values
                value = self._alias(event, len(parents), weight == _IN_MAPPING and len(items) % 2 == 0)
                count += self.aliased_values
            elif kind is DocumentStartEvent:
                self.offset = event.end_mark.line
                continue
            else:
                break
            items.append(value)
            count += weight
            if count > most:
                raise self._limits.too_many(event.start_mark.line)
        self.values = int(count)
        return items[0]

    def _scalar(self, event: Any, in_mapping: bool, index: int) -> Any:
        value = text = event.value
        is_key = in_mapping and index % 2 == 0
        if is_key and text == "<<" and (event.implicit[0] or event.tag == f"{_TAG}merge"):
            return _MERGE
        if event.tag:
            value = _tagged(event)
        elif event.implicit[0]:
            value = resolve(text)
        is_blank_field = in_mapping and value is None and not text
        if self._as_typed and not event.tag and (is_blank_field or not isinstance(value, str | None)):
            value = Plain(text)
        if event.anchor:
            self._anchors[event.anchor] = value
        if is_key:
            return text if self._as_typed else _key(value, event)
        if isinstance(value, float) and not math.isfinite(value):
            raise _error(event, f"{text} is a number that JSON cannot hold", f'quote it: "{text}"')
        return value

    def _alias(self, event: Any, depth: int, is_key: bool) -> Any:
        if event.anchor not in self._anchors:
            fix = "define the anchor earlier in the same document, or quote text that starts with *"
            alias = "an alias" if self._as_typed else f"the alias *{event.anchor}"  # It may be a password.
            raise _error(event, f"{alias} has no anchor", fix)
        value, offset = self._anchors[event.anchor], event.start_mark.line
        size, values = extent_of(value)
        self._aliased_size += size
        self.aliased_values += values - 1
        if self.aliased_values > DOCUMENT.values:
            raise exceeded(f"the limit of {DOCUMENT.values:,} values through aliases", _FEWER, offset)
        if self._aliased_size > DOCUMENT.size:
            raise exceeded(f"the size limit of {DOCUMENT.size >> 20} MiB through aliases", _FEWER, offset)
        if depth + depth_of(value) > MAX_DEPTH:
            raise too_deep(offset)
        return _key(value, event) if is_key else value

    def _mapping(self, items: list[Any], start: Any) -> dict[str, Any]:
        in_turn = iter(items)
        try:
            mapping = dict(zip(in_turn, in_turn))  # noqa: B905 - the items come in pairs, and a keyword is slow
        except TypeError:
            raise _not_a_key(start) from None
        if len(mapping) * 2 != len(items):
            self.last_repeating = mapping
        return self._merged(items, start) if _MERGE in mapping else mapping

    def _merged(self, items: list[Any], start: Any) -> dict[str, Any]:
        pairs = list(zip(items[::2], items[1::2], strict=True))
        if self._as_typed:  # In Go, a merge overrides the keys above it.
            pairs.sort(key=lambda pair: pair[0] is not _MERGE)
        mapping = {}
        for key, value in pairs:
            if key is not _MERGE:
                mapping[key] = value
                continue
            for merged in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise _error(start, "<< merges only mappings", "give it the alias of a mapping")
                mapping.update(merged)
        return mapping


def _tagged(event: Any) -> Any:
    tag = event.tag.removeprefix(_TAG) if event.tag.startswith(_TAG) else ""
    if tag == "binary":
        try:
            return base64.b64decode(event.value.replace("\n", ""), validate=True).decode(errors="replace")
        except ValueError:
            raise _error(event, "the !!binary value is not base64", "remove the tag") from None
    if tag == "timestamp" and not re.match(r"\d{4}-\d\d?-\d\d?", event.value):
        raise _error(event, "the value is no !!timestamp", "remove the tag")
    if tag not in _TAGGED_TYPES:
        return event.value
    value = resolve(event.value)
    if type(value) not in _TAGGED_TYPES[tag]:
        raise _error(event, f"the value is no !!{tag}", "remove the tag")
    return value


def _key(value: Any, event: Any) -> str:
    if not isinstance(value, str | int | float) or (isinstance(value, int) and value >= 2**63):
        raise _not_a_key(event)
    return as_key(value)


def _not_a_key(event: Any) -> UnreadableError:
    fix = "quote it; if it is a template's {{ placeholder }}, fill that in first"
    return _error(event, "a key here cannot be read as text", fix)


def _error(event: Any, message: str, fix: str) -> UnreadableError:
    return UnreadableError(message, fix, event.start_mark.line)
