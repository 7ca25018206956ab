"""Bundles as a catalog, and built into one."""

import base64
import json
import random
import tarfile
from pathlib import Path
from unittest import mock

import pytest

from kubectl_olm.documents.read import Document
from kubectl_olm.errors import RefusedError, UsageError
from kubectl_olm.fbc.build import MODES, Node, connect
from kubectl_olm.fbc.load import load
from kubectl_olm.model.version import Version
from kubectl_olm.sources.blobs import read_source
from kubectl_olm.sources.catalogs import SourceOptions, load_catalog
from tests.support.bundles import build_catalog, bundle_files, write_files
from tests.support.shared import shared

OPTIONS = SourceOptions()
CSV, CRD, ANNOTATIONS = bundle_files()
DEPENDENCIES = "metadata/dependencies.yaml"


def tree(folder, versions):
    for version, settings in versions.items():
        write_files(folder / version, bundle_files(version=version, **settings))
    return str(folder)


def errors_in(blobs):
    return load(Document(blob, "built", source="") for blob in blobs)[1]


def edges(blobs, channel="stable"):
    """Each entry as `version<replaced ~skipped`."""
    assert errors_in(blobs["anvil"]) == []
    [entries] = [blob["entries"] for blob in blobs["anvil"] if blob["name"] == channel]
    spelt = [
        each["name"] + f"<{each.get('replaces', '')}" + "".join(f" ~{name}" for name in each.get("skips", []))
        for each in entries
    ]
    return [each.replace("anvil.v", "") for each in spelt]


def after(version, **more):
    return {"replaces": f"anvil.v{version}", **more}


def test_a_bundle_folder_is_a_catalog_with_its_manifests_inline(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, bundle_files() | {"manifests/README.md": "# a: b: c\n`x"}))
    catalog = load_catalog(".", OPTIONS)
    [bundle] = catalog.packages["anvil"].bundles.values()
    assert (catalog.defects, bundle.image, bundle.metadata.install_modes) == ((), "", ("AllNamespaces",))
    assert bundle.related_images == ("registry.example/anvil-manager:1.0.0",)
    crd, csv = map(base64.b64decode, bundle.manifests)
    assert (json.loads(csv)["metadata"]["name"], b" " in crd) == ("anvil.v1.0.0", False)
    readme, *blobs = read_source(".", OPTIONS)
    assert (readme.severity, readme.file, len(blobs)) == ("warning", "manifests/README.md", 3)


def test_a_linked_bundle_counts_once(tmp_path):
    root = Path(tree(tmp_path / "anvil", {"1.0.0": {}}))
    tree(tmp_path / "store", {"2.0.0": after("1.0.0")})
    for name, target in {
        "2.0.0": "../store/2.0.0",
        "0-latest": "2.0.0",
        "0-first": "1.0.0",
        "up": "..",
    }.items():
        (root / name).symlink_to(target)
    (tmp_path / "store/2.0.0/back").symlink_to(root)
    catalog = load_catalog(str(root), OPTIONS)
    assert (sorted(catalog.packages["anvil"].bundles), catalog.defects) == (
        ["anvil.v1.0.0", "anvil.v2.0.0"],
        (),
    )


def test_properties_come_from_the_csv_the_crds_and_the_metadata_each_once(tmp_path):
    annotated = [{"type": "olm.maxOpenShiftVersion", "value": "4.10"}]
    required = {"required": [{"name": "ores.mine.example", "version": "v1", "kind": "Ore"}]}
    files = bundle_files(
        annotations={"olm.properties": json.dumps(annotated)}, customresourcedefinitions=required
    )
    files[CRD] = files[CRD].replace(
        "  - name: v1", "  - {name: v2, schema: {openAPIV3Schema: {}}}\n  - name: v1"
    )
    files["metadata/properties.yaml"] = """properties:
      - {type: olm.gvk, value: {version: v1, kind: Anvil, group: forge.example, plural: anvils}}
      - {type: olm.package, value: {packageName: other, version: 9.0.0}}
    """
    files["metadata/any-name.yaml"] = """dependencies:
      - {type: olm.gvk, value: {group: mine.example, version: v1, kind: Ore}}
      - {type: olm.package, value: {packageName: bellows, version: ">=1.0.0"}}
      - {type: olm.constraint, value: {package: {packageName: tongs, versionRange: 2.0.0}}}
    """
    [bundle] = load_catalog(str(write_files(tmp_path, files)), OPTIONS).packages["anvil"].bundles.values()
    assert list(map(str, bundle.provides)) == ["Anvil forge.example/v1", "Anvil forge.example/v2"]
    assert list(map(str, bundle.requirements)) == ["tongs 2.0.0", "Ore mine.example/v1", "bellows >=1.0.0"]
    assert bundle.values("olm.maxOpenShiftVersion") == ["4.10"]
    assert bundle.values("olm.package") == [{"packageName": "anvil", "version": "1.0.0"}]


