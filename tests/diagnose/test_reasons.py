"""Every phase, reason and condition of OLM's API, as in OpenShift 4.14 to 4.22, has a cause and a remedy."""

import pytest

from kubectl_olm.diagnose.clock import PASSING, RETRYING
from kubectl_olm.targets.olmv0.diagnose.csvs import REASONS
from kubectl_olm.targets.olmv0.diagnose.findings import audit
from tests.diagnose.replay import errors, fix_of
from tests.diagnose.states import (
    at,
    bare,
    clock,
    cluster,
    condition,
    csv,
    group,
    installed,
    pending,
    plan,
    pod,
    source,
    subscription,
    thing,
)

V1, V2 = "anvil.v1.0.0", "anvil.v2.0.0"
SUBSCRIBED = subscription(status=installed(V2))
RUNNING = SUBSCRIBED, csv(V2)
OWNS = {
    "customresourcedefinitions": {
        "owned": [{"name": "anvils.forge.example", "version": "v1", "kind": "Anvil"}]
    }
}
SERVES = {"apiservicedefinitions": {"owned": [{"group": "forge.example", "version": "v1", "kind": "Anvil"}]}}
REPLACES = {"replaces": V1}
DELETING = {"deletionTimestamp": at(1), "finalizers": ["operators.coreos.com/csv-cleanup"]}


def first(*objects):
    """The first finding for a state that has lasted, as its code, its object's kind, and all its words."""
    finding = audit(cluster(*objects, clock(999)), (), None)[0]
    return finding.code, finding.object.partition("/")[0], f"{finding.message} {fix_of(finding)}"


def check(objects, code, kind, words):
    found = first(*objects)
    assert found[:2] == (code, kind)
    assert words in found[2]


def stuck(phase, reason, message="", spec=None, **status):
    status |= {"reason": reason, "message": message, "lastTransitionTime": at(1)}
    return csv(V2, phase=phase, status=status, spec=spec)


