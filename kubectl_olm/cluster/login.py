"""Credentials, TLS and proxy settings for an endpoint."""

import base64
import json
import math
import os
import shutil
import ssl
import sys
import time
from datetime import datetime
from typing import NamedTuple
from urllib.parse import SplitResult, quote

import urllib3

from kubectl_olm import __version__
from kubectl_olm.cluster import network
from kubectl_olm.cluster.connection import Endpoint, Settings
from kubectl_olm.errors import UnavailableError, UsageError
from kubectl_olm.hints import Hint, kubectl
from kubectl_olm.model.objects import dig
from kubectl_olm.progress import standing_back

_REREAD_SECONDS = 60  # The kubelet rotates a pod's token file.
_BEYOND_A_TOKEN = {"client-certificate", "client-certificate-data", "username", "auth-provider"}
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


class Login(NamedTuple):
    headers: list[tuple[str, str]]
    tls: ssl.SSLContext
    proxy: SplitResult | None
    pool: urllib3.PoolManager
    expires: float  # In seconds since the epoch.


def log_in(endpoint: Endpoint) -> Login:
    """Return what a request to the endpoint needs. Like kubectl, send no user's credentials in the clear."""
    cluster = endpoint.cluster
    try:
        proxy = network.proxy_for(endpoint.server, cluster.get("proxy-url", ""))
        tls = _trust(cluster)
        user, expires = _current_user(endpoint) if endpoint.server.startswith("https:") else ({}, math.inf)
        authorization = _authenticate(endpoint, user, tls)
    except (OSError, ValueError) as error:
        message = f"the context {endpoint.context} cannot be used: {error}"
        hint = Hint("look at it", kubectl("config", "view", "--minify"))
        raise UsageError("invalid-kubeconfig", message, hint) from None
    headers = [("User-Agent", f"kubectl-olm/{__version__}"), ("Authorization", authorization.strip())]
    headers = [(name, value) for name, value in (*headers, *_impersonation(endpoint.user)) if value]
    if any(not value.isprintable() for _, value in headers):
        message = f"the token or the impersonated user of context {endpoint.context} has a line break"
        raise UsageError("invalid-kubeconfig", message, "put it on one line")
    pool = network.connection_pool(tls, proxy, cluster.get("tls-server-name"))
    return Login(headers, tls, proxy, pool, expires)


def _trust(cluster: Settings) -> ssl.SSLContext:
    if not cluster.get("insecure-skip-tls-verify"):
        return network.context_for(cluster, "certificate-authority")
    urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    tls = network.SharedContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls


def _current_user(endpoint: Endpoint) -> tuple[Settings, float]:
    """Return the user with its token read, renewed or got from its plugin, and when to do that again."""
    user = {key: value for key, value in endpoint.user.items() if key != "exec"}
    if "tokenFile" in user:
        token = network.read_credential(user.pop("tokenFile")).decode("utf-8-sig")
        return user | {"token": token}, time.time() + _REREAD_SECONDS
    if "token" in user:
        user.pop("auth-provider", None)
    elif dig(user, "auth-provider", "name") == "oidc":
        from kubectl_olm.cluster.oidc import id_token

        del user["auth-provider"]
        user["token"], expires = id_token(endpoint)
        return user, expires
    elif "exec" in endpoint.user:
        credentials, expires = _run_plugin(endpoint)
        return user | credentials, expires
    return user, math.inf


