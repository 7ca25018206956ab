import difflib
import json
from pathlib import Path

import pytest
import yaml

from kubectl_olm.documents.write import to_yaml
from tests.support.bundles import bundle_files, write_files
from tests.support.cli import olm, refusal
from tests.support.fbc import package

BLOBS = package("anvil", "1.0.0", ("1.1.0", {"replaces": "1.0.0"}))
STUBS = [*BLOBS[:2], *({"schema": "olm.bundle", "image": blob["image"]} for blob in BLOBS[2:])]
IMAGE = "registry.example/anvil:1.2.0"
ADD = f"catalog add bundle --image {IMAGE} --bundles-from known.yaml --to"
COMMENTED = """\
# Ours.
schema: olm.template.basic
entries:
    -   {schema: olm.package, name: anvil, defaultChannel: 'stable'}
    -   schema: olm.channel   # The only one.
        package: anvil
        name: "stable"
        entries:
            -   name: anvil.v1.0.0
            -   name: anvil.v1.1.0
                replaces: anvil.v1.0.0  # Straight on.

    # The images.
    -   schema: olm.bundle
        image: registry.example/anvil:1.0.0
    -   schema: olm.bundle
        image: >-
            registry.example/anvil:1.1.0
# The end."""
LAYOUTS = {
    "yaml": to_yaml(*BLOBS),
    "yaml with a first ---": f"---\n{to_yaml(*BLOBS)}# é\n",
    "yaml from Windows": "\ufeff" + to_yaml(*BLOBS).replace("\n", "\r\n"),
    "flow yaml": "".join(f"---\n{yaml.safe_dump(blob, default_flow_style=True)}" for blob in BLOBS),
    "json": "".join(json.dumps(blob, indent=4) + "\n" for blob in BLOBS),
    "json with tabs": "".join(json.dumps(blob, indent="\t") + "\n" for blob in BLOBS).replace("\n", "\r\n"),
    "json lines": "\n".join(map(json.dumps, BLOBS)),
    "basic": COMMENTED,
    "basic from Windows": "\ufeff" + COMMENTED.replace("\n", "\r\n"),
    "basic json": json.dumps({"Schema": "olm.template.basic", "note": "é😀", "Entries": STUBS}, indent=2),
    "substitutes": to_yaml({"schema": "olm.template.substitutes", "entries": BLOBS}),
}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"known.yaml": to_yaml(*BLOBS), "catalog/index.yaml": to_yaml(*BLOBS)})
    bundle()


def bundle(version="1.2.0", **settings):
    write_files(Path("bundle"), bundle_files(version=version, **settings))


def files():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def edges(result):
    return {channel.pop("name"): channel for channel in result.json["channels"]}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_it_only_inserts_whatever_the_layout(text):
    write_files(Path(), {"index": text})
    result = olm(f"{ADD} index --channel stable --channel fast -o json")
    assert edges(result) == {name: {"replaces": "anvil.v1.1.0"} for name in ("stable", "fast")}
    new = Path("index").read_bytes().decode()
    remaining = iter(new)
    assert all(character in remaining for character in text)
    assert new.count("\r\n") in (0, new.count("\n"))
    assert olm(f"{ADD} index --channel fast").out.endswith("Nothing to add.\n")
    assert Path("index").read_bytes().decode() == new


def test_new_lines_are_indented_like_their_neighbours():
    Path("t.yaml").write_text(COMMENTED)
    olm(f"{ADD} t.yaml")
    difference = difflib.ndiff(COMMENTED.splitlines(), Path("t.yaml").read_text().splitlines())
    assert [line for line in difference if not line.startswith(" ")] == [
        "+             -   name: anvil.v1.2.0",
        "+                 replaces: anvil.v1.1.0",
        "+     -   schema: olm.bundle",
        f"+         image: {IMAGE}",
    ]


def test_json_stays_as_its_writer_would_have_it():
    Path("index").write_text(LAYOUTS["basic json"])
    olm(f"{ADD} index")
    assert Path("index").read_text() == json.dumps(json.loads(Path("index").read_text()), indent=2)


def test_a_channel_that_lists_the_newest_first_goes_on_so():
    Path("index").write_text(to_yaml(*package("anvil", ("1.1.0", {"replaces": "1.0.0"}), "1.0.0")))
    olm(f"{ADD} index")
    assert list(yaml.safe_load_all(Path("index").read_text()))[1]["entries"][0]["name"] == "anvil.v1.2.0"


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ({"replaces": "anvil.v1.0.0"}, "", {"replaces": "anvil.v1.1.0"}),
        ({"replaces": "anvil.v1.1.5"}, "", {"replaces": "anvil.v1.1.0", "skips": ["anvil.v1.1.5"]}),
        ({"skips": ["anvil.v1.1.0"]}, "", {"replaces": "anvil.v1.0.0", "skips": ["anvil.v1.1.0"]}),
        ({}, "--skips anvil.v1.1.0", {"replaces": "anvil.v1.0.0", "skips": ["anvil.v1.1.0"]}),
        (
            {"annotations": {"olm.skipRange": "<1.2.0"}},
            "",
            {"replaces": "anvil.v1.1.0", "skipRange": "<1.2.0"},
        ),
        ({}, "--skip-range '<1.1.0'", {"replaces": "anvil.v1.1.0", "skipRange": "<1.1.0"}),
    ],
)
def test_edges(settings, flags, expected):
    bundle(**settings)
    assert edges(olm(f"{ADD} catalog {flags} -o json")) == {"stable": expected}
    olm("validate catalog --strict")