CSV, SUB, GROUP, PLAN = "ClusterServiceVersion", "Subscription", "OperatorGroup", "InstallPlan"
SILENT = "controller-silent", CSV, "deployment/olm-operator"
UNREADY = "deployment-unready", CSV, "describe deployment anvil"
BUNDLE = "invalid-bundle", CSV, "tell its author"
CERTIFICATE = "apiservice-unavailable", CSV, "delete secret anvil-service-cert"
# Reason: the phase, OLM's message, the CSV's spec and other objects; then what doctor says.
CSV_REASONS = {
    "RequirementsUnknown": ("Pending", "", {}, [], *SILENT),
    "RequirementsNotMet": (
        "Pending",
        "",
        REPLACES,
        [csv(phase="Failed")],
        "upgrade-blocked",
        CSV,
        f"delete csv {V1}",
    ),
    "AllRequirementsMet": ("InstallReady", "", {}, [], *SILENT),
    "DetectedClusterChange": ("Pending", "", {}, [], *SILENT),
    "OwnerConflict": (
        "Failed",
        "",
        OWNS,
        [csv("old.v1.0.0", spec=OWNS)],
        "api-conflict",
        CSV,
        "delete csv old",
    ),
    "InstallComponentFailed": (
        *("Failed", 'Deployment.apps "anvil" is invalid: spec.selector: field is immutable', {}, []),
        *("immutable-field", "Deployment", "delete deployment anvil"),
    ),
    "InstallComponentFailedNoRetry": (
        *("Failed", "deployments.apps is forbidden: exceeded quota: few", {}, []),
        *("admission-refused", CSV, "raise that ResourceQuota"),
    ),
    "InvalidInstallStrategy": ("Failed", "unrecognized install strategy", {}, [], *BUNDLE),
    "InvalidInstallModes": ("Failed", "duplicate InstallMode", {}, [], *BUNDLE),
    "InvalidWebhookDescription": ("Failed", "webhook rules cannot include all groups", {}, [], *BUNDLE),
    "InstallWaiting": (
        "Installing",
        "apiServices not installed",
        SERVES,
        [],
        "apiservice-unavailable",
        "APIService",
        "NetworkPolicy",
    ),
    "InstallSucceeded": ("Installing", "", {}, [], *UNREADY),
    "InstallCheckFailed": ("Failed", "install timeout", {}, [], *UNREADY),
    "ComponentUnhealthy": ("Failed", "", {}, [], *UNREADY),
    "NeedsReinstall": ("InstallReady", "", {}, [], *UNREADY),
    "BeingReplaced": ("Replacing", "", {}, [], "upgrade-blocked", CSV, '"phase":"Pending"'),
    "Replaced": ("Deleting", "", {}, [], "deletion-stuck", CSV, "delete csv"),
    "WaitingOnCleanup": ("Deleting", "", {}, [], "deletion-stuck", CSV, "finalizers"),
    "NeedsCertRotation": ("Pending", "", SERVES, [], *CERTIFICATE),
    "APIServiceResourceIssue": ("Failed", "CA cert hash does not match", SERVES, [], *CERTIFICATE),
    "APIServiceResourcesNeedReinstall": (
        "Pending",
        "v1.forge.example is unadoptable",
        SERVES,
        [],
        "api-conflict",
        "APIService",
        "delete apiservice",
    ),
    "APIServiceInstallFailed": (
        "Failed",
        "",
        SERVES,
        [],
        "apiservice-unavailable",
        "APIService",
        "v1.forge.example",
    ),
    "NoTargetNamespaces": (
        "Failed",
        "",
        {},
        [group(spec={"selector": {"matchLabels": {"a": "b"}}})],
        "invalid-operatorgroup",
        GROUP,
        "NAME a=b",
    ),
    "UnsupportedOperatorGroup": ("Failed", "", {}, [], "unsupported-install-mode", GROUP, "suits it"),
    "NoOperatorGroup": ("Failed", "", {}, [], "no-operatorgroup", CSV, "look again"),
    "TooManyOperatorGroups": (
        "Failed",
        "",
        {},
        [group(name="second", created=5)],
        "multiple-operatorgroups",
        GROUP,
        "delete operatorgroup second",
    ),
    "InterOperatorGroupOwnerConflict": (
        "Failed",
        "",
        OWNS,
        [group("mill"), csv(V1, "mill", spec=OWNS)],
        "api-conflict",
        CSV,
        "in mill owns",
    ),
    "CannotModifyStaticOperatorGroupProvidedAPIs": (
        "Failed",
        "",
        OWNS,
        [],
        "invalid-operatorgroup",
        GROUP,
        '"staticProvidedAPIs":false',
    ),
    "OperatorConditionNotUpgradeable": (
        "Pending",
        "busy",
        REPLACES,
        [csv(phase="Replacing")],
        "not-upgradeable",
        "OperatorCondition",
        "overrides",
    ),
    "SomethingNew": (
        "Failed",
        "in OLM's words",
        {},
        [],
        "unrecognised",
        CSV,
        "Failed/SomethingNew, which we do not recognise: in OLM's words",
    ),
}


@pytest.mark.parametrize("reason", CSV_REASONS)
def test_a_csvs_reason(reason):
    phase, message, spec, others, *expected = CSV_REASONS[reason]
    check([SUBSCRIBED, stuck(phase, reason, message, spec), *others], *expected)


def test_no_reason_is_left_untried():
    assert REASONS.keys() - CSV_REASONS.keys() == {"Copied"}


@pytest.mark.parametrize("now", [("Pending", "NeedsReinstall"), ("InstallReady", "AllRequirementsMet")])
def test_a_failure_that_olm_repeats_shows_between_two_tries(now):
    failure = {
        "phase": "Failed",
        "reason": "InstallComponentFailed",
        "message": CSV_REASONS["InstallComponentFailed"][1],
    }
    assert first(SUBSCRIBED, stuck(*now, conditions=[failure]))[0] == "immutable-field"
    overcome = stuck(*now, conditions=[failure, {"phase": "Installing"}])
    assert first(SUBSCRIBED, overcome)[0] != "immutable-field"


def needs(kind, name, status, message="", **more):
    met = {"kind": "APIService", "name": "v1.own.example", "status": "DeploymentFound"}
    item = {"kind": kind, "name": name, "status": status, "message": message, **more}
    return [SUBSCRIBED, stuck("Pending", "RequirementsNotMet", spec=OWNS, requirementStatus=[met, item])]