def test_files_as_people_save_them_give_the_same_catalog(tmp_path):
    files = bundle_files(channels="4.10", default="4.10")
    saved = {name: "\ufeff---\r\n" + text.replace("\n", "\r\n") + "---\r\n" for name, text in files.items()}
    saved[ANNOTATIONS] = saved[ANNOTATIONS].replace("'", "")
    blobs, problems = build_catalog([str(write_files(tmp_path / "saved", saved))], OPTIONS)
    assert (blobs, []) == build_catalog([str(write_files(tmp_path / "clean", files))], OPTIONS)
    assert {(problem.severity, problem.fix) for problem in problems} == {("warning", 'write "4.10"')}


def bad(**settings):
    return bundle_files(version="1.1.0", **settings)


@pytest.mark.parametrize(
    ("change", "file", "words"),
    [
        ({CSV: None}, "manifests", "no ClusterServiceVersion"),
        ({"manifests/other.yaml": bad()[CSV]}, "manifests/other.yaml", "second ClusterServiceVersion"),
        ({CSV: "a: b: c"}, CSV, ""),
        ({CSV: bad()[CSV].replace("version: 1.1.0", "version: 1.1")}, CSV, "spec.version"),
        ({CSV: bundle_files()[CSV]}, CSV, "the name anvil.v1.0.0 is also that of"),
        (bad(annotations={"olm.skipRange": "<v1.1.0"}), CSV, "olm.skipRange"),
        (bad(skips="anvil.v1.0.0"), CSV, "not a list"),
        (bad(relatedImages=[{"image": "registry.example/x@sha256:12"}]), CSV, "sha256:12"),
        ({CRD: None}, CSV, "owns Anvil forge.example/v1"),
        ({CRD: "a: " + "[" * 200 + "]" * 200}, CRD, "limit"),
        ({ANNOTATIONS: "annotations: {}"}, ANNOTATIONS, "package.v1"),
        (bad(channels=" , "), ANNOTATIONS, "channels.v1"),
        (
            {DEPENDENCIES: "dependencies: [{type: olm.package, value: {packageName: x}}]"},
            DEPENDENCIES,
            "version",
        ),
        ({DEPENDENCIES: "dependencies: [{type: olm.constraint, value: {}}]"}, DEPENDENCIES, "empty"),
        ({DEPENDENCIES: "dependencies: [7]"}, DEPENDENCIES, "a type and a value"),
    ],
)
def test_a_bad_bundle_is_named_and_sinks_no_other(tmp_path, change, file, words):
    tree(tmp_path, {"1.0.0": {}, "1.2.0": after("1.1.0")})
    write_files(tmp_path / "1.1.0", bad() | change)
    catalog = load_catalog(str(tmp_path), OPTIONS)
    [problem] = catalog.defects
    assert problem.file == str(tmp_path / "1.1.0" / file)
    assert words in problem.message
    assert list(catalog.packages["anvil"].bundles) == ["anvil.v1.0.0", "anvil.v1.2.0"]


SERIES = {"1.0.0": {}, "1.0.1": {}, "1.1.0": after("1.0.0"), "1.1.1": {}, "1.10.0": {}}


