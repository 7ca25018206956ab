"""Operators that serve an API of their own, behind a certificate from OLM."""

import base64
import contextlib
import http.server
import json
import ssl
import threading

from tests.diagnose.bench import (
    CSV,
    scenario,
)
from tests.support.testbed.api import ApiError
from tests.support.testbed.server import free_port


def serving_an_api(version, manifests):
    spec = manifests[0]["spec"]
    name = spec["install"]["spec"]["deployments"][0]["name"]
    api = {"group": f"api.{name}.example.com", "version": "v1", "kind": "Gauge", "name": "gauges"}
    spec["apiservicedefinitions"] = {"owned": [api | {"deploymentName": name, "containerPort": free_port()}]}


class Discovery(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        gauges = {"name": "gauges", "kind": "Gauge", "namespaced": False, "verbs": []}
        document = {"kind": "APIResourceList", "apiVersion": "v1", "resources": [gauges]}
        self.send_response(200 if self.path.partition("?")[0].endswith("/v1") else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document | {"groupVersion": f"{self.server.group}/v1"}).encode())

    def log_message(self, *_):
        pass


class Pod(http.server.HTTPServer):
    """Answers in the place of the operator's pod, with the certificate that is in its Secret just now."""

    def __init__(self, bench, api):
        super().__init__(("127.0.0.1", api["containerPort"]), Discovery)
        self.bench, self.group, self.service = bench, api["group"], f"{bench.package}-service"
        self.timeout, self.stopped = 0.5, threading.Event()

    def run(self):
        cluster, namespace = self.bench.cluster, self.bench.namespace
        route = {"type": "ExternalName", "externalName": "localhost", "clusterIP": None, "clusterIPs": None}
        while not self.stopped.is_set():
            service = cluster.get("Service", self.service, namespace)
            if service and service["spec"]["type"] != "ExternalName":  # OLM makes it anew at each install.
                with contextlib.suppress(ApiError):
                    cluster.patch("Service", self.service, namespace, {"spec": route})
            self.handle_request()

    def get_request(self):
        file = self.bench.folder / f"{self.service}.pem"
        if secret := self.bench.cluster.get("Secret", f"{self.service}-cert", self.bench.namespace):
            file.write_bytes(
                b"".join(base64.b64decode(secret["data"][key]) for key in ("tls.crt", "tls.key"))
            )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(file)
        connection, address = self.socket.accept()
        connection.settimeout(2)
        return tls.wrap_socket(connection, server_side=True), address


@contextlib.contextmanager
def answering(bench):
    [api] = bench.cluster.get(CSV, bench.v2, bench.namespace)["spec"]["apiservicedefinitions"]["owned"]
    with Pod(bench, api) as pod:
        thread = threading.Thread(target=pod.run)
        thread.start()
        try:
            yield
        finally:
            bench.cluster.delete("Subscription", bench.package, bench.namespace)
            bench.cluster.delete(CSV, bench.v2, bench.namespace)
            pod.stopped.set()
            thread.join()


def subscribe(bench):
    bench.group()
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.until(bench.phases, "the CSV")


@scenario(change=serving_an_api)
def foreign_service(bench):
    group = f"api.{bench.package}.example.com"
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1}
    named = {"apiVersion": "apiregistration.k8s.io/v1", "metadata": {"name": f"v1.{group}"}}
    bench.cluster.create(named | {"kind": "APIService", "spec": spec})
    yield from subscribe(bench)
    with answering(bench):
        yield from bench.finds("api-conflict", "has another owner")
        yield from bench.cure("if no other operator serves it")
        yield from bench.whole(bench.v2)


@scenario(change=serving_an_api)
def bad_certificate(bench):
    """OLM finds fault with the Secret, installs again, keeps that Secret, and so goes round for ever."""

    def version():
        return bench.cluster.get(CSV, bench.v2, bench.namespace)["status"]["lastTransitionTime"]

    yield from subscribe(bench)
    with answering(bench):
        yield from bench.whole(bench.v2)
        bench.kubectl(f"annotate secret {bench.package}-service-cert olmcahash=other --overwrite")
        yield from bench.cure("delete its certificate")
        yield from bench.rests()
        yield from bench.whole(bench.v2)
        settled = version()
        yield from bench.rests()
        assert version() == settled
