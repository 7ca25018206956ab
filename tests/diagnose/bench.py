"""A namespace in which an operator is broken, and then cured by the very commands that doctor prints.

OLM takes a minute to give up on a plan, so scenarios take turns: each is a generator that yields to wait.
"""

import base64
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import pytest

from scripts.make_examples import Api, Package, Release, blobs
from tests.lifecycle.site import write_catalog
from tests.support.cli import olm
from tests.support.testbed.api import ApiError
from tests.support.testbed.olm.fbc import inline_manifests
from tests.support.testbed.scene import Scene

PATIENCE = 120  # Seconds.
BACKED_OFF = 10  # OLM drops a failing object after eight quick tries, until a resync minutes later.
GROUP = "operators.coreos.com/v1"
CSV, CRD = "ClusterServiceVersion", "CustomResourceDefinition"
RELEASES = [Release("1.0.0"), Release("1.1.0", replaces="1.0.0")]


def scenario(stand_in=False, alone=False, **bundle):
    """Mark a generator as a scenario. `bundle` describes its package.

    `stand_in` says that the stand-in can show it too, and `alone` that it disturbs the whole cluster.
    """

    def mark(function):
        function.stand_in, function.alone, function.bundle = stand_in, alone, bundle
        return function

    return mark


def deployment_of(manifests):
    return manifests[0]["spec"]["install"]["spec"]["deployments"][0]["spec"]


def with_cluster_rights(version, manifests):
    rules = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}]
    strategy = manifests[0]["spec"]["install"]["spec"]
    strategy["clusterPermissions"] = [strategy["permissions"][0] | {"rules": rules}]


def package_blobs(name, change=None, releases=RELEASES, channels=None, **facts):
    """`change(version, manifests)` may edit a bundle's CSV and CRD, and add to them."""
    api = Api(name.title(), f"{name}s")
    made = blobs(Package(name, "", [], {"stable": releases} | (channels or {}), api, **facts))
    for bundle in (blob for blob in made if change and blob["schema"] == "olm.bundle"):
        inline = [item for item in bundle["properties"] if item["type"] == "olm.bundle.object"]
        manifests = [json.loads(base64.b64decode(item["value"]["data"])) for item in inline]
        change(bundle["name"].partition(".v")[2], manifests)
        encoded = (base64.b64encode(json.dumps(manifest).encode()).decode() for manifest in manifests)
        bundle["properties"] = [item for item in bundle["properties"] if item not in inline]
        bundle["properties"] += [{"type": "olm.bundle.object", "value": {"data": data}} for data in encoded]
    return made


