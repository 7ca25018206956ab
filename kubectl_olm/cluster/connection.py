"""Which cluster to talk to, and as whom. The rules are kubectl's."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from kubectl_olm.errors import UsageError, did_you_mean
from kubectl_olm.hints import Hint, kubectl
from kubectl_olm.resources import typed_path

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_SECTIONS = ("context", "cluster", "user")
_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")

Settings = dict[str, Any]


@dataclass(frozen=True)
class Connection:
    """kubectl's connection flags. Each overrides what the kubeconfig says."""

    kubeconfig: str = ""
    context: str = ""
    as_user: str = ""
    as_groups: tuple[str, ...] = ()
    as_uid: str = ""
    server: str = ""
    token: str = ""
    user: str = ""
    cluster: str = ""
    certificate_authority: str = ""
    client_certificate: str = ""
    client_key: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    request_timeout: float = 0  # In seconds. Zero leaves it to us.


class Endpoint(NamedTuple):
    """A context's cluster and user, with a kubeconfig's keys, and every path absolute.

    Two keys are ours. `server-account` is the user name and password that the server's URL came with, so
    that the URL is safe to print. `origin` is the file and name of a user with an auth provider.
    """

    context: str
    cluster: Settings
    user: Settings
    namespace: str = ""

    @property
    def server(self) -> str:
        return str(self.cluster["server"])


def has_kubeconfig(connection: Connection) -> bool:
    """Say whether anything names a cluster. An empty file does not; a pod's service account does."""
    return bool(connection.server or _merged(connection)["cluster"] or _in_cluster())


def endpoint_of(connection: Connection) -> Endpoint:
    """Return the cluster and user that the flags and the kubeconfig choose."""
    config = _merged(connection)
    name = connection.context or config["current-context"]
    context = _entry(config, "context", name)
    cluster = _entry(config, "cluster", connection.cluster or context.get("cluster"))
    # A context may name a user that is not there: kubectl then goes without credentials.
    user = _entry(config, "user", connection.user) or config["user"].get(context.get("user"), {})
    if not (cluster.get("server") or connection.server):
        name, cluster, user, _ = _in_cluster() or _refuse_without_server(config, name)
    cluster, user = _cluster_with_flags(cluster, connection), _user_with_flags(user, connection)
    return Endpoint(name or cluster["server"], cluster, user, context.get("namespace", ""))


def names_of(section: str, connection: Connection) -> list[str]:
    """Return the names of the contexts, the clusters or the users."""
    return sorted(filter(None, _merged(connection)[section]))


def parse_url(text: str, scheme: str, setting: str) -> SplitResult:
    """Parse a setting that is a URL, with this scheme by default. The ValueError never quotes a password."""
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"{scheme}://{text}")
        if url.hostname and url.port != 0 and "@" not in url.query + url.fragment:
            return url
    raise ValueError(f"{setting} is not a valid URL (in a password, write / # ? as %2F %23 %3F)")


def account_of(url: SplitResult) -> tuple[str, str] | None:
    """Return the user name and password in a URL."""
    return (unquote(url.username), unquote(url.password or "")) if url.username else None


def without_account(url: SplitResult) -> str:
    return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()


def _files(connection: Connection) -> list[Path]:
    if connection.kubeconfig:
        return [typed_path(connection.kubeconfig)]
    listed = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return [typed_path(name) for name in listed if name]


def _merged(connection: Connection) -> Settings:
    """Return the current context, and each section's entries by name. The first file to set one wins."""
    merged: Settings = {"current-context": "", **{section: {} for section in _SECTIONS}}
    for path in _files(connection):
        config = read_kubeconfig(path, required=bool(connection.kubeconfig))
        merged["current-context"] = merged["current-context"] or config.get("current-context") or ""
        for section in _SECTIONS:
            for entry in config.get(f"{section}s") or ():
                settings = _anchored(entry.get(section) or {}, path.absolute().parent)
                if "auth-provider" in settings:
                    settings["origin"] = path.absolute(), entry.get("name")
                merged[section].setdefault(entry.get("name"), settings)
    return merged


