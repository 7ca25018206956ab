"""What differs between releases of OLM v1, as a cluster or an OpenShift version tells it."""

import re
from typing import NamedTuple

from kubectl_olm.model.contents import CRD_KIND
from kubectl_olm.model.objects import dig
from kubectl_olm.model.platform import Platform
from kubectl_olm.model.state import ClusterState
from kubectl_olm.targets.olmv1.objects import (
    BOXCUTTER_GATE,
    CONFIG_GATE,
    CONTROLLER,
    EXTENSION_CRD,
    OWN_NAMESPACE_GATE,
)

FIRST_OPENSHIFT = (4, 18)

_FIRST_WITH_WEBHOOKS = _FIRST_WITH_CONFIG = (4, 21)
_CERT_MANAGER_GATE = "WebhookProviderCertManager"
_WEBHOOK_GATES = (_CERT_MANAGER_GATE, "WebhookProviderOpenshiftServiceCA")


class Abilities(NamedTuple):
    """None is unknown."""

    watches_one_namespace: bool | None
    takes_config: bool | None
    takes_webhooks: bool | None
    needs_service_account: bool | None  # A release that needs none ignores one.
    uses_boxcutter: bool  # In place of Helm.
    uses_cert_manager: bool  # For the certificates of webhooks. False where that is unknown.


def abilities_of(state: ClusterState, platform: Platform) -> Abilities:
    """Go by the extensions' CRD and the controller's feature gates, and else by OpenShift's release."""
    openshift = platform.openshift.minor_release if platform.openshift else None
    crd, gates = state.find(CRD_KIND, "", EXTENSION_CRD), _gates(state)
    versions = crd.items("spec", "versions") if crd else []
    if spec := dig(next(iter(versions), None), "schema", "openAPIV3Schema", "properties", "spec"):
        needs_account: bool | None = "serviceAccount" in spec.get("required", ())
        has_config = "config" in spec.get("properties", ())
    else:
        needs_account = True if openshift else None
        has_config = not openshift or openshift >= _FIRST_WITH_CONFIG
    providers = [gates.get(gate) for gate in _WEBHOOK_GATES]
    takes_webhooks = openshift >= _FIRST_WITH_WEBHOOKS if openshift else None
    if any(providers) or None not in providers:
        takes_webhooks = any(providers)
    return Abilities(
        has_config and gates.get(OWN_NAMESPACE_GATE),
        has_config and gates.get(CONFIG_GATE),
        takes_webhooks,
        needs_account,
        gates.get(BOXCUTTER_GATE, False),
        gates.get(_CERT_MANAGER_GATE, needs_account is False and not openshift),
    )


def _gates(state: ClusterState) -> dict[str, bool]:
    arguments = " ".join(
        str(argument)
        for deployment in state.of_kind("Deployment")
        if deployment.name == CONTROLLER
        for container in deployment.items("spec", "template", "spec", "containers")
        for argument in container.get("args") or ()
    )
    return {name: value == "true" for name, value in re.findall(r"(\w+)=(true|false)", arguments)}
