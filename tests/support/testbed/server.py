"""A real etcd, API server and controller manager on loopback."""

import contextlib
import datetime
import ipaddress
import json
import os
import random
import secrets
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.testbed.api import Api, eventually, write_kubeconfig
from tests.support.testbed.crds import established, olm_crds
from tests.support.testbed.programs import programs

CONTROLLERS = "deployment,replicaset,job,garbagecollector,namespace,serviceaccount,clusterrole-aggregation"
# The tests are short of CPU, so Go's collector may trade some memory for it.
FEWER_COLLECTIONS = {"GOGC": "400", "GOMEMLIMIT": "600MiB"}


@contextlib.contextmanager
def running_api_server(folder, olm=True):
    """An ApiServer with its state and logs in `folder`. With `olm=False` it has no trace of OLM."""
    with contextlib.ExitStack() as cleanup:
        server = ApiServer(folder, cleanup)
        if olm:
            server.install_crds("v0")
            server.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "olm"}})
        # Started last, since its garbage collector looks for new kinds only every 30 s.
        server.start_controllers()
        yield server


class ApiServer(Api):
    def __init__(self, folder, cleanup):
        bin = programs()
        self.folder, self._cleanup = folder, cleanup
        self.token = secrets.token_hex()
        self.certificate, self._key = _self_signed(folder)
        self._port, self._etcd = free_port(), f"http://127.0.0.1:{free_port()}"
        self._endpoint = {
            "server": f"https://127.0.0.1:{self._port}",
            "certificate-authority": str(self.certificate),
        }
        super().__init__(write_kubeconfig(folder / "kubeconfig", self._endpoint, {"token": self.token}), bin)
        (folder / "users.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self._reviewer = cleanup.enter_context(http_server(_TokenReviews))
        self._reviewer.users = {}
        write_kubeconfig(
            folder / "reviewer", {"server": f"http://127.0.0.1:{self._reviewer.server_port}"}, {}
        )
        self._start_etcd()
        self._start_api_server()

    def install_crds(self, olm):
        """Load the CRDs of OLM "v0" or "v1"."""
        crds = olm_crds(olm)
        for crd in crds:
            self.apply(crd)
        for crd in crds:
            eventually(lambda crd=crd: established(self.get(crd["kind"], crd["metadata"]["name"])), "a CRD")
            self.resource(crd["spec"]["names"]["kind"])

    def kubeconfig_for(self, user):
        """A kubeconfig with a token for the User `user`, who has no rights until a test binds some."""
        token = secrets.token_hex()
        self._reviewer.users[token] = user
        return write_kubeconfig(self.folder / f"kubeconfig-{token[:8]}", self._endpoint, {"token": token})

    def restart(self):
        """Kill the API server, and return once a new one is ready on the same port."""
        stop(self._process)
        self._start_api_server()

    def start_controllers(self):
        self._spawn(
            "kube-controller-manager",
            kubeconfig=self.kubeconfig,
            secure_port=0,
            leader_elect="false",
            root_ca_file=self.certificate,
            kube_api_qps=100,
            kube_api_burst=200,
            controllers=CONTROLLERS,
        )
        eventually(lambda: self.get("ServiceAccount", "default", "default"), "the controller manager")

    def _start_etcd(self):
        peer = f"http://127.0.0.1:{free_port()}"
        self._spawn(
            "etcd",
            data_dir=self.folder / "etcd",
            unsafe_no_fsync="true",
            listen_client_urls=self._etcd,
            advertise_client_urls=self._etcd,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        )

    def _start_api_server(self):
        self._process = self._spawn(
            "kube-apiserver",
            etcd_servers=self._etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=self._port,
            endpoint_reconciler_type="none",
            tls_cert_file=self.certificate,
            tls_private_key_file=self._key,
            token_auth_file=self.folder / "users.csv",
            authentication_token_webhook_config_file=self.folder / "reviewer",
            authentication_token_webhook_version="v1",
            authorization_mode="RBAC",
            service_account_issuer=self.url,
            service_account_key_file=self._key,
            service_account_signing_key_file=self._key,
            service_cluster_ip_range="10.96.0.0/16",
        )
        eventually(self._ready, "the API server", timeout=180)

    def _ready(self):
        assert self._process.poll() is None, (self.folder / "kube-apiserver.log").read_text()[-2000:]
        try:
            return self.open("GET", "/readyz", timeout=5).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def _spawn(self, program, **flags):
        command = [
            self.bin / program,
            *(f"--{key.replace('_', '-')}={value}" for key, value in flags.items()),
        ]
        with (self.folder / f"{program}.log").open("ab") as log:
            process = subprocess.Popen(
                command, env=os.environ | FEWER_COLLECTIONS, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._cleanup.callback(stop, process)
        return process


class _TokenReviews(BaseHTTPRequestHandler):
    """Vouches for users made after the start, as the API server reads its token file only once."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        user = self.server.users.get(review["spec"]["token"])
        review["status"] = {"authenticated": bool(user), "user": {"username": user}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def http_server(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket.listen(1024)  # The default backlog of five drops a fleet's connections.
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def stop(process):
    process.kill()
    process.wait()


def free_port():
    """A port below the range that outgoing connections use, so that it stays free until it is needed."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def _self_signed(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "testbed")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    addresses = [x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        .add_extension(x509.SubjectAlternativeName(addresses), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "tls.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "tls.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, plain)
    )
    return folder / "tls.crt", folder / "tls.key"
