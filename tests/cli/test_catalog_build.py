import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support.bundles import bundle_files, catalog_text, write_files
from tests.support.cli import olm, refusal
from tests.support.shared import shared

BUILD = "catalog build bundles --output-dir out"


@pytest.fixture(autouse=True)
def _bundles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path / "bundles/anvil/1.0.0", bundle_files())
    patch = bundle_files(version="1.0.1", annotations={"olm.skipRange": ">=1.0.0 <1.0.1"})
    write_files(tmp_path / "bundles/anvil/1.0.1", patch)
    write_files(tmp_path / "bundles/tongs/1.0.0", bundle_files("tongs"))


def files(folder="out"):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("mode", ["replaces", "semver", "semver-skippatch"])
def test_bundles_joined_only_by_a_skip_range_get_one_head(mode):
    result = olm(f"{BUILD} --mode {mode}")
    assert result.out.splitlines()[0] == "wrote out/anvil/catalog.yaml: 2 bundles in 1 channel"
    assert ("edge-changed" in result.err) == (mode == "replaces")
    olm("validate out --strict")
    assert olm("graph anvil --from 1.0.0 --catalog out -o json").json["path"][0]["version"] == "1.0.1"


def test_a_second_run_gives_the_same_bytes_and_leaves_other_files():
    olm(BUILD)
    write_files(Path("out"), {"anvil/deprecations.yaml": "mine"})
    before = files()
    olm("catalog build bundles/anvil --output-dir out")
    assert files() == before


def test_a_template_names_images_in_place_of_manifests():
    olm(f"{BUILD} --image-template registry.example/{{package}}:v{{version}}")
    assert olm("show anvil --catalog out -o json").json["bundle"]["image"] == "registry.example/anvil:v1.0.1"
    assert b"olm.bundle.object" not in files()["out/anvil/catalog.yaml"]


@pytest.mark.parametrize(
    "bad", [bundle_files("tongs", "2.0.0") | {"manifests/csv.yaml": "a: [\n"}, bundle_files("../up")]
)
def test_a_bad_bundle_stops_the_run_unless_it_may_be_left_out(bad):
    write_files(Path("bundles/tongs/2.0.0"), bad)
    assert "--skip-invalid" in olm(BUILD, status=1).err
    assert not Path("out").exists()
    result = olm(f"{BUILD} --skip-invalid -o json", status=1).json
    assert [each["bundles"] for each in result["packages"]] == [
        ["anvil.v1.0.0", "anvil.v1.0.1"],
        ["tongs.v1.0.0"],
    ]
    errors = [each for each in result["problems"] if each["severity"] == "error"]
    assert {str(Path(problem["file"]).parent) for problem in errors} == {"bundles/tongs/2.0.0/manifests"}
    assert sorted(path.name for path in Path().iterdir()) == ["bundles", "out"]
    olm("validate out")


def test_somebody_elses_file_stops_the_whole_run():
    write_files(Path("out"), {"tongs/catalog.yaml": "# mine\n"})
    assert refusal(BUILD)["code"] == "foreign-file"
    assert files() == {"out/tongs/catalog.yaml": b"# mine\n"}


def test_one_bundle_does_not_drop_the_earlier_ones():
    olm(BUILD)
    before, one = files(), "catalog build bundles/anvil/1.0.1 --output-dir out"
    error = refusal(one)
    assert (error["code"], "anvil.v1.0.0" in error["message"], files()) == ("drops-bundles", True, before)
    assert "anvil.v1.0.0" in olm(f"{one} --prune").err
    assert olm("validate out").out == "out is valid: 2 packages, 2 bundles\n"


def test_a_promotion_is_not_dropped():
    olm(BUILD)
    olm("catalog add bundles/tongs/1.0.0 --channel fast --to out")
    before, error = files(), refusal(BUILD)
    assert (error["code"], files()) == ("drops-bundles", before)
    assert "holds tongs.v1.0.0 in channel fast, which" in error["message"]
    assert "channel fast" in olm(f"{BUILD} --prune").err


