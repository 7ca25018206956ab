"""What OLM v1's error messages mean, and what to do about each."""

import re
from collections.abc import Callable
from typing import NamedTuple

from kubectl_olm.diagnose.clock import PASSING, RETRYING
from kubectl_olm.hints import Hint, kubectl, olm
from kubectl_olm.targets.olmv1.crds import release_marks
from kubectl_olm.targets.olmv1.objects import (
    CONFIG_GATE,
    LONGEST_NAME,
    OWN_NAMESPACE_GATE,
    ClusterExtension,
)

RELOADING = 20.0  # The controller answers from its copy of a catalog until it has fetched the new one.

_MOST_LINES, _LONGEST_LINE = 4, 300
_HELM_NOISE = re.compile(
    r"failed to get release state using server-side dry-run: |error while running post render on files: "
    r"|postrenderer\[\d+\] \(\S+\) failed: |\s*ensure CRDs are installed first"
)
_PROVIDERS = {
    "cert-manager.io": "cert-manager, which issues the certificates of its webhooks",
    "monitoring.coreos.com": "the CRDs of the Prometheus operator",
}


class Cause(NamedTuple):
    code: str
    fix: Hint
    grace: float


class _Rule(NamedTuple):
    pattern: str
    code: str
    fix: str | Callable[[re.Match[str], ClusterExtension], Hint]
    grace: float = PASSING


def cause_of(message: str, extension: ClusterExtension) -> Cause:
    for pattern, code, fix, grace in _RULES:
        if found := re.search(pattern, message, re.DOTALL):
            return Cause(code, Hint(fix) if isinstance(fix, str) else fix(found, extension), grace)
    return Cause("install-failed", Hint("remove the cause that it names: OLM v1 then tries again"), RETRYING)


def summary(message: str) -> str:
    """Return the start of a message. One about a CRD has a line for each field, in random order."""
    lines = [" ".join(line.split()) for line in _HELM_NOISE.sub("", message).splitlines() if line.strip()]
    shown = list(map(_shortened, lines[:_MOST_LINES]))
    more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return "\n  ".join([*shown, *more])


def _shortened(line: str) -> str:
    """Keep both ends, since Go puts the cause of an error last."""
    half = _LONGEST_LINE // 2
    return f"{line[:half]} ... {line[-half:]}" if len(line) > _LONGEST_LINE else line


def provider_of(kind: str, group: str) -> str:
    """Return what to install so that a cluster has the kind."""
    return _PROVIDERS.get(group, f"the CRD of {kind}.{group}")


def _provide_api(found: re.Match[str], _: ClusterExtension) -> Hint:
    return Hint(f"install {provider_of(*found.groups())}: OLM v1 then tries again")


def _hand_over(found: re.Match[str], extension: ClusterExtension) -> Hint:
    marks = release_marks(extension.name, extension.home)["metadata"]
    labels, annotations = ([f"{k}={v}" for k, v in marks[key].items()] for key in ("labels", "annotations"))
    return Hint(
        "if no other operator serves it, hand it over with its objects, and each CRD that is named next",
        kubectl("label", "--overwrite", "crd", found[1], *labels),
        kubectl("annotate", "--overwrite", "crd", found[1], *annotations),
    )


def _recreate(found: re.Match[str], extension: ClusterExtension) -> Hint:
    name, kind = found.groups()
    scope = [] if kind.startswith("Cluster") else ["-n", extension.home]
    return Hint("delete it, and OLM v1 makes the new one", kubectl("delete", kind.lower(), name, *scope))


def _rename(_: re.Match[str], extension: ClusterExtension) -> Hint:
    text = f"a name may have {LONGEST_NAME} characters: uninstall it, and install it under a shorter one"
    return Hint(text, olm("uninstall", extension.package, "--target", "olmv1"))


def _look_up(_: re.Match[str], extension: ClusterExtension) -> Hint:
    show = olm("show", extension.package, "--target", "olmv1")
    return Hint("compare its package, version and channels with what the catalog has", show)


def _walk(_: re.Match[str], extension: ClusterExtension) -> Hint:
    version = f"@{extension.versions.strip('=v ')}" if extension.pinned else ""
    upgrade = olm("upgrade", extension.package + version, "--target", "olmv1")
    return Hint("OLM v1 takes one hop at a time; move the pin along the way", upgrade)


_RULES = (
    _Rule(
        "webhookDefinitions are not supported",
        "unsupported-bundle",
        "this release takes no webhooks: run this operator under OLM v0, or on OpenShift 4.21 or later",
        grace=0,
    ),
    _Rule(
        "not found in bundle|contains duplicate|duplicate webhook|non-existent deployment|not owned bundle"
        "|has invalid name|invalid cluster service version",
        "invalid-bundle",
        "the bundle is faulty: choose another version, and tell its author",
        grace=0,
    ),
    _Rule(
        "has a dependency declared|unsupported bundle|unsupported resource|forbidden rule"
        "|conversion webhooks? [\\[\"'a]|apiServiceDefintions are not supported|supported install modes",
        "unsupported-bundle",
        "choose a version that OLM v1 takes, or run this operator under OLM v0",
        grace=0,
    ),
    _Rule(
        "invalid ClusterExtension configuration|invalid deploymentConfig",
        "invalid-config",
        f"correct spec.config; it takes the feature gate {OWN_NAMESPACE_GATE} or {CONFIG_GATE}",
    ),
    _Rule(
        r"release name is invalid|invalid release name|sh\.helm\.release.*must be no more than 63",
        "invalid-name",
        _rename,
        grace=0,
    ),
    _Rule("in multiple catalogs", "ambiguous-catalog", "select one catalog, or raise the priority of one"),
    _Rule(
        "upgrading from currently installed version.*no bundles found", "no-upgrade-path", _walk, RELOADING
    ),
    _Rule("no bundles found", "unsatisfiable", _look_up, RELOADING),
    _Rule(
        "validating upgrade for CRD|CRDUpgradeSafety",
        "crd-upgrade-unsafe",
        "if the data can bear the change, add `crdUpgradeSafety: None` to the operator in operators.yaml,"
        " or set the extension's spec.install.preflight.crdUpgradeSafety.enforcement to None",
    ),
    _Rule(r'no matches for kind "(\w+)" in version "([\w.-]+)/', "api-missing", _provide_api),
    _Rule(
        r"""CustomResourceDefinition ['"]([\w.-]+)['"] (?:already exists|in namespace)""",
        "api-conflict",
        _hand_over,
    ),
    _Rule(
        "invalid ownership metadata|already exists in namespace|collision",
        "api-conflict",
        "remove the other owner, such as the same operator under another target. Never delete a CRD for this",
    ),
    _Rule(
        r'cannot patch "([\w.:-]+)" with kind (Deployment|Service|RoleBinding|ClusterRoleBinding):'
        r"[^&]*(?:field is immutable|may not change once set|cannot change roleRef)",
        "immutable-field",
        _recreate,
    ),
    _Rule(
        r'namespaces? "[^"]*" not found|because it is being terminated',
        "namespace-missing",
        "create the namespace of spec.namespace",
    ),
    _Rule(
        "(?i)service ?account.* not found|missing ServiceAccount|pre-authorization failed|is forbidden",
        "service-account",
        "create the service account of spec.serviceAccount, with rights to all that the bundle holds",
    ),
    _Rule(
        "error (copying|parsing|creating|reading) image|error getting manifest",
        "unpack-image-pull",
        "check the bundle image's name, the cluster's global pull secret and any mirror",
        RELOADING,
    ),
)