@pytest.mark.parametrize(
    "text",
    [
        "Schema: olm.semver\nStable:\n  Bundles:\n  - Image: registry.example/anvil:1.1.0  # Good.\nFast:\n",
        "schema: olm.semver\nfast: {bundles: []}\nstable:\n  bundles: [{image: OLD}]",
        "schema: olm.semver\nFast:\n  Bundles: []  # None.\nstable: {bundles: [{image: OLD}]}",
        json.dumps({"Schema": "olm.semver", "Stable": {"Bundles": [{"Image": BLOBS[3]["image"]}]}}, indent=2),
    ],
)
def test_a_semver_template_gains_the_image_in_each_list(text):
    Path("t").write_text(text.replace("OLD", repr(BLOBS[3]["image"])))
    result = olm(f"{ADD} t --channel stable-v1.2 --channel fast --channel Candidate -o json")
    assert edges(result) == {
        "candidate-v1.2": {},
        "fast-v1.2": {},
        "stable-v1.2": {"replaces": "anvil.v1.1.0"},
    }
    assert Path("t").read_text().count("#") == text.count("#")


def test_a_new_package_gets_a_folder_and_a_file_for_each_bundle_stays_so():
    write_files(Path("split"), {f"{blob['schema']}/{blob['name']}.json": json.dumps(blob) for blob in BLOBS})
    assert olm(f"{ADD} split -o json").json["files"] == [
        "split/olm.channel/stable.json",
        "split/olm.bundle/anvil.v1.2.0.json",
    ]
    write_files(Path("tongs"), bundle_files("tongs"))
    assert olm("catalog add tongs --to split").out.endswith("created split/tongs/catalog.json\n")
    assert olm("validate split --strict").out == "split is valid: 2 packages, 4 bundles\n"


def test_a_dry_run_shows_the_diff():
    before = files()
    assert "+- name: anvil.v1.2.0\n+  replaces: anvil.v1.1.0\n" in olm(f"{ADD} catalog --dry-run").out
    assert files() == before


SHARED_LIST = COMMENTED.replace("        entries:", "        entries: &all").replace(
    "    # The images.", "    - {schema: olm.channel, package: anvil, name: fast, entries: *all}"
)


@pytest.mark.parametrize(
    ("settings", "line", "code"),
    [
        ({"version": "1.0.5"}, f"{ADD} catalog", "not-a-new-head"),
        ({"version": "1.1.0"}, f"{ADD} catalog", "bundle-exists"),
        ({}, f"{ADD} catalog --image registry.example/anvil:1.1.0", "bundle-exists"),
        ({}, f"{ADD} semver.yaml --image registry.example/anvil:1.1.0", "bundle-exists"),
        ({}, f"{ADD} catalog --image ''", "usage"),
        ({}, f"{ADD} catalog --skips ,", "usage"),
        ({"installModes": []}, f"{ADD} catalog", "invalid-bundle"),
        ({}, f"{ADD} catalog --replaces anvil.v1.0.0", "invalid-catalog"),
        ({}, f"{ADD} catalog --skip-range ^1.0", "invalid-catalog"),
        ({}, f"{ADD} broken", "invalid-catalog"),
        ({}, f"{ADD} shared.yaml", "cannot-edit"),
        ({}, f"{ADD} cr.yaml", "cannot-edit"),
        ({}, f"{ADD} loop.yaml", "invalid-catalog"),
        ({}, f"{ADD} empty.yaml", "empty-catalog"),
        ({}, f"{ADD} nowhere", "cannot-open"),
        ({}, f"{ADD} bundle", "usage"),
        ({}, f"{ADD} semver.yaml --channel beta", "usage"),
        ({}, "catalog add bundle --to semver.yaml", "usage"),
    ],
)
def test_a_refusal_changes_no_file(settings, line, code):
    bundle(**settings)
    others = {"broken/a.yaml": to_yaml(*BLOBS) + "a: [", "shared.yaml": SHARED_LIST}
    loop = package(
        "anvil", ("1.0.0", {"replaces": "1.0.0"}), ("1.1.0", {"replaces": "1.0.0", "skips": ["1.0.0"]})
    )
    others |= {"empty.yaml": "", "cr.yaml": COMMENTED.replace("\n", "\r"), "loop.yaml": to_yaml(*loop)}
    write_files(Path(), others | {"semver.yaml": "schema: olm.semver\n"})
    before = files()
    assert refusal(line, status=1 + (code in ("usage", "cannot-open")))["code"] == code
    assert files() == before


def test_channels_and_skips_may_be_lists_with_commas():
    result = olm(f"{ADD} catalog --channel stable,fast --skips anvil.v0.8.0,anvil.v0.9.0 -o json")
    skips = ["anvil.v0.8.0", "anvil.v0.9.0"]
    assert {name: found["skips"] for name, found in edges(result).items()} == {"stable": skips, "fast": skips}


def test_other_edges_for_an_entry_that_is_there_are_not_passed_over():
    line = f"{ADD} catalog --replaces anvil.v1.1.0 --skips anvil.v0.9.0 --skip-range '<1.2.0'"
    olm(line)
    assert "Nothing to add." in olm(line).out
    for other in ("--replaces anvil.v1.0.0", "--skips anvil.v0.8.0", "--skip-range '<1.1.0'"):
        assert refusal(f"{line} {other}")["code"] == "bundle-exists"
