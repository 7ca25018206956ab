"""Templates whose images are in a real registry with a login and TLS, and catalogs that are pushed there."""

import gzip
import json
import os
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest

from kubectl_olm.documents.write import to_yaml
from kubectl_olm.sources.images.registry import Registry
from tests.support.bundles import bundle_files, catalog_text, write_files
from tests.support.cli import olm, refusal
from tests.support.fbc import package
from tests.support.registry import (
    BASIC,
    BUNDLE_LABELS,
    CATALOG_LABELS,
    PASSWORD,
    USER,
    OciLayout,
    layer,
    running_registry,
    stand_in_registry,
)

ICON = {"base64data": "aWNvbg==", "mediatype": "image/png"}
VERSIONS = ("1.0.0", "1.1.0", "1.1.1")


def bundle_layout(folder, files):
    layout = OciLayout(folder)
    layout.tag(layout.image(layer(files), labels=BUNDLE_LABELS))
    return layout


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry"), auth="basic", tls=True) as started:
        for version in VERSIONS:
            # operator-sdk and OLM would refuse the first. To a template, what is published is past mending.
            files = bundle_files(version=version, icon=[ICON], description=f"At {version}.")
            files |= {"manifests/pod.yaml": "kind: Pod"} if version == VERSIONS[0] else {}
            started.push(bundle_layout(tmp_path_factory.mktemp("bundle"), files), f"anvil:{version}")
        yield started


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def log_in(host):
    Path(os.environ["REGISTRY_AUTH_FILE"]).write_text(json.dumps({"auths": {host: {"auth": BASIC}}}))


@pytest.fixture
def ca(registry):
    log_in(registry.host)
    return f"--registry-ca {registry.certificate}"


def semver(host, versions=VERSIONS, file="t.yaml"):
    images = "".join(f"  - Image: {host}/anvil:{version}\n" for version in versions)
    Path(file).write_text(f"Schema: olm.semver\nStable:\n  Bundles:\n{images}")


def carried(blobs):
    return [blob["properties"][-1]["type"] for blob in blobs if blob["schema"] == "olm.bundle"]


def test_a_template_is_a_source_for_every_command(registry, ca):
    semver(registry.host)
    semver(registry.host, VERSIONS[:1], "old.yaml")
    assert olm(f"validate t.yaml {ca}").out == "t.yaml is valid: 1 package, 3 bundles\n"
    assert olm(f"validate - {ca}", stdin=Path("t.yaml").read_text()).out.endswith("3 bundles\n")
    assert "install anvil 1.1.1 (t, channel stable-v1.1)" in olm(f"plan anvil --catalog t.yaml {ca}").out
    assert "channel stable-v1.1 is new" in olm(f"catalog diff old.yaml t.yaml {ca}").out


def test_it_renders_in_either_format_with_manifests_or_metadata(registry, ca):
    semver(registry.host)
    first, *_, last = blobs = olm(f"catalog build t.yaml {ca}").objects
    assert (first["icon"], first["description"], last["image"]) == (
        ICON,
        "At 1.1.1.",
        f"{registry.host}/anvil:1.1.1",
    )
    assert {"name": "", "image": last["image"]} in last["relatedImages"]
    assert carried(blobs) == ["olm.bundle.object"] * 3
    assert (
        carried(olm(f"catalog build t.yaml --bundle-data metadata {ca}").objects) == ["olm.csv.metadata"] * 3
    )
    text = olm(f"catalog build t.yaml --format json {ca}").out
    assert json.loads("[" + text.replace("}\n{", "},{") + "]") == blobs


def test_only_new_images_are_pulled_and_the_rest_keeps_its_text(registry, ca, monkeypatch):
    semver(registry.host, VERSIONS[:2])
    by_opm = olm(f"catalog build t.yaml --bundle-data metadata {ca}").out.replace(
        "\n- type", "\n# Kept.\n- type"
    )
    write_files(Path("catalog"), {"anvil/catalog.yaml": by_opm})
    semver(registry.host)
    assert refusal(f"catalog build t.yaml --output-dir catalog {ca}")["code"] == "foreign-file"
    asked, manifest = [], Registry.manifest
    monkeypatch.setattr(Registry, "manifest", lambda self, tag: asked.append(tag) or manifest(self, tag))
    again = "catalog build t.yaml --bundles-from catalog"
    olm(f"{again} --output-dir catalog {ca}")
    assert asked == ["1.1.1"]
    assert Path("catalog/anvil/catalog.yaml").read_text().count("# Kept.") == by_opm.count("# Kept.") > 0
    Path(os.environ["REGISTRY_AUTH_FILE"]).unlink()
    blobs = olm(again).objects
    assert (carried(blobs), blobs[0]["icon"]) == (["olm.csv.metadata"] * 3, ICON)
    olm("validate t.yaml --bundles-from catalog")
    assert olm("catalog diff catalog t.yaml --bundles-from catalog").out == "No changes.\n"
    assert "--bundles-from" in olm(f"validate t.yaml {ca}", status=3).err


