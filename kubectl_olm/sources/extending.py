"""An operators.yaml merged over the files that it extends. Each entry remembers where it was written."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kubectl_olm.documents.authored import read_authored, refuse, refuse_newer
from kubectl_olm.documents.document import Document
from kubectl_olm.documents.locate import KeyPath, locate
from kubectl_olm.errors import did_you_mean
from kubectl_olm.model.image import image_objection
from kubectl_olm.model.objects import dig
from kubectl_olm.model.report import Problem

FORMAT_VERSION = 1
_NAMED_BY = {"catalogs": "name", "namespaces": "name", "operators": "package"}


@dataclass(eq=False)
class Item:
    """An entry of `catalogs`, `namespaces` or `operators`."""

    fields: dict[str, Any]
    places: list[tuple[Document, KeyPath, dict[str, Any]]]  # The base's first.

    def place_of(self, key: str) -> tuple[Document, KeyPath]:
        document, path, _ = next(
            (other for other in reversed(self.places) if key in other[2]), self.places[-1]
        )
        return document, (*path, key)

    def problem(self, key: str, message: str, fix: str) -> Problem:
        return problem_at(*self.place_of(key), message, fix)


@dataclass
class Merged:
    settings: dict[str, Any] = field(default_factory=dict)
    items: dict[str, list[Item]] = field(default_factory=lambda: {section: [] for section in _NAMED_BY})


def problem_at(document: Document, path: KeyPath, message: str, fix: str) -> Problem:
    return Problem("error", "invalid-value", document.file, locate(document, path), message, fix)


def read_merged(path: Path) -> Merged:
    merged = Merged()
    for document in reversed(_chain(path)):
        if problems := list(_bad_images(document)):
            raise refuse(problems)
        merged.settings |= {key: value for key, value in document.value.items() if key not in _NAMED_BY}
        for section, base in merged.items.items():
            written = enumerate(document.value.get(section, ()))
            items = [Item(fields, [(document, (section, index), fields)]) for index, fields in written]
            if problems := list(_repeats(items, _NAMED_BY[section])):
                raise refuse(problems)
            _lay_over(base, items, _NAMED_BY[section])
    return merged


def _chain(path: Path) -> list[Document]:
    """The file, then the one that it extends, and so on."""
    documents = [read_authored(path, "operators", _refuse_other_formats)]
    while extends := documents[-1].value.get("extends"):
        path = path.parent / extends
        if not os.path.isfile(path):  # noqa: PTH113  Path's raises for a name that is too long.
            message = f"there is no file {path} to extend"
            fix = "give the path of an operators.yaml, relative to the folder of this file"
        elif any(path.samefile(other.file) for other in documents):
            circle = " -> ".join(map(os.path.normpath, [*(other.file for other in documents), path]))
            message, fix = f"`extends` goes round in a loop: {circle}", "remove it from the base file"
        else:
            documents.append(read_authored(path, "operators", _refuse_other_formats))
            continue
        raise refuse([problem_at(documents[-1], ["extends"], message, fix)])
    return documents


def _refuse_other_formats(document: Document) -> None:
    refuse_newer(document, "formatVersion", FORMAT_VERSION)
    keys = document.value if isinstance(document.value, dict) else ()
    if "lockVersion" in keys:
        message, fix = "this is a lock", "name the operators.yaml beside it"
    elif "apiVersion" in keys:
        message = "this is a Kubernetes object, not an operators.yaml"
        fix = f"make one from it:\nkubectl olm import --state {document.file} --output-dir ."
    elif not document.value:
        message, fix = "the file is empty", "list what to run, as in `operators: [{package: NAME}]`"
    else:
        return
    raise refuse([problem_at(document, [], message, fix)])


def _bad_images(document: Document) -> Iterator[Problem]:
    for path in (["opmImage"], ["approver", "image"]):
        if (image := dig(document.value, *path)) and (reason := image_objection(image)):
            fix = "write it as registry.example/team/name:tag"
            yield problem_at(document, path, f"{image} is not an image: {reason}", fix)


def _repeats(items: Sequence[Item], key: str) -> Iterator[Problem]:
    seen: dict[tuple[str, str | None], Item] = {}
    for item in items:
        first = seen.setdefault((item.fields[key], item.fields.get("namespace")), item)
        if first is not item:
            message = f"{item.fields[key]} is listed twice, here and at line {locate(*first.place_of(key))}"
            elsewhere = ", or give each its own namespace" if key == "package" else ""
            yield item.problem(key, message, f"keep one of the two{elsewhere}")


def _lay_over(base: list[Item], items: Sequence[Item], key: str) -> None:
    counts = Counter(item.fields[key] for item in items)
    inherited = tuple(base)
    for item in items:
        name, namespace = item.fields[key], item.fields.get("namespace")
        namesakes = [other for other in inherited if other.fields[key] == name]
        matches = namesakes
        if len(namesakes) > 1 or counts[name] > 1:
            matches = [other for other in namesakes if other.fields.get("namespace") == namespace]
        if matches:
            matches[0].fields = _merged(matches[0].fields, item.fields)
            matches[0].places += item.places
            continue
        if len(namesakes) > 1 and not namespace:
            message = f"the file that this one extends has {name} in several namespaces"
            raise refuse([item.problem(key, message, "add the `namespace` of the one that is meant")])
        nearest = did_you_mean(name, {other.fields[key] for other in inherited} - {name})
        if nearest and item.fields == {key: name, "enabled": False}:
            raise refuse([item.problem(key, f"there is no {name} to drop", nearest[0])])
        base.append(item)


def _merged(base: Any, over: Any) -> Any:
    """Mappings merge key by key. Anything else, a list too, is replaced."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merged(base.get(key), value) for key, value in over.items()}
