"""A stand-in for OLM's controllers. Watches say which namespace to look at; one thread does the work."""

import contextlib
import copy
import json
import threading
import time

import urllib3

from tests.support.testbed.api import ApiError
from tests.support.testbed.olm import conditions, csvs, plans, pods
from tests.support.testbed.olm.catalogs import Catalogs
from tests.support.testbed.olm.copies import Copies
from tests.support.testbed.olm.objects import COPIED_FROM, annotations_of, name_of, status_of
from tests.support.testbed.olm.subscriptions import Subscriptions

WATCHED = [
    "CatalogSource",
    "ClusterServiceVersion",
    "Deployment",
    "InstallPlan",
    "OperatorCondition",
    "OperatorGroup",
    "Pod",
    "Subscription",
]
ORIGINALS = f"!{COPIED_FROM}"
TICK = 0.1
RESYNC = 2  # For what is not watched: CRDs, Services and ConfigMaps.


class StandIn:
    """Acts as OLM while its `with` block lasts, and then raises any error of its own."""

    def __init__(self, api):
        self.api = api
        self.catalogs = Catalogs(api)
        self.subscriptions = Subscriptions(self.catalogs)
        self.copies = Copies()
        self.first_asked = {}
        self._due = {}
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._streams, self._errors = {}, []
        self._worker = threading.Thread(target=self._work, daemon=True)

    def __enter__(self):
        for kind in WATCHED:
            threading.Thread(target=self._watch, args=[kind], daemon=True).start()
        self._worker.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._worker.join()
        for stream in list(self._streams.values()):
            with contextlib.suppress(OSError, ValueError, RuntimeError):  # It may have ended by itself.
                stream.shutdown()
        if self._errors:
            raise AssertionError("the OLM stand-in failed") from self._errors[0]

    def wake(self, namespace, after=0):
        with self._lock:
            self._due[namespace] = min(time.monotonic() + after, self._due.get(namespace, float("inf")))

    def wake_all(self):
        for namespace in list(self._due):
            self.wake(namespace)

    def _watch(self, kind):
        path = f"{self.api.path(kind)}?watch=1&resourceVersion=0&labelSelector={ORIGINALS}"
        while not self._stopping.is_set():
            with contextlib.suppress(urllib3.exceptions.HTTPError, ValueError):  # A shutdown cuts a line.
                self._streams[kind] = stream = self.api.open("GET", path, preload_content=False)
                for line in stream if stream.status == 200 else []:
                    if namespace := json.loads(line)["object"]["metadata"].get("namespace"):
                        self.wake(namespace)
            self._stopping.wait(0.3)

    def _work(self):
        while not self._stopping.wait(TICK):
            with self._lock:
                due = [namespace for namespace, moment in self._due.items() if moment <= time.monotonic()]
                self._due |= dict.fromkeys(due, time.monotonic() + RESYNC)
            for namespace in due:
                try:
                    self._sync(View(self, namespace))
                except (ApiError, urllib3.exceptions.HTTPError) as error:
                    # A conflict, a deletion or a restart passes. An invalid request is our own fault.
                    if getattr(error, "status", None) in (400, 422):
                        self._errors.append(error)
                    self.wake(namespace)
                except Exception as error:
                    self._errors.append(error)

    def _sync(self, view):
        self.subscriptions.overwrite_patches(view)
        pods.sync(view)
        self.catalogs.sync(view)
        csvs.sync_groups(view)
        conditions.sync(view)
        csvs.sync(view)
        plans.collect(view)
        self.subscriptions.sync(view)
        plans.sync(view)
        self.copies.sync(view)


class View:
    """One pass over one namespace. Each kind is read once, and a status is written only if it has changed."""

    def __init__(self, olm, namespace):
        self.api, self.namespace, self.wake_all = olm.api, namespace, olm.wake_all
        self._olm, self._lists, self._stored = olm, {}, {}

    def list(self, kind, namespace=None):
        key = kind, namespace or self.namespace
        if key not in self._lists:
            self._lists[key] = self.api.list(*key, ORIGINALS)
            self._stored |= {
                item["metadata"]["uid"]: copy.deepcopy(status_of(item)) for item in self._lists[key]
            }
        return self._lists[key]

    def get(self, kind, name):
        return next((item for item in self.list(kind) if name_of(item) == name), None)

    def changed(self, manifest):
        return status_of(manifest) != self._stored[manifest["metadata"]["uid"]]

    def save_status(self, manifest, **fields):
        status_of(manifest).update(fields)
        if self.changed(manifest):
            manifest.update(self.api.replace_status(manifest))
            self._stored[manifest["metadata"]["uid"]] = copy.deepcopy(status_of(manifest))

    def annotate(self, manifest, annotations):
        if not annotations.items() <= annotations_of(manifest).items():
            patch = {"metadata": {"annotations": annotations}}
            manifest.update(self.api.patch(manifest["kind"], name_of(manifest), self.namespace, patch))

    def waited(self, key, seconds):
        """Whether that long has passed since the first call with this key. If not, a pass is due then."""
        left = self._olm.first_asked.setdefault(key, time.monotonic()) + seconds - time.monotonic()
        if left > 0:
            self._olm.wake(self.namespace, after=left)
        return left <= 0
