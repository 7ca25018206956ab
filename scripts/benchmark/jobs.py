"""What is timed, and the ceiling on each figure."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from scripts.benchmark import cluster, inputs
from scripts.benchmark.measure import Run

DEPENDENT = "node-healthcheck-operator"  # It needs an API, so every package is a possible provider.
NEEDS_AN_API = "rabbitmq-messaging-topology-operator"  # The same, among the community's bundles.
# The titles of the jobs that users run, as opposed to the checks of growth.
EVERYDAY = (
    r"on a cluster(, warm|, cold)?$|^`validate`, (YAML|JSON)$|^`plan`, (cold|warm)$|^`search`, warm"
    r"|, 100 operators|community's bundles|new image|as plain|^`review`, the median"
    r"|MB, the community|far clusters"
)
_PLUGIN = Path(sys.executable).with_name("kubectl-olm")
_BASELINE = """
import pathlib, sys
from ruamel.yaml import YAML
from ruamel.yaml.cyaml import CParser  # Or, with no C loader, ruamel would quietly take its slow one.
for file in pathlib.Path(sys.argv[1]).rglob("*.yaml"):
    for _ in YAML(typ="safe").load_all(file):
        pass
"""


class Sizes(NamedTuple):
    operators: int = 100
    channel: int = 5000
    chain: int = 200
    namespaces: int = 1000
    dump_megabytes: float = 200
    lockstep: int = 500


class Ceilings(NamedTuple):
    wall: float | None = None  # As a multiple of the job's yardstick.
    cpu: float | None = None  # As a share of opm's, like `peak`.
    peak: float | None = None
    megabytes: float | None = None
    growth: float = 10
    round_trips: float | None = None


_YAML_DUMP = Ceilings(wall=2.5, megabytes=300)


class Job(NamedTuple):
    title: str
    run: Run
    ceilings: Ceilings = Ceilings()
    peer: Run | None = None
    tenth: Run | None = None  # The same job on a tenth of the input.
    kubectl: Run | None = None  # K, its yardstick in place of the baseline B.
    delayed: Run | None = None  # The same job over a slow line.
    fewer: Run | None = None  # The same job on fewer clusters. Its growth is that of the wall time.

    @property
    def runs(self) -> list[Run]:
        return [
            run for run in (self.run, self.peer, self.tenth, self.kubectl, self.delayed, self.fewer) if run
        ]


def all_jobs(catalogs: Path, scratch: Path, opm: Path | None, sizes: Sizes) -> list[Job]:
    """The baseline first. Their inputs are written below `scratch`."""
    yaml, graph = catalogs / "community-v4.21", catalogs / "community-graph"
    large_yaml, large_graph = inputs.tenfold(yaml, scratch), inputs.tenfold(graph, scratch)
    return [
        Job("B: ruamel.yaml reads the YAML catalog", Run((sys.executable, "-c", _BASELINE, yaml))),
        *_validations("YAML", yaml, large_yaml, opm, Ceilings(wall=0.36, cpu=0.7, peak=1), large_cpu=0.6),
        *_validations("JSON", graph, large_graph, opm, Ceilings(wall=0.17, cpu=0.5, peak=1), large_cpu=0.3),
        *_everyday(graph, large_graph),
        *_gitops(graph, scratch, sizes.operators),
        *_growth(scratch, sizes),
        *_dumps(scratch, sizes.dump_megabytes),
    ]


def cluster_jobs(catalogs: Path, scratch: Path, serve: cluster.Serve, cleanup: ExitStack) -> Iterator[Job]:
    """Yield K, then the jobs on a cluster. That runs until `cleanup` ends."""
    graph = catalogs / "community-graph"
    usual = cluster.start(graph, serve, scratch / "cluster", cleanup)
    large = cluster.start(inputs.tenfold(graph, scratch), serve, scratch / "cluster-x10", cleanup)
    flags = "--kubeconfig", usual.kubeconfig, "--cache-dir", scratch / "kubectl"
    kubectl = Run((usual.kubectl, "get", "subscriptions", "-A", *flags), warm=True)
    yield Job("K: `kubectl get subscriptions -A` on a cluster", kubectl, kubectl=kubectl)
    for words in (("list", "-A"), ("doctor", "-A"), ("search", "node"), ("plan", DEPENDENT)):
        run, delayed, tenfold = (
            _olm(*words, "--kubeconfig", kubeconfig, warm=True)
            for kubeconfig in (usual.kubeconfig, usual.delayed_kubeconfig, large.kubeconfig)
        )
        title, ceilings = f"`{words[0]}` on a cluster, warm", Ceilings(wall=8, megabytes=80, round_trips=12)
        yield Job(title, run, ceilings, kubectl=kubectl, delayed=delayed)
        yield Job(f"{title}, x10", tenfold, Ceilings(growth=1.3), tenth=run, kubectl=kubectl)
    yield Job("`plan` on a cluster, cold", run._replace(warm=False), kubectl=kubectl)
    small = cluster.start(cluster.few_packages(graph, scratch / "few"), serve, scratch / "fleet", cleanup)
    fifty, ten = (
        _olm("list", "--contexts", pattern, "--kubeconfig", small.fleet_kubeconfig, warm=True, long=True)
        for pattern in ("*", "c0?")
    )
    yield Job("`list` on 50 far clusters, against 10", fifty, Ceilings(growth=3), fewer=ten)


def tree_jobs(bundles: Path, scratch: Path, sizes: Sizes) -> Iterator[Job]:
    tree, output = inputs.bundle_tree(bundles, scratch), scratch / "built"
    afresh = partial(shutil.rmtree, output, ignore_errors=True)
    build = _olm("catalog", "build", tree, "--output-dir", output, long=True, before=afresh)
    yield Job("`catalog build`, the community's bundles", build, Ceilings(wall=2))
    plan = _olm("plan", "cert-manager", "--catalog", tree, long=True)
    yield Job("`plan`, cold, the community's bundles", plan, Ceilings(wall=1.2))
    plan = _olm("plan", NEEDS_AN_API, "--catalog", tree, long=True)
    yield Job("`plan` that needs an API, cold, the community's bundles", plan, Ceilings(wall=1.2))
    file = inputs.plain_operators_file(tree, scratch, 40)
    lock = partial(subprocess.run, (_PLUGIN, "lock", "-f", file), capture_output=True, check=True)
    render = _olm("render", "-f", file, warm=True, long=True, before=cache(lock))
    yield Job("`render`, 40 operators as plain manifests", render, Ceilings(wall=2, megabytes=250))
    for held, words in inputs.community_dumps(tree, scratch, int(sizes.dump_megabytes * 1e6)).items():
        title = f"`list`, a YAML dump of {sizes.dump_megabytes} MB, the community's CSVs {held}"
        yield Job(title, _olm(*words, long=True), _YAML_DUMP)


def template_job(catalogs: Path, scratch: Path, cleanup: ExitStack) -> Job:
    """Its one new image is in a registry on loopback, which runs until `cleanup` ends."""
    catalog = catalogs / "community-v4.21"
    template = inputs.basic_template(catalog, scratch, cleanup)
    run = _olm("catalog", "build", template, "--bundles-from", catalog, "--use-http")
    return Job("`catalog build`, the YAML catalog's template with one new image", run, Ceilings(wall=1))


def review_jobs(bundles: Path, scratch: Path) -> Iterator[Job]:
    pairs = inputs.bundle_pairs(bundles, scratch)
    for title, pair, ceiling in (("median", pairs[len(pairs) // 2], 0.2), ("largest", pairs[-1], 1.5)):
        yield Job(
            f"`review`, the {title} package", _olm("review", "--bundles", *pair), Ceilings(wall=ceiling)
        )


def _olm(*words: str | Path, **how: object) -> Run:
    return Run((_PLUGIN, *words), **how)


def _validations(
    kind: str, catalog: Path, large: Path, opm: Path | None, ceilings: Ceilings, large_cpu: float
) -> Iterator[Job]:
    def peer(folder: Path, long: bool = False) -> Run | None:
        return opm and Run((opm, "validate", folder) if opm.stem == "opm" else (opm, folder), long=long)

    small = _olm("validate", catalog)
    yield Job(f"`validate`, {kind}", small, ceilings, peer(catalog))
    for layout, folder in (("many files", large), ("one file", inputs.in_one_file(large))):
        title, run = f"`validate`, {kind} x10 in {layout}", _olm("validate", folder, long=True)
        yield Job(title, run, Ceilings(cpu=large_cpu, megabytes=250), peer(folder, long=True), small)


def _everyday(catalog: Path, large: Path) -> Iterator[Job]:
    def warm(*words: str) -> Run:
        return _olm(words[0], *words[1:-1], "--catalog", catalog, words[-1], warm=True)

    plan, quick = warm("plan", DEPENDENT), Ceilings(wall=0.1)
    yield Job("`plan`, cold", plan._replace(warm=False), Ceilings(wall=0.2))
    yield Job("`plan`, warm", plan, quick)
    yield Job("`plan`, warm, JSON x10", _olm("plan", DEPENDENT, "--catalog", large, warm=True), tenth=plan)
    yield Job("`search`, warm", warm("search", "node"), quick)
    yield Job("`show`, warm", warm("show", DEPENDENT), quick)
    yield Job("A completion, warm", warm("__complete", "plan", "node"), quick)
    yield Job("`--help`", _olm("--help"), Ceilings(wall=0.06))
    yield Job("`plan --help`", _olm("plan", "--help"), Ceilings(wall=0.06))


def _gitops(catalog: Path, scratch: Path, count: int) -> Iterator[Job]:
    file = inputs.operators_file(catalog, scratch, count)
    lock = _olm("lock", "-f", file, before=partial(file.with_suffix(".lock").unlink, missing_ok=True))
    yield Job(f"`lock`, {count} operators", lock, Ceilings(wall=0.5))
    yield Job(f"`render`, {count} operators", _olm("render", "-f", file), Ceilings(wall=0.5))


def _growth(scratch: Path, sizes: Sizes) -> Iterator[Job]:
    """Start-up would hide the growth up to the usual size, so each is also run at ten times that."""
    for title, words, size in (
        ("`plan`, a channel of {:,}", inputs.long_channel, sizes.channel),
        ("`plan`, {:,} upgrades in a row", inputs.long_upgrade, sizes.channel),
        ("`plan`, {:,} upgrades of two in lockstep", inputs.lockstep, sizes.lockstep),
        ("`plan`, a chain of {:,} dependencies", inputs.dependency_chain, sizes.chain),
        ("`doctor`, {:,} namespaces", partial(inputs.many_namespaces, "doctor"), sizes.namespaces),
        ("`list`, {:,} namespaces", partial(inputs.many_namespaces, "list"), sizes.namespaces),
    ):
        usual = _olm(*words(scratch, size))
        yield Job(title.format(size), usual)
        yield Job(title.format(10 * size), _olm(*words(scratch, 10 * size), long=True), tenth=usual)


def _dumps(scratch: Path, megabytes: float) -> Iterator[Job]:
    for kind, ceilings in (("JSON", Ceilings()), ("YAML", _YAML_DUMP)):
        words = inputs.dump(scratch, kind.lower(), int(megabytes * 1e6))
        yield Job(f"`list`, a {kind} dump of {megabytes} MB", _olm(*words, long=True), ceilings)
