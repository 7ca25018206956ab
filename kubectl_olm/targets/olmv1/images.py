"""What only a bundle's image tells: the faults at which OLM v1 would stop, after our first write."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from kubectl_olm.errors import OlmError, RefusedError
from kubectl_olm.fbc.bundle_properties import listed
from kubectl_olm.hints import Hint, kubectl
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.contents import BundleContents
from kubectl_olm.model.managed import GroupKind
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import dig
from kubectl_olm.model.plan import Planned
from kubectl_olm.render.bundle.shipped import group_of, is_installed
from kubectl_olm.targets.olmv1.causes import provider_of
from kubectl_olm.targets.olmv1.crds import kinds_of
from kubectl_olm.targets.olmv1.diagnose import deployments_of
from kubectl_olm.targets.olmv1.model import OlmV1Plan
from kubectl_olm.targets.olmv1.plan import settings_for, verdict_on
from kubectl_olm.targets.olmv1.settings import ExtensionSettings
from kubectl_olm.targets.olmv1.verdicts import report

_Hops = Sequence[tuple[Bundle, BundleContents]]

_FOR_WEBHOOKS = (GroupKind("cert-manager.io", "Certificate"), GroupKind("cert-manager.io", "Issuer"))


def refuse_doomed(
    planned: Planned[OlmV1Plan],
    contents: Mapping[Bundle, BundleContents | OlmError],
    kinds_in: Callable[[str], Collection[str]],
) -> None:
    """Raise RefusedError if a hop cannot be installed in a cluster whose API groups have these kinds.

    An image that we cannot pull is left to v1, which has the cluster's pull secret and mirrors.
    """
    coming = {kind for bundle in contents for kind in kinds_of(bundle)}

    def is_served(kind: GroupKind) -> bool:
        return kind in coming or kind.kind in kinds_in(kind.group)

    for locked in (extension.locked for extension in planned.plan.extensions):
        settings = settings_for(locked, planned.request, planned.state, contents)
        if (verdict := verdict_on(locked, settings)).word == "refused":
            raise report([verdict])
        hops = [
            (bundle, found)
            for bundle, found in contents.items()
            if bundle.package == locked.package and isinstance(found, BundleContents)
        ]
        _refuse_lacking_crds(hops)
        _refuse_missing_apis(hops, settings, is_served)
        _refuse_new_selectors(hops, settings)


def _refuse_lacking_crds(hops: _Hops) -> None:
    for bundle, contents in hops:
        owned = listed(contents.csv.manifest, "spec", "customresourcedefinitions", "owned")
        if lacking := sorted({str(crd.get("name")) for crd in owned} - {crd.name for crd in contents.crds}):
            message = f"{bundle} cannot be installed: it lacks its CRD {first_few(lacking)}"
            raise RefusedError("invalid-bundle", message, "take another version, or tell its author")


def _refuse_missing_apis(
    hops: _Hops, settings: ExtensionSettings, is_served: Callable[[GroupKind], bool]
) -> None:
    for bundle, contents in hops:
        if missing := sorted(kind for kind in set(_added_kinds(contents, settings)) if not is_served(kind)):
            raise RefusedError(
                "api-missing",
                f"{bundle} needs {first_few(list(map(str, missing)))}, which the cluster lacks",
                *dict.fromkeys(f"first install {provider_of(kind.kind, kind.group)}" for kind in missing),
            )


def _added_kinds(contents: BundleContents, settings: ExtensionSettings) -> Iterator[GroupKind]:
    """Yield the kinds of its objects that are no part of Kubernetes."""
    for obj in filter(is_installed, contents.others):
        group = group_of(obj)
        if group.endswith((".coreos.com", ".openshift.io")) or group == "autoscaling.k8s.io":
            yield GroupKind(group, obj.kind)
    if settings.abilities.uses_cert_manager and listed(contents.csv.manifest, "spec", "webhookdefinitions"):
        yield from _FOR_WEBHOOKS


def _refuse_new_selectors(hops: _Hops, settings: ExtensionSettings) -> None:
    """v1 would update the CRDs and roles, fail at the Deployment, and leave the old pods running."""
    if not (extension := settings.existing):
        return
    present = {obj.name: _selector(obj.manifest) for obj in deployments_of(extension, settings.state)}
    for bundle, contents in hops:
        entries = listed(contents.csv.manifest, "spec", "install", "spec", "deployments")
        wanted = {str(entry.get("name")): _selector(entry) for entry in entries}
        if changed := [name for name in wanted if present.get(name, wanted[name]) != wanted[name]]:
            raise RefusedError(
                "immutable-field",
                f"{bundle} changes the selector of the Deployment {first_few(changed)},"
                " which Kubernetes forbids",
                Hint(
                    "go on with --force. When OLM v1 stops there, delete the Deployment, and run this again",
                    kubectl("delete", "deployment", *changed, "-n", extension.home),
                ),
            )
        present = wanted


def _selector(deployment: object) -> list[object]:
    return [dig(deployment, "spec", "selector", key) or None for key in ("matchLabels", "matchExpressions")]
