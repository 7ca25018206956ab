"""The cache never changes an answer."""

import dataclasses
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import pytest

from kubectl_olm.model.requirement import Api
from kubectl_olm.sources import blobs, cache, catalogs, digests
from kubectl_olm.sources.catalogs import SourceOptions, cached_catalogs, load_catalog
from tests.support.bundles import bundle_files, catalog_text, write_files
from tests.support.registry import OciLayout, layer
from tests.support.shared import shared

DEPRECATED = [{"schema": "olm.package"}, {"schema": "olm.channel", "name": "stable"}]
DEPRECATED += [{"schema": "olm.bundle", "name": "anvil.v1.0.0"}]
FILES = {
    "anvil.json": catalog_text("anvil"),
    "hammer.json": catalog_text("hammer"),
    "broken.json": catalog_text("broken", "1.0").replace(
        '"defaultChannel": "stable"', '"defaultChannel": "x"'
    ),
    "old.json": json.dumps(
        {"schema": "olm.deprecations", "package": "anvil"}
        | {"entries": [{"reference": each, "message": f"é {each}"} for each in DEPRECATED]}
    ),
}


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "catalog", FILES)


@pytest.fixture
def reads(monkeypatch):
    """Grows by one for each catalog that is parsed."""
    seen, parse = [], blobs.load
    monkeypatch.setattr(blobs, "load", lambda documents: seen.append(1) or parse(documents))
    return seen


def load(source, **options):
    return load_catalog(str(source), SourceOptions(**options))


