"""REQUEST: the packages and flags, or the operators.yaml, that say what is wanted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from kubectl_olm.cli.flags import File, Namespace, names_in, namespace_name
from kubectl_olm.cli.package_word import parse_request
from kubectl_olm.cli.runtime_flags import RuntimeFlags
from kubectl_olm.errors import UsageError
from kubectl_olm.model.certificates import Certificates
from kubectl_olm.model.image import image_objection
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.names import is_dns_label
from kubectl_olm.model.plan import Planned
from kubectl_olm.model.request import Pin, Request
from kubectl_olm.runtime.runtime import ClusterUse
from kubectl_olm.targets import AnyTarget, suggesting_no_olm, target_of
from kubectl_olm.workflows.coexistence import target_for
from kubectl_olm.workflows.plan import lock_beside, plan_request

_ALL = [""]  # What -A makes of --watch-namespace.


@dataclass(frozen=True)
class RequestFlags:
    packages: Annotated[list[str] | None, Argument(metavar="PKG[@VERSION]...")] = None
    file: File = ""
    channel: Annotated[
        str, Option("-c", "--channel", metavar="NAME", help="Default: the package's default channel.")
    ] = ""
    namespace: Namespace = ""
    watch_namespace: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A namespace for it to watch. Repeatable. Default: all, if it can."),
    ] = None
    env: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A variable for its pods. Repeatable.")
    ] = None
    config: Annotated[str, Option(metavar="FILE", help="A Subscription's spec.config.")] = ""
    pin: Annotated[
        Pin | None,
        Option(
            metavar="MODE",
            help="plan (default): only plans for these versions are approved. catalog: OLM gets a"
            " catalog that ends at these versions. none: it follows the channel.",
        ),
    ] = None
    allow_mixed_approval: Annotated[
        bool, Option("--allow-mixed-approval", help="Accept that Automatic neighbours will need approval.")
    ] = False
    opm_image: Annotated[str, Option(metavar="IMAGE", help="The image that serves a catalog of files.")] = ""
    service_account: Annotated[
        str,
        Option(
            metavar="NAME",
            help="For earlier releases of OLM v1: install through this account. If it does not exist, it is"
            " made, with the rights that the bundles need.",
        ),
    ] = ""
    no_deps: Annotated[bool, Option("--no-deps", help="For --target plain: leave dependencies to you.")] = (
        False
    )
    certificates: Annotated[
        Certificates | None,
        Option(
            metavar="ISSUER",
            help="For --target plain: cert-manager or openshift issues a webhook's certificate."
            " Default: what the cluster has.",
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.service_account and not is_dns_label(self.service_account):
            message = f"{self.service_account!r} cannot be the name of a service account"
            raise UsageError("usage", message, "use lower-case letters, digits and dashes")
        if self.opm_image and (reason := image_objection(self.opm_image)):
            message = f"--opm-image {self.opm_image} is not an image: {reason}"
            raise UsageError("usage", message, "write it as registry.example/team/name:tag")

    def request(self, where: RuntimeFlags, command: str) -> Request:
        asked = self._from_file() if self.file else self._from_words()
        overridden = {spec.name for spec in where.catalogs}
        return replace(
            asked,
            operators=tuple(replace(wanted, pin=self.pin or wanted.pin) for wanted in asked.operators),
            catalogs=(*where.catalogs, *(spec for spec in asked.catalogs if spec.name not in overridden)),
            target=where.target or asked.target,
            platform=where.platform.or_else(asked.platform),
            opm_image=self.opm_image or asked.opm_image,
            allow_mixed_approval=self.allow_mixed_approval or asked.allow_mixed_approval,
            service_account=self.service_account or asked.service_account,
            no_deps=self.no_deps or asked.no_deps,
            certificates=self.certificates or asked.certificates,
            command=(command, *self._to_repeat(where)),
        )

    def watching(self, all_namespaces: bool) -> "RequestFlags":
        if all_namespaces and self.watch_namespace:
            raise UsageError("usage", "-A does not go with --watch-namespace", "drop one of the two")
        return replace(self, watch_namespace=_ALL) if all_namespaces and not self.file else self

    def _from_file(self) -> Request:
        from kubectl_olm.sources.operators_file import read_request

        if self.packages or self.channel or self.watch_namespace or self.env or self.config:
            message = "-f does not go with packages, --channel, --watch-namespace, --env or --config"
            raise UsageError("usage", message, f"write those into {self.file}")
        return read_request(Path(self.file))

    def _from_words(self) -> Request:
        config = None
        if self.config:
            from kubectl_olm.sources.operators_file import read_config

            config = read_config(Path(self.config))
        env = tuple(map(_variable, self.env or ()))
        requests = (
            replace(wanted, channel=self.channel, namespace=self.namespace, config=config, env=env)
            for wanted in map(parse_request, self.packages or ())
        )
        watched = () if self.watch_namespace == _ALL else names_in(self.watch_namespace)
        return Request(
            tuple(requests), watch=tuple(map(namespace_name, watched)) if self.watch_namespace else None
        )

    def _to_repeat(self, where: RuntimeFlags) -> Iterator[str]:
        """The flags without which a command that we suggest would mean something else.

        --env is left out, since its values may be secret.
        """
        flags = {
            "-n": [self.namespace],
            "--watch-namespace": self.watch_namespace,
            "--config": [self.config],
            "--pin": [self.pin or ""],
            "--service-account": [self.service_account],
            "--certificates": [self.certificates or ""],
            "--catalog": where.catalog,
            "--state": where.state,
            "--target": [where.target or ""],
            "--kube-version": [where.kube_version],
            "--openshift-version": [where.openshift_version],
        }
        for flag, values in flags.items():
            yield from (word for value in values or () if value for word in (flag, value))
        yield from ["--no-deps"] if self.no_deps else ()


@contextmanager
def planning(
    flags: RequestFlags,
    where: RuntimeFlags,
    command: str,
    cluster_use: ClusterUse = ClusterUse.IF_NEEDED,
    *,
    installed: bool = False,
) -> Iterator[tuple[AnyTarget, Planned[Any]]]:
    """The plan for a REQUEST. A cluster's catalogs can be read only within the block.

    With `installed`, it goes to the target that already runs its operators, if one does.
    """
    if not (flags.packages or flags.file):
        raise UsageError("usage", "no package is named", "name one, or an operators.yaml with -f")
    request = flags.request(where, command)
    lock: Lock | None = lock_beside(request) if request.file else None
    with where.open(
        ClusterUse.NEVER if lock and cluster_use is ClusterUse.IF_NEEDED else cluster_use, request
    ) as runtime:
        target = target_for(runtime, request, flags.namespace) if installed else target_of(runtime)
        with suggesting_no_olm(request):
            planned = plan_request(request, target, lock, only=flags.namespace if request.file else "")
        yield target, planned


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        key = text if text.isidentifier() else "KEY"  # Other text may hold a password.
        raise UsageError("usage", "an --env is not KEY=VALUE", f"write it as --env {key}=VALUE")
    return name, value
