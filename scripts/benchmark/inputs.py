"""Large inputs, written to a scratch folder. Those of the growth jobs return the command that reads them."""

import json
import re
import shutil
import tarfile
import textwrap
from contextlib import ExitStack
from pathlib import Path

import yaml

from kubectl_olm.documents.read import MANIFESTS, read
from kubectl_olm.documents.write import to_yaml
from kubectl_olm.fbc.blobs import package_blobs
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.sources.files import read_catalog
from tests.diagnose import states
from tests.plan import large
from tests.support.bundles import bundle_files
from tests.support.fbc import package as package_of
from tests.support.registry import BUNDLE_LABELS, OciLayout, layer, stand_in_registry
from tests.support.worlds import NAMESPACE, as_json_stream, blobs_of, catalog_source

Words = list[str | Path]


def tenfold(catalog: Path, scratch: Path) -> Path:
    """The catalog, which has a folder for each package, and nine copies with packages and APIs renamed."""
    folder = scratch / f"{catalog.name}-x10"
    for file in catalog.glob("*/*"):
        text = file.read_text(encoding="utf-8")
        package = re.search(r'(?m)(?:^package|"package"): ?"?([\w.-]+)', text)[1]  # Its folder may differ.
        name = rf'(?:name|package|packageName)"?: ?"?(?={re.escape(package)}["\n])'
        pieces = re.sub(rf'{name}|group"?: ?"?(?=[a-z])', "\\g<0>\0", text).split("\0")
        for prefix in ["", *(f"copy{number}-" for number in range(1, 10))]:
            _written(folder / (prefix + package) / file.name, prefix.join(pieces))
    return folder


def in_one_file(catalog: Path) -> Path:
    """A folder with one file, as `opm render` writes it."""
    files = sorted(catalog.glob("*/*"))
    texts = (file.read_text(encoding="utf-8").removeprefix("---\n") for file in files)
    whole = ("" if files[0].suffix == ".json" else "---\n").join(texts)
    return _written(catalog.with_name(f"{catalog.name}-one") / files[0].name, whole).parent


