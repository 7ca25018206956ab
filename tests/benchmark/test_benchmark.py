"""The benchmark still runs, on tiny inputs. No time is judged here."""

import re
import shutil
import sys
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from scripts.benchmark import cluster, inputs
from scripts.benchmark.jobs import DEPENDENT, EVERYDAY, Ceilings, Job, Sizes, all_jobs, review_jobs
from scripts.benchmark.measure import Cost, Run, medians
from scripts.benchmark.report import report
from tests.support.bundles import bundle_files, write_files
from tests.support.catalog_server import catalog_server, served_bundle
from tests.support.cli import olm
from tests.support.worlds import as_json_stream, blobs_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmark needs wait4")

API = "Anvil forge.example/v1"
PACKAGES = {DEPENDENT: {"1.0.0": {"needs": [API]}}, "anvil": {"1.0.0": {"provides": [API]}}}


@pytest.fixture
def jobs(tmp_path):
    for name, versions in PACKAGES.items():
        blobs = blobs_of({name: versions})
        write_files(tmp_path / "community-graph" / name, {"catalog.json": as_json_stream(blobs)})
        write_files(tmp_path / "community-v4.21" / name, {"catalog.yaml": yaml.safe_dump_all(blobs)})
    return all_jobs(tmp_path, tmp_path, None, Sizes(1, 3, 3, 2, 0.1, 3))


def test_every_job_succeeds(jobs):
    printed = {job.title: olm("", *job.run.words[1:]).out for job in jobs[1:]}
    assert ["20 packages" in out for title, out in printed.items() if "x10 in" in title] == [True] * 4
    assert "anvil" in printed["`plan`, warm, JSON x10"]
    assert "copy" not in printed["`plan`, warm, JSON x10"]
    assert "step 2" in printed["`plan`, 3 upgrades of two in lockstep"]
    assert DEPENDENT in printed["A completion, warm"]


def test_the_review_jobs_compare_a_packages_two_bundles(tmp_path):
    for name, version in (("community-previous", "1.0.0"), ("community-newest", "2.0.0")):
        write_files(tmp_path / name / "anvil" / version, bundle_files(version=version))
        shutil.make_archive(tmp_path / name, "xztar", tmp_path, name)
    printed = [olm("", *job.run.words[1:]).out for job in review_jobs(tmp_path, tmp_path / "scratch")]
    assert [out.splitlines()[0] for out in printed] == ["anvil 1.0.0 -> 2.0.0"] * 2


def test_the_dumps_of_real_csvs_hold_many_operators_or_one(tmp_path):
    csv = bundle_files()["manifests/csv.yaml"]
    write_files(tmp_path / "tree/anvil/1.0.0/manifests", {"anvil.clusterserviceversion.yaml": csv})
    dumps = inputs.community_dumps(tmp_path / "tree", tmp_path, 50_000).values()
    originals, with_copies = (olm("", *words).out.count("Succeeded") for words in dumps)
    assert originals > with_copies == 1


def test_a_process_is_measured_apart_from_this_one(jobs, tmp_path):
    large = Run((sys.executable, "-c", "b'x' * 100_000_000"))
    costs = medians([jobs[0].run, large], 1, tmp_path)
    assert costs[jobs[0].run].megabytes < 100 < costs[large].megabytes


def test_the_everyday_jobs_leave_out_the_checks_of_growth(jobs):
    titles = [job.title for job in jobs if re.search(EVERYDAY, job.title)]
    assert "`plan`, warm" in titles
    assert not any("x10" in title for title in titles)


def test_a_job_that_fails_gives_no_figure(tmp_path):
    with pytest.raises(SystemExit, match="exited 3"):
        medians([Run((sys.executable, "-c", "exit(3)"))], 1, tmp_path)


def test_a_figure_over_its_ceiling_stands_out():
    base, ours, peer = (Run((name,)) for name in "abc")
    jobs = [Job("B", base), Job("ours", ours, Ceilings(wall=0.1, cpu=0.5), peer)]
    table = report(jobs, {base: Cost(4, 4, 30), ours: Cost(1, 1, 50), peer: Cost(3, 4, 100)})
    assert "| **0.250 B** (over 0.1) | 0.25 (0.5) | 0.50 |" in table


@pytest.mark.cluster
def test_the_cluster_has_operators_a_catalog_and_a_slow_line(jobs, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "FLEET_DELAY_SECONDS", 0)

    @contextmanager
    def serve(_):
        with catalog_server([served_bundle("anvil", "1.0.0")]) as server:
            yield server.port

    with ExitStack() as cleanup:
        site = cluster.start(tmp_path / "community-graph", serve, tmp_path / "cluster", cleanup)
        assert "anvil" in olm("list -A --kubeconfig", site.kubeconfig).out
        assert olm("doctor -A --kubeconfig", site.kubeconfig).err == ""
        assert "anvil" in olm("search anvil --kubeconfig", site.delayed_kubeconfig).out
        assert "c08, c49" in olm("list --contexts c08,c49 --kubeconfig", site.fleet_kubeconfig).out
