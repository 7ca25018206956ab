"""Drops from a dump what no command reads. That is most of it: console fields, and OLM's copies of CSVs."""

import re
from typing import Any

from kubectl_olm.model.objects import Csv, dig

_DESCRIPTOR_KEYS = ("specDescriptors", "statusDescriptors", "actionDescriptors")


def _field(indent: int, key: bytes) -> re.Pattern[bytes]:
    """Return a pattern for a key with its value, as kubectl writes them: a list's dashes are not indented."""
    return re.compile(rb"\n {%d}(?:%b):.*(?:\n(?: {%d}[- ].*|(?=\n)))*+" % (indent, key, indent))


# kubectl sorts an object's keys, so a CSV's metadata, spec and status follow its kind.
_REST_OF_A_CSV = re.compile(rb"\n  kind: ClusterServiceVersion(?:\n(?: .*|(?=\n)))*+")
_LABELLED_AS_COPY = re.compile(rb"\n {4}labels:(?:\n {6}.*)*?\n {6}olm\.copiedFrom: ")
_METADATA, _EXAMPLES, _ICON = _field(2, b"metadata"), _field(6, b"alm-examples"), _field(4, b"icon")
_CRDS, _DESCRIPTORS = _field(4, b"customresourcedefinitions"), _field(8, "|".join(_DESCRIPTOR_KEYS).encode())


def skim(items: bytes) -> bytes:
    """Cut the console fields, and each copy's spec and status, from kubectl's YAML before it is parsed."""
    return _REST_OF_A_CSV.sub(lambda csv: _skimmed(csv[0]), items)


def _skimmed(csv: bytes) -> bytes:
    """Look for each key only under its parent. Elsewhere, such a line may be part of a text."""
    if metadata := _METADATA.search(csv):
        head = csv[: metadata.start()] + _EXAMPLES.sub(b"", metadata[0])
        if _LABELLED_AS_COPY.search(metadata[0]):
            return head
        csv = head + csv[metadata.end() :]
    return _CRDS.sub(lambda crds: _DESCRIPTORS.sub(b"", crds[0]), _ICON.sub(b"", csv))


def drop_console_fields(item: Any) -> None:
    """Drop what a CSV holds only for the web console. The item may be of any shape."""
    if dig(item, "kind") != Csv.KIND:
        return
    owned = dig(item, "spec", "customresourcedefinitions", "owned")
    unread = [(dig(item, "metadata", "annotations"), "alm-examples"), (dig(item, "spec"), "icon")]
    for crd in owned if isinstance(owned, list) else ():
        unread += [(crd, key) for key in _DESCRIPTOR_KEYS]
    for holder, key in unread:
        if isinstance(holder, dict):
            holder.pop(key, None)