class Bench(Scene):
    def __init__(self, cluster, namespace, package, folder):
        super().__init__(cluster, namespace)
        self.package, self.folder, self.said = package, folder, ""
        self.catalog = f"olm/examples={folder / 'catalog'}"
        self.v1, self.v2 = f"{package}.v1.0.0", f"{package}.v1.1.0"
        self.crd = f"{package}s.{package}.example.com"

    def kubectl(self, line, *more):
        return self.cluster.kubectl("-n", self.namespace, *line.split(), *more)

    def patch(self, kind, name, **fields):
        self.cluster.patch(kind, name, self.namespace, fields)

    def beside(self, suffix):
        """The bench of a second namespace."""
        return Bench(self.cluster, f"{self.namespace}-{suffix}", self.package, self.folder)

    def serve(self, *packages):
        """Serve the namespace's own catalog, and return the fields by which a Subscription names it."""
        folder = write_catalog(Path(tempfile.mkdtemp(dir=self.folder)) / "own", *packages)
        self.cluster.serve("own", folder, self.namespace)
        self.catalog = f"{self.namespace}/own={folder}"
        return {"source": "own", "sourceNamespace": self.namespace}

    def csv_by_hand(self, blobs, name):
        """Apply a CSV of these blobs with no plan, after the CRD and the rights that it needs."""
        [bundle] = (blob for blob in blobs if blob["name"] == name)
        csv, crd = inline_manifests(bundle)
        account = bundle["package"]
        self.cluster.apply(crd)
        self.add("ServiceAccount", account, "v1")
        subject = f"--serviceaccount={self.namespace}:{account}"
        self.kubectl("create rolebinding by-hand --clusterrole=cluster-admin", subject)
        self.add(CSV, name, spec=csv["spec"])

    def fail_pod(self, labels, reason, message):
        """Report as a kubelet would that the pod's container does not start."""

        def ready():
            pods = self.cluster.list("Pod", self.namespace, labels)
            return next((pod for pod in pods if pod["status"]["phase"] == "Running"), None)

        pod = yield from self.until(ready, "the pod")
        container = {key: pod["spec"]["containers"][0][key] for key in ("name", "image")}
        container |= {"imageID": "", "ready": False, "restartCount": 0}
        container["state"] = {"waiting": {"reason": reason, "message": message}}
        status = {"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [container]}
        self.cluster.patch_status("Pod", pod["metadata"]["name"], self.namespace, status)

    @contextlib.contextmanager
    def refusing(self, operation, resources, allowed):
        """Have the API server refuse these writes, unless the CEL expression `allowed` is true."""
        rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": [operation], "resources": resources}
        denial = {"expression": allowed, "reason": "Forbidden"}
        name = f"{self.namespace}-{operation.lower()}"
        specs = {
            "ValidatingAdmissionPolicy": {
                "matchConstraints": {"resourceRules": [rule]},
                "validations": [denial],
            },
            "ValidatingAdmissionPolicyBinding": {"policyName": name, "validationActions": ["Deny"]},
        }
        named = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
        try:
            for kind, spec in specs.items():
                self.cluster.create(named | {"kind": kind, "spec": spec})
            yield
        finally:
            for kind in specs:
                self.cluster.delete(kind, name)

    def rests(self, seconds=BACKED_OFF):
        """Wait as a person would, so that no retry of OLM's does the work of a fix."""
        end = time.monotonic() + seconds
        yield from self.until(lambda: time.monotonic() > end, "time to pass")

    def until(self, probe, what):
        deadline = time.monotonic() + PATIENCE
        while not (found := probe()):
            assert time.monotonic() < deadline, f"waited in vain for {what}; doctor says:\n{self.doctor()}"
            yield
        return found

    def runs(self, *csvs):
        yield from self.until(
            lambda: self.phases() == dict.fromkeys(csvs, "Succeeded"), f"just {csvs} to run"
        )

    def offer(self, csv):
        def find():
            waiting = (p for p in self.plans() if p.get("status", {}).get("phase") == "RequiresApproval")
            return next((p for p in waiting if csv in p["spec"]["clusterServiceVersionNames"]), None)

        return (yield from self.until(find, f"a plan for {csv}"))

    def take(self, csv):
        self.approve((yield from self.offer(csv)))

    def at_head(self, **spec):
        self.group()
        self.subscribe(self.package, approval="Automatic", **spec)
        yield from self.runs(self.v2)
        yield from self.until(
            lambda: self.status("Subscription", self.package).get("installedCSV"), "its status"
        )

    def behind_head(self):
        self.group()
        self.subscribe(self.package, "1.0.0")
        yield from self.take(self.v1)
        yield from self.runs(self.v1)

    def doctor(self):
        self.said = olm("doctor -n", self.namespace, "--catalog", self.catalog, status=None).out
        return self.said

    def finds(self, code, words=""):
        """Wait until doctor's first finding is this one."""

        def first():
            finding = self.doctor().partition("\n\n")[0]
            return re.match(rf"\w+: {code} ", finding) and words in finding

        yield from self.until(first, f"{code} with {words!r}")

    def offers(self, words):
        """Wait until any of doctor's findings has a fix with these words."""
        yield from self.until(lambda: re.search(_fix(words), self.doctor()), f"the fix {words!r}")

    def cure(self, words, **placeholders):
        """Follow the fix once OLM has stopped trying by itself."""
        yield from self.offers(words)
        for _ in range(4):  # Some faults keep OLM writing for ever.
            before = self._written()
            yield from self.rests(BACKED_OFF * 1.5)
            if self._written() == before:
                break
        yield from self.offers(words)
        yield from self.follow(words, **placeholders)

    def _written(self):
        objects = (obj for kind in ("Subscription", CSV) for obj in self.cluster.list(kind, self.namespace))
        return [obj["metadata"]["resourceVersion"] for obj in objects]

    def follow(self, words, **placeholders):
        """Run the command line that doctor has just printed under the fix with these words."""
        found = re.search(_fix(words), self.said)
        assert found, f"no command under {words!r} in:\n{self.said}"
        line = re.sub(r"^(kubectl olm .*)", r"\1 --yes", found[1])
        for placeholder, value in placeholders.items():
            line = line.replace(placeholder, value)
        path = os.pathsep.join([str(self.cluster.bin), str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = os.environ | {"PATH": path}
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(
                ["sh", "-c", line],
                env=environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(2)
                yield from self.until(lambda: process.poll() is not None, f"the end of {line}")
            finally:
                process.kill()
            output.seek(0)
            assert process.returncode == 0, f"{line}\n{output.read()}\nafter:\n{found.string}"

    def whole(self, *csvs):
        """Just these CSVs run, no plan has a step left, and doctor has nothing to say."""
        yield from self.runs(*csvs)
        yield from self.until(lambda: re.fullmatch(r"No \w+ found.*\n", self.doctor()), "a clean bill")
        yield from self.until(self._has_run_every_step, "the last plan to have run every step")
        assert len(self.cluster.list("Deployment", self.namespace)) == len(csvs)

    def _has_run_every_step(self):
        """OLM records a plan's steps only after it has made the CSV."""
        started = [plan for plan in self.plans() if plan["spec"]["approved"]]
        steps = [step for plan in started[-1:] for step in plan["status"]["plan"]]
        return {step["status"] for step in steps} <= {"Created", "Present"}


def _fix(words):
    return rf"fix: [^\n]*{re.escape(words)}[^\n]*:\n +(.+)"


def take_turns(cluster, namespace, folder, scenarios):
    """Run them all, print how each ends, and return the names of those that fail."""
    names = {scenario: scenario.__name__.replace("_", "") for scenario in scenarios}
    packages = [package_blobs(name, **scenario.bundle) for scenario, name in names.items()]
    cluster.serve("examples", write_catalog(folder / "catalog", *packages))
    runs = {
        scenario: scenario(Bench(cluster, f"{namespace}-{number}", name, folder))
        for number, (scenario, name) in enumerate(names.items())
    }
    rounds = [[scenario for scenario in runs if not scenario.alone]]
    rounds += [[scenario] for scenario in runs if scenario.alone]
    return [
        name for together in rounds for name in _failures(cluster, {s.__name__: runs[s] for s in together})
    ]


def _failures(cluster, running):
    failures = []
    while running:
        for name, steps in list(running.items()):
            try:
                next(steps)
                continue
            except StopIteration:
                print(f"PASS {name}", flush=True)
            except pytest.skip.Exception as reason:
                print(f"SKIP {name}: {reason}", flush=True)
            except (AssertionError, ApiError, LookupError):
                failures.append(name)
                print(f"FAIL {name}\n{traceback.format_exc(limit=5)}", flush=True)
            del running[name]
        time.sleep(3 if cluster.real else 0.5)
    return failures
