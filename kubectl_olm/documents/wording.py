"""What a document does against its schema, in plain words and with a fix."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from kubectl_olm.documents.document import Document
from kubectl_olm.documents.locate import KeyPath, locate, typed_text
from kubectl_olm.documents.schema import parts, reference, schema_file
from kubectl_olm.errors import did_you_mean
from kubectl_olm.model.names import quoted
from kubectl_olm.model.report import Problem

_MOST_PER_DOCUMENT = 100
_TYPE_WORDS = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}
_BOUNDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "minLength": "must have at least {} characters",
    "maxLength": "may have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "may have at most {} items",
    "minProperties": "must have at least {} keys",
    "maxProperties": "may have at most {} keys",
}

_Complaint = tuple[KeyPath, str, str]  # Where, what is wrong, and the fix.
_Show = Callable[[Any], str]


def violations(document: Document, schema_name: str) -> Iterator[Problem]:
    for error in islice(_validator(schema_name).iter_errors(document.value), _MOST_PER_DOCUMENT):
        is_config = schema_name == "subscription-config" or "config" in error.absolute_path
        for path, message, fix in _complaints(error, document, _kind_of if is_config else _shown):
            yield Problem("error", "schema", document.file, locate(document, path), message, fix)


@cache
def _validator(schema_name: str) -> Any:
    def retrieve(uri: str) -> Any:
        # Without its $schema, which would switch back to the validator that is not extended.
        return DRAFT202012.create_resource({k: v for k, v in schema_file(uri).items() if k != "$schema"})

    extended = validators.extend(Draft202012Validator, {"pattern": _pattern})  # type: ignore[no-untyped-call]
    return extended(reference(schema_name), registry=Registry(retrieve=cache(retrieve)))  # type: ignore[call-arg]


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
    """In a schema, `$` is the very end. Python's also matches before a last newline."""
    if isinstance(value, str) and not re.search(re.sub(r"(?<!\\)\$", r"\\Z", pattern), value, re.ASCII):
        yield ValidationError("does not match")


def _complaints(error: Any, document: Document, shown: _Show) -> Iterator[_Complaint]:
    path, value, rule = tuple(error.absolute_path), error.instance, error.validator_value
    subject, advice = _subject(path), _advice(error.schema, value)
    advice = advice and f"it should be: {advice}"
    if "propertyNames" in error.absolute_schema_path:
        path, subject = (*path, value), f"a key of {subject}"
    match error.validator:
        case "type":
            yield path, *_wrong_type(subject, rule, value, typed_text(document, path), shown)
        case "required":
            yield from _missing(error, path)
        case "additionalProperties":
            yield from _unknown(error, path)
        case "enum" | "const":
            choices = [str(item) for item in (rule if error.validator == "enum" else [rule])]
            fix = "".join(did_you_mean(str(value)[:100], choices)) or f"write {' or '.join(choices)}"
            yield path, f"{subject} must be {' or '.join(choices)}, not {shown(value)}", fix
        case "anyOf" | "oneOf" if nearest := _nearest_alternative(error):
            for item in nearest:
                yield from _complaints(item, document, shown)
        case "minLength" | "minItems" | "minProperties" if not value:
            yield path, f"{subject} is empty", advice or "fill it in"
        case bound if bound in _BOUNDS:
            yield path, f"{subject} {_BOUNDS[bound].format(rule)}", advice or "change it to fit"
        case "uniqueItems":
            yield path, f"{subject} lists the same item twice", "remove the repeat"
        case "pattern":
            yield path, f"{subject} cannot be {shown(value)}", advice or f"make it match {rule}"
        case _:
            yield path, f"{subject} is not allowed in this form", advice or "compare it with its schema"


def _wrong_type(subject: str, rule: str | list[str], value: Any, typed: str, shown: _Show) -> tuple[str, str]:
    names = [rule] if isinstance(rule, str) else rule
    wanted = " or ".join(_TYPE_WORDS[name] for name in names if name != "null") or "empty"
    if value is None:
        return f"{subject} is empty, but must be {wanted}", "fill it in, or remove it"
    if "string" in names and isinstance(value, int | float):
        text = (typed or str(value).lower())[:60]
        kind = "a boolean" if isinstance(value, bool) else "a number"
        return f"{subject} must be text, but {text} without quotes is {kind}", f'quote it: "{text}"'
    if "array" in names and "string" not in names:
        fix = "write it as a list, with a dash before each item"
    elif isinstance(value, str) and "object" not in names:
        fix = f"write {wanted}, without quotes"
    else:
        fix = "write it as `key: value` lines" if "object" in names else f"write {wanted}"
    return f"{subject} must be {wanted}, not {shown(value)}", fix


def _missing(error: Any, path: KeyPath) -> Iterator[_Complaint]:
    known = error.schema.get("properties", {})
    for key in error.validator_value:
        if key in error.instance:
            continue
        misspelt = [other for other in error.instance if other not in known and did_you_mean(other, [key])]
        message = f"{_subject(path)} has no {key}"
        if not misspelt:
            advice = _advice(known.get(key), None)
            yield path, message, f"add {key}: {advice}" if advice else f"add {key}"
        elif error.schema.get("additionalProperties") is not False:  # Else it is reported as unknown.
            yield (*path, misspelt[0]), message, f"rename {quoted(misspelt[0])} to {key}"


def _unknown(error: Any, path: KeyPath) -> Iterator[_Complaint]:
    known, patterns = error.schema.get("properties", {}), error.schema.get("patternProperties", {})
    unknown = (k for k in error.instance if k not in known and not any(re.search(p, k) for p in patterns))
    for key in islice(unknown, _MOST_PER_DOCUMENT):
        fix = "".join(did_you_mean(key[:100], known)) or f"remove it; the known keys are {', '.join(known)}"
        yield (*path, key), f"{_subject(path)} has the unknown key {quoted(key)}", fix


def _nearest_alternative(error: Any) -> list[Any]:
    """The errors of the one alternative that is of the value's type, if there is just one."""
    by_alternative: dict[int, list[Any]] = {}
    for item in error.context:
        by_alternative.setdefault(item.relative_schema_path[0], []).append(item)
    fitting = [
        errors
        for errors in by_alternative.values()
        if not any(item.validator == "type" and not item.relative_path for item in errors)
    ]
    return fitting[0] if len(fitting) == 1 else []


def _advice(schema: Any, value: Any) -> str:
    text: str = next((part["description"] for part in parts(schema, value) if "description" in part), "")
    return (text if text[1:2].isupper() else text[:1].lower() + text[1:]).removesuffix(".")


def _subject(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in path)
    return "".join(steps).removeprefix(".") or "the document"


def _kind_of(value: Any) -> str:
    """In place of a value of a config, which may be a password."""
    return _shown(value) if isinstance(value, dict | list | bool) else "the text that is there"


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return quoted(value) if isinstance(value, str) else str(value).lower()[:60]