@pytest.mark.parametrize(
    ("mode", "versions", "expected", "warnings"),
    [
        ("semver", SERIES, ["1.0.0<", "1.0.1<1.0.0", "1.1.0<1.0.1", "1.1.1<1.1.0", "1.10.0<1.1.1"], 0),
        (
            "semver-skippatch",
            SERIES,
            ["1.0.0<", "1.0.1< ~1.0.0", "1.1.0<", "1.1.1<1.0.1 ~1.1.0", "1.10.0<1.1.1"],
            0,
        ),
        (
            "semver",
            {"1.0.0": {}, "1.1.0": {}, "1.2.0": {"skips": ["anvil.v1.1.0"]}},
            ["1.0.0<", "1.1.0<", "1.2.0<1.0.0 ~1.1.0"],
            0,
        ),
        ("replaces", {"1.0.0": after("0.9.0"), "1.1.0": after("1.0.0")}, ["1.0.0<0.9.0", "1.1.0<1.0.0"], 0),
        ("replaces", {"1.0.0": {}, "1.0.0-2": after("1.0.0")}, ["1.0.0-2<1.0.0", "1.0.0<"], 0),
        (
            "replaces",
            {"1.0.0": {}, "1.1.0": after("1.0.0"), "2.0.0": after("1.9.0")},
            ["1.0.0<", "1.1.0<1.0.0", "2.0.0<1.1.0 ~1.9.0"],
            1,
        ),
        (
            "replaces",
            {"1.0.0": {}, "1.1.0": after("1.0.0"), "1.2.0": after("1.0.0")},
            ["1.0.0<", "1.1.0<1.0.0", "1.2.0<1.0.0 ~1.1.0"],
            1,
        ),
        ("replaces", {"1.0.0": after("1.1.0"), "1.1.0": after("1.0.0")}, ["1.0.0<", "1.1.0<1.0.0"], 1),
    ],
    ids=["semver", "skippatch", "skips-kept", "sound", "suffix", "gap", "fork", "loop"],
)
def test_edges(tmp_path, mode, versions, expected, warnings):
    blobs, problems = build_catalog([tree(tmp_path, versions)], OPTIONS, mode)
    assert edges(blobs) == expected
    assert [(each.severity, each.code) for each in problems] == [("warning", "edge-changed")] * warnings


@pytest.mark.parametrize("mode", MODES)
def test_any_edges_end_as_a_valid_channel_and_valid_ones_stay(tmp_path, mode):
    blobs, _ = build_catalog([tree(tmp_path, SERIES)], OPTIONS, image_template="r.example/a:{version}")
    package, channel, *bundles = blobs["anvil"]
    names, chance = [f"anvil.v{version}" for version in [*SERIES, "0.1.0"]], random.Random(1)

    def valid(nodes):
        entries = [{"name": node.name, "replaces": node.replaces, "skips": node.skips} for node in nodes]
        return not errors_in([package, channel | {"entries": entries}, *bundles])

    for _ in range(300):
        nodes = [
            Node(
                name,
                Version.parse(version),
                chance.choice([*names, ""]),
                chance.sample(names, chance.random() < 0.2),
            )
            for name, version in zip(names, SERIES, strict=False)
        ]
        before, was_valid = repr(nodes), valid(nodes)
        changes = connect(nodes, mode)
        assert valid(nodes), before
        if mode == "replaces":
            looped = any("made a loop" in change for _, change in changes)  # opm lets some loops through.
            assert (repr(nodes) == before) == (not changes) == (was_valid and not looped), before


def test_the_mode_is_the_flags_then_the_ci_files(tmp_path):
    versions = [tree(tmp_path, {"1.0.0": {}, "1.0.1": {}})]
    before = load_catalog(str(tmp_path), OPTIONS)
    (tmp_path / "ci.yaml").write_text("updateGraph: semver-skippatch\n")
    assert edges(build_catalog(versions, OPTIONS)[0]) == ["1.0.0<", "1.0.1< ~1.0.0"]
    assert edges(build_catalog(versions, OPTIONS, "semver")[0]) == ["1.0.0<", "1.0.1<1.0.0"]
    assert build_catalog([*map(str, tmp_path.iterdir()), *versions], OPTIONS) == build_catalog(
        versions, OPTIONS
    )
    assert load_catalog(str(tmp_path), OPTIONS).digest != before.digest
    (tmp_path / "ci.yaml").write_text("# Ours\nupdateGraph: newest\n")
    assert [(Path(each.file).name, each.line) for each in build_catalog(versions, OPTIONS)[1][:1]] == [
        ("ci.yaml", 2)
    ]


