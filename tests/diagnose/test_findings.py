import json
import shlex

import pytest

from kubectl_olm.model.objects import EXCLUDE_GLOBAL_CATALOGS, MANAGED_BY, MANAGER
from kubectl_olm.targets.olmv0.diagnose.findings import diagnose
from kubectl_olm.targets.olmv0.diagnose.inventory import health
from tests.diagnose.replay import errors, fix_of
from tests.diagnose.states import (
    allow_list,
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
    unresolvable,
)

V1, V2 = "anvil.v1.0.0", "anvil.v2.0.0"
RUNNING = subscription(status=installed(V1)), csv()
UPGRADING = subscription(status=pending(V2, V1), installPlanApproval="Manual"), csv()
UNPACKING = condition("BundleUnpacking")
OWNS_ANVILS = {
    "customresourcedefinitions": {
        "owned": [{"name": "anvils.forge.example", "version": "v1", "kind": "Anvil"}]
    }
}
LACKS_CRD = {
    "reason": "RequirementsNotMet",
    "requirementStatus": [
        {"kind": "CustomResourceDefinition", "name": "tongs.example", "status": "NotPresent"}
    ],
}
NO_STABLE = unresolvable(
    "no operators found in package stable in the catalog referenced by subscription stable"
)
NO_TONGS = unresolvable(f"bundle {V1} requires an operator with package: tongs", "subscription anvil exists")


def unpack_pod(image, waiting="ImagePullBackOff", job="1f"):
    spec = {"initContainers": [{"name": "pull", "image": image}]}
    return pod({"operatorframework.io/bundle-unpack-ref": job}, waiting, name=job, namespace="olm", spec=spec)


def unpack_failure(reason):
    return condition("BundleUnpackFailed", f"Bundle unpacking failed - {reason}. Auto-retry in ~5 min")