CRD, OWN_CRD = "CustomResourceDefinition", "anvils.forge.example"
RULE = {"status": "NotSatisfied", "message": 'cluster rule:{"verbs":["get"],"resources":["nodes"]}'}
REQUIREMENTS = [
    (
        needs(CSV, V2, "PresentNotSatisfied", "minKubeVersion (99.0.0) > server"),
        "kube-version",
        CSV,
        "99.0.0",
    ),
    (needs(CSV, V2, "PresentNotSatisfied", "CSV version parsing error"), "invalid-bundle", CSV, "X.Y.Z"),
    (needs(CRD, OWN_CRD, "NotPresent", "CRD is not present"), "api-missing", CRD, "install it again"),
    (needs(CRD, OWN_CRD, "NotPresent", "CRD version not served"), "api-conflict", CRD, "whole cluster"),
    (needs(CRD, OWN_CRD, "PresentNotAvailable"), "api-missing", CRD, "not established"),
    (
        needs(CRD, OWN_CRD, "PresentNotSatisfied", "CRD installed alongside other CSV(s): b"),
        "api-conflict",
        CSV,
        "passed to b",
    ),
    (needs(CRD, "tongs.example", "NotPresent"), "unsatisfiable", CSV, "operator that provides it"),
    (needs("APIService", "v1.tongs.example", "NotPresent"), "unsatisfiable", CSV, "v1.tongs.example"),
    (needs("APIService", "v1.a", "DeploymentNotFound"), "invalid-bundle", CSV, "that it does not have"),
    (
        needs("Route", "v1.route", "NotPresent", "Native API does not exist"),
        "api-missing",
        CSV,
        "serve Route",
    ),
    (needs("ServiceAccount", "anvil", "NotPresent"), "rbac-missing", CSV, "anvil does not exist"),
    (
        needs("ServiceAccount", "anvil", "PresentNotSatisfied", dependents=[RULE]),
        "rbac-missing",
        CSV,
        "get nodes",
    ),
    (
        needs("ServiceAccount", "anvil", "PresentNotSatisfied", "is owned by another"),
        "rbac-missing",
        "ServiceAccount",
        "ownerReferences",
    ),
    (needs("Novelty", "x", "Odd", "in OLM's words"), "unrecognised", CSV, "in OLM's words"),
]


def test_what_a_csv_once_lacked_does_not_hide_the_forerunner_that_holds_it():
    stale = {"kind": "ServiceAccount", "status": "PresentNotSatisfied", "message": "is owned by another"}
    held = stuck("Pending", "RequirementsNotMet", spec=REPLACES, requirementStatus=[stale])
    check([SUBSCRIBED, held, csv(phase="Installing")], "upgrade-blocked", CSV, f"delete csv {V1}")


def failing(message, phase="Failed", **status):
    failed = plan(V2, phase=phase, message=message)
    return [subscription(status=pending(V2)), failed | {"status": failed["status"] | status}]


def in_a_group(objects, **spec):
    return [*objects, group(spec=spec)]


