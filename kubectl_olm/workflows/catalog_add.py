"""`catalog add`: one more release in a catalog or a template, as a small edit of its files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from kubectl_olm.documents.document import Document
from kubectl_olm.documents.edit import Editor
from kubectl_olm.errors import RefusedError, UsageError, did_you_mean, unopenable
from kubectl_olm.fbc.blobs import Blob
from kubectl_olm.fbc.build import entry_errors
from kubectl_olm.fbc.bundle_folder import BundleFolder, csv_icon
from kubectl_olm.fbc.fields import field, key_of
from kubectl_olm.fbc.inline import same_objects
from kubectl_olm.fbc.load import load, refusal
from kubectl_olm.fbc.output import Format, catalog_text, package_of
from kubectl_olm.fbc.release import Edges, head_entry
from kubectl_olm.fbc.templates import (
    BASIC,
    SEMVER,
    STABILITIES,
    RenderedBundle,
    Template,
    TemplateError,
    is_bundle,
    is_template,
    parse_template,
)
from kubectl_olm.model.catalog import Entry, Package
from kubectl_olm.model.image import image_objection
from kubectl_olm.model.objects import filled
from kubectl_olm.model.report import Problem
from kubectl_olm.sources.blobs import renderer
from kubectl_olm.sources.bundles import read_sources
from kubectl_olm.sources.files import documents_in
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.sources.templates import BundleData, Renderer, bundle_data, known_bundles
from kubectl_olm.sources.walk import catalog_files, find_bundles
from kubectl_olm.sources.writing import write_files

Found = Document | Problem


@dataclass(frozen=True)
class AddRequest:
    source: str
    target: Path
    options: SourceOptions
    channels: Sequence[str] = ()
    image: str = ""
    edges: Edges = Edges()  # noqa: RUF009  A tuple never changes.
    bundles_from: Sequence[str] = ()
    data: BundleData | None = None


class Addition(NamedTuple):
    bundle: BundleFolder
    package: Package  # As it will be.
    texts: dict[Path, tuple[str, str]]  # Of each file that changes, the old and the new.
    warnings: list[Problem]

    def write(self) -> None:
        texts = {path.resolve(): new for path, (_, new) in self.texts.items()}  # Through a link too.
        write_files(texts.items())


class _NewBlobs(NamedTuple):
    """What a catalog's blobs, or a template's entries, must gain."""

    entries: dict[str, Blob]  # For the channels that exist, by name.
    blobs: list[Blob]  # A new package and new channels.
    bundle: Blob | None


def plan_addition(request: AddRequest) -> Addition:
    """Work out the edit, and check the catalog that it gives. Nothing is written."""
    bundle, warnings = _read_bundle(request)
    files = catalog_files(request.target)
    if find_bundles(request.target, files):
        message = f"{request.target} holds bundles, not a catalog"
        raise UsageError("usage", message, "name a file-based catalog or a template with --to")
    found = list(documents_in(request.target, files))
    if files and not found:  # More likely a failed export than a fresh start.
        message = f"{request.target} is empty, so nothing was changed"
        raise RefusedError("empty-catalog", message, "to start a new catalog, name a folder with no files")
    documents = [item for item in found if isinstance(item, Document)]
    template = next((document for document in documents if is_template(document.value)), None)
    if template and len(files) == 1 and len(documents) == len(found):
        texts, result = _add_to_template(request, bundle, template, documents)
    elif template and not any(map(package_of, documents)) and len(files) > 1:
        raise UsageError(
            "usage", f"{request.target} holds templates", f"name one, as in --to {template.file}"
        )
    else:
        texts, result = _add_to_catalog(request, bundle, found)
    catalog, problems = load(result, lint=True, with_metadata=False)
    _require_valid(problems, f"with {bundle.name}, {request.target} would be invalid")
    graph = [problem for problem in problems if problem.code in ("no-way-to-head", "downgrade-edge")]
    warnings += (problem for problem in graph if problem.package == bundle.package)
    changed = {path: pair for path, pair in texts.items() if pair[0] != pair[1]}
    return Addition(bundle, catalog.packages[bundle.package], changed, warnings)


def _read_bundle(request: AddRequest) -> tuple[BundleFolder, list[Problem]]:
    if request.image and (reason := image_objection(request.image)):
        message = f"--image {request.image} is not an image: {reason}"
        raise UsageError("usage", message, "write it as registry.example/team/name:tag")
    (bundle, problems), *more = read_sources([request.source], request.options)
    if more:
        message = f"{request.source} holds {len(more) + 1} bundles"
        raise UsageError("usage", message, "name one, or build a catalog of all with `catalog build`")
    problems += entry_errors(bundle) if bundle else ()
    if (errors := [problem for problem in problems if problem.severity == "error"]) or not bundle:
        raise _refusal("invalid-bundle", f"{request.source} is invalid", errors)
    # As in opm, an image stays as it was typed.
    image = request.image or (bundle.image and request.source.removeprefix("docker://"))
    return replace(bundle, image=image), problems


def _refusal(code: str, message: str, errors: Sequence[Problem]) -> RefusedError:
    return refusal(code, f"{message}, so nothing was changed", errors)


def _require_valid(problems: Iterable[Problem], message: str) -> None:
    """A loop that a skip hides from opm counts too, since the channel then has no order to add to."""
    if errors := [p for p in problems if p.severity == "error" or p.code == "cycle-behind-skip"]:
        raise _refusal("invalid-catalog", message, errors)


def _new_blobs(request: AddRequest, bundle: BundleFolder, found: Sequence[Found]) -> _NewBlobs:
    catalog, problems = load(found, lint=True, with_metadata=False)
    _require_valid(problems, f"{request.target} is invalid")
    package = catalog.packages.get(bundle.package)
    listed = package and package.bundles.get(bundle.name)
    if listed and (
        listed.image != bundle.image or not (bundle.image or same_objects(listed.manifests, bundle.manifests))
    ):
        message = f"{request.target} already has {bundle.name}, as {listed.image or 'other inline manifests'}"
        raise RefusedError(
            "bundle-exists", message, "a published bundle must not change: give this one a new version"
        )
    documents = [item for item in found if isinstance(item, Document) and is_bundle(item)]
    _require_own_image(bundle, documents)
    channels = list(dict.fromkeys(request.channels or bundle.channels))
    entries, blobs = {}, []
    if not package:
        default = bundle.default_channel if bundle.default_channel in channels else channels[0]
        icon = csv_icon(bundle.csv.value)
        blobs.append(filled(schema="olm.package", name=bundle.package, defaultChannel=default, icon=icon))
    for name in channels:
        if not (package and name in package.channels):
            entry = head_entry(bundle, package, name, request.edges)
            blobs.append(
                {"schema": "olm.channel", "name": name, "package": bundle.package, "entries": [entry]}
            )
        elif bundle.name not in package.channels[name].entries:
            entries[name] = head_entry(bundle, package, name, request.edges)
    if package and not (entries or blobs):
        _require_edges([package.channels[name].entries[bundle.name] for name in channels], request.edges)
    peers = _of_schema(documents, "olm.bundle", bundle.package) or documents
    data = request.data or bundle_data(peer.value for peer in peers if field(peer.value, "image"))
    return _NewBlobs(entries, blobs, None if listed else bundle.blob(inline=data == "inline"))


def _require_own_image(bundle: BundleFolder, others: Iterable[Document]) -> None:
    for other in others if bundle.image else ():
        name = field(other.value, "name")
        if field(other.value, "image") == bundle.image and name != bundle.name:
            message = f"{bundle.image} is already the image of {name}, so nothing was changed"
            raise RefusedError("bundle-exists", message, f"give {bundle.name} an image of its own")


def _require_edges(entries: Sequence[Entry], asked: Edges) -> None:
    """Refuse flags that would have no effect, since all the entries exist, and with other edges."""
    if not any(map(asked.are_those_of, entries)):
        message = f"{entries[0].name} is already there with other edges, so nothing was changed"
        raise RefusedError("bundle-exists", message, "edit its entry in the channel, or drop the flags")


def _of_schema(documents: Iterable[Document], schema: str, package: str) -> list[Document]:
    return [
        found
        for found in documents
        if field(found.value, "schema") == schema and package_of(found) == package
    ]


def _place(channel: Document, entry: Blob) -> tuple[str, list[Blob], int | None]:
    """Where a new entry goes: at the top if the channel lists its newest first, and else at the end."""
    key = key_of(channel.value, "entries") or "entries"
    first, *rest = channel.value[key]
    newest_first = field(first, "replaces") in [field(other, "name") for other in rest]
    return key, [entry], 0 if newest_first else None


def _editor(file: str, documents: Iterable[Document]) -> Editor:
    try:
        text = Path(file).read_bytes().decode()
    except OSError as error:
        raise unopenable(file, error) from None
    except UnicodeDecodeError:
        raise RefusedError("cannot-edit", f"{file} is not in UTF-8", "save it as UTF-8") from None
    return Editor(text, [document for document in documents if document.file == file])


def _add_to_catalog(
    request: AddRequest, bundle: BundleFolder, found: list[Found]
) -> tuple[dict[Path, tuple[str, str]], list[Found]]:
    new = _new_blobs(request, bundle, found)
    documents = [item for item in found if isinstance(item, Document)]
    channels, bundles = (
        _of_schema(documents, schema, bundle.package) for schema in ("olm.channel", "olm.bundle")
    )
    editors: dict[str, Editor] = {}
    created: dict[Path, list[Blob]] = {}

    def editor(document: Document) -> Editor:
        if document.file not in editors:
            editors[document.file] = _editor(document.file, documents)
        return editors[document.file]

    for channel in channels:
        if entry := new.entries.get(field(channel.value, "name")):
            key, items, index = _place(channel, entry)
            editor(channel).add_items(channel, [key], items, index)
    for value in filter(None, [*new.blobs, new.bundle]):
        siblings = bundles if value is new.bundle else channels
        if file := _own_file(request.target, value, siblings, documents):
            created.setdefault(file, []).append(value)
        else:
            editor(last := (siblings or documents)[-1]).add_document(last, value)
    texts, result = {}, [item for item in found if item.file not in editors]
    for name, edited in editors.items():
        text, reread = edited.result()
        texts[Path(name)] = edited.old_text, text
        result += reread
    for file, values in created.items():
        form: Format = "json" if file.suffix == ".json" else "yaml"
        written = [Document(value, str(file)) for value in values]
        texts[file] = "", catalog_text(written, form)
        result += written
    return texts, result


def _own_file(target: Path, blob: Blob, siblings: list[Document], documents: list[Document]) -> Path | None:
    """The blob's file, if it needs a new one: its package is new, or each of its kind has its own."""
    file: Path
    if not target.is_dir():
        return None
    if not siblings:
        suffix = ".json" if documents and isinstance(documents[0].source, str) else ".yaml"
        file = target / (blob.get("package") or blob["name"]) / f"catalog{suffix}"
    elif (last := Path(siblings[-1].file)).stem == field(siblings[-1].value, "name"):
        if sum(document.file == siblings[-1].file for document in documents) > 1 or "/" in blob["name"]:
            return None
        file = last.with_name(blob["name"] + last.suffix)
    else:
        return None
    if file.exists() or file.is_symlink() or file.parent.is_symlink():
        raise RefusedError("foreign-file", f"{file} is in the way, so nothing was changed", "move it away")
    return file


