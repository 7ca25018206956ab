"""opm's rules for a document before it counts as a blob, and for an icon."""

from collections.abc import Iterator
from typing import Any

from kubectl_olm.documents.read import Document
from kubectl_olm.errors import did_you_mean
from kubectl_olm.fbc.blobs import Blob
from kubectl_olm.fbc.bundle_rules import not_base64
from kubectl_olm.fbc.draft import Fault
from kubectl_olm.fbc.fields import SCHEMAS
from kubectl_olm.fbc.inline import decoded
from kubectl_olm.model.names import quoted
from kubectl_olm.model.report import Problem


def not_a_blob(value: Any) -> Fault | None:
    if value is None:
        message = "opm refuses a document that is empty or holds only comments"
        return Fault(
            (), "empty-document", message, "remove the extra --- or the file; put comments below the ---"
        )
    if not isinstance(value, dict):
        message = f"the document is {'a list' if isinstance(value, list) else 'a lone value'}, not a blob"
        fix = "write each blob as a document of its own, or list the file in .indexignore"
        return Fault((), "not-a-blob", message, fix)
    folded = set(map(str.casefold, value))
    if len(folded) != len(value):
        firsts: dict[str, str] = {}
        key = next(key for key in value if firsts.setdefault(key.casefold(), key) != key)
        message = f"the keys {quoted(firsts[key.casefold()])} and {quoted(key)} differ only in case"
        return Fault((key,), "repeated-key", message, "keep one of the two")
    if "schema" not in folded:
        fix = f"add one of {', '.join(SCHEMAS)}; or, if this is not catalog data, use .indexignore"
        return Fault((), "no-schema", "the document has no schema field", fix)
    return None


def resembles_blobs(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and not {"name", "package"}.isdisjoint(value))


def ignored_text(document: Document) -> Problem:
    if isinstance(document.source, bytes) and document.source.startswith(b"\xef\xbb\xbf"):
        why, fix = (
            "the file starts with a byte-order mark",
            "save the file as UTF-8 without a byte-order mark",
        )
    elif document.source[:2] == b"\xfe\xff":
        why, fix = "the file is in UTF-16", "save it as UTF-8"
    elif isinstance(document.source, bytes) and b"\r---" in document.source:
        why, fix = "its lines end in a bare CR", "save it with LF or CRLF line ends"
    else:
        why = "it is not plain JSON from the start (a comment, a trailing comma), or follows a `...`"
        fix = "make the file plain JSON, or put a --- line between the blobs"
    message = f"opm ignores the text from here to the next ---, as it reads only one YAML value: {why}"
    return Problem("warning", "ignored-text", document.file, document.ignored_from, message, fix)


def icon_faults(blob: Blob) -> Iterator[Fault]:
    data = (blob.get("icon") or {}).get("base64data")
    try:
        decoded(data if isinstance(data, str) else "")
    except ValueError:
        yield not_base64(("icon", "base64data"), f"the icon of {blob['name']}")


def misspelt_schema(schema: str) -> Fault | None:
    hints = did_you_mean(schema.lower()[:50], SCHEMAS) if schema.lower().startswith("olm") else ()
    message = f"opm passes over this blob, as it does not know the schema {quoted(schema)}"
    return Fault(("schema",), "unknown-schema", message, hints[0], "warning") if hints else None