# Scenario: the objects, then the one finding's code, its object, and a part of its message or fix.
ONE_FINDING = {
    "second group whose name OLM has put on the CSV": (
        [RUNNING[0], csv(annotations={"olm.operatorGroup": "second"}), group(name="second", created=9)],
        ("error multiple-operatorgroups", "OperatorGroup/forge/second", "delete operatorgroup second"),
    ),
    "second group gone, and the CSV still failed": (
        [RUNNING[0], csv(phase="Failed", status={"reason": "TooManyOperatorGroups"})],
        ("warning multiple-operatorgroups", f"ClusterServiceVersion/forge/{V1}", "annotate csv"),
    ),
    "failure that names a deleted Subscription": (
        [subscription(conditions=[unresolvable("subscription tongs exists")]), clock(99)],
        ("error plan-stuck", "Subscription/forge/anvil", '"conditions":null'),
    ),
    "CSV whose name a copy has taken": (
        [subscription(status=pending(V1)), plan(V1, phase="Complete"), group("mill"), csv(V1, "mill")],
        ("error api-conflict", "Subscription/forge/anvil", "in mill watches this namespace"),
    ),
    "our allow-list collected": (
        [
            UPGRADING[0] | {"metadata": UPGRADING[0]["metadata"] | {"labels": {MANAGED_BY: MANAGER}}},
            csv(),
            plan(V2),
        ],
        ("warning awaiting-approval", "InstallPlan/forge/install-1", "go by the lock"),
    ),
    "pending plan that a later one overtook": (
        [
            *UPGRADING,
            subscription("tongs", status=installed("tongs.v1.1.0")),
            csv("tongs.v1.1.0"),
            plan(V2, "tongs.v1.2.0"),
            plan("tongs.v1.1.0", name="install-2", generation=2, phase="Complete"),
        ],
        ("error plan-stuck", "InstallPlan/forge/install-1", "took the place of tongs.v1.2.0"),
    ),
    "install mode that OLM has yet to judge": (
        [RUNNING[0], csv(phase="", spec={"installModes": [{"type": "OwnNamespace", "supported": True}]})],
        ("error unsupported-install-mode", "OperatorGroup/forge/group", "watches all namespaces"),
    ),
    "second owner that OLM has yet to judge": (
        [RUNNING[0], csv(phase="", spec=OWNS_ANVILS), group("mill"), csv(V2, "mill", spec=OWNS_ANVILS)],
        ("error api-conflict", f"ClusterServiceVersion/forge/{V1}", f"{V2} in mill owns"),
    ),
    "catalog in another team's namespace": (
        [subscription(source="own", sourceNamespace="team"), source("own", "team")],
        ("error catalog-not-visible", "Subscription/forge/anvil", "looks only in forge or olm"),
    ),
    "right catalog, wrong namespace": (
        [subscription(sourceNamespace="forge")],
        ("error catalog-missing", "Subscription/forge/anvil", '"sourceNamespace":"olm"'),
    ),
    "global catalogs shut out": (
        [subscription(), group(annotations={EXCLUDE_GLOBAL_CATALOGS: "true"})],
        ("error catalog-not-visible", "OperatorGroup/forge/group", f"{EXCLUDE_GLOBAL_CATALOGS}-"),
    ),
    "unused catalog down, nothing waiting": (
        [*RUNNING, source("other", connection="TRANSIENT_FAILURE")],
        ("warning catalog-unreachable", "CatalogSource/olm/other", "Nothing in forge uses it"),
    ),
    "bad neighbour": (
        [subscription(conditions=[NO_STABLE]), subscription("stable", conditions=[NO_STABLE])],
        ("error unknown-package", "Subscription/forge/stable", "blocks anvil too"),
    ),
    "two versions of one package, worded as an API clash": (
        [
            subscription(
                conditions=[unresolvable(f"main/olm/a/{V1} and main/olm/a/{V2} provide Anvil (f.example/v1)")]
            )
        ],
        ("error unsatisfiable", "Subscription/forge/anvil", "provide Anvil"),
    ),
    "failure after an unpacking that lingers": (
        [subscription(conditions=[UNPACKING, NO_TONGS])],
        ("error unsatisfiable", "Subscription/forge/anvil", "needs an operator with package: tongs"),
    ),
    "API owned in another namespace": (
        [
            subscription(status=installed(V1)),
            csv(phase="Failed", status={"reason": "InterOperatorGroupOwnerConflict"}, spec=OWNS_ANVILS),
            group("mill"),
            csv(V2, "mill", spec=OWNS_ANVILS, annotations={"olm.targetNamespaces": ""}),
        ],
        (
            "error api-conflict",
            f"ClusterServiceVersion/forge/{V1}",
            f"Anvil forge.example/v1, which {V2} in mill",
        ),
    ),
    "required CRD deleted": (
        [subscription(status=installed(V1)), csv(phase="Pending", status=LACKS_CRD)],
        ("error unsatisfiable", f"ClusterServiceVersion/forge/{V1}", "tongs.example"),
    ),
    "leftover CSV before OLM has said anything": (
        [subscription(), csv()],
        ("error orphan-csv", f"ClusterServiceVersion/forge/{V1}", f'"currentCSV":"{V1}"'),
    ),
    "leftover CSV whose plan a neighbour keeps alive": (
        [subscription(created=60), csv(), plan(V1, phase="Complete")],
        ("error orphan-csv", f"ClusterServiceVersion/forge/{V1}", "adopt it"),
    ),
    "unpack Job keeps failing": (
        [subscription(conditions=[unpack_failure("BackoffLimitExceeded")])],
        ("error unpack-failed", "Subscription/forge/anvil", "BackoffLimitExceeded"),
    ),
    "bundle image beside a global catalog": (
        [subscription(conditions=[UNPACKING]), unpack_pod("registry.example/anvil-bundle:1")],
        ("error unpack-image-pull", "Subscription/forge/anvil", "ImagePullBackOff"),
    ),
    "plan failed": (
        [*UPGRADING, plan(V2, phase="Failed", message="webhook denied")],
        ("error plan-stuck", "InstallPlan/forge/install-1", "webhook denied"),
    ),
    "CSV deleted under a Complete plan": (
        [subscription(status=pending(V1, V1)), plan(V1, phase="Complete")],
        ("error plan-stuck", "Subscription/forge/anvil", '"currentCSV":null'),
    ),
    "adopted CSV deleted": (
        [subscription(status=installed(V1))],
        ("error plan-stuck", "Subscription/forge/anvil", "has no plan"),
    ),
    "no answer from OLM": (
        [subscription(), clock(600)],
        ("error plan-stuck", "Subscription/forge/anvil", "gives no reason"),
    ),
    "Manual plan, Automatic Subscriptions": (
        [subscription(status=pending(V2, V1)), csv(), plan(V2)],
        ("error plan-stuck", "InstallPlan/forge/install-1", "Automatic now"),
    ),
    "Manual plan from a former catalog": (
        [*UPGRADING, plan(V2, catalog="former")],
        ("error plan-stuck", "InstallPlan/forge/install-1", "catalog former"),
    ),
    "pending plan, no allow-list": (
        [*UPGRADING, plan(V2)],
        ("warning awaiting-approval", "InstallPlan/forge/install-1", '{"spec":{"approved":true}}'),
    ),
    "pending plan, partly allowed": (
        [*UPGRADING, plan(V2, "tongs.v2.0.0"), allow_list(V2)],
        ("warning awaiting-approval", "InstallPlan/forge/install-1", "kubectl olm approve -n forge"),
    ),
    "pending plan outside the allow-list": (
        [*UPGRADING, plan(V2), allow_list(V1)],
        ("info held-by-lock", "InstallPlan/forge/install-1", "kubectl olm upgrade anvil -n forge"),
    ),
    "upgrade trimmed from a plan": (
        [*UPGRADING, plan("tongs.v2.0.0", phase="Complete"), allow_list(V1)],
        ("info held-by-lock", "Subscription/forge/anvil", "left out"),
    ),
    "trimmed upgrade, allowed since": (
        [*UPGRADING, plan("tongs.v2.0.0", phase="Complete"), allow_list(V2)],
        ("warning awaiting-approval", "Subscription/forge/anvil", "kubectl olm approve -n forge"),
    ),
}

