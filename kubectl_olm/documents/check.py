"""The one check of a document against a schema."""

from functools import cache
from typing import Any

from kubectl_olm.documents.document import Document
from kubectl_olm.documents.schema import reference, validator
from kubectl_olm.model.report import Problem


@cache
def _validator(schema_name: str) -> Any:
    return validator(reference(schema_name))


def check(document: Document, schema_name: str) -> list[Problem]:
    """What the document does against schemas/<schema_name>.json, by line."""
    if _validator(schema_name).is_valid(document.value):
        return []
    from kubectl_olm.documents.wording import violations  # jsonschema is slow to load and to run.

    return sorted(dict.fromkeys(violations(document, schema_name)), key=lambda problem: problem.line)
