"""Whatever goes wrong, a run ends in the same state, and approves nothing outside the allow-list.

The stand-in also overwrites each Subscription's first status patch, in every test. There is no watch to drop.
"""

import itertools
import math
import subprocess
import sys
import threading
import uuid

import pytest

from kubectl_olm.resources import CATALOGS
from kubectl_olm.targets.olmv0.approve import nudge
from tests.lifecycle.site import Site, is_change
from tests.support.testbed.olm import subscriptions
from tests.support.testbed.olm.objects import name_of, now, owner
from tests.support.testbed.proxy import DROP, DROP_ANSWER, Answer

# Both could go further than this, and OLM offers that in the same plans.
INSTALL = "install bakery@1.0.0 pantry@1.0.0 --env FLAG=on"
UPGRADE = "upgrade bakery@1.1.0"
ALLOWED = {"bakery.v1.0.0", "pantry.v1.0.0", "bakery.v1.1.0"}


def assert_arrived(site, proxy):
    assert proxy.approved == ALLOWED
    assert site.running() == ["bakery.v1.1.0", "pantry.v1.0.0"]
    assert site.names("Subscription") == ["bakery", "pantry"]
    assert site.values_of("FLAG", "pantry") == ["on"]
    assert set(site.values_of("FLAG", "bakery")) == {"on"}


def start(site, line, proxy):
    command = [sys.executable, "-m", "kubectl_olm", *site.words(line), proxy.flag]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_refusals_and_dropped_connections(site):
    faults = itertools.cycle([Answer(429, {"Retry-After": "0"}), Answer(500), Answer(503), DROP, DROP_ANSWER])
    requests, failed_once = itertools.count(), set()

    def fault(method, path, body):
        first_try = is_change(method, path) and path not in failed_once
        failed_once.add(path)
        return next(faults) if first_try or next(requests) % 29 == 0 else None

    with site.watched(fault) as proxy:
        site.run(INSTALL, proxy.flag)
        site.run(UPGRADE, proxy.flag)
    assert_arrived(site, proxy)


def test_somebody_writes_just_before_each_of_our_patches(site):
    touched = set()

    def fault(method, path, body):
        guarded = method == "PATCH" and "resourceVersion" in body.get("metadata", {})
        if guarded and path not in touched:
            touched.add(path)
            target = path.partition("?")[0].removesuffix("/status")
            patch = {"metadata": {"annotations": {"example.com/touched": str(len(touched))}}}
            site.cluster.request("PATCH", target, patch, "application/merge-patch+json")

    with site.watched(fault) as proxy:
        site.run(INSTALL, proxy.flag)
        site.run(UPGRADE, proxy.flag)
    assert len(touched) >= 4
    assert_arrived(site, proxy)


def test_the_api_server_restarts_just_before_an_approval(site):
    if site.cluster.real:
        pytest.skip("needs the test bed's own API server")
    restart = threading.Thread(target=site.cluster.restart)

    def fault(method, path, body):
        if method == "PATCH" and body.get("spec", {}).get("approved") and not restart.ident:
            restart.start()
            return DROP
        return None

    with site.watched(fault) as proxy:
        site.run(INSTALL, proxy.flag)
        restart.join()
        site.run(UPGRADE, proxy.flag)
    assert_arrived(site, proxy)


def test_two_runs_at_once(site):
    with site.watched() as proxy:
        for line in (INSTALL, UPGRADE):
            runs = [start(site, line, proxy) for _ in range(2)]
            outputs = [run.communicate()[0] for run in runs]
            assert [run.returncode for run in runs] == [0, 0], outputs
    assert_arrived(site, proxy)


def test_a_kill_between_any_two_writes(site):
    """Each run is killed as soon as one write of it has reached the server."""
    running, kills = [], []

    def fault(method, path, body):
        if not is_change(method, path):
            return None
        running[-1].kill()
        kills.append(path)
        return DROP_ANSWER

    def until_it_ends(line):
        for _ in range(40):
            running.append(start(site, line, proxy))
            output = running[-1].communicate()[0]
            if running[-1].returncode >= 0:
                break
        assert running[-1].returncode == 0, output

    with site.watched(fault) as proxy:
        until_it_ends(INSTALL)
        until_it_ends(UPGRADE)
        assert_arrived(site, proxy)
    assert len(kills) >= 12


def test_olm_that_has_stopped_resolving_is_nudged(site, monkeypatch):
    """After a failure between two hops, the real one does nothing until a Subscription is written to."""
    if site.cluster.real:
        pytest.skip("only the stand-in can be made to stall")
    site.run("install pantry@1.2.0 --watch-namespace", site.namespace)
    subscriptions, nudged = site.cluster.olm.subscriptions, threading.Event()
    resolve = subscriptions.sync
    monkeypatch.setattr(subscriptions, "sync", lambda view: nudged.is_set() and resolve(view))

    def notice(method, path, body):
        if method == "PATCH" and "lastUpdated" in body.get("status", {}):
            nudged.set()

    with site.watched(notice) as proxy:
        site.run("install lamp", proxy.flag)
    assert site.running() == ["lamp.v0.3.0", "pantry.v1.2.0"]


@pytest.mark.parametrize("answer", [None, Answer(422)], ids=["taken", "refused"])
def test_olm_is_woken_once_our_bundle_is_unpacked(cluster, namespace, monkeypatch, answer):
    """The real one looks at its Jobs every five seconds. Here it does only once we have tried to wake it."""
    if cluster.real:
        pytest.skip("only the stand-in can be made to stall")
    site = Site(cluster, namespace).serving(CATALOGS / "examples", images=True)
    images = cluster.olm.catalogs.images
    [image] = [image for image in images if "lamp.v0.3.0" in map(name_of, images[image])]
    monkeypatch.setattr(nudge, "_SILENT_SECONDS", math.inf)
    monkeypatch.setattr(subscriptions, "UNPACK_SECONDS", math.inf)
    order = []

    def notice(method, path, body):
        if "/olm/events" in path and "unpacked" not in order:  # It has waited long enough to look for faults.
            order.append("unpacked")
            complete_unpack_job(cluster, image)
        if method == "PATCH" and list(body.get("status", ())) == ["lastUpdated"]:
            order.append("woken")
            monkeypatch.setattr(subscriptions, "UNPACK_SECONDS", 0)
            return answer
        return None

    complete_unpack_job(cluster, "registry.example/another:1")
    with site.watched(notice) as proxy:
        site.run("install lamp", proxy.flag)
    assert list(dict.fromkeys(order)) == ["unpacked", "woken"]
    assert site.running() == ["lamp.v0.3.0"]


def complete_unpack_job(cluster, image):
    name, ended = uuid.uuid4().hex, now()
    pod = {"restartPolicy": "Never", "initContainers": [{"name": "pull", "image": image}]}
    pod["containers"] = [{"name": "extract", "image": "opm"}]
    metadata = {"name": name, "namespace": "olm", "labels": {"operatorframework.io/bundle-unpack-ref": name}}
    spec = {"managedBy": "example.com/nobody", "template": {"spec": pod}}
    metadata["ownerReferences"] = [owner(cluster.get("CatalogSource", "examples", "olm"))]
    cluster.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})
    conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
    status = {"startTime": ended, "completionTime": ended, "conditions": conditions}
    cluster.patch_status("Job", name, "olm", status)