NO_FINDING = {
    "two owners of an API that watch apart": [
        group(spec={"targetNamespaces": ["forge"]}),
        group("mill", spec={"targetNamespaces": ["mill"]}),
        csv(phase="", spec=OWNS_ANVILS),
        csv(V2, "mill", spec=OWNS_ANVILS),
    ],
    "running": RUNNING,
    "CSV with no Subscription, in nobody's way": [*RUNNING, csv("tongs.v1.0.0")],
    "installedCSV preset on a first install": [
        subscription(status=pending(V1, V1)),
        plan(V1, phase="Installing"),
    ],
    "installedCSV preset on an upgrade": [
        subscription(status=pending(V2, V2)),
        csv(),
        plan(V2, phase="Installing"),
    ],
    "CSV made before its Subscription records it": [subscription(), csv(), plan(V1, phase="Complete")],
    "replacement that OLM calls unreferenced": [
        subscription(
            status=installed(V2),
            conditions=[
                unresolvable(f"clusterserviceversion {V1} exists and is not referenced by a subscription")
            ],
        ),
        csv(phase="Replacing"),
        csv(V2, spec={"replaces": V1}),
    ],
    "replacement that OLM calls two chains": [
        subscription(
            status=installed(V1),
            conditions=[
                condition("ResolutionFailed", '2 replacement chains were found in channel "" of package ""')
            ],
        ),
        csv(),
    ],
    "old failure while a later success unpacks": [subscription(conditions=[NO_TONGS, UNPACKING])],
    "old failure of a catalog that is back": [
        subscription(
            conditions=[
                condition("ResolutionFailed", "error using catalogsource olm/main: code = Unavailable")
            ]
        )
    ],
    "channel corrected since the failure": [
        subscription(
            conditions=[
                unresolvable(
                    "no operators found in channel beta of package anvil in the catalog "
                    "referenced by subscription anvil"
                )
            ]
        )
    ],
    "another namespace's bundle image": [
        subscription(conditions=[UNPACKING]),
        unpack_pod("registry.example/tongs:1"),
        unpack_pod("registry.example/anvil:1", "", job="2f"),
    ],
    "CRD that the running plan still brings": [
        subscription(status=pending(V1)),
        csv(phase="Pending", status=LACKS_CRD),
        plan(V1, phase="Installing"),
    ],
    "failed plan that a later one overcame": [
        *RUNNING,
        plan(V1, phase="Failed"),
        plan(V1, name="install-2", generation=2, phase="Complete"),
    ],
}


def codes(findings):
    return [f"{finding.severity} {finding.code}" for finding in findings]


@pytest.mark.parametrize("scenario", ONE_FINDING)
def test_names_the_cause(scenario):
    objects, (code, culprit, words) = ONE_FINDING[scenario]
    findings = diagnose(cluster(*objects))
    assert codes(findings) == [code]
    assert (findings[0].object, findings[0].namespace) == (culprit, "forge")
    assert words in f"{findings[0].message} {fix_of(findings[0])}"


@pytest.mark.parametrize("scenario", NO_FINDING)
def test_sees_through(scenario):
    assert diagnose(cluster(*NO_FINDING[scenario])) == []


def test_a_dump_that_lacks_a_kind_gets_a_warning_beside_the_error():
    assert codes(diagnose(bare(subscription(), source(), live=False))) == [
        "error no-operatorgroup",
        "warning incomplete-state",
    ]
    assert codes(diagnose(bare(subscription(), source()))) == ["error no-operatorgroup"]


def test_a_kind_that_may_not_be_listed_is_not_missing():
    state = bare(subscription(status=pending(V1)), unread=["OperatorGroup", "CatalogSource", "InstallPlan"])
    assert codes(diagnose(state)) == ["warning incomplete-state"] * 3