def _authenticate(endpoint: Endpoint, user: Settings, tls: ssl.SSLContext) -> str:
    """Return the Authorization header, and give the context the user's certificate.

    The Kubernetes client takes longer to import than most commands take to run, so a token goes without it.
    """
    authorization = f"Bearer {user['token']}" if "token" in user else ""
    if user.keys() & _BEYOND_A_TOKEN:
        from kubernetes.client import Configuration
        from kubernetes.config import ConfigException, load_kube_config_from_dict

        config = {
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": endpoint.server}}],
            "users": [{"name": "it", "user": user}],
        }
        loaded = Configuration()
        try:
            load_kube_config_from_dict(config, "it", loaded, persist_config=False)
            if loaded.cert_file:
                tls.load_cert_chain(loaded.cert_file, loaded.key_file)
        except ConfigException as error:
            raise ValueError(error) from None
        except ssl.SSLError:
            raise ValueError("its client certificate and key are not a pair in PEM") from None
        authorization = loaded.api_key.get("BearerToken", "")
    if "server-account" in endpoint.cluster:  # In kubectl too, one in the server's URL comes first.
        return network.basic_auth(*endpoint.cluster["server-account"])
    return authorization


def _run_plugin(endpoint: Endpoint) -> tuple[Settings, float]:
    """Run a credential plugin, and return its answer in a kubeconfig's keys, with its expiry.

    As under kubectl, the plugin always has our stderr for its prompts, and our stdin only on a terminal.
    The Kubernetes client would hide a prompt whenever stdout is a pipe, and only log a failure.
    """
    import subprocess

    plugin = endpoint.user["exec"]

    def failure(reason: str, hint: str = "log in again") -> UnavailableError:
        message = f"the credential plugin {plugin['command']} of context {endpoint.context} {reason}"
        return UnavailableError("unauthorized", message, hint.strip())

    interactive = plugin.get("interactiveMode") != "Never" and sys.stdin.isatty()
    if plugin.get("interactiveMode") == "Always" and not interactive:
        raise failure("needs a terminal", "run the command with a terminal as its standard input")
    spec = {"interactive": interactive} | _cluster_info(endpoint)
    request = json.dumps({"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec})
    variables = {variable["name"]: variable["value"] for variable in plugin.get("env") or ()}
    try:
        with standing_back():
            answer = subprocess.check_output(
                # Only `which` finds a .cmd file on Windows.
                [shutil.which(plugin["command"]) or plugin["command"], *(plugin.get("args") or ())],
                stdin=None if interactive else subprocess.DEVNULL,
                env=os.environ | variables | {"KUBERNETES_EXEC_INFO": request},
            )
        return _plugin_credentials(json.loads(answer)["status"])
    except OSError as error:
        hint = plugin.get("installHint") or "install it, or correct the kubeconfig"
        raise failure(f"cannot be run: {error.strerror}", hint) from None
    except subprocess.CalledProcessError as error:
        raise failure(f"failed with exit code {error.returncode}") from None
    except (ValueError, KeyError, TypeError, AttributeError):  # Never quoted: it may hold a token.
        raise failure("printed no ExecCredential with a token or a certificate") from None


def _cluster_info(endpoint: Endpoint) -> Settings:
    """Return what a plugin that asks for it is told about the cluster."""
    if not endpoint.user["exec"].get("provideClusterInfo"):
        return {}
    cluster = endpoint.cluster
    told = (
        "server",
        "tls-server-name",
        "insecure-skip-tls-verify",
        "certificate-authority-data",
        "proxy-url",
    )
    info = {key: cluster[key] for key in told if key in cluster}
    if file := cluster.get("certificate-authority"):
        info.setdefault("certificate-authority-data", _encoded(network.read_credential(file)))
    for extension in cluster.get("extensions", ()):
        if dig(extension, "name") == _PLUGIN_EXTENSION:
            info["config"] = extension.get("extension")
    return {"cluster": info}


def _plugin_credentials(status: Settings) -> tuple[Settings, float]:
    user = {"token": status["token"]} if status.get("token") else {}
    if status.get("clientCertificateData") or not user:
        user["client-certificate-data"] = _encoded(status["clientCertificateData"].encode())
        user["client-key-data"] = _encoded(status["clientKeyData"].encode())
    expiry = status.get("expirationTimestamp")
    return user, datetime.fromisoformat(expiry).timestamp() if expiry else math.inf


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _impersonation(user: Settings) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.get("as", "")), ("Impersonate-Uid", user.get("as-uid", ""))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return headers