def read_kubeconfig(path: Path, required: bool = True) -> Settings:
    """Return one file as it is written. No error quotes a value, since any may be a secret."""
    # Every command builds a Connection, and many never read one.
    from kubectl_olm.documents.locate import locate
    from kubectl_olm.documents.read import MANIFESTS, DocumentError, read
    from kubectl_olm.documents.schema import reference, validator

    try:
        with path.open("rb") as stream:
            documents = read(stream, str(path), MANIFESTS)
            document = next((document for document in documents if document.value), None)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not required:
            return {}
        message = f"cannot open the kubeconfig {path}: {error.strerror}"
        raise UsageError("no-kubeconfig", message, "check --kubeconfig and KUBECONFIG") from None
    except DocumentError as error:
        message = re.sub(r" \*\S+", " *...", error.message)  # A password may look like an alias.
        raise UsageError("invalid-kubeconfig", message, *error.hints, facts=error.facts) from None
    if not document:
        return {}
    if fault := next(validator(reference("kubeconfig")).iter_errors(document.value), None):
        key = ".".join(map(str, fault.instance_path)) or "the file"
        line = locate(document, tuple(fault.instance_path))
        message = f"{path}:{line}: {key} is not what a kubeconfig has there"
        hint = "check its type and its keys, and quote text that looks like a number"
        raise UsageError("invalid-kubeconfig", message, hint, facts={"file": str(path), "line": line})
    return dict(document.value)


def _anchored(settings: Settings, folder: Path) -> Settings:
    """Drop empty values, and take paths from the folder of the file that holds them."""
    anchored = {key: value for key, value in settings.items() if value}
    anchored |= {key: str(folder / anchored[key]) for key in _FILE_KEYS if key in anchored}
    command = anchored.get("exec", {}).get("command", "")
    if os.sep in command:
        anchored["exec"] = {**anchored["exec"], "command": str(folder / command)}
    return anchored


def _entry(config: Settings, section: str, name: str | None) -> Settings:
    if name and name not in config[section]:
        listing = Hint("list them", kubectl("config", f"get-{section}s"))
        similar = did_you_mean(name, config[section])
        raise UsageError(f"unknown-{section}", f"the kubeconfig has no {section} {name}", *similar, listing)
    return dict(config[section][name]) if name else {}


def _in_cluster() -> Endpoint | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port and (SERVICE_ACCOUNT / "token").is_file()):
        return None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = {"server": server, "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt")}
    return Endpoint("in-cluster", cluster, {"tokenFile": str(SERVICE_ACCOUNT / "token")})


def _refuse_without_server(config: Settings, context: str) -> Endpoint:
    if context:
        hint = Hint("set one", kubectl("config", "set-cluster", "NAME", "--server", "URL"))
        raise UsageError("invalid-kubeconfig", f"the context {context} names no server", hint)
    if config["context"]:
        choices = f"pass --context with one of: {', '.join(sorted(config['context']))}"
        raise UsageError("no-kubeconfig", "the kubeconfig has no current context", choices)
    message = "this command needs a cluster, and no kubeconfig names one"
    raise UsageError(
        "no-kubeconfig", message, "log in to a cluster, set KUBECONFIG, or pass --kubeconfig FILE"
    )


def _cluster_with_flags(cluster: Settings, flags: Connection) -> Settings:
    if flags.certificate_authority or flags.insecure_skip_tls_verify:
        cluster = _without(cluster, "certificate-authority", "insecure-skip-tls-verify")
    if flags.server:
        cluster = _without(cluster, "tls-server-name")
    overrides = {
        "server": flags.server,
        "certificate-authority": flags.certificate_authority,
        "insecure-skip-tls-verify": flags.insecure_skip_tls_verify,
        "tls-server-name": flags.tls_server_name,
    }
    cluster = cluster | _anchored(overrides, Path.cwd())
    try:
        url = parse_url(cluster["server"], "https", "--server" if flags.server else "the cluster's server")
    except ValueError as error:
        raise UsageError("invalid-kubeconfig", str(error), "write it as https://HOST:PORT") from None
    cluster["server"] = without_account(url).rstrip("/")
    return cluster | ({"server-account": account} if (account := account_of(url)) else {})


def _user_with_flags(user: Settings, flags: Connection) -> Settings:
    if flags.token:
        user = _without(user, "tokenFile", "auth-provider")
    if flags.client_certificate:
        user = _without(user, "client-certificate", "client-key")
    overrides = {
        "token": flags.token,
        "client-certificate": flags.client_certificate,
        "client-key": flags.client_key,
        "as": flags.as_user,
        "as-groups": flags.as_groups,
        "as-uid": flags.as_uid,
    }
    user = user | _anchored(overrides, Path.cwd())
    if "as" not in user and user.keys() & {"as-groups", "as-uid", "as-user-extra"}:
        raise UsageError("usage", "impersonating a group or a UID needs a user too", "add --as USER")
    return user


def _without(settings: Settings, *keys: str) -> Settings:
    """Drop these keys, and the same given inline."""
    return {key: value for key, value in settings.items() if key.removesuffix("-data") not in keys}