def contents(value):
    """Every field, with its type and order, so that a field that the cache forgets shows."""
    if dataclasses.is_dataclass(value):
        return [contents(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return [(key, contents(item)) for key, item in value.items()]
    return (type(value), list(map(contents, value))) if isinstance(value, tuple | list) else value


def entries():
    return [path for path, _ in cache.recently_used() if path.suffix == ".catalog"]


@pytest.mark.parametrize("kind", ["defective", "examples", "bundle", "real"])
def test_a_warm_load_gives_what_a_cold_one_does(kind, folder, tmp_path, reads):
    source = {
        "defective": lambda: folder,
        "examples": lambda: "examples",
        "bundle": lambda: write_files(
            tmp_path / "bundle", bundle_files(minKubeVersion="1.30.0", skips=["a"])
        ),
        "real": lambda: shared("catalogs/community-graph"),
    }[kind]()
    cold, warm = load(source), load(source)
    assert contents(warm) == contents(cold)
    assert len(reads) == 1
    assert bool(warm.defects) == bool(warm.set_aside) == (kind == "defective")
    assert all(warm.packages[name] is warm.packages[name] for name in warm.packages)
    assert warm.packages.get("absent") is None
    apis = [Api("", "", "Absent"), *(api for listing in cold.listings.values() for api in listing.provides)]
    assert list(map(warm.providers, apis)) == list(map(cold.providers, apis))
    assert len(reads) == 1


def test_refresh_reads_again(folder, reads):
    assert load(folder).digest == load(folder, refresh=True).digest
    assert len(reads) == 2


def test_a_copy_has_the_same_digest_and_its_own_defects(folder, tmp_path, reads):
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert load(folder).digest == load(copy).digest
    assert {Path(problem.file).parent for problem in load(copy).defects} == {copy}
    for each in (folder, copy):
        (each / "broken.json").unlink()
        assert load(each).defects == ()
    assert len(reads) == 3


def rewrite_unseen(file):
    """With the same size, inode and modification time."""
    before = file.stat()
    file.write_text(file.read_text().replace("hammer", "mallet"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        rewrite_unseen,
        Path.unlink,
        lambda file: file.with_name(".indexignore").write_text(file.name),
        lambda file: file.with_name("new.json").write_text(catalog_text("tongs")),
    ],
)
def test_settled_files_are_hashed_once_until_one_changes(folder, monkeypatch, change):
    monkeypatch.setattr(digests, "SETTLED_SECONDS", 0.02)
    time.sleep(0.04)
    before = load(folder)
    with monkeypatch.context() as patch:
        patch.delattr(digests, "_content")
        assert load(folder).digest == before.digest
    change(folder / "hammer.json")
    assert list(load(folder).packages) != list(before.packages)


def test_a_change_within_one_tick_of_the_clock_is_seen(folder, monkeypatch):
    statuses = {file: file.stat() for file in folder.iterdir()}
    monkeypatch.setattr(digests, "_status", statuses.get)
    monkeypatch.setattr(time, "time", lambda: folder.stat().st_mtime)
    load(folder)
    rewrite_unseen(folder / "hammer.json")
    assert "mallet" in load(folder).packages


def test_a_file_that_changes_during_a_read_is_not_cached(folder, monkeypatch):
    parse = blobs.load
    monkeypatch.setattr(blobs, "load", lambda each: rewrite_unseen(folder / "hammer.json") or parse(each))
    with pytest.raises(catalogs.RefusedError, match="changed while it was being read"):
        load(folder)
    assert entries() == []


@pytest.mark.parametrize("kind", ["files", "image"])
def test_damage_anywhere_changes_nothing(folder, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(digests, "SETTLED_SECONDS", -1)
    layout = OciLayout(tmp_path / "image")
    layout.tag(layout.image(layer({f"configs/{name}": text for name, text in FILES.items()})))
    source = folder if kind == "files" else layout
    expected, chance = contents(load(source)), random.Random(1)
    sound = {path: path.read_bytes() for path, _ in cache.recently_used()}
    for _ in range(40):
        for path, data in sound.items():
            at = chance.randrange(len(data))
            path.write_bytes(data[:at] + chance.choice([b"", bytes([data[at] ^ 1]) + data[at + 1 :]]))
        assert contents(load(source)) == expected


def test_a_package_is_read_on_first_use_and_damage_found_then_is_mended(folder, reads):
    load(folder)
    [path] = entries()
    sound = path.read_bytes()
    path.write_bytes(sound.replace(b"hammer.v1.0.0", b"hammer.v9.0.0"))
    warm = load(folder)
    assert (warm.packages["anvil"].name, warm.listings["hammer"].version, len(reads)) == ("anvil", "1.0.0", 1)
    assert (list(warm.packages["hammer"].bundles), len(reads)) == (["hammer.v1.0.0"], 2)
    assert path.read_bytes() == sound


def test_a_damaged_index_of_providers_is_mended(tmp_path, reads):
    bundle = write_files(tmp_path / "bundle", bundle_files())
    load(bundle)
    [path] = entries()
    path.write_bytes(path.read_bytes().replace(b"'Anvil'", b"'Axvil'"))
    assert (load(bundle).providers(Api("forge.example", "v1", "Anvil")), len(reads)) == (["anvil"], 2)


def test_an_unusable_cache_folder_is_harmless(folder, monkeypatch):
    monkeypatch.setenv("KUBECTL_OLM_CACHE", str(folder / "anvil.json"))
    assert list(load(folder).packages) == ["anvil", "hammer"]
    assert list(cached_catalogs()) == []


def test_another_version_starts_afresh(folder, monkeypatch, reads):
    load(folder)
    monkeypatch.setattr(cache, "FORMAT", -1)
    assert list(cached_catalogs()) == []
    load(folder)
    assert len(reads) == 2


def test_the_least_recently_used_goes_and_what_is_not_ours_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_SIZE", 2 * cache.MIN_CHARGE)
    monkeypatch.setattr(digests, "SETTLED_SECONDS", 3600)
    write_files(tmp_path, {name: catalog_text(name) for name in "abc"})
    foreign = write_files(cache.location("note", "").parent, {"thesis.note": ""}) / "thesis.note"
    os.utime(foreign, (0, 0))
    opened = []
    for name in "abbac":
        opened.append(load(tmp_path / name))
        time.sleep(0.02)
    assert [list(each.listings) for each in cached_catalogs()] == [["c"], ["a"]]
    assert foreign.exists()
    assert opened[2].packages["b"].name == "b"


def python(code, *arguments):
    imports = "import os, sys; from kubectl_olm.sources.catalogs import *\n"
    return subprocess.Popen(
        [sys.executable, "-c", imports + code, *arguments], stdout=subprocess.PIPE, text=True
    )


def test_concurrent_runs_agree(folder):
    loads = "(load_catalog(sys.argv[1], SourceOptions(refresh=n % 2)) for n in range(20))"
    code = f"print(set(len(each.packages['anvil'].bundles) for each in {loads}))"
    runs = [python(code, folder) for _ in range(3)]
    assert [run.communicate()[0] for run in runs] == ["{1}\n"] * 3
    assert len(entries()) == 1


def test_a_killed_run_leaves_no_entry_and_its_litter_is_swept(folder, monkeypatch):
    code = "from kubectl_olm.sources import stored; stored._row = lambda _: os._exit(9)\n"
    python(code + "load_catalog(sys.argv[1], SourceOptions())", folder).communicate()
    [litter] = [path for path, _ in cache.recently_used() if ".catalog." in path.name]
    assert entries() == []
    monkeypatch.setattr(cache, "ABANDONED_SECONDS", -1)
    assert list(load(folder).packages) == ["anvil", "hammer"]
    assert not litter.exists()


def test_a_warm_load_imports_no_heavy_library():
    load("examples")
    code = "dict(load_catalog('examples', SourceOptions()).packages); print(*sys.modules)"
    imported = set(python(code).communicate()[0].split())
    assert "kubectl_olm.sources.stored" in imported
    assert not imported & {
        "requests",
        "grpc",
        "yaml",
        "jsonschema",
        "jsonschema_rs",
        "zstandard",
        "tarfile",
        "rich",
    }


def test_files_that_have_become_a_bundle_are_read_again(tmp_path):
    write_files(tmp_path / "source", {"manifests/anvil.json": catalog_text("anvil")})
    assert list(load(tmp_path / "source").packages) == ["anvil"]
    (tmp_path / "source/metadata").mkdir()
    assert list(load(tmp_path / "source").packages) == []
