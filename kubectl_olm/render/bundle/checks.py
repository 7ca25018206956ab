"""Why a bundle cannot run from plain manifests, and what to know if it can."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from kubectl_olm.documents.schema import reference, validator
from kubectl_olm.model.contents import BundleContents
from kubectl_olm.model.names import first_few, is_dns_name, quoted
from kubectl_olm.model.objects import Csv, Manifest, Object, dig
from kubectl_olm.model.report import Notice
from kubectl_olm.render.bundle.rbac import accounts, owned_api_services
from kubectl_olm.render.bundle.serving import CONVERSION, deployments_of, webhooks_of
from kubectl_olm.render.bundle.settings import Settings
from kubectl_olm.render.bundle.shipped import group_of, is_installed

OLM_GROUPS = ("operators.coreos.com", "packages.operators.coreos.com", "olm.operatorframework.io")

_WEBHOOK_RESOURCES = {"*", "mutatingwebhookconfigurations", "validatingwebhookconfigurations"}


def malformations(csv: Csv, contents: BundleContents) -> Iterator[str]:
    """Yield each field that rendering reads, and that is missing or of the wrong type."""
    for found in (csv, *contents.crds, *filter(is_installed, contents.others)):
        for error in _validator().iter_errors(found.manifest):
            path = ".".join(map(str, error.instance_path))
            yield f"{found.kind} {found.name}{path and ', at '}{path}: {error.message[-200:]}"


@cache
def _validator() -> Any:
    return validator(reference("bundle-object"))


def faults(csv: Csv, contents: BundleContents) -> Iterator[str]:
    """Yield what contradicts itself, or what no cluster of today accepts."""
    deployments, crds = [entry["name"] for entry in deployments_of(csv)], [crd.name for crd in contents.crds]
    hooks = [hook for hook in webhooks_of(csv) if hook["type"] != CONVERSION]
    converted = [name for hook in webhooks_of(csv) for name in _converted_by(hook)]
    yield from (f"it has two Deployments {name}" for name in _repeated(deployments))
    yield from (f"it has two CRDs {name}" for name in _repeated(crds))
    yield from (f"two webhooks convert {name}" for name in _repeated(converted))
    for name in _repeated(f"{hook['type']}s {hook['generateName']}" for hook in hooks):
        yield f"it has two {name}"
    for name in (*deployments, *(hook["generateName"].rstrip("-") for hook in hooks)):
        if not is_dns_name(name):
            yield f"{quoted(name)} cannot be the name of a Deployment or a webhook"
    for definition in (*webhooks_of(csv), *owned_api_services(csv)):
        if definition["deploymentName"] not in deployments:
            yield f"it has no Deployment {definition['deploymentName']} to serve a webhook or an APIService"
    yield from (f"it lacks its CRD {name}" for name in sorted({*csv.crds("owned"), *converted} - set(crds)))
    if old := [crd.name for crd in contents.crds if crd.text("apiVersion").endswith("/v1beta1")]:
        yield f"Kubernetes 1.22 and later serve no v1beta1 CRD, such as {first_few(old, most=2)}"
    for hook in hooks:
        if any(map(_guards_its_own_removal, hook.get("rules", ()))):
            yield f"the webhook {hook['generateName']} could block its own removal, which OLM refuses too"


def needs_of_olm(csv: Csv, contents: BundleContents) -> Iterator[str]:
    """Yield what only OLM can give the bundle."""
    yield from (f"it holds {found}" for found in contents.others if group_of(found) in OLM_GROUPS)
    apis = csv.items("spec", "apiservicedefinitions", "required")
    for name in (*csv.crds("required"), *(f"{api.get('name')}.{api.get('group')}" for api in apis)):
        if name.partition(".")[2] in OLM_GROUPS:
            yield f"it requires {name}"


def notices(csv: Csv, contents: BundleContents, settings: Settings) -> Iterator[Notice]:
    def about(code: str, text: str) -> Notice:
        return Notice(code, f"{settings.package} {contents.version} {text}")

    if left_out := [
        f"{found} ({found.text('apiVersion')})" for found in contents.others if not is_installed(found)
    ]:
        yield about(
            "object-skipped", f"holds what is no part of an operator, and is left out: {first_few(left_out)}"
        )
    shipped = list(filter(is_installed, contents.others))
    own = {*accounts(csv), *(found.name for found in shipped if found.kind == "ServiceAccount")}
    if strays := sorted({name for found in shipped for name in _stray_subjects(found, own, settings)}):
        text = f"binds roles to {first_few(strays)}, not to its accounts in {settings.namespace}"
        yield about("foreign-subject", f"{text}: its author expects that namespace")
    converted = {name for hook in webhooks_of(csv) for name in _converted_by(hook)}
    for crd in (crd for crd in contents.crds if crd.name not in converted):
        home = crd.text("spec", "conversion", "webhook", "clientConfig", "service", "namespace")
        if home not in ("", settings.namespace):
            text = f"has CRDs that a Service in {home} converts: only their stored versions work elsewhere"
            yield about("foreign-conversion", text)
    grants = (entry for key in ("permissions", "clusterPermissions") for entry in _install(csv, key))
    rules = [rule for entry in grants for rule in entry.get("rules", ())]
    if any(group in OLM_GROUPS for rule in rules for group in rule.get("apiGroups", ())):
        yield about("uses-olm", "asks for rights on OLM's objects: what it does with them will not work")


def _install(csv: Csv, key: str) -> list[Manifest]:
    return csv.items("spec", "install", "spec", key)


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _converted_by(hook: Manifest) -> list[str]:
    return list(dict.fromkeys(hook.get("conversionCRDs", ()))) if hook["type"] == CONVERSION else []


def _guards_its_own_removal(rule: Manifest) -> bool:
    groups = rule.get("apiGroups", ())
    on_webhooks = _WEBHOOK_RESOURCES.intersection(rule.get("resources", ()))
    return "*" in groups or ("admissionregistration.k8s.io" in groups and bool(on_webhooks))


def _stray_subjects(binding: Object, own: set[str], settings: Settings) -> Iterator[str]:
    for subject in binding.items("subjects"):
        home = dig(subject, "namespace") or settings.namespace
        if (
            subject.get("kind") == "ServiceAccount"
            and subject.get("name") in own
            and home != settings.namespace
        ):
            yield f"{home}/{subject['name']}"