def _add_to_template(
    request: AddRequest, bundle: BundleFolder, written: Document, documents: list[Document]
) -> tuple[dict[Path, tuple[str, str]], list[Found]]:
    if not bundle.image:
        message = f"a template names images, and {request.source} is not one in a registry"
        raise UsageError("usage", message, "say where the bundle is pushed, with --image")
    try:
        template = parse_template(written)
    except TemplateError as error:
        raise _refusal("invalid-catalog", f"{request.target} is invalid", error.problems) from None
    engine = renderer(request.options, request.bundles_from)
    rendered = RenderedBundle(
        Document(bundle.blob(inline=True), bundle.csv.file, source=""), csv_icon(bundle.csv.value)
    )
    _require_own_image(bundle, (known.document for known in engine.known.values()))
    engine = replace(engine, known={**engine.known, bundle.image: rendered})
    editor = _editor(written.file, documents)
    if template.kind == SEMVER:
        _add_to_lists(request, bundle, written, editor)
    else:
        before = list(engine.render(written)) if template.kind == BASIC else [*template.entries]
        engine = Renderer(request.options, {**engine.known, **known_bundles(before)})
        _add_to_entries(_new_blobs(request, bundle, before), bundle, template, written, editor)
    text, reread = editor.result()
    result = list(engine.render(reread[documents.index(written)]))
    return {Path(written.file): (editor.old_text, text)}, result


