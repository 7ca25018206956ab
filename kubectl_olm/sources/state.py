"""Files of Kubernetes objects that stand in for a cluster, and a cluster's state as such a file."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from kubectl_olm.cluster.kinds import KNOWN, OLM_V0, OLM_V1
from kubectl_olm.documents.document import SUFFIXES
from kubectl_olm.documents.read import STATE, Document, DocumentError, read
from kubectl_olm.documents.schema import check
from kubectl_olm.errors import UsageError, unopenable
from kubectl_olm.hints import Hint, kubectl, olm
from kubectl_olm.model.objects import Manifest, Object, dig, filled, is_copied_csv, trim_managers
from kubectl_olm.model.platform import Platform, release
from kubectl_olm.model.report import Notice, Problem
from kubectl_olm.model.state import USUAL_GLOBAL_NAMESPACES, ClusterState
from kubectl_olm.resources import typed_path
from kubectl_olm.sources.state_trimming import drop_console_fields, skim

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_FACTS = "ClusterFacts"  # The item of a dump that holds what no object says.
_OLM_GROUPS = (f"{OLM_V0}/", f"{OLM_V1}/")
_OLM_OBJECT = re.compile(
    rf"apiVersion\W+({OLM_V0}|{OLM_V1})/|^kind: (Subscription|OperatorGroup)".encode(), re.M
)


def load_state(
    paths: Sequence[str], global_namespace: str = "", warn: Callable[[Notice], None] = lambda _: None
) -> ClusterState:
    """The objects of files, folders and stdin. Where two files hold the same object, the later one counts."""
    written = [Object(manifest) for path in paths for manifest in _objects_at(path, warn)]
    found = [_placed(obj.manifest) for obj in written]
    unplaced = (Object(placed) for obj, placed in zip(written, found, strict=True) if not obj.namespace)
    secrets = (Object(manifest) for manifest in found if manifest["kind"] == "Secret")
    facts = next((manifest for manifest in reversed(found) if manifest["kind"] == _FACTS), {})
    objects = [manifest for manifest in found if manifest["kind"] not in (_FACTS, "Secret")]
    if paths and not (facts or any(map(_is_of_operators, map(Object, objects)))):
        raise _no_olm_objects(", ".join("stdin" if path == "-" else path for path in paths))
    state = ClusterState(tuple(manifest for manifest in objects if not is_copied_csv(manifest)))
    if facts.get("masked"):
        warn(Notice("masked-config", "the dump's config values are masked, so apply nothing that holds them"))
    version = state.find("ClusterVersion", "", "version")
    openshift = facts.get("openshift") or (version.text("status", "desired", "version") if version else "")
    global_namespaces = [global_namespace] if global_namespace else facts.get("globalNamespaces")
    return replace(
        state,
        platform=Platform(release(facts.get("kubernetes") or ""), release(openshift)),
        global_namespaces=tuple(global_namespaces or USUAL_GLOBAL_NAMESPACES),
        live=bool(facts.get("live")),
        unread=frozenset(facts.get("unread") or ()),
        unplaced=frozenset(str(obj) for obj in unplaced if obj.namespace and obj.kind != _FACTS),
        secrets=tuple(
            {"kind": s.kind, "metadata": {"name": s.name, "namespace": s.namespace}} for s in secrets
        ),
        time=facts.get("time") or 0,
        glimpsed=frozenset(facts.get("glimpsed") or (_glimpsed(state) if facts.get("live") else ())),
    )


def dump_state(state: ClusterState) -> Manifest:
    """A List that `load_state` reads back, and that can be attached to a bug report."""
    from kubectl_olm.diagnose.privacy import fit_to_share

    items = fit_to_share(state)
    facts = filled(
        apiVersion="kubectl-olm/v1",
        kind=_FACTS,
        kubernetes=str(state.platform.kubernetes or ""),
        openshift=str(state.platform.openshift or ""),
        globalNamespaces=list(state.global_namespaces),
        live=state.live,
        unread=sorted(state.unread),
        time=int(state.time),
        glimpsed=sorted(state.glimpsed),
        masked=any(_lost_config(shared, state) for shared in map(Object, items)),
    )
    return {"apiVersion": "v1", "kind": "List", "items": [facts, *items]}


def _lost_config(shared: Object, state: ClusterState) -> bool:
    """Whether masking changed something that a plan compares or carries over."""
    original = state.find(shared.kind, shared.namespace, shared.name)
    paths = [("spec",), ("data",), ("binaryData",)] if shared.ours else [("spec", "config")]
    return (
        original is not None
        and shared.kind not in ("Pod", "ReplicaSet")
        and any(dig(shared.manifest, *path) != dig(original.manifest, *path) for path in paths)
    )


def _glimpsed(state: ClusterState) -> set[str]:
    """For a dump that does not say. Only where everything was read does it hold the Namespace."""
    whole = {obj.name for obj in state.of_kind("Namespace")} | {s.namespace for s in state.subscriptions()}
    return set(state.operator_namespaces) - whole if whole else set()


def _is_of_operators(obj: Object) -> bool:
    return obj.ours or (obj.kind in KNOWN and obj.text("apiVersion").startswith(_OLM_GROUPS))


def _no_olm_objects(source: str) -> UsageError:
    kinds = "subscriptions.operators.coreos.com,csv,installplans,operatorgroups,catalogsources"
    return UsageError(
        "no-olm-objects",
        f"{source} holds no OLM objects",
        Hint("dump them", olm("doctor", "--dump", "state.yaml")),
        Hint("or without this plugin", kubectl("get", kinds, "-A", "-o", "yaml")),
    )


def _objects_at(path: str, warn: Callable[[Notice], None]) -> Iterator[Manifest]:
    try:
        if path == "-":
            yield from _objects_in(sys.stdin.buffer, "stdin")
        elif (place := typed_path(path)).is_dir():
            yield from _objects_under(place, warn)
        elif place.name in _KUSTOMIZATIONS and place.is_file():
            raise _needs_building(place)
        else:
            with place.open("rb") as stream:
                yield from _objects_in(stream, str(place))
    except OSError as error:
        raise unopenable(error.filename or path, error) from None


def _objects_under(folder: Path, warn: Callable[[Notice], None]) -> Iterator[Manifest]:
    """A must-gather also holds other YAML and JSON. Only a broken file of OLM's objects is an error."""
    others = []
    for file in _files(folder):
        try:
            with file.open("rb") as stream:
                yield from list(_objects_in(stream, str(file)))
        except (DocumentError, UsageError):
            if _OLM_OBJECT.search(file.read_bytes().replace(b"\0", b"")):  # It may be UTF-16.
                raise
            others.append(file)
    if others:
        count = "1 file that holds" if len(others) == 1 else f"{len(others)} files that hold"
        warn(Notice("skipped-files", f"passed over {count} no Kubernetes objects, such as {others[0]}"))


