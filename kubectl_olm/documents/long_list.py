"""A long List as kubectl writes it in YAML, read a batch of items at a time."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from kubectl_olm.cores import on_all_cores
from kubectl_olm.documents.buffer import Buffer
from kubectl_olm.documents.document import Dialect, Document
from kubectl_olm.documents.limits import UnreadableError
from kubectl_olm.documents.yaml_stream import parse

BATCH_BYTES = 2**20

_LIST_START, _ITEM = b"apiVersion: v1\nitems:\n", b"- apiVersion: "
_BEYOND_ITEMS = re.compile(rb"\n(?!- |[ \n]|\Z)")
_ANCHOR = re.compile(rb"&(?<=[\s,\[{]&)[\w-]++(?![;=])")  # A search is quick if it starts with a literal.


class _Batch(NamedTuple):
    text: bytes  # The List's first lines, and some items.
    line: int


def leading_items(buffer: Buffer, file: str, dialect: Dialect) -> Iterator[Document]:
    """Take the items of such a List, and yield them as several short Lists.

    The buffer is left with the last items under the List's first lines. That is also where it stops at
    whatever needs the whole document: an anchor, its end, or an error.
    """
    taken: deque[_Batch] = deque()
    batches = _take_batches(buffer, dialect.limits.size, taken)
    with closing(on_all_cores(partial(_parsed, file, dialect), batches)) as parsed:
        for document in parsed:
            if not document:  # Put back this batch, and those that were taken ahead.
                buffer.data[: len(_LIST_START)] = _joined(taken)
                buffer.line = taken[0].line
                return
            document.source = taken.popleft().text
            yield document


def _take_batches(buffer: Buffer, limit: int, taken: deque[_Batch]) -> Iterator[_Batch]:
    if buffer.peek(len(_LIST_START + _ITEM)) != _LIST_START + _ITEM:
        return
    while (end := buffer.find(b"\n" + _ITEM, limit, start=BATCH_BYTES) + 1) < len(buffer.data):
        text = buffer.peek(end)
        if _BEYOND_ITEMS.search(text, len(_LIST_START) - 1) or _ANCHOR.search(text):
            return
        taken.append(_Batch(text, buffer.line))
        buffer.drop(end, lines=text.count(b"\n") - _LIST_START.count(b"\n"))
        buffer.data[:0] = _LIST_START
        yield taken[-1]


def _parsed(file: str, dialect: Dialect, batch: _Batch) -> Document | None:
    """Return only what has to travel back from a worker: the values, without their text."""
    with suppress(UnreadableError):
        [document] = parse(dialect.skim(batch.text) + b"kind: List\n", file, batch.line, dialect)
        document.source = b""
        return document
    return None


def _joined(batches: deque[_Batch]) -> bytes:
    return _LIST_START + b"".join(batch.text.removeprefix(_LIST_START) for batch in batches)
