"""What a Pending CSV lacks, read from its `status.requirementStatus`."""

import json
from contextlib import suppress

from kubectl_olm.diagnose import commands
from kubectl_olm.diagnose.clock import PASSING, RETRYING, created
from kubectl_olm.hints import Hint
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import Csv, Manifest
from kubectl_olm.model.report import Finding
from kubectl_olm.targets.olmv0.diagnose.namespace import NamespaceState, listing, named
from kubectl_olm.targets.olmv0.diagnose.repairs import restore

CRD = "CustomResourceDefinition"
_RBAC_KINDS = ("ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")


def lacking(csv: Csv) -> list[Manifest]:
    """Return its unmet requirements, with those last that a plan brings, and its own at the very end.

    OLM writes the list when the CSV turns Pending, often before the plan has made them, and not again.
    """
    met = ("Present", "DeploymentFound")
    items = (item for item in csv.items("status", "requirementStatus") if item.get("status") not in met)
    planned = (CRD, "APIService", "ServiceAccount")
    return sorted(items, key=lambda item: (item.get("kind") in planned, comes_with(csv, item)))


def comes_with(csv: Csv, requirement: Manifest) -> bool:
    kind = requirement.get("kind")
    return kind == "ServiceAccount" or (kind == CRD and requirement.get("name") in csv.crds("owned"))


def kube_version(here: NamespaceState, csv: Csv) -> Finding | None:
    for said in (item.get("message") or "" for item in lacking(csv)):
        if "minKubeVersion" in said:
            message = f"{csv.name} needs a newer Kubernetes: {said.partition('not met: ')[2] or said}"
            text = "upgrade the cluster, or uninstall it and install a version that runs here"
            return here.error("kube-version", csv, message, Hint(text, here.uninstall(csv)))
        if "CSV version parsing error" in said:
            value = csv.text("spec", "minKubeVersion")
            return here.invalid_bundle(
                csv, f"the minKubeVersion of {csv.name}, {value}, is not of the form X.Y.Z"
            )
    return None


def unmet(here: NamespaceState, csv: Csv) -> Finding | None:
    """The first thing that it lacks. Nothing while a plan may still bring that."""
    if (finding := kube_version(here, csv)) or here.running_plans:
        return finding
    first = lacking(csv)[0]
    if first.get("status") == "DeploymentNotFound":
        message = (
            f"{csv.name} serves the APIService {first.get('name')} from a Deployment that it does not have"
        )
        return here.invalid_bundle(csv, message)
    if first.get("kind") == "ServiceAccount":
        return _account(here, csv, first)
    if first.get("kind") == CRD and first.get("name") in csv.crds("owned"):
        return _own_crd(here, csv, first)
    if first.get("kind") in (CRD, "APIService"):
        return _required_api(here, csv)
    if first.get("message") == "Native API does not exist":
        api = "/".join(filter(None, [first.get("group"), first.get("version")]))
        return here.error(
            "api-missing",
            csv,
            f"{csv.name} is Pending, because the cluster does not serve {first.get('kind')} {api}",
            "install what provides that API",
            Hint(
                "or, if the cluster cannot have it, uninstall this and take another version",
                here.uninstall(csv),
            ),
        )
    return here.unrecognised(
        csv, f"{first.get('kind')} {first.get('name')} is {first.get('status')}", first.get("message") or ""
    )


def _account(here: NamespaceState, csv: Csv, item: Manifest) -> Finding:
    account, said = named("ServiceAccount", here.namespace, item.get("name") or ""), item.get("message") or ""
    denied = [rule for rule in item.get("dependents") or () if rule.get("status") != "Satisfied"]
    if "owned by another" in said:
        message = f"{csv.name} is Pending, because another CSV owns its ServiceAccount {account.name}"
        share = commands.patch(account, metadata={"ownerReferences": None})
        fix = Hint("let the two share it", share, commands.wake(csv))
        return here.error("rbac-missing", account, message, fix, grace=_grace(here, csv))
    if denied:
        rights = first_few([_right(rule.get("message") or "") for rule in denied], "; ", 3)
        cause = f"no role and binding give its ServiceAccount {account.name} the permission to {rights}"
    else:
        cause = f"its ServiceAccount {account.name} does not exist"
    fix = restore(here, csv, _RBAC_KINDS)
    return here.error(
        "rbac-missing", csv, f"{csv.name} is Pending, because {cause}", fix, grace=_grace(here, csv)
    )


def _right(said: str) -> str:
    """Such as `get nodes (cluster-wide)`, from OLM's `cluster rule:{...}`."""
    scope, _, text = said.partition(" rule:")
    with suppress(ValueError, KeyError, TypeError):
        rule = json.loads(text)
        things = rule.get("resources") or rule["nonResourceURLs"]
        return f"{', '.join(rule['verbs'])} {', '.join(things)}{' (cluster-wide)' * (scope == 'cluster')}"
    return said


def _own_crd(here: NamespaceState, csv: Csv, item: Manifest) -> Finding:
    crd, said = named(CRD, "", item["name"]), item.get("message") or ""
    start = f"{csv.name} is Pending, because its CRD {crd.name}"
    if "alongside" in said:
        others = (here.csvs.get(name.strip()) for name in said.partition(":")[2].split(","))
        fix = Hint(
            "let the plan of that CSV finish", *(commands.on("describe", other) for other in others if other)
        )
        return here.error(
            "api-conflict", csv, f"{start} has passed to {said.partition(': ')[2]}", fix, grace=RETRYING
        )
    if item.get("status") == "PresentNotAvailable":
        fix = Hint(
            "see its conditions: another CRD may have taken one of its names", commands.on("describe", crd)
        )
        return here.error("api-missing", crd, f"{start} is not established", fix, grace=_grace(here, csv))
    if "not served" in said:
        owners = [o for o in here.state.csvs() if crd.name in o.crds("owned") and o.name != csv.name]
        culprit = f"; {owners[0].name} in {owners[0].namespace} owns it too" if owners else ""
        message = f"{start} does not serve the version that it needs{culprit}"
        text = "a CRD is one for the whole cluster, so bring all its operators to versions that agree on it"
        return here.error(
            "api-conflict", crd, message, Hint(text, commands.on("describe", crd)), grace=_grace(here, csv)
        )
    fix = restore(here, csv, [CRD], crd.name)
    return here.error("api-missing", crd, f"{start} does not exist", fix, grace=_grace(here, csv))


def _required_api(here: NamespaceState, csv: Csv) -> Finding | None:
    """Nothing while a neighbour that may bring it is starting, or has a finding of its own."""
    if any(other.phase in ("InstallReady", "Installing") for other in here.csvs.values()):
        return None
    items = [item for item in lacking(csv) if item.get("kind") in (CRD, "APIService")]
    items = [item for item in items if not comes_with(csv, item)]
    names = listing(
        f"{item['kind']} {item.get('name')} ({item.get('message') or 'missing or not available'})"
        for item in items
    )
    owners = (other for other in here.csvs.values() if items[0].get("name") in other.crds("owned"))
    if (owner := next(owners, None)) and owner.phase != "Succeeded":
        return None
    fix = Hint("install or repair the operator that provides it", commands.on("describe", csv))
    if owner and "not present" in (items[0].get("message") or ""):
        fix = restore(here, owner, [CRD], items[0]["name"])
    return here.error("unsatisfiable", csv, f"{csv.name} is Pending, because it lacks {names}", fix)


def _grace(here: NamespaceState, csv: Csv) -> float:
    """OLM takes a while to notice what a plan has just made."""
    return PASSING if here.overdue(created(csv), RETRYING) else RETRYING
