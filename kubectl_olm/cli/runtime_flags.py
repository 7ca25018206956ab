"""The flags that say where catalogs and the cluster's state come from."""

import os
import re
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

from typer import Option

from kubectl_olm.cli import terminal
from kubectl_olm.cli.flags import namespace_name, seconds
from kubectl_olm.cli.hints import cluster_flags
from kubectl_olm.cli.registry_flags import RegistryFlags, of_catalogs
from kubectl_olm.cli.words import CATALOG_VARIABLE
from kubectl_olm.cluster.connection import Connection
from kubectl_olm.errors import UsageError
from kubectl_olm.model.names import dns_label, is_dns_name
from kubectl_olm.model.platform import Platform, release
from kubectl_olm.model.request import CatalogSpec, Request, TargetName
from kubectl_olm.model.version import Version
from kubectl_olm.runtime.runtime import ClusterUse, Inputs, Runtime
from kubectl_olm.sources.origins import default_name

_NAMED_SOURCE = re.compile(r"(?:(?P<namespace>[\w-]+)/)?(?P<name>\w[\w.-]*)=(?P<source>.*)", re.DOTALL)


def _of_cluster(help_text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, metavar=metavar, help=help_text, rich_help_panel="Cluster")


@dataclass(frozen=True)
class ConnectionFlags:
    kubeconfig: Annotated[str, _of_cluster("")] = ""
    context: Annotated[str, _of_cluster("")] = ""
    as_user: Annotated[str, _of_cluster("", "--as")] = ""
    as_groups: Annotated[list[str] | None, _of_cluster("", "--as-group")] = None
    as_uid: Annotated[str, _of_cluster("")] = ""
    server: Annotated[str, _of_cluster("", "-s", "--server")] = ""
    token: Annotated[str, _of_cluster("")] = ""
    user: Annotated[str, _of_cluster("")] = ""
    cluster: Annotated[str, _of_cluster("")] = ""
    certificate_authority: Annotated[str, _of_cluster("")] = ""
    client_certificate: Annotated[str, _of_cluster("")] = ""
    client_key: Annotated[str, _of_cluster("")] = ""
    tls_server_name: Annotated[str, _of_cluster("")] = ""
    insecure_skip_tls_verify: Annotated[bool, _of_cluster("", "--insecure-skip-tls-verify")] = False
    request_timeout: Annotated[str, _of_cluster("")] = "0"

    @property
    def connection(self) -> Connection:
        groups, timeout = tuple(self.as_groups or ()), seconds(self.request_timeout)
        return replace(Connection(**asdict(self)), as_groups=groups, request_timeout=timeout)

    @property
    def to_repeat(self) -> tuple[str, ...]:
        """The flags that take another command to the same cluster, as the same user."""
        named = {
            "--kubeconfig": [self.kubeconfig],
            "--context": [self.context],
            "--cluster": [self.cluster],
            "--server": [re.sub(r"^(\w+://)?.*@", r"\1", self.server)],
            "--user": [self.user],
            "--as": [self.as_user],
            "--as-group": self.as_groups or [],
        }
        return tuple(
            word for flag, values in named.items() for value in values if value for word in (flag, value)
        )


@dataclass(frozen=True, kw_only=True)
class RuntimeFlags:
    catalog: Annotated[
        list[str] | None,
        of_catalogs(
            "A catalog or bundle: a path, an image, oci:DIR, examples or operatorhub. Repeatable. With"
            " NS/NAME=, the cluster already serves it as that CatalogSource. Default: the cluster's.",
            metavar="[[NS/]NAME=]SOURCE",
        ),
    ] = None
    registry: RegistryFlags
    state: Annotated[
        list[str] | None,
        _of_cluster(
            "Files of objects to read in place of a cluster; - is stdin. Repeatable.", metavar="PATH"
        ),
    ] = None
    target: Annotated[
        TargetName | None,
        _of_cluster("What installs operators: OLM v0, OLM v1 or plain manifests.", metavar="olm|olmv1|plain"),
    ] = None
    global_namespace: Annotated[str, _of_cluster("Where the global catalogs are.", metavar="NAME")] = ""
    kube_version: Annotated[str, _of_cluster("Rule out what cannot run there.", metavar="V")] = ""
    openshift_version: Annotated[str, _of_cluster("The same for OpenShift.", metavar="V")] = ""
    connection: ConnectionFlags

    @property
    def catalogs(self) -> tuple[CatalogSpec, ...]:
        return catalog_specs(self.catalog or [])

    @property
    def platform(self) -> Platform:
        return Platform(platform_version(self.kube_version), platform_version(self.openshift_version))

    def open(self, cluster_use: ClusterUse = ClusterUse.IF_NEEDED, request: Request | None = None) -> Runtime:
        """The runtime of this command. A request brings the catalogs and the target of its file."""
        cluster_flags.set(self.connection.to_repeat)
        by_default = filter(None, map(str.strip, os.environ.get(CATALOG_VARIABLE, "").split(",")))
        inputs = Inputs(
            catalogs=(request.catalogs if request else self.catalogs) or catalog_specs(list(by_default)),
            states=tuple(self.state or ()),
            target=request.target if request else self.target,
            global_namespace=namespace_name(self.global_namespace)
            or (request.global_namespace if request else ""),
            platform=self.platform,
            source_options=self.registry.options,
            connection=self.connection.connection,
        )
        return Runtime(inputs, cluster_use, terminal.warn)


def catalog_specs(texts: list[str]) -> tuple[CatalogSpec, ...]:
    specs: dict[tuple[str, str], CatalogSpec] = {}
    for spec in map(catalog_spec, texts):
        if (first := specs.setdefault((spec.namespace, spec.name), spec)) != spec:
            message = f"{first.source} and {spec.source} would both be the catalog {spec.name}"
            raise UsageError("usage", message, f"name one of them, as in --catalog other={spec.source}")
    return tuple(specs.values())


def catalog_spec(text: str) -> CatalogSpec:
    named = None if os.path.lexists(text) else _NAMED_SOURCE.fullmatch(text)
    if not named:
        return CatalogSpec(default_name(text), text)
    if not is_dns_name(name := named["name"]):
        raise UsageError("usage", f"{name!r} cannot be the name of a catalog", f"write {dns_label(name)}")
    if not (named["source"] or named["namespace"]):
        raise UsageError("usage", f"--catalog {text} names no source", "add its path or image after the =")
    return CatalogSpec(name, named["source"], namespace_name(named["namespace"] or ""))


def platform_version(text: str) -> Version | None:
    version = release(text)
    if text and not version:
        raise UsageError("usage", f"{text!r} is not a platform version", "write it as 1.31 or 4.18.2")
    return version
