"""As much of OLM v1 as the tests need. The API server and its garbage collector are real.

It answers for catalogd, and installs a bundle's CRDs and Deployments with a ClusterRole. This was seen
on operator-controller at df2c201d, which installs with Helm:

- An object that is there already is refused, unless it has the marks of the extension's release.
- An object that the next version lacks is deleted, unless it has the resource policy `keep`.
- Every write names the extension as the owner, also if that has been deleted since the reconcile began.
- Its finalizer comes off only between two reconciles.

OpenShift 4.18 also goes on to reconcile a deleted extension, and puts back whatever differs from its release.
"""

import contextlib
import gzip
import threading
from http.server import BaseHTTPRequestHandler

from tests.support.testbed.api import ApiError
from tests.support.testbed.crds import schemaless_crd
from tests.support.testbed.server import http_server
from tests.support.worlds import as_json_stream

API = "olm.operatorframework.io/v1"
NAME_LABEL = "olm.operatorframework.io/metadata.name"
OWNER_NAME = "olm.operatorframework.io/owner-name"
FINALIZER = "olm.operatorframework.io/cleanup-unpack-cache"
_RELEASE_MARKS = [
    ("labels", "app.kubernetes.io/managed-by"),
    ("annotations", "meta.helm.sh/release-name"),
    ("annotations", "meta.helm.sh/release-namespace"),
]
CRD = "CustomResourceDefinition"


class StandIn:
    def __init__(self, api, catalogd):
        self.api, self.catalogd, self.base = api, catalogd, f"http://127.0.0.1:{catalogd.server_port}"
        self.images = {}  # Blobs, by the image's digest.
        self.bundles = {}  # Manifests, by the bundle's image. Other bundles get some that fit their APIs.
        self.before_writing = lambda extension: None  # Called when an install or upgrade is under way.
        self._releases = {}  # The objects of the installed bundle, by the extension's uid.
        self.failures = {}  # The message, by bundle name.
        self.crashing = set()  # Bundles whose pods never start.
        self.like_openshift_4_18 = False
        self.installed = []
        self.errors = []

    def reconcile(self):
        for catalog in self.api.list("ClusterCatalog"):
            self._load(catalog)
        for extension in self.api.list("ClusterExtension"):
            metadata = extension["metadata"]
            finalizers, deleted = metadata.get("finalizers", []), "deletionTimestamp" in metadata
            if (FINALIZER in finalizers) == deleted:
                toggled = sorted(set(finalizers) ^ {FINALIZER})
                patch = {"finalizers": toggled, "resourceVersion": metadata["resourceVersion"]}
                self.api.patch("ClusterExtension", metadata["name"], None, {"metadata": patch})
            elif not deleted or self.like_openshift_4_18:
                self._install(extension)

    def _load(self, catalog):
        name, image = catalog["metadata"]["name"], catalog["spec"]["source"]["image"]["ref"]
        blobs = self.images.get(image.partition("@")[2])
        if blobs is None:
            return self._report(catalog, "Blocked", "source catalog content: manifest unknown")
        self.catalogd.blobs[name] = blobs
        resolved = {"type": "Image", "image": {"ref": image}}
        urls = {"base": f"{self.base}/catalogs/{name}"}
        return self._report(catalog, "Succeeded", "", "Serving", resolvedSource=resolved, urls=urls)

    def _install(self, extension):
        wanted = extension["spec"]["source"]["catalog"]
        running = extension.get("status", {}).get("install", {}).get("bundle")
        name = f"{wanted['packageName']}.v{wanted['version']}"
        labels = wanted["selector"]["matchLabels"]  # A catalog has no label but its name.
        blobs = self.catalogd.blobs.get(labels[NAME_LABEL], ()) if len(labels) == 1 else ()
        entries = [
            entry
            for blob in blobs
            if blob["schema"] == "olm.channel" and blob["name"] in wanted.get("channels", [blob["name"]])
            for entry in blob["entries"]
            if entry["name"] == name
            and (not running or running["name"] in (name, entry.get("replaces"), *entry.get("skips", ())))
        ]
        if not entries:
            since = (
                f'error upgrading from currently installed version "{running["version"]}": '
                if running
                else ""
            )
            return self._report(extension, "Retrying", f"{since}no bundles found for package")
        if name in self.failures:
            return self._report(extension, "Retrying", self.failures[name])
        is_new = not running or running["name"] != name
        if is_new or self.like_openshift_4_18:
            bundle = next(
                blob for blob in blobs if (blob["schema"], blob.get("name")) == ("olm.bundle", name)
            )
            manifests = self.bundles.get(bundle["image"]) or _made_up(bundle)
            if conflict := self._write(extension, _release(extension, manifests)):
                return self._report(extension, "Retrying", conflict)
            self.installed += [name] * is_new
        self._run_pods(extension["spec"]["namespace"])
        bundle = {"name": name, "version": wanted["version"]}
        return self._report(extension, "Succeeded", "", "Installed", install={"bundle": bundle})

    def _write(self, extension, manifests):
        """Return what is in the way, if anything."""
        uid = extension["metadata"]["uid"]
        for manifest in manifests:
            there = self.api.get(*_identity(manifest))
            if there and not all(
                manifest["metadata"][key].get(mark) == there["metadata"].get(key, {}).get(mark)
                for key, mark in _RELEASE_MARKS
            ):
                kind, name, namespace = _identity(manifest)
                taken = f"{kind} '{name}' already exists in namespace '{namespace or ''}'"
                return f"{taken} and cannot be managed by operator-controller"
        self.before_writing(extension)
        for manifest in manifests:
            self.api.apply(manifest)
        earlier, self._releases[uid] = self._releases.get(uid, set()), set(map(_identity, manifests))
        for identity in earlier - self._releases[uid]:
            there = self.api.get(*identity)
            if there and there["metadata"]["annotations"].get("helm.sh/resource-policy") != "keep":
                self.api.delete(*identity)
        return None

    def _run_pods(self, namespace):
        for pod in self.api.list("Pod", namespace):
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            if pod["metadata"]["labels"].get("bundle") in self.crashing:
                waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
                status = {"phase": "Running", "containerStatuses": [{"name": "manager", "state": waiting}]}
            if pod["status"]["phase"] == "Pending":
                self.api.patch_status("Pod", pod["metadata"]["name"], namespace, status)

    def _report(self, target, reason, message, *achieved, **status):
        common = {
            "observedGeneration": target["metadata"]["generation"],
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }
        said = {
            "type": "Progressing",
            "status": str(reason != "Blocked"),
            "reason": reason,
            "message": message,
        }
        others = [{"type": kind, "status": "True", "reason": "Succeeded", "message": ""} for kind in achieved]
        status["conditions"] = [condition | common for condition in (said, *others)]
        if not status.items() <= target.get("status", {}).items():
            self.api.patch_status(target["kind"], target["metadata"]["name"], None, status)