def _add_to_entries(
    new: _NewBlobs, bundle: BundleFolder, template: Template, written: Document, editor: Editor
) -> None:
    key = key_of(written.value, "entries") or "entries"
    channels = _of_schema(template.entries, "olm.channel", bundle.package)
    for channel in channels:
        if entry := new.entries.get(channel.value["name"]):
            position = template.entries.index(channel)
            inner, items, index = _place(replace(channel, value=written.value[key][position]), entry)
            editor.add_items(written, [key, position, inner], items, index)
    stub = {"schema": "olm.bundle", "image": bundle.image} if template.kind == BASIC else new.bundle
    if channels and new.blobs:
        editor.add_items(written, [key], new.blobs, template.entries.index(channels[-1]) + 1)
    if last := ([] if channels else new.blobs) + ([stub] if new.bundle else []):
        editor.add_items(written, [key], last)


def _add_to_lists(request: AddRequest, bundle: BundleFolder, written: Document, editor: Editor) -> None:
    """In a semver template, `stable` and `stable-v1.2` both mean the list Stable."""
    if any(request.edges):
        raise UsageError("usage", "a semver template makes its own edges", "drop the flags that set them")
    lower_case = (
        all(key[:1].islower() for key in written.value if key.lower() != "schema") and len(written.value) > 1
    )

    def spelt(holder: object, name: str) -> str:
        return key_of(holder, name) or (name if lower_case else name.title())

    names = (channel.lower().partition("-v")[0] for channel in request.channels or bundle.channels)
    for name in dict.fromkeys(names):
        if name not in STABILITIES:
            hints = *did_you_mean(name, STABILITIES), "name candidate, fast or stable with --channel"
            raise UsageError("usage", f"a semver template has no list {name}", *hints)
        holder = field(written.value, name)
        items = field(holder, "bundles") or []
        if bundle.image not in [field(item, "image") for item in items]:
            item = {spelt(next(iter(items), None), "image"): bundle.image}
            editor.add_items(written, [spelt(written.value, name), spelt(holder, "bundles")], [item])