NO_GROUP = [condition("Installed", "no operator group found", "InstallCheckFailed", "False")]
LOOKUP = [{"identifier": V2, "conditions": [condition("BundleLookupFailed", "DeadlineExceeded")]}]
WAITING = [{"resolving": V2, "status": "WaitingForApi", "resource": {"name": OWN_CRD}}]
FORBIDDEN = 'is forbidden: User "system:serviceaccount:forge:installer" cannot create resource "roles"'
PLANS = [
    (
        failing('existing CRs against new CRD\'s schema for "a.b": error validating b/v1, Kind=A "n/x": bad'),
        "crd-validation",
        "A",
        "edit a.b x -n n",
    ),
    (
        failing("existing CRs against new CRD's schema for a.b: conversion webhook for b/v1 failed"),
        "plan-stuck",
        PLAN,
        "spec.conversion",
    ),
    (
        failing("GroupVersionKind policy/v1beta1, Kind=Budget not found on the cluster"),
        "api-missing",
        PLAN,
        "this Kubernetes does not serve Budget policy/v1beta1",
    ),
    (
        failing("GroupVersionKind scheduling.k8s.io/v1beta1, Kind=PriorityClass not found on the cluster"),
        "api-missing",
        PLAN,
        "this Kubernetes does not serve PriorityClass",
    ),
    (
        failing("GroupVersionKind autoscaling.k8s.io/v1, Kind=Autoscaler not found on the cluster"),
        "api-missing",
        PLAN,
        "install the CRD of Autoscaler",
    ),
    (
        failing('RoleBinding.rbac "x" is invalid: roleRef: cannot change roleRef'),
        "immutable-field",
        "RoleBinding",
        "delete rolebinding x",
    ),
    (
        failing('CustomResourceDefinition.api "a.b" is invalid: spec.scope: field is immutable'),
        *BUNDLE[:1],
        PLAN,
        "another version",
    ),
    (failing("the InstallPlan contains invalid data"), "invalid-bundle", PLAN, "delete installplan"),
    (
        in_a_group(failing(FORBIDDEN, "Installing"), serviceAccountName="installer"),
        "service-account",
        GROUP,
        "grant",
    ),
    (failing('failed calling webhook "w": no endpoints'), "admission-refused", PLAN, "repair that webhook"),
    (failing("pre-existing CRD owners found"), "api-conflict", PLAN, "get csv"),
    (failing("error finding unpacked bundle configmap"), "unpack-failed", PLAN, "delete installplan"),
    (failing("", bundleLookups=LOOKUP), "unpack-failed", PLAN, "DeadlineExceeded"),
    (
        failing("", conditions=[condition("Resolved", "", "DependenciesConflict", "False")]),
        "plan-stuck",
        PLAN,
        "DependenciesConflict",
    ),
    (failing("in OLM's words"), "plan-stuck", PLAN, "not a cause that we know"),
    (failing("", "Installing", plan=WAITING), "api-missing", CRD, "not established"),
    (failing("", "Installing"), "controller-silent", PLAN, "catalog-operator"),
    (failing("", "Planning"), "unrecognised", PLAN, "Planning"),
    (failing("", "Installing", conditions=NO_GROUP), "controller-silent", GROUP, "olm-operator"),
]


def reporting(*conditions):
    return [subscription(conditions=conditions)]


def catalog(reason, message, connection="", **spec):
    broken = source(connection=connection, spec={"image": "registry.example/c:1", **spec})
    return [subscription(), broken | {"status": broken["status"] | {"reason": reason, "message": message}}]


def catalog_pod(waiting, **container):
    labels = {"olm.catalogSource": "main"}
    return [*catalog("", "", "TRANSIENT_FAILURE"), pod(labels, waiting, namespace="olm", **container)]


