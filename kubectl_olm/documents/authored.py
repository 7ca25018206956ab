"""Files that people write by hand, where `channel: 4.10` means the text typed."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from math import isfinite
from pathlib import Path
from typing import Any

from kubectl_olm.documents.locate import locate
from kubectl_olm.documents.read import AUTHORED, Document, read_past_errors
from kubectl_olm.documents.scalars import Plain, resolve
from kubectl_olm.documents.schema import (
    Schema,
    allowed_types,
    check,
    field_schema,
    item_schema,
    parts,
    reference,
)
from kubectl_olm.errors import RefusedError, unopenable
from kubectl_olm.model.report import Problem


def read_authored(
    path: Path, schema_name: str, before_check: Callable[[Document], None] | None = None
) -> Document:
    """The file's one document, checked against its schema. An empty file is an empty mapping."""
    file = str(path)
    documents, problems = _read(path)
    if len(documents) > 1:
        message, fix = "the file holds a second document", "join the two, and delete the --- between them"
        problems.append(Problem("error", "several-documents", file, documents[1].line, message, fix))
    if any(problem.code != "repeated-key" for problem in problems):
        raise refuse(problems)
    typed = documents[0] if documents else Document({}, file)
    document = replace(typed, value=_interpreted(typed.value, reference(schema_name)))
    if before_check:
        before_check(document)
    if problems := problems + check(document, schema_name):
        raise refuse(problems)
    return document


def refuse(problems: Iterable[Problem]) -> RefusedError:
    """One error that names every problem at its line, with its fix."""
    found = sorted(problems, key=lambda problem: (problem.file, problem.line))
    facts = {"problems": [asdict(problem) for problem in found]}
    first = found[0]
    if len(found) == 1:
        return RefusedError("invalid-file", str(first), *filter(None, [first.fix]), facts=facts)
    fixes = [f"{problem.file}:{problem.line}: {problem.fix}" for problem in found if problem.fix]
    message = f"{first} (and {len(found) - 1} more)"
    return RefusedError("invalid-file", message, *fixes, details=list(map(str, found[1:])), facts=facts)


def refuse_newer(document: Document, key: str, newest: int) -> None:
    """Comes before the schema, whose complaints about a later format would only mislead."""
    version = document.value.get(key) if isinstance(document.value, dict) else None
    if isinstance(version, int) and version > newest:
        place = f"{document.file}:{locate(document, [key])}"
        message = f"{place}: {key} {version} is newer than this kubectl olm, which reads {newest}"
        raise RefusedError("newer-format", message, "upgrade kubectl olm")


def _read(path: Path) -> tuple[list[Document], list[Problem]]:
    documents: list[Document] = []
    problems: list[Problem] = []
    try:
        with path.open("rb") as stream:
            for found in read_past_errors(stream, str(path), AUTHORED):
                if isinstance(found, Problem):
                    problems.append(found)
                else:
                    documents.append(found)
                if len(documents) > 1:
                    break
    except OSError as error:
        raise unopenable(path, error) from None
    return documents, problems


def _interpreted(value: Any, schema: Schema) -> Any:
    if isinstance(value, dict):
        described = list(parts(schema, value))
        present = ((key, item) for key, item in value.items() if not _is_absent(item, described))
        return {key: _interpreted(item, field_schema(described, key)) for key, item in present}
    if isinstance(value, list):
        items = item_schema(list(parts(schema, value)))
        return [_interpreted(item, items) for item in value]
    if not isinstance(value, Plain):
        return value
    meant, allowed = resolve(value), allowed_types(list(parts(schema, value)))
    return str(value) if str in allowed or (isinstance(meant, float) and not isfinite(meant)) else meant


def _is_absent(item: Any, holder: list[Schema]) -> bool:
    """A blank field is absent, but a blank label is empty: without it, a selector would select more."""
    if item or not isinstance(item, Plain):
        return item is None
    return not any(
        allowed_types(list(parts(part.get("additionalProperties"), ""))) == {str} for part in holder
    )