def _identity(manifest):
    return manifest["kind"], manifest["metadata"]["name"], manifest["metadata"].get("namespace")


def _made_up(bundle):
    """A CSV, and a CRD for each API. One that names no API gets a kind after its package."""
    package, name = bundle["package"], bundle["name"]
    apis = [found["value"] for found in bundle["properties"] if found["type"] == "olm.gvk"]
    kinds = [(api["group"], api["kind"]) for api in apis] or [(f"{package}.example", package.title())]
    pod = {
        "metadata": {"labels": {"app": package, "bundle": name}},
        "spec": {"containers": [{"name": "manager", "image": f"registry.example/{name}"}]},
    }
    deployment = {"name": package, "spec": {"selector": {"matchLabels": {"app": package}}, "template": pod}}
    csv = {"kind": "ClusterServiceVersion", "spec": {"install": {"spec": {"deployments": [deployment]}}}}
    return [csv, *(schemaless_crd(group, kind, "v1", "Namespaced") for group, kind in kinds)]


def _release(extension, manifests):
    """The objects that the extension gets, each with its owner and its marks."""
    name, home = extension["metadata"]["name"], {"namespace": extension["spec"]["namespace"]}
    owner = {"apiVersion": API, "kind": "ClusterExtension", "name": name, "uid": extension["metadata"]["uid"]}
    labels = {"olm.operatorframework.io/owner-kind": "ClusterExtension", OWNER_NAME: name}
    marks = {
        "ownerReferences": [owner],
        "labels": labels | {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {
            "meta.helm.sh/release-name": name,
            "meta.helm.sh/release-namespace": home["namespace"],
        },
    }
    [csv] = (manifest for manifest in manifests if manifest["kind"] == "ClusterServiceVersion")
    install = csv["spec"]["install"]["spec"]
    accounts = {
        found["spec"]["template"]["spec"].get("serviceAccountName") for found in install["deployments"]
    }

    def made(api, kind, name, scope=None, **body):
        return {"apiVersion": api, "kind": kind, "metadata": {"name": name} | marks | (scope or {}), **body}

    record = home | {
        "labels": {"name": name, "owner": "operator-controller", "app.kubernetes.io/managed-by": "Helm"}
    }
    return [
        *(
            crd | {"metadata": {"name": crd["metadata"]["name"]} | marks}
            for crd in manifests
            if crd["kind"] == CRD
        ),
        made("rbac.authorization.k8s.io/v1", "ClusterRole", name),
        *(made("v1", "ServiceAccount", account, home) for account in accounts - {None}),
        *(
            made("apps/v1", "Deployment", found["name"], home, spec=found["spec"])
            for found in install["deployments"]
        ),
        made("v1", "Secret", f"release-{name}", record, type="operatorframework.io/index.v1"),
    ]


class Catalogd(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        blobs = self.server.blobs.get(self.path.removeprefix("/catalogs/").removesuffix("/api/v1/all"))
        body = gzip.compress(as_json_stream(blobs or []).encode())
        self.send_response(200 if blobs else 404)
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: self.server.cut_at])

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def running_stand_in(api):
    done = threading.Event()

    def loop():
        while not done.wait(0.1):
            try:
                stand_in.reconcile()
            except ApiError as error:  # An object may go at any time.
                stand_in.errors += [error] * (error.status not in (404, 409))

    with http_server(Catalogd) as catalogd:
        catalogd.blobs, catalogd.requests, catalogd.cut_at = {}, [], None
        stand_in, thread = StandIn(api, catalogd), threading.Thread(target=loop)
        thread.start()
        try:
            yield stand_in
        finally:
            done.set()
            thread.join()
    assert not stand_in.errors