def _files(folder: Path) -> Iterator[Path]:
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    if kustomization := next((entry for entry in entries if entry.name in _KUSTOMIZATIONS), None):
        raise _needs_building(kustomization)
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink():
            yield from _files(entry)
        elif entry.is_file() and entry.suffix.lower() in SUFFIXES:
            yield entry


def _needs_building(kustomization: Path) -> UsageError:
    folder = str(kustomization.parent)
    message = f"{folder} has a {kustomization.name}, so its files are not yet the objects that get applied"
    return UsageError(
        "usage", message, Hint("build it, and pipe that to --state -", kubectl("kustomize", folder))
    )


def _objects_in(stream: BinaryIO, file: str) -> Iterator[Manifest]:
    kinds = []
    try:
        for document in read(stream, file, STATE._replace(skim=skim)):
            if document.value is not None:
                kinds.append(dig(document.value, "kind"))
                if isinstance(document.value, dict) and document.value.keys() == {"apiVersion", "items"}:
                    raise DocumentError(_cut_short(document))
                objects = list(_unlisted(document.value))
                for manifest in objects:
                    drop_console_fields(manifest)
                if problems := check(document, "state"):
                    is_later_yaml = len(kinds) > 1 and isinstance(document.source, bytes)
                    raise DocumentError(_without_index(problems[0]) if is_later_yaml else problems[0])
                yield from objects
    except DocumentError:
        if kinds[:1] == ["NodeList"]:  # `cluster-info dump` starts so, and goes on with logs.
            raise _no_olm_objects(file) from None
        raise


def _cut_short(document: Document) -> Problem:
    line = document.source_line + len(document.source.splitlines()) - 1
    message = "the List ends without its kind, which kubectl writes last, so it seems to be cut short"
    return Problem("error", "syntax", document.file, line, message, "dump it again")


def _without_index(problem: Problem) -> Problem:
    """Let the line say which item is meant. A long List comes in parts, which each count from 0."""
    return replace(problem, message=re.sub(r"^items\[\d+\]", "items[]", problem.message))


def _unlisted(value: Any) -> Iterator[Any]:
    """The objects of a list. In the API server's own lists they lack a kind, and get it here."""
    kind, items = dig(value, "kind"), dig(value, "items")
    if not (isinstance(kind, str) and kind.endswith("List") and "items" in value):
        yield value
        return
    for item in items if isinstance(items, list) else ():
        if kind != "List" and isinstance(item, dict):
            item.setdefault("kind", kind.removesuffix("List"))
            item.setdefault("apiVersion", value.get("apiVersion"))
        yield from _unlisted(item)


def _placed(manifest: Manifest) -> Manifest:
    """In the namespace where kubectl would put it."""
    metadata = dict(manifest.get("metadata") or {})
    trim_managers(metadata)
    namespace = metadata.pop("namespace", None) or "default"
    if manifest["kind"] not in KNOWN or KNOWN[manifest["kind"]].namespaced:
        metadata["namespace"] = namespace
    return manifest | {"metadata": metadata}