def bundle_pairs(archives: Path, scratch: Path) -> list[tuple[Path, Path]]:
    """The previous and the newest bundle of each package, the smallest pair first."""
    sides = []
    for name in ("community-previous", "community-newest"):
        with tarfile.open(archives / f"{name}.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
        sides.append({found.parents[1].name: found.parent for found in scratch.glob(f"{name}/*/*/manifests")})
    pairs = [(old, sides[1][package]) for package, old in sorted(sides[0].items()) if package in sides[1]]
    return sorted(pairs, key=lambda pair: sum(f.stat().st_size for side in pair for f in side.glob("*/*")))


def bundle_tree(archives: Path, scratch: Path) -> Path:
    """The newest bundle of each package, but for the two that are invalid."""
    with tarfile.open(archives / "community-newest.tar.xz") as archive:
        archive.extractall(scratch / "tree", filter="data")
    for name in ("eventing-kogito", "kuadrant-operator"):
        shutil.rmtree(scratch / "tree/community-newest" / name)
    return scratch / "tree/community-newest"


def basic_template(catalog: Path, scratch: Path, cleanup: ExitStack) -> Path:
    """The catalog with each bundle cut down to its image, and one more package whose image must be pulled."""
    layout = OciLayout(scratch / "new-bundle")
    layout.tag(layout.image(layer(bundle_files("novelty")), labels=BUNDLE_LABELS))
    host, _ = cleanup.enter_context(stand_in_registry(layout))
    new = [
        blob | {"image": f"{host}/novelty:v1"} if "image" in blob else blob
        for blob in package_of("novelty", "1.0.0")
    ]
    blobs = [*(document.value for document in read_catalog(catalog)), *new]
    entries = [
        {"schema": "olm.bundle", "image": blob["image"]} if "image" in blob else blob for blob in blobs
    ]
    return _written(scratch / "template.yaml", to_yaml({"schema": "olm.template.basic", "entries": entries}))


def operators_file(catalog: Path, scratch: Path, count: int) -> Path:
    """The first packages that need no other and share no API, each in a namespace of its own."""
    operators, taken = [], set()
    for file in sorted(catalog.glob("*/*")):
        text = file.read_text(encoding="utf-8")
        apis = set(re.findall(r'"group": ?"[^"]*", ?"kind": ?"[^"]*"', text))
        if len(operators) < count and ".required" not in text and taken.isdisjoint(apis):
            operators.append({"package": file.parent.name, "namespace": file.parent.name})
            taken |= apis
    intent = {"catalogs": [{"name": "main", "source": str(catalog.absolute()), "servedAs": "olm/main"}]}
    return _written(scratch / "operators.yaml", yaml.safe_dump(intent | {"operators": operators}))


def plain_operators_file(tree: Path, scratch: Path, count: int) -> Path:
    """Packages from all over the tree, whose bundles the lock will hold inline."""
    named = {
        folder: next(folder.glob("*/metadata/annotations.yaml")).read_text() for folder in tree.iterdir()
    }
    folders = [
        f for f in sorted(named) if re.search(rf"package.v1: .?{re.escape(f.name)}.?$", named[f], re.M)
    ]
    chosen = folders[:: len(folders) // count][:count]
    settings = {
        "target": "plain",
        "noDeps": True,
        "catalogs": [{"name": folder.name, "source": str(folder)} for folder in chosen],
        "operators": [{"package": folder.name, "namespace": folder.name} for folder in chosen],
    }
    return _written(scratch / "plain.yaml", yaml.safe_dump(settings))


def long_channel(scratch: Path, size: int) -> Words:
    catalog, _ = large.long_channel(size)
    return ["plan", "p0", *_catalog_flag(catalog, scratch / f"channel-{size}.json")]


def long_upgrade(scratch: Path, size: int) -> Words:
    catalog, state = large.long_channel(size, running_oldest=True)
    file = _written(scratch / f"oldest-{size}.json", as_json_stream([*state.objects, catalog_source("main")]))
    return ["plan", "--state", file, *_catalog_flag(catalog, scratch / f"channel-{size}.json")]


def lockstep(scratch: Path, size: int) -> Words:
    catalog, state = large.lockstep(size)
    file = _written(scratch / f"pair-{size}.json", as_json_stream([*state.objects, catalog_source("main")]))
    wanted = [f"{package}@1.{size - 1}.0" for package in ("p0", "p1")]
    catalogs = _catalog_flag(catalog, scratch / f"lockstep-{size}.json")
    return ["plan", *wanted, "-n", NAMESPACE, "--state", file, *catalogs]


def dependency_chain(scratch: Path, size: int) -> Words:
    catalog, _ = large.dependency_chain(size)
    return ["plan", "p0", *_catalog_flag(catalog, scratch / f"chain-{size}.json")]


def many_namespaces(command: str, scratch: Path, size: int) -> Words:
    objects = [states.source(), *(made for number in range(size) for made in tenant(f"team-{number}"))]
    file = _written(scratch / f"namespaces-{size}.json", as_json_stream(objects))
    blobs = blobs_of({"anvil": {"1.0.0": {}}})
    catalog = _written(scratch / "anvil.json", as_json_stream(blobs))
    return [command, "-A", "--state", file, "--catalog", f"olm/main={catalog}"]


def dump(scratch: Path, suffix: str, size: int) -> Words:
    """One List, laid out as by kubectl, whose CSVs are of a real one's size."""
    fields = [
        {"displayName": f"Field {n}", "path": f"spec.field{n}", "description": "Text. " * 15}
        for n in range(200)
    ]
    spec = {
        "customresourcedefinitions": {"owned": [{"name": "anvils.forge.example", "specDescriptors": fields}]}
    }
    objects = tenant("NAMESPACE", spec)
    if suffix == "json":
        start, between, end = '{"apiVersion": "v1", "items": [', ",", '], "kind": "List"}\n'
        items = textwrap.indent(json.dumps(objects, indent=4)[1:-1], "    ")
    else:
        start, between, end = "apiVersion: v1\nitems:\n", "", "kind: List\n"
        items = yaml.safe_dump(objects)
    tenants = (items.replace("NAMESPACE", f"team-{number}") for number in range(size // len(items) + 1))
    return _listing(scratch / f"dump-{size}.{suffix}", start + between.join(tenants) + end)


def community_dumps(tree: Path, scratch: Path, size: int) -> dict[str, Words]:
    """Two Lists in YAML of the tree's CSVs: installed over and over, or once and copied into namespaces."""
    originals, copies = [], []
    for file in sorted(tree.glob("*/*/manifests/*.clusterserviceversion.yaml")):
        with file.open("rb") as stream:
            csv, package = next(read(stream, str(file), MANIFESTS)).value, file.parents[2].name
        name, annotations = csv["metadata"]["name"], csv["metadata"].get("annotations") or {}
        originals += tenant(f"{package}-NUMBER", csv["spec"], package, csv=name)
        originals[-1]["metadata"]["annotations"] = annotations
        copy = {"annotations": annotations, "labels": {"olm.copiedFrom": f"{package}-0"}}
        copies.append(states.csv(name, "team-NUMBER", spec=csv["spec"], **copy))
    first, copied = (
        to_yaml(json.loads(json.dumps(objects, sort_keys=True))) for objects in (originals, copies)
    )
    dumps = {}
    for held, rest in (("as originals", first), ("with their copies", copied)):
        rounds = enumerate([first, *[rest] * (size // len(rest))])
        items = "".join(text.replace("-NUMBER", f"-{number}") for number, text in rounds)
        items = items[: items.rfind("\n- apiVersion: ", 0, size)]
        dumps[held] = _listing(scratch / f"{held}.yaml", f"apiVersion: v1\nitems:\n{items}\nkind: List\n")
    return dumps


def _listing(file: Path, dump: str) -> Words:
    return ["list", "-A", "--state", _written(file, dump)]


def tenant(
    namespace: str,
    csv_spec: dict | None = None,
    package: str = "anvil",
    channel: str = "stable",
    csv: str = "anvil.v1.0.0",
) -> list[dict]:
    """A healthy operator that watches its own namespace."""
    group = states.thing("OperatorGroup", "group", namespace, {"targetNamespaces": [namespace]})
    group["apiVersion"] = "operators.coreos.com/v1"
    modes = {"installModes": [{"type": "OwnNamespace", "supported": True}]}
    subscription = states.subscription(package, namespace, states.installed(csv))
    subscription["spec"]["channel"] = channel
    return [group, subscription, states.csv(csv, namespace, spec=modes | (csv_spec or {}))]


def _catalog_flag(catalog: Catalog, file: Path) -> Words:
    blobs = (blob for package in catalog.packages.values() for blob in package_blobs(package))
    return ["--catalog", f"olm/main={_written(file, as_json_stream(blobs))}"]


def _written(file: Path, text: str) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    return file
