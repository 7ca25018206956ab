"""The approver that `approver:` renders, run with its Deployment's arguments and its account's rights."""

import contextlib
import os
import random
import re
import socket
import subprocess
import sys
import threading
import time

import pytest
import urllib3
import yaml

from scripts.make_examples import Package, Release
from tests.gitops.test_life import arrives
from tests.lifecycle.site import Site, write_catalog
from tests.lifecycle.test_foreign_objects import MINE, add_deployment, image_of
from tests.support.testbed.api import eventually

VERSIONS = ["1.0.0", "1.1.0", "1.2.0", "1.3.0"]
RELEASES = [Release(new, replaces=old) for old, new in zip(["", *VERSIONS], VERSIONS, strict=False)]
PACKAGES = ["adze", "awl", "chisel", "file", "gouge", "mallet", "plane", "rasp"]
CONFIG = {"env": [{"name": "FLAG", "value": "on"}]}
RUNS = int(os.environ.get("KUBECTL_OLM_TEST_APPROVER_RUNS", "1"))


class Approver:
    def __init__(self, repo, proxy, log):
        objects = yaml.safe_load_all(repo.built())
        [deployment] = [found for found in objects if found["kind"] == "Deployment"]
        pod, home = deployment["spec"]["template"]["spec"], deployment["metadata"]["namespace"]
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._log = log
        self._command = [
            *(sys.executable, "-m", "kubectl_olm", *pod["containers"][0]["args"]),
            f"--health-port={self.port}",
            f"--kubeconfig={proxy.kubeconfig}",
            f"--as=system:serviceaccount:{home}:{pod['serviceAccountName']}",
        ]
        self.kills = 0
        self.start()

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def said(self):
        return self._log.read_text()

    def is_healthy(self):
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"http://127.0.0.1:{self.port}/healthz").status == 200

    @contextlib.contextmanager
    def killed_now_and_then(self, proxy, dice):
        """Just as one of its writes is on its way."""
        restarting = threading.Lock()

        def before(method, path, body):
            if method != "GET" and "/events" not in path and dice.random() < 0.15:
                with restarting:
                    self.kill()
                    self.kills += 1
                    self.start()

        proxy.before = before
        try:
            yield
        finally:
            proxy.before = lambda *_: None


@pytest.fixture
def site(cluster, namespace, tmp_path):
    packages = [Package(name, "A tool.", [], {"stable": RELEASES}) for name in PACKAGES]
    return Site(cluster, namespace).serving(write_catalog(tmp_path / "catalog", *packages))


@pytest.fixture
def proxy(cluster):
    with cluster.proxy() as proxy:
        yield proxy


@pytest.fixture
def start(repo, proxy, tmp_path):
    started = []

    def start():
        started.append(Approver(repo, proxy, tmp_path / f"approver-{len(started)}.log"))
        return started[-1]

    yield start
    for approver in started:
        approver.kill()
        print(approver.said)


def sync(repo, site, version, packages=PACKAGES, namespaces=None):
    namespaces = namespaces or [site.namespace]
    repo.catalogs = [
        {"name": "examples", "servedAs": "olm/examples", "source": site.catalog[1].partition("=")[2]}
    ]
    operators = [
        {"package": package, "version": version, "namespace": namespace, "config": CONFIG}
        for package in packages
        for namespace in namespaces
    ]
    repo.want(
        *operators,
        namespaces=[{"name": namespace, "watch": [namespace]} for namespace in namespaces],
        approver={"image": "registry.example/kubectl-olm:1", "namespace": site.namespace},
    )
    repo.sync(site.cluster)


def at(version, packages=PACKAGES):
    return [f"{package}.v{version}" for package in packages]


def assert_always_configured(site, package, rollouts):
    """OLM keeps just two ReplicaSets, so the revision shows that there was no other in between."""
    annotations = site.get("Deployment", package)["metadata"]["annotations"]
    assert annotations["deployment.kubernetes.io/revision"] == str(rollouts)
    assert set(site.values_of("FLAG", package)) == {"on"}


@pytest.mark.parametrize("run", range(RUNS))
def test_a_sync_alone_installs_and_bumps_eight_operators(repo, site, proxy, start, run, record_property):
    sync(repo, site, "1.0.0")
    approver = start()
    with contextlib.nullcontext() if run % 2 else approver.killed_now_and_then(proxy, random.Random(run)):
        for version, rollouts in (("1.0.0", 1), ("1.2.0", 3)):
            sync(repo, site, version)
            arrives(site, *at(version))
            for package in PACKAGES:
                assert_always_configured(site, package, rollouts)
    assert bool(approver.kills) == (run % 2 == 0)
    assert eventually(approver.is_healthy)
    record_property("kills", approver.kills)
    record_property("requests", len(proxy.requests))
    record_property("rss", subprocess.getoutput(f"ps -o rss= -p {approver.process.pid}"))


def test_two_replicas_outlast_their_watches_and_then_ask_nothing(repo, site, proxy, start):
    sync(repo, site, "1.0.0", ["awl"])
    replicas = [start(), start()]
    arrives(site, "awl.v1.0.0")
    proxy.drop_watches()
    sync(repo, site, "1.2.0", ["awl"])
    arrives(site, "awl.v1.2.0")
    assert_always_configured(site, "awl", 3)
    assert any("approved" in event["message"] for event in site.cluster.list("Event", site.namespace))

    def is_idle():
        before = len(proxy.requests)
        time.sleep(6)
        return len(proxy.requests) == before

    assert eventually(is_idle)
    for replica in replicas:
        replica.process.terminate()
        assert replica.process.wait(30) == 0


def test_a_broken_namespace_stops_no_other(repo, site, start):
    damaged, closed = (Site(site.cluster, f"{site.namespace}-{suffix}") for suffix in "ab")
    sync(repo, site, "1.0.0", ["awl"], [site.namespace, damaged.namespace, closed.namespace])
    garbled = {"metadata": {"annotations": {"kubectl-olm/record": "{"}}}
    site.cluster.patch("Subscription", "awl", damaged.namespace, garbled)
    site.cluster.kubectl("delete", "rolebinding", "--all", "-n", closed.namespace)
    approver = start()
    arrives(site, "awl.v1.0.0")
    eventually(lambda: f"{damaged.namespace}: the record of" in approver.said)
    assert re.search(f"{closed.namespace}: .* may not list subscriptions", approver.said)
    reasons = [event["reason"] for event in site.cluster.list("Event", damaged.namespace)]
    assert "RecordUnreadable" in reasons
    assert damaged.running() == closed.running() == []


def test_it_lets_olm_overwrite_nothing_and_goes_on_with_the_others(repo, site, start):
    add_deployment(site, "awl")
    sync(repo, site, "1.0.0", ["adze", "awl"])
    approver = start()
    eventually(lambda: f"approve -n {site.namespace} --force` [foreign-object]" in approver.said)
    eventually(lambda: site.names("ClusterServiceVersion") == ["adze.v1.0.0"], "the other to be approved")
    assert "ForeignObject" in [event["reason"] for event in site.cluster.list("Event", site.namespace)]
    assert image_of(site, "awl") == MINE