def test_pulls_run_side_by_side(tmp_path):
    layout, together = bundle_layout(tmp_path / "image", bundle_files()), threading.Barrier(3, timeout=20)

    def wait_for_the_others(handler, _content):
        if "/manifests/" in handler.path:
            together.wait()

    with stand_in_registry(layout, wait_for_the_others) as (host, _):
        semver(host)
        assert "lists anvil.v1.0.0 twice" in olm("validate t.yaml --use-http", status=1).out


def test_a_missing_image_is_an_error_at_its_line_and_no_file_changes(registry, ca):
    semver(registry.host)
    olm(f"catalog build t.yaml --output-dir out {ca}")
    before = Path("out/anvil/catalog.yaml").read_bytes()
    semver(registry.host, ["1.0.0", "9.9.9"])
    [problem] = olm(f"catalog build t.yaml --output-dir out -o json {ca}", status=1).json["problems"]
    assert (problem["code"], problem["file"], problem["line"]) == ("image-not-found", "t.yaml", 5)
    assert Path("out/anvil/catalog.yaml").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ("schema: olm.template.basic\nentries: []\n", "empty-catalog", 1),
        ("schema: olm.template.basics\n", "empty-catalog", 1),
        ("schema: olm.semver\nStable:\n  Bundle: []\n", "schema", 3),
        (
            "schema: olm.template.basic\nentries:\n- schema: olm.package\n  name: a\n  defaultChannel: b\n",
            "unknown-default-channel",
            5,
        ),
    ],
)
def test_a_bad_template_is_never_valid(text, code, line):
    Path("t.yaml").write_text(text)
    [problem] = olm("validate t.yaml -o json", status=1).json["problems"]
    assert (problem["code"], problem["line"]) == (code, line)
    olm("catalog build t.yaml --output-dir out", status=1)
    assert not Path("out").exists()


def test_an_image_is_added_as_it_was_typed(registry, ca):
    semver(registry.host, VERSIONS[:2])
    result = olm(f"catalog add {registry.host}/anvil:1.1.1 --to t.yaml {ca}")
    assert result.out.startswith(
        "anvil.v1.1.1 is in stable-v1.1: replaces anvil.v1.0.0; skips anvil.v1.1.0\n"
    )
    assert Path("t.yaml").read_text().endswith(f"  - Image: {registry.host}/anvil:1.1.1\n")


def test_diff_pulls_the_heads_only_when_asked(registry, ca):
    for name, versions in (("old", VERSIONS[1:2]), ("new", VERSIONS[1:])):
        semver(registry.host, versions)
        olm(f"catalog build t.yaml --output-dir {name} {ca}")
    assert "anvil-manager" not in olm("catalog diff old new").out
    assert "anvil-manager:1.1.1" in olm(f"catalog diff old new --review {ca}").out


def inspected(image, *flags):
    login = ["--tls-verify=false", "--creds", f"{USER}:{PASSWORD}"] * image.startswith("docker:")
    return json.loads(
        subprocess.run(["skopeo", "inspect", *login, *flags, image], capture_output=True, check=True).stdout
    )


def test_the_same_catalog_gives_the_same_image_anywhere(registry, ca):
    blobs = package("anvil", "1.0.0", ("1.1.0", {"replaces": "1.0.0"}))
    write_files(Path(), {"a/x.yaml": to_yaml(*blobs), "a/.indexignore": "*.md", "a/secret.md": "hunter2"})
    write_files(Path(), {"b.json": "\r\n".join(json.dumps(blob, sort_keys=True) for blob in reversed(blobs))})
    image = f"{registry.host}/team/catalog:v1"
    digest = olm(f"catalog push a {image} {ca}").out.strip()
    assert olm("catalog push b.json oci:layout -o json").json["digest"] == digest
    for name in (f"docker://{image}", "oci:layout"):
        assert (inspected(name)["Digest"], inspected(name)["Labels"]) == (digest, CATALOG_LABELS)
    assert olm(f"catalog diff a {image} {ca}").out == "No changes.\n"
    [packed] = inspected("oci:layout")["Layers"]
    with tarfile.open(fileobj=gzip.open(f"layout/blobs/{packed.replace(':', '/')}")) as archive:
        assert [(entry.name, entry.mode, entry.mtime) for entry in archive] == [
            ("configs", 0o755, 0),
            ("configs/anvil", 0o755, 0),
            ("configs/anvil/catalog.json", 0o644, 0),
        ]