SOURCE, DOWN = "CatalogSource", "catalog-unreachable"
NO_ACCOUNT = {"conditions": [condition("OperatorGroupServiceAccount", reason="ServiceAccountNotFound")]}
UPDATE = pod({"catalogsource.operators.coreos.com/update": "main"}, "ErrImagePull", namespace="olm")
TERMINATING = {
    "phase": "Terminating",
    "conditions": [
        condition(
            "NamespaceContentRemaining", "Some are remaining: anvils.forge.example has 2 resource instances"
        ),
        condition("NamespaceFinalizersRemaining", "remaining: forge.example/cool in 2 resource instances"),
    ],
}
OLM_DOWN = thing(
    "Deployment",
    "olm-operator",
    "olm",
    {"replicas": 0},
    {"observedGeneration": 2},
    labels={"app": "olm-operator"},
)
UNREADABLE = f'error using catalogsource forge/@existing: failed to retrieve properties of csv "{V2}": bad'
OTHERS = [
    (
        reporting(condition("ResolutionFailed", "parse olm.constraint: bad")),
        "invalid-bundle",
        SOURCE,
        "olm.constraint",
    ),
    (reporting(condition("ResolutionFailed", "in OLM's words")), "unrecognised", SUB, "in OLM's words"),
    (
        reporting(condition("ResolutionFailed", "constraints not satisfiable: bundle a is deprecated")),
        "unsatisfiable",
        SUB,
        "refuses a as",
    ),
    (
        reporting(condition("BundleUnpackFailed", "missing Kind", "ErrorPreventedUnpacking")),
        "invalid-bundle",
        SUB,
        "missing Kind",
    ),
    (reporting(condition("BundleUnpacking")), "unpack-failed", SUB, "ten minutes"),
    *(
        (
            [
                subscription(status=installed(V2), conditions=[condition(f"{what}Deprecated", "move on")]),
                csv(V2),
            ],
            "deprecated",
            SUB,
            "move on",
        )
        for what in ("", "Package", "Channel", "Bundle")
    ),
    (
        [subscription(status=installed(V2), conditions=[condition("Novel", "words")]), csv(V2)],
        "unrecognised",
        SUB,
        "words",
    ),
    ([subscription() | {"status": {}}], "controller-silent", SUB, "catalog-operator"),
    ([SUBSCRIBED, csv(V2, phase="")], *SILENT),
    ([SUBSCRIBED, stuck("Unknown", "")], "unrecognised", CSV, "Unknown"),
    ([*RUNNING, OLM_DOWN], "controller-silent", "Deployment", "scale deployment olm-operator"),
    ([*RUNNING, pod({"app": "anvil"}, "CrashLoopBackOff")], "deployment-unready", CSV, "has Succeeded, but"),
    (
        [
            *RUNNING,
            thing(
                "OperatorCondition",
                V2,
                status={"conditions": [condition("Upgradeable", "busy", status="False")]},
            ),
        ],
        *("not-upgradeable", "OperatorCondition", "busy"),
    ),
    (
        [subscription(status=installed(V2), conditions=[condition("ResolutionFailed", UNREADABLE)]), csv(V2)],
        *("unsatisfiable", CSV, "operatorframework.io/properties-"),
    ),
    ([csv(V2)], "no-subscription", CSV, "uninstall anvil"),
    ([SUBSCRIBED, csv(V2, **DELETING)], "deletion-stuck", CSV, f"olm.owner={V2}"),
    (
        [thing("Namespace", "forge", "", status=TERMINATING)],
        "deletion-stuck",
        "Namespace",
        "get anvils.forge.example",
    ),
    (
        [subscription(), group(spec={"serviceAccountName": "a"}, status=NO_ACCOUNT)],
        "service-account",
        GROUP,
        "create serviceaccount a",
    ),
    (catalog("SpecInvalidError", "unknown sourcetype"), DOWN, SOURCE, "give it a sourceType"),
    (catalog("ConfigMapError", "not found"), DOWN, SOURCE, "create the ConfigMap"),
    (catalog("RegistryServerError", "forbidden: violates PodSecurity"), DOWN, SOURCE, '"restricted"'),
    (
        catalog(
            "RegistryServerError", 'violates PodSecurity "restricted:latest": runAsNonRoot != true (pod)'
        ),
        *(DOWN, SOURCE, "--set-workload-user-id=true"),
    ),
    (
        [
            *catalog_pod("CrashLoopBackOff", lastState={"terminated": {"message": "permission denied"}}),
            thing("Namespace", "olm", "", labels={"pod-security.kubernetes.io/enforce": "restricted"}),
        ],
        *(DOWN, SOURCE, "label namespace olm pod-security.kubernetes.io/enforce=baseline"),
    ),
    (catalog("RegistryServerError", "forbidden: exceeded quota"), DOWN, SOURCE, "ResourceQuota"),
    (catalog("Novel", "words"), DOWN, SOURCE, "Novel: words"),
    (catalog("", "", "CONNECTING"), DOWN, SOURCE, "CONNECTING"),
    (catalog("SpecInvalidError", "no image")[1:], DOWN, SOURCE, "no image"),
    (
        [*RUNNING, catalog("InvalidIntervalError", "bad", "READY")[1]],
        "catalog-stale",
        SOURCE,
        "as a duration",
    ),
    (
        [
            *RUNNING,
            source(
                "other",
                connection="SHUTDOWN",
                annotations={"operatorframework.io/managed-by": "marketplace-operator"},
            ),
        ],
        *(DOWN, SOURCE, "edit operatorhub cluster"),
    ),
    ([*RUNNING, UPDATE], "catalog-stale", SOURCE, "old content"),
    (
        catalog_pod("CrashLoopBackOff", lastState={"terminated": {"message": "permission denied"}}),
        DOWN,
        SOURCE,
        '"legacy"',
    ),
    (catalog_pod("ErrImagePull"), DOWN, SOURCE, "spec.secrets"),
]