def stopped(name, first=""):
    """Run a build that gets the signal while it makes its second file."""
    program = f"""
import signal
{first}
from kubectl_olm.workflows import catalog_build as build
text = build._marked_text
def signalling(file, *rest):
    if file.parent.name == "tongs":
        signal.raise_signal(signal.{name})
    return text(file, *rest)
build._marked_text = signalling
import kubectl_olm.__main__
"""
    words = [sys.executable, "-c", program, *BUILD.split(), "--format=json"]
    return subprocess.run(words, capture_output=True, timeout=120).returncode


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", -15), ("SIGHUP", -1)])
def test_a_build_that_is_stopped_changes_nothing(name, status):
    olm(BUILD)
    before = files()
    handler = "signal.default_int_handler" if name == "SIGINT" else "signal.SIG_DFL"
    assert (stopped(name, f"signal.signal(signal.{name}, {handler})"), files()) == (status, before)


def test_it_goes_on_under_nohup():
    assert stopped("SIGHUP", "signal.signal(signal.SIGHUP, signal.SIG_IGN)") == 0
    assert sorted(files()) == ["out/anvil/catalog.json", "out/tongs/catalog.json"]


def test_the_next_build_clears_what_a_killed_one_had_staged():
    assert (stopped("SIGKILL"), len(files())) == (-9, 1)
    olm(BUILD)
    assert sorted(files()) == ["out/anvil/catalog.yaml", "out/tongs/catalog.yaml"]


def test_it_leaves_no_invalid_catalog_beside_an_index_of_the_same_package():
    write_files(Path("out"), {"anvil/index.yaml": catalog_text("anvil")})
    assert "duplicate-package" in [problem["code"] for problem in refusal(BUILD)["problems"]]
    assert list(files()) == ["out/anvil/index.yaml"]


def test_a_misspelt_update_graph_writes_nothing():
    write_files(Path("bundles/anvil"), {"ci.yaml": "updateGraph: semver-mod\n"})
    assert "no file was changed" in olm(BUILD, status=1).err
    assert files() == {}


def test_the_package_keeps_the_icon():
    icon = {"base64data": "aWNvbg==", "mediatype": "image/png"}
    write_files(Path("bundles/tongs/1.0.0"), bundle_files("tongs", icon=[icon]))
    assert olm("catalog build bundles/tongs").objects[0]["icon"] == icon


def test_another_format_takes_the_place_of_the_last_and_then_stays():
    olm(BUILD)
    olm(f"{BUILD} --format json")
    before = files()
    olm(BUILD)
    assert (sorted(before), files()) == (["out/anvil/catalog.json", "out/tongs/catalog.json"], before)
    olm("validate out --strict")
    Path("out/tongs/catalog.json").write_text(catalog_text("tongs"))
    assert refusal(f"{BUILD} --format json")["code"] == "foreign-file"


def test_a_link_does_not_lead_it_out_of_the_folder():
    for name in ("out", "elsewhere"):
        Path(name).mkdir()
    Path("out/tongs").symlink_to("../elsewhere")
    assert refusal(BUILD)["code"] == "foreign-file"
    assert files("elsewhere") == files() == {}


@pytest.mark.parametrize(
    ("line", "code", "status"),
    [
        (f"{BUILD} --mode newest", "bad-mode", 2),
        (f"{BUILD} --image-template registry.example/same:v1", "bad-image-template", 2),
        ("catalog build nowhere --output-dir out", "cannot-open", 2),
        ("catalog build examples --output-dir out", "no-bundle", 1),
        ("catalog build bundles --output-dir ''", "usage", 2),
        ("catalog build bundles --output-dir bundles/tongs/1.0.0/manifests/csv.yaml", "cannot-write", 2),
    ],
)
def test_bad_input_writes_nothing(line, code, status):
    before = files(".")
    assert refusal(line, status=status)["code"] == code
    assert files(".") == before


def unpacked(name):
    with tarfile.open(shared(f"bundles/{name}.tar.xz")) as archive:
        archive.extractall("real", filter="data")
    return Path("real", name)


def test_shipwright_resolves_with_tekton_once_both_are_built():
    series = unpacked("series")
    olm("catalog build --output-dir out", series / "tektoncd-operator", series / "shipwright-operator")
    olm("validate out --strict")
    [step] = olm("plan shipwright-operator --catalog out -o json").json["namespaces"][0]["steps"]
    assert [each["package"] for each in step["bundles"]] == ["shipwright-operator", "tektoncd-operator"]