@pytest.mark.parametrize("mode", MODES)
def test_a_skip_range_into_another_channel_is_kept(tmp_path, mode):
    newer = {"channels": "v2", "default": "v2", "annotations": {"olm.skipRange": ">=1.0.0 <2.0.0"}}
    blobs, problems = build_catalog(
        [tree(tmp_path, {"1.0.0": {"default": "stable"}, "2.0.0": newer})], OPTIONS, mode
    )
    package, _, channel, *_ = blobs["anvil"]
    assert (package["defaultChannel"], problems) == ("v2", [])
    assert channel["entries"] == [{"name": "anvil.v2.0.0", "skipRange": ">=1.0.0 <2.0.0"}]


@pytest.mark.parametrize("default", [None, "elsewhere"])
def test_a_default_channel_is_chosen_aloud_where_none_fits(tmp_path, default):
    blobs, [problem] = build_catalog(
        [tree(tmp_path, {"1.0.0": {"channels": "b, a", "default": default}})], OPTIONS
    )
    assert (blobs["anvil"][0]["defaultChannel"], problem.code) == ("a", "default-channel-chosen")


def test_an_image_template_takes_the_place_of_the_manifests(tmp_path):
    paths = [tree(tmp_path, {"1.0.0+b1": {}})]
    (tmp_path / "1.0.0+b1" / CSV).write_text(
        bundle_files(version="1.0.0+b1")[CSV].replace(":1.0.0+b1", ":1").replace("v1.0.0+b1", "v1")
    )
    bundle = build_catalog(paths, OPTIONS, image_template="registry.example/{package}:v{version}")[0][
        "anvil"
    ][-1]
    assert bundle["image"] == "registry.example/anvil:v1.0.0_b1"
    assert [each["type"] for each in bundle["properties"]] == ["olm.gvk", "olm.package", "olm.csv.metadata"]


@pytest.mark.parametrize(
    "template", ["registry.example/{name}", "registry.example/{package}", "A B:{version}"]
)
def test_a_bad_image_template_is_refused(tmp_path, template):
    with pytest.raises(UsageError, match="image template"):
        build_catalog([tree(tmp_path, SERIES)], OPTIONS, image_template=template)


def test_a_large_tree_reads_on_several_cores_as_on_one(tmp_path, monkeypatch):
    paths = [tree(tmp_path, {f"1.{minor}.0": {} for minor in range(20)})]
    (tmp_path / "1.7.0" / CRD).write_text("a: [")

    def built(cores):
        monkeypatch.setattr("os.sched_getaffinity", lambda _: range(cores), raising=False)
        return build_catalog(paths, OPTIONS, "semver")

    assert built(1) == built(2)
    assert (len(built(2)[0]["anvil"]), len(built(2)[1])) == (21, 1)
    unreadable = UsageError("cannot-open", "cannot open it")
    monkeypatch.setattr("kubectl_olm.sources.bundles._documents", mock.Mock(side_effect=unreadable))
    with pytest.raises(UsageError, match="cannot open it"):
        built(2)


def test_a_path_without_bundles_is_refused():
    with pytest.raises(RefusedError, match="holds no bundle"):
        build_catalog(["examples"], OPTIONS)


@pytest.mark.parametrize("mode", MODES)
def test_real_series_build_into_valid_catalogs(tmp_path, mode):
    with tarfile.open(shared("bundles/series.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    blobs, problems = build_catalog([str(tmp_path)], OPTIONS, mode)
    everything = [blob for each in blobs.values() for blob in each]
    assert [each for each in problems if each.severity == "error"] == errors_in(everything) == []
    assert sum(blob["schema"] == "olm.bundle" for blob in everything) == len(
        list(tmp_path.glob("*/*/*/manifests"))
    )