@pytest.mark.parametrize("case", [*REQUIREMENTS, *PLANS, *OTHERS], ids=lambda case: f"{case[1]}: {case[3]}")
def test_a_cause_and_its_remedy(case):
    check(*case)


def test_only_a_running_operator_has_no_finding():
    assert audit(cluster(*RUNNING), (), None) == []
    (finding,) = audit(cluster(subscription(conditions=[condition("BundleUnpacking")])), (), None)
    assert (finding.severity, finding.code) == ("info", "in-progress")


def test_a_fix_to_what_a_gitops_tool_tracks_is_for_git():
    tracked = group(name="second", created=5, labels={"kustomize.toolkit.fluxcd.io/name": "shop"})
    assert "Flux tracks OperatorGroup/forge/second" in first(*RUNNING, tracked)[2]
    assert "Git" not in first(*RUNNING, group(name="second", created=5))[2]


HEALTHY = {"catalogHealth": [{"catalogSourceRef": {"namespace": "olm", "name": "main"}, "healthy": True}]}
ALONE = {
    "running": (installed(V1), [], []),
    "waiting": (pending(V1), [condition("InstallPlanPending", reason="RequiresApproval")], []),
    "silent": ({}, [], []),
    "failed": (pending(V1), [condition("InstallPlanFailed", "contains invalid data")], ["invalid-bundle"]),
    "plan gone": (pending(V1), [condition("InstallPlanMissing")], ["plan-stuck"]),
    "catalog gone": (
        {},
        [condition("CatalogSourcesUnhealthy", "targeted catalogsource olm/main missing")],
        ["catalog-missing"],
    ),
    "catalog down": (
        {},
        [condition("CatalogSourcesUnhealthy", "targeted catalogsource olm/main unhealthy")],
        [DOWN],
    ),
}


@pytest.mark.parametrize("case", ALONE)
def test_one_subscription_gives_just_the_errors_that_it_reports(case):
    status, conditions, expected = ALONE[case]
    findings = audit(bare(subscription(status=status | HEALTHY, conditions=conditions), live=False), (), None)
    assert errors(findings) == expected
    assert findings  # It is no evidence of health either.


def test_one_namespace_needs_no_global_catalog():
    assert (
        audit(bare(subscription(status=installed(V1) | HEALTHY), csv(), group(), live=False), (), None) == []
    )


@pytest.mark.parametrize(("api", "grace"), [("forge.example", RETRYING), ("monitoring.coreos.com", PASSING)])
def test_a_missing_api_is_awaited_only_if_the_plan_brings_its_group(api, grace):
    """While a later step fails, the real OLM leaves the plan's own CRDs at WaitingForApi."""
    steps = [WAITING[0] | {"resource": {"kind": CRD, "name": "anvils.forge.example"}}]
    said = (
        f"retrying execution due to error: GroupVersionKind {api}/v1, Kind=Monitor not found on the cluster"
    )
    findings = audit(cluster(*failing(said, "Installing", plan=steps)), (), None)
    assert [found.grace for found in findings if "keeps failing" in found.message] == [grace]


@pytest.mark.parametrize(
    ("cause", "code", "words"),
    [
        (("Route", "v1.route", "Native API does not exist"), "api-missing", "serve Route"),
        ((CRD, "tongs.example", "CRD is not present"), "unsatisfiable", "tongs.example"),
    ],
)
def test_what_the_plan_has_made_since_olm_first_looked_is_not_blamed(cause, code, words):
    absent = [(CRD, name, "CRD is not present") for name in (OWN_CRD, "tongs.example")]
    listed = [*absent, cause, ("ServiceAccount", "anvil", "it does not exist")]
    items = [
        {"kind": kind, "name": name, "status": "NotPresent", "message": said} for kind, name, said in listed
    ]
    found = first(SUBSCRIBED, stuck("Pending", "RequirementsNotMet", spec=OWNS, requirementStatus=items))
    assert (found[0], words in found[2], OWN_CRD in found[2]) == (code, True, False)