def test_olm_can_vouch_for_the_absence_of_a_catalog_that_may_not_be_listed():
    failure = unresolvable(
        "no operators found from catalog main in namespace olm referenced by subscription anvil"
    )
    state = bare(group(), subscription(conditions=[failure]), unread=["CatalogSource"])
    assert errors(diagnose(state)) == ["catalog-missing"]


def test_manifests_that_were_never_applied_are_sound():
    manifests = [
        {**each, "metadata": {key: each["metadata"][key] for key in ("name", "namespace")}, "status": None}
        for each in (group(), source(), subscription(installPlanApproval="Manual"), allow_list(V1))
    ]
    assert diagnose(bare(*manifests, live=False)) == []


def test_only_the_namespaces_asked_for_are_examined_and_errors_come_first():
    state = cluster(*UPGRADING, plan(V2), subscription(namespace="mill"))
    assert codes(diagnose(state)) == ["error no-operatorgroup", "warning awaiting-approval"]
    assert codes(diagnose(state, namespaces=["forge"])) == ["warning awaiting-approval"]


def test_a_fix_quotes_names_for_the_shell():
    name = "a b; $(c)'"
    (finding,) = diagnose(cluster(subscription(), group(name=name, created=1)))
    assert shlex.split(fix_of(finding))[-6:] == ["kubectl", "delete", "operatorgroup", name, "-n", "forge"]


def test_a_generated_subscription_is_not_left_pointing_at_a_deleted_plan():
    generated = subscription(status=pending(V1))
    generated["metadata"]["annotations"] = {"olm.generated-by": "install-1"}
    (finding,) = diagnose(cluster(generated, plan(V1, phase="Failed")))
    assert fix_of(finding).index("olm.generated-by-") < fix_of(finding).index('"installPlanRef":null')


def test_the_group_is_left_alone_when_neighbours_rely_on_it():
    modes = {"installModes": [{"type": "OwnNamespace", "supported": True}]}
    failed = csv(phase="Failed", status={"reason": "UnsupportedOperatorGroup"}, spec=modes)
    assert '"targetNamespaces":["forge"]' in fix_of(diagnose(cluster(failed))[0])
    assert "patch" not in fix_of(diagnose(cluster(failed, csv("tongs.v1.0.0")))[0])


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([*UPGRADING, plan(V2), allow_list(V1)], {"anvil": "Succeeded"}),
        ([subscription()], {"anvil": "Pending"}),
        (
            [subscription(status=pending(V1), installPlanApproval="Manual"), plan(V1)],
            {"anvil": "awaiting-approval"},
        ),
        (
            [*RUNNING, subscription("stable", conditions=[NO_STABLE])],
            {"anvil": "unknown-package", "stable": "unknown-package"},
        ),
        (
            [
                *RUNNING,
                subscription("tongs", status=installed("tongs.v1.0.0")),
                csv("tongs.v1.0.0", phase="Failed", status={"reason": "InstallCheckFailed"}),
            ],
            {"anvil": "Succeeded", "tongs": "deployment-unready"},
        ),
    ],
)
def test_health_is_the_phase_or_what_holds_the_operator_up(objects, words):
    state = cluster(*objects)
    assert {sub.name: health(state, sub, diagnose(state)) for sub in state.subscriptions()} == words


def test_each_way_of_a_fix_is_a_hint_of_its_own():
    (finding,) = diagnose(cluster(subscription(), csv()))
    assert [way.commands[0].argv[0] for way in finding.fix] == ["patch", "delete"]


def test_a_plan_that_goes_back_to_the_starting_csv_is_not_to_be_approved():
    lost = subscription(status=pending(V1, V2), installPlanApproval="Manual", startingCSV=V1)
    [found] = diagnose(cluster(lost, plan(V1)))
    assert (found.code, "must not be approved" in found.message) == ("plan-stuck", True)
    assert f'"startingCSV":"{V2}"' in fix_of(found)


@pytest.mark.parametrize("offered", [True, False])
def test_a_csv_that_went_before_olm_recorded_it_is_known_by_its_plan(offered):
    hop = plan(V2, phase="Complete")
    unpacked = {"kind": "ClusterServiceVersion", "name": V2, "manifest": json.dumps({"replaces": V1})}
    hop["status"]["plan"][0]["resource"] |= unpacked
    status = pending(V1, V1, "install-2") if offered else pending(V2, V1)
    lost = subscription(status=status, installPlanApproval="Manual", startingCSV=V1)
    [found] = diagnose(cluster(lost, hop, *[plan(V1, name="install-2", generation=2)] * offered))
    assert (found.code, f'"startingCSV":"{V2}"' in fix_of(found)) == ("plan-stuck", True)
