"""What a lock holds beside versions, and how it takes them from another."""

import pytest
import yaml

from kubectl_olm.model.request import Request
from kubectl_olm.sources.lock_file import read_lock
from kubectl_olm.targets.olmv0.approve.policy import policy_of_lock
from kubectl_olm.targets.olmv0.plan.setup import set_up
from tests.diagnose.states import cluster
from tests.gitops.repo import Repo
from tests.gitops.test_lock import hops, versions
from tests.support.cli import olm
from tests.support.registry import OciLayout, layer, stand_in_registry
from tests.support.worlds import csv

ALL, OWN = ["AllNamespaces", "OwnNamespace"], ["OwnNamespace"]
ANVIL, LAMP = ({"package": package, "namespace": "forge"} for package in ("anvil", "lamp"))


def watched(repo):
    [group] = repo.run("render").of_kind("OperatorGroup")
    return group["spec"].get("targetNamespaces", [])


def without_scopes(repo):
    """As the lock was written before it held them."""
    document = yaml.safe_load(repo.lock_file.read_text())
    del document["namespaces"]
    repo.lock_file.write_text(yaml.safe_dump(document))


@pytest.fixture
def forge(repo):
    return repo.publish(
        anvil=versions("1.0.0", modes=ALL), lamp={"1.0.0": {"modes": OWN}, "2.0.0": {"modes": ALL}}
    )


@pytest.mark.parametrize("older_lock", [False, True])
def test_a_newcomer_does_not_narrow_what_its_neighbour_watches(forge, older_lock):
    forge.want(ANVIL).lock()
    if older_lock:
        without_scopes(forge)
        assert forge.lock("--check") == forge.lock("--check", "--forget-history") == {}
    both = ANVIL, LAMP | {"version": "1.0.0"}
    error = forge.want(*both).refusal("lock")
    assert (error["code"], "`watch: [forge]`" in error["hints"][0]) == ("scope-change", True)
    forge.want(*both, namespaces=[{"name": "forge", "watch": ["forge"]}]).lock()
    assert watched(forge) == ["forge"]


@pytest.mark.parametrize("older_lock", [False, True])
def test_the_scope_outlasts_the_operator_and_the_hop_that_caused_it(forge, older_lock):
    forge.want(ANVIL, LAMP | {"version": "1.0.0"}).lock()
    if older_lock:
        without_scopes(forge)
    forge.want(ANVIL, LAMP | {"version": "2.0.0"}).lock("--forget-history")
    assert watched(forge) == ["forge"]
    forge.want(ANVIL).lock()
    assert watched(forge) == ["forge"]
    forge.want(ANVIL, namespaces=[{"name": "forge", "watch": []}])
    assert "forge is to watch all namespaces, not forge" in forge.run("lock --check", status=1).out
    forge.lock()
    assert watched(forge.want(ANVIL)) == []


@pytest.fixture
def staging(repo):
    """It went from anvil 1.0.0 to 1.2.0, and its dependency from 1.0.0 to 1.1.0."""
    repo.publish(anvil=versions("1.0.0", needs=["tongs >=1.0.0"]), tongs=versions("1.0.0"))
    repo.want("anvil", pin="catalog").lock()
    anvil = versions("1.0.0", "1.1.0", "1.2.0", "1.3.0", needs=["tongs >=1.0.0"])
    repo.publish(anvil=anvil, tongs=versions("1.0.0", "1.1.0", "1.2.0"), bellows=versions("3.0.0"))
    repo.lock("--upgrade", "anvil@1.2.0", "--upgrade", "tongs@1.1")
    return repo


def production_of(staging, *operators, **settings):
    production = Repo(staging.folder.parent / "production")
    production.catalogs = [{"name": "main", "source": "../repo/catalog.json"}]
    return production.want(*operators, **settings)


@pytest.mark.parametrize("others", [[], ["bellows"]])
def test_promotion_carries_the_hops_and_needs_a_catalog_only_for_others(staging, others):
    production = production_of(staging, {"package": "anvil", "namespace": "prod"}, *others, pin="catalog")
    catalog = staging.folder / "catalog.json"
    text = catalog.read_text()
    if not others:
        catalog.unlink()
    production.lock("--versions-from", staging.lock_file)
    assert hops(production, "anvil") == ["1.0.0", "1.1.0", "1.2.0"]
    assert hops(production, "tongs") == ["1.0.0", "1.1.0"]
    catalog.write_text(text)
    assert production.lock("--check") == {}