def test_a_token_is_asked_for_with_the_right_to_push(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry"), auth="token") as started:
        line = f"catalog push examples {started.host}/team/catalog:v1 --use-http"
        assert refusal(line, status=3)["code"] == "registry-denied"
        log_in(started.host)
        assert "OLM v1 installs only bundles that have an image" in olm(line).err


def test_a_tag_that_was_just_pushed_is_read_anew(registry, ca):
    image = f"{registry.host}/moved/catalog:v1"
    for name in ("anvil", "tongs"):
        write_files(Path(), {"c.json": catalog_text(name)})
        olm(f"catalog push c.json {image} {ca}")
        assert name in olm(f"search --catalog {image} {ca}").out


@pytest.mark.parametrize("requests_before", [2, 5, 6])  # Before the layer, the config and the manifest.
def test_an_interrupted_push_leaves_the_old_tag(registry, ca, monkeypatch, requests_before):
    image = f"{registry.host}/cut/{requests_before}:v1"
    write_files(Path(), {"old.json": catalog_text("anvil"), "new.json": catalog_text("tongs")})
    digest = olm(f"catalog push old.json {image} {ca}").out.strip()
    request, allowed = Registry.request, iter(range(requests_before))

    def cut_off(self, *arguments, **settings):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return request(self, *arguments, **settings)

    with monkeypatch.context() as patch:
        patch.setattr(Registry, "request", cut_off)
        with pytest.raises(KeyboardInterrupt):
            olm(f"catalog push new.json {image} {ca}")
    assert inspected(f"docker://{image}")["Digest"] == digest


def test_on_a_base_with_opm_it_serves_itself_on_each_architecture(registry, ca, tmp_path):
    base = OciLayout(tmp_path / "base")
    lower = layer({"bin/opm": "", "configs/old.json": catalog_text("old")})
    base.tag(base.index(*(base.image(lower, platform=f"linux/{arch}") for arch in ("amd64", "arm64"))))
    Path("c.json").write_text(catalog_text("anvil"))
    image = f"{registry.host}/served:v1"
    line = f"catalog push c.json {image} {ca} --base-image {base} --arch amd64 --arch"
    olm(f"{line} arm64")
    config = inspected(f"docker://{image}", "--config", "--override-arch=arm64")
    assert config["architecture"] == "arm64"
    assert config["config"]["Entrypoint"] + config["config"]["Cmd"] == ["/bin/opm", "serve", "/configs"]
    assert olm(f"catalog diff c.json {image} {ca}").out == "No changes.\n"
    assert "linux/s390x" in refusal(f"{line} s390x")["message"]


def test_a_layout_keeps_its_other_tags():
    write_files(Path(), {"a.json": catalog_text("anvil"), "b.json": catalog_text("tongs")})
    for source, tag in (("a", "v1"), ("a", "v2"), ("b", "v2")):
        olm(f"catalog push {source}.json oci:layout:{tag}")
    for source, tag in (("a", "v1"), ("b", "v2")):
        assert olm(f"catalog diff {source}.json oci:layout:{tag}").out == "No changes.\n"


@pytest.mark.parametrize(
    ("words", "code", "status"),
    [
        ("bad.yaml oci:layout", "invalid-catalog", 1),
        ("empty oci:layout", "invalid-catalog", 1),
        ("examples oci:.", "cannot-write", 2),
        ("examples catalog:v1", "usage", 2),
        ("examples empty", "usage", 2),
        (f"examples registry.example/c@sha256:{'0' * 64}", "usage", 2),
        ("examples oci:layout --arch x86", "usage", 2),
    ],
)
def test_bad_input_pushes_nothing(words, code, status, monkeypatch):
    monkeypatch.delattr(Registry, "request")
    Path("empty").mkdir()
    Path("bad.yaml").write_text(to_yaml(*package("anvil", "1.0.0", "2.0.0")))
    assert refusal(f"catalog push {words}", status=status)["code"] == code
    assert sorted(map(str, Path().rglob("*"))) == ["bad.yaml", "empty"]
