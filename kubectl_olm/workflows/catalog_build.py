"""`catalog build`: templates and bundles to a catalog, with a folder and one file for each package."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from kubectl_olm.cores import on_all_cores
from kubectl_olm.documents.document import Document
from kubectl_olm.errors import RefusedError, UsageError, unopenable
from kubectl_olm.fbc.fields import field
from kubectl_olm.fbc.load import load, no_package, refusal
from kubectl_olm.fbc.output import Format, by_package, catalog_text, names_of, package_of
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.names import first_few
from kubectl_olm.model.report import Notice, Problem
from kubectl_olm.sources.blobs import renderer, split_template
from kubectl_olm.sources.bundles import build_bundles
from kubectl_olm.sources.files import documents_in, read_catalog
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.sources.templates import BundleData
from kubectl_olm.sources.walk import catalog_files
from kubectl_olm.sources.writing import left_staged, write_files

_FORMATS: tuple[Format, ...] = ("yaml", "json")


@dataclass(frozen=True)
class BuildRequest:
    sources: Sequence[str]
    options: SourceOptions
    bundles_from: Sequence[str] = ()
    data: BundleData | None = None
    mode: str = ""
    image_template: str = ""


class Built(NamedTuple):
    packages: dict[str, list[Document]]
    problems: list[Problem]
    templated: set[str]  # The packages that come from a template.
    valid: bool  # Whether opm accepts `packages`. It may, although bundles with errors were left out.


def build(request: BuildRequest) -> Built:
    rendered: list[Document | Problem] = []
    others, engine = [], None
    for source in dict.fromkeys(request.sources):
        template, rest = split_template(source, request.options)
        if not template:
            others.append(source)
            continue
        engine = engine or renderer(request.options, request.bundles_from, request.data)
        found = [*engine.render(template), *rest]
        if not any(isinstance(item, Problem) or package_of(item) for item in found):
            found.append(no_package(template.file))
        rendered += found
    if (request.mode or request.image_template) and not others:
        message = "--mode and --image-template are for bundles: a template has its own edges and images"
        raise UsageError("usage", message, "drop them")
    inline = request.data == "inline"
    built = list(build_bundles(others, request.options, request.mode, request.image_template, inline))
    templated, documents = _documents(rendered), _documents(built)
    # What is built from bundles is valid by itself.
    errors = load([*rendered, *documents], with_metadata=False)[1] if rendered else []
    problems = dict.fromkeys([*errors, *(item for item in rendered + built if isinstance(item, Problem))])
    templated.sort(key=lambda document: str(field(document.value, "name")))  # As opm writes them.
    packages = by_package(templated + documents)
    return Built(packages, list(problems), set(names_of(templated, "olm.package")), not errors)


def _documents(found: Iterable[Document | Problem]) -> list[Document]:
    return [item for item in found if isinstance(item, Document)]


def write_catalog(
    built: Built, folder: Path, request: BuildRequest, form: Format | None, prune: bool
) -> tuple[dict[str, Path], list[Notice]]:
    """Write all the packages or none, and return the file of each. Other packages in the folder stay."""
    if folder.exists() and not folder.is_dir():
        raise UsageError("cannot-write", f"{folder} is not a folder", "name a folder for --output-dir")
    files, forms, notices, earlier = {}, {}, [], list[Path]()
    for package, documents in built.packages.items():
        candidates = {name: folder / package / f"catalog.{name}" for name in _FORMATS}
        reread = request.bundles_from if package in built.templated else ()
        ours = {name: file for name, file in candidates.items() if _is_earlier_build(file, package, reread)}
        forms[package] = form or next(iter(ours), "yaml")
        files[package] = file = candidates[forms[package]]
        _require_room(file, ours.values())
        earlier += [*ours.values(), *(left for name in candidates.values() for left in left_staged(name))]
        if lost := _lost(ours.values(), documents):
            message = f"{file.parent} holds {first_few(lost)}, which this build lacks"
            if not (prune or package in built.templated):
                add = olm("catalog", "add", request.sources[0], "--to", str(folder))
                whole = "give all the bundles, with their channels in annotations.yaml"
                hints = Hint("to add a release", add), f"{whole}, or drop those with --prune"
                raise RefusedError("drops-bundles", f"{message}, so nothing was changed", *hints)
            notices.append(Notice("drops-bundles", f"{message}, and drops"))
    _check_neighbours(folder, earlier, built.packages)

    def made(package: str) -> tuple[Path, bytes]:
        return files[package], _marked_text(files[package], built.packages[package], forms[package]).encode()

    with closing(on_all_cores(made, files)) as texts:
        write_files(texts, obsolete=sorted(set(earlier).difference(files.values())))
    return files, notices


def _mark(file: Path) -> str:
    return f"{file.parent.name}/{file.name}: written by `kubectl olm catalog build`, which overwrites edits."


def _marked_text(file: Path, documents: list[Document], form: Format) -> str:
    if form == "yaml":
        return f"# {_mark(file)}\n{catalog_text(documents, form)}"
    # JSON has no comments, but opm passes over a key that it does not know.
    first, *rest = documents
    fields = {key: value for key, value in first.value.items() if key != "$comment"}
    return catalog_text([replace(first, value={"$comment": _mark(file)} | fields, source=""), *rest], form)


def _is_earlier_build(file: Path, package: str, bundles_from: Sequence[str]) -> bool:
    """Whether we wrote the file, or it holds only this package and was named as an earlier rendering."""
    if not file.is_file() or file.is_symlink():
        return False
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            if _mark(file) in stream.read(500):
                return True
    except OSError as error:
        raise unopenable(file, error) from None
    return any(file.resolve().is_relative_to(Path(source).resolve()) for source in bundles_from) and all(
        isinstance(found, Document) and package_of(found) == package for found in read_catalog(file)
    )


def _require_room(file: Path, ours: Iterable[Path]) -> None:
    if link := next((path for path in (file.parent, file) if path.is_symlink()), None):
        problem = f"{link} is a symbolic link"  # It could lead out of the folder.
    elif file.parent.is_file():
        problem = f"{file.parent} is a file, where a folder has to go"
    elif file.exists() and file not in ours:
        problem = f"{file} was not written by kubectl olm"
    else:
        return
    hints = (
        "move it away, or choose another --output-dir",
        "if opm rendered it from this template, add --bundles-from",
    )
    raise RefusedError("foreign-file", f"{problem}, so nothing was changed", *hints)


def _lost(files: Iterable[Path], documents: list[Document]) -> list[str]:
    """The bundles, their places in channels, and any olm.deprecations, that only the files have."""

    def held(found: Iterable[Document]) -> Iterator[tuple[str, str]]:
        for document in found:
            schema, name = field(document.value, "schema"), field(document.value, "name")
            if schema == "olm.channel":
                entries = field(document.value, "entries")
                for entry in entries if isinstance(entries, list) else ():
                    yield str(field(entry, "name")), str(name)
            elif schema not in ("olm.package", None):
                yield str(name or schema), ""

    new = set(held(documents))
    lost = [pair for file in files for pair in held(_documents(read_catalog(file))) if pair not in new]
    moved = [f"{name} in channel {channel}" for name, channel in lost if (name, "") in new]
    return [name for name, channel in lost if not channel] + moved


def _check_neighbours(folder: Path, earlier: list[Path], packages: Mapping[str, list[Document]]) -> None:
    """Refuse if other files in the folder say something of these packages that the new blobs contradict."""
    files = [file for file in catalog_files(folder) if file not in earlier] if folder.exists() else []
    found = (item for item in documents_in(folder, files) if isinstance(item, Document))
    neighbours = [document for document in found if package_of(document) in packages]
    ours = [document for name in sorted(set(map(package_of, neighbours))) for document in packages[name]]
    if errors := load([*ours, *neighbours], with_metadata=False)[1]:
        message = f"with the other files in {folder} the catalog would be invalid, so nothing was changed"
        raise refusal("invalid-catalog", message, errors)