def test_promotion_from_a_mirror_takes_the_mirrors_images(staging):
    production = production_of(staging)
    text = (staging.folder / "catalog.json").read_text()
    host = read_lock(staging.lock_file).find("anvil").bundle.image.partition("/")[0]
    (production.folder / "mirror.json").write_text(text.replace(host, "mirror.example"))
    production.catalogs = [{"name": "main", "source": "./mirror.json"}]
    production.want("anvil").lock("--versions-from", staging.lock_file)
    images = [hop.bundle.image for hop in read_lock(production.lock_file).find("anvil").hops]
    assert [image.partition("/")[0] for image in images] == ["mirror.example"] * 3


def test_an_upgrade_to_a_version_keeps_to_the_file_and_leaves_a_dependency_one(staging):
    assert staging.locked() == {"anvil": "1.2.0", "tongs": "1.1.0"}
    assert not read_lock(staging.lock_file).find("tongs").requested
    staging.want("anvil@<1.3.0", pin="catalog")
    assert "asks for <1.3.0" in staging.refusal("lock --upgrade anvil@1.3.0")["message"]
    assert staging.lock("--upgrade", "anvil@1") == {}
    assert staging.refusal("lock --upgrade anvil@1.2.9")["code"] == "unknown-version"
    assert staging.refusal("lock --upgrade anvil@newest", status=2)["code"] == "usage"


def test_each_of_several_files_counts_and_a_bad_one_hides_none(staging):
    stale, broken = production_of(staging, "bellows"), staging.folder / "broken.yaml"
    broken.write_text("operators: [{pakage: anvil}]")
    result = olm("lock --check -o json -f", stale.file, "-f", staging.file, status=1).json
    assert [(row["file"], row["package"]) for row in result["changes"]] == [(str(stale.file), "bellows")]
    assert (result["differs"], [part["exitCode"] for part in result["files"]]) == (True, [1, 0])

    done = olm("lock --upgrade anvil -f", broken, "-f", stale.file, "-f", staging.file, status=1)
    assert f"no result for 1 of 3 files: {broken}" in done.err
    assert (stale.locked(), staging.locked()["anvil"]) == ({"bellows": "3.0.0"}, "1.3.0")
    olm("lock --check -f", broken, "-f", staging.file, status=2)


@pytest.mark.parametrize(
    "line", ["render", "plan", "diff", "install", "upgrade", "approve", "mirror", "review", "preflight"]
)
def test_a_second_file_is_refused_where_only_one_is_read(line):
    assert "takes only one -f" in olm(line, "-f=a.yaml", "--filename", "b.yaml", status=2).err


@pytest.mark.parametrize(("version", "warned"), [("0.1.0", True), (">=0.1.0", False)])
def test_a_locked_version_under_pin_none_is_not_called_locked(repo, version, warned):
    repo.catalogs = [{"name": "examples", "source": "examples", "servedAs": "olm/examples"}]
    repo.want({"package": "lamp", "version": version}, pin="none").lock()
    plan = repo.run("plan")
    assert "held by nothing" in plan.out
    assert ("nothing holds lamp at 0.1.0" in plan.err) == warned


def test_pin_none_needs_neither_version_nor_catalog_until_it_is_to_be_held(repo):
    repo.catalogs = [{"name": "theirs", "servedAs": "olm/theirs"}]
    repo.want(ANVIL | {"channel": "fast"}, pin="none").lock()
    assert "subscribe to anvil" in repo.run("plan").out
    assert repo.run("render").of_kind("Subscription")[0]["spec"]["channel"] == "fast"
    for command in ("mirror", "render --target olmv1", "render --target plain"):
        assert repo.refusal(command)["code"] == "version-unknown"
    assert repo.refusal("lock --upgrade anvil", status=2)["code"] == "no-catalog"

    repo.catalogs.append({"name": "examples", "source": "examples"})
    repo.want(
        LAMP | {"catalog": "theirs"}, {"package": "pantry", "catalog": "examples", "pin": "plan"}, pin="none"
    )
    assert "anvil leaves the lock" in repo.run("lock").err
    assert (list(repo.locked()), repo.lock("--check")) == (["pantry"], {})

    repo.want(LAMP | {"catalog": "theirs"}, {"package": "pantry", "catalog": "examples"})
    assert "[version-unknown]" in repo.run("render").err
    assert repo.refusal("lock --check", status=2)["code"] == "no-catalog"


