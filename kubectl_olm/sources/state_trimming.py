"""Drops from a dump what no command reads. That is most of it: console fields, and OLM's copies of CSVs."""

import re
from typing import Any

from kubectl_olm.model.objects import Csv, dig

_DESCRIPTOR_KEYS = ("specDescriptors", "statusDescriptors", "actionDescriptors")

# kubectl sorts an object's keys, so a CSV's metadata, spec and status follow its kind.
_REST_OF_A_CSV = re.compile(rb"\n  kind: ClusterServiceVersion(?:\n(?: .*|(?=\n)))*+")
_CONSOLE_FIELDS = re.compile(
    rb"""\n\ {4}(?:
        icon:(?=\n)                                     (?:\n(?:\ {4}[- ].*|(?=\n)))*+
      | \ {2}alm-examples:.*                            (?:\n(?:\ {7}.*    |(?=\n)))*+
      | \ {4}(?:spec|status|action)Descriptors:(?=\n)   (?:\n(?:\ {8}[- ].*|(?=\n)))*+
    )""",
    re.VERBOSE,
)
_LABELLED_AS_COPY = re.compile(rb"\n {4}labels:(?:\n {6}.*)*?\n {6}olm\.copiedFrom: ")


def skim(items: bytes) -> bytes:
    """Cut the console fields, and each copy's spec and status, from kubectl's YAML before it is parsed."""
    return _REST_OF_A_CSV.sub(lambda csv: _skimmed(csv[0]), items)


def _skimmed(csv: bytes) -> bytes:
    metadata = csv.partition(b"\n  spec:\n")[0]
    return metadata if _LABELLED_AS_COPY.search(metadata) else _CONSOLE_FIELDS.sub(b"", csv)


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
