"""Counts the requests of installs and of an idle approver, and times an install beside OLM alone.

python3 dev.py run -m scripts.benchmark.installs

It runs on the tests' stand-in for OLM, or on the throw-away cluster in KUBECTL_OLM_TEST_KUBECONFIG.
That has to be able to unpack the life-cycle checker's bundle images.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import yaml

from kubectl_olm.resources import CATALOGS
from scripts.benchmark.report import figure
from tests.checker import catalog as checker_catalog
from tests.support.testbed.api import eventually
from tests.support.testbed.cluster import REMOVED_KINDS, Cluster, real_cluster, simulated_cluster
from tests.support.testbed.olm import fbc
from tests.support.testbed.olm.objects import status_of
from tests.support.testbed.scene import Scene
from tests.support.testbed.server import running_api_server

IDLE_SECONDS, ROUNDS = 30, 5
REST_SECONDS = 15  # For OLM to finish with the install before, and to refill its allowance of requests.
_PLUGIN = (sys.executable, "-m", "kubectl_olm")
Row = tuple[str, float, float | None]  # A job's title, its figure and the ceiling.


def times(cluster: Cluster, package: str, form: str, scratch: Path) -> Iterator[Row]:
    """Yield the time of `install`, divided by that of applying an Automatic Subscription and waiting.

    That wait has two ends. `install` waits for the later one, since a plan can fail until it is Complete.
    """
    blobs, images = checker_catalog.build({package: 0})
    catalog, csv = fbc.write_folder(scratch / package, blobs), str(checker_catalog.Release(package, 0))
    if cluster.olm:
        cluster.olm.catalogs.images |= images

    def run(*words: str) -> str:
        where = "--catalog", f"olm/timed={catalog}", "--kubeconfig", cluster.kubeconfig
        return subprocess.run((*_PLUGIN, *words, *where), check=True, capture_output=True, text=True).stdout

    seconds: dict[str, list[float]] = defaultdict(list)

    def automatic(home: str) -> None:
        manifests = run("render", package, "-n", home, "--pin", "none")
        started = time.monotonic()
        cluster.kubectl("apply", "-f", "-", stdin=manifests)
        scene = Scene(cluster, home)
        scene.installed(csv)
        seconds["succeeded"].append(time.monotonic() - started)
        eventually(
            lambda: "Complete" in [status_of(plan).get("phase") for plan in scene.plans()], "a complete plan"
        )
        seconds["complete"].append(time.monotonic() - started)

    def ours(home: str) -> None:
        started = time.monotonic()
        run("install", package, "-n", home, "--yes")
        seconds["install"].append(time.monotonic() - started)

    for number, way in product(range(ROUNDS), (automatic, ours)):
        before = cluster.inventory()
        cluster.serve("timed", catalog)  # Anew, so that OLM has to unpack again.
        time.sleep(REST_SECONDS)
        way(f"test-{package}-{way.__name__}-{number}")
        cluster.remove(REMOVED_KINDS, keep=before)
    for name, taken in seconds.items():
        print(f"{form}, {name}:", *(f"{one:.1f}" for one in taken), "s", file=sys.stderr)
    succeeded, complete, install = map(statistics.median, seconds.values())
    title = f"Time, {form}: `install` ÷ an Automatic Subscription"
    yield f"{title}, until its CSV has succeeded", round(install / succeeded, 2), 1.5
    yield f"{title}, until its plan is Complete too", round(install / complete, 2), 1.5


def requests(cluster: Cluster, catalog: Path, scratch: Path) -> Iterator[Row]:
    homes = [f"test-requests-{number}" for number in range(10)]
    file = scratch / "operators.yaml"
    declared = {
        "catalogs": [{"name": "examples", "source": str(catalog), "servedAs": "olm/examples"}],
        "operators": [{"package": "lamp", "namespace": home} for home in homes],
    }
    file.write_text(yaml.safe_dump(declared))
    with cluster.proxy() as proxy:
        plugin = (*_PLUGIN, "--kubeconfig", proxy.kubeconfig)

        def requests_of(*words: str | Path) -> int:
            before = len(proxy.requests)
            subprocess.run((*plugin, *words), check=True, stdout=subprocess.DEVNULL)
            return len(proxy.requests) - before

        one = "bakery@1.0.0", "-n", "test-requests", "--env", "A=1", "--catalog", f"olm/examples={catalog}"
        yield (
            "Requests: `install` of an operator and its dependency",
            requests_of("install", *one, "--yes"),
            80,
        )
        requests_of("lock", "-f", file)
        yield "Requests: `install -f`, ten namespaces", requests_of("install", "-f", file, "--yes"), 600
        with subprocess.Popen((*plugin, "approve", "--watch")) as approver:
            time.sleep(IDLE_SECONDS / 2)
            before = len(proxy.requests)
            time.sleep(IDLE_SECONDS)
            approver.terminate()
        if approver.returncode:
            raise subprocess.CalledProcessError(approver.returncode, approver.args)
        yield f"Requests: an idle approver, in {IDLE_SECONDS} s", len(proxy.requests) - before, 0


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        scratch = Path(folder)
        if kubeconfig := os.environ.get("KUBECTL_OLM_TEST_KUBECONFIG"):
            running = real_cluster(kubeconfig, scratch)
        else:
            running = simulated_cluster(cleanup.enter_context(running_api_server(scratch)), scratch)
        cluster = cleanup.enter_context(running)
        rows = [
            *times(cluster, checker_catalog.AS_IMAGES[0], "a bundle image", scratch),
            *times(cluster, checker_catalog.INLINE[0], "inline manifests", scratch),
            *requests(cluster, cluster.serve("examples", CATALOGS / "examples"), scratch),
        ]
        print("| Job | Figure |\n| --- | --- |")
        for title, value, ceiling in rows:
            print(f"| {title} | {figure(value, ceiling, digits=2 if isinstance(value, float) else 0)} |")


if __name__ == "__main__":
    main()