@pytest.mark.parametrize("pin", ["plan", "catalog"])
def test_a_catalog_digest_that_clusters_pull_moves_on_request_or_once_it_is_gone(forge, tmp_path, pin):
    layout, text, collected = OciLayout(tmp_path / "image"), (forge.folder / "catalog.json").read_text(), []

    def rebuild(padding):
        described = layout.image(layer({"configs/catalog.json": text + padding}))
        layout.tag(described)
        return described["digest"]

    def refuse_collected(handler, _):
        return handler.path.endswith(tuple(collected)) and not handler.answer(404)

    first, pulled = rebuild(""), int(pin == "plan")
    with stand_in_registry(layout, refuse_collected) as (host, _):
        forge.catalogs = [{"name": "main", "source": f"{host}/catalog:v1"}]
        forge.want(ANVIL, pin=pin).lock("--use-http")
        second = rebuild("\n")
        forge.run("lock --use-http --refresh --check")
        forge.run("lock --use-http --check --upgrade-all", status=pulled)
        collected.append(first)
        assert ("no longer has" in forge.run("lock --use-http --check", status=pulled).out) == pulled
        forge.lock("--use-http")
    assert (second in forge.run("render").out) == pulled


@pytest.mark.parametrize(("others", "flags"), [([], []), ([LAMP], ["--forget-history"])])
def test_an_operator_that_left_the_file_is_reported_while_it_runs(forge, others, flags):
    forge.catalogs[0]["servedAs"] = "olm/main"
    stays = others or [{"package": "lamp"}]
    forge.want(ANVIL, *stays).lock()
    pruned = csv(read_lock(forge.lock_file).find("anvil").bundle)
    forge.want(*stays).lock(*flags)

    def warnings(*objects):
        state = yaml.safe_dump_all([*forge.run("render").objects, *objects])
        return olm("diff --state - -f", forge.file, stdin=state, status=None).err

    assert "kubectl olm uninstall anvil -n forge [not-in-file]" in warnings(pruned)
    assert "not-in-file" not in warnings()


@pytest.mark.parametrize("others", [[], ["bellows"]])
@pytest.mark.parametrize("joins_at", [None, "1.0.0"])
def test_promotion_keeps_the_channel_of_each_hop(repo, joins_at, others):
    catalog = {"anvil": versions("0.9.0", "1.0.0", "1.2.0"), "anvil/fast": {"2.0.0": {"replaces": "1.2.0"}}}
    repo.publish(**catalog, bellows=versions("1.0.0")).catalogs[0]["servedAs"] = "olm/main"
    production = production_of(repo)
    production.catalogs[0]["servedAs"] = "olm/main"
    for version in ("1.0.0", "1.2.0", "2.0.0"):
        repo.want(f"anvil@{version}").lock()
    for version in ("0.9.0", joins_at) if joins_at else ():
        production.want(f"anvil@{version}").lock()
    production.want("anvil", *others).lock("--versions-from", repo.lock_file)
    locked = read_lock(production.lock_file).find("anvil")
    channels = [locked.hop_channels.get(hop.name, locked.channel) for hop in locked.hops[1:]]
    assert channels == ["stable"] * (2 if joins_at else 1) + ["fast"]


def test_approve_follows_no_channel_that_a_served_catalog_lacks(repo):
    repo.publish(anvil=versions("1.0.0", "1.2.0"), **{"anvil/fast": {"2.0.0": {"replaces": "1.2.0"}}})
    for version in ("1.0.0", "1.2.0", "2.0.0"):
        repo.want(ANVIL | {"version": version}).lock()
    lock = read_lock(repo.lock_file)
    assert lock.find("anvil").hop_channels
    policy = policy_of_lock(set_up(Request(()), lock, "forge", cluster()), cluster())
    assert {hop.channel for hop in policy.goals["anvil"].record.hops} == {"fast"}
