"""Carries out steps with the product, and holds the cluster to the promises after each."""

import copy
import itertools
import json
import time

from tests.checker import catalog, program, promises
from tests.checker.catalog import BROKEN, SWAPPED, Release, version
from tests.checker.model import COMMANDS, FILES, Model
from tests.checker.promises import Breach
from tests.checker.repository import Repository
from tests.checker.workloads import config_of

PATIENCE = 180  # Seconds. Only a run that has gone wrong waits so long.
UNASKED = ["--yes", f"--timeout={PATIENCE}s", "-o", "json"]


class DerailedError(Exception):
    pass


class Run:
    def __init__(self, driver, workloads, folder):
        self.driver, self.workloads, self.folder = driver, workloads, folder
        self.cluster, self.namespace = driver.cluster, driver.namespace
        self.model = Model.at_the_start(driver)
        self.repositories = {file: Repository(self.cluster, folder / file) for file in FILES}
        self.breaches = {}  # Each with the number of the step that first showed it.
        self.taken, self.kills, self.most_operators = [], 0, 0
        self._made = {}  # The user's objects, by package.
        self._allowed, self._configs = set(), {}

    def carry_out(self, steps):
        """Take the steps, up to the first after which the cluster has left the model."""
        self._publish()
        try:
            for step in steps:
                self._take(step)
        except DerailedError:
            return

    def _take(self, step):
        self.taken.append(step)
        self._log("steps.jsonl", json.dumps(step))
        self._log("transcript.txt", f"\n# {len(self.taken)} at {time.strftime('%X')}: {json.dumps(step)}")
        after = copy.deepcopy(self.model)
        after.take(step)
        self._allowed, self._configs = self.driver.admitted(), _starting_configs(step, self.model, after)
        getattr(self, f"_{step['do']}", self._command)(step)
        self.model = after
        self._check_at_rest()

    # What each kind of step does. Those that are one command have no method of their own.

    def _command(self, step, unsure=()):
        [result] = self._watched([step], lambda words: [program.run(*words)])
        self._expect(result, 1 if self.model.refuses(step) else 0)
        self.model.take(step)
        # A Deployment is collected some time after its owner, so an uninstall is judged at rest.
        unsure = {*unsure, *([step["package"]] if step["do"] == "uninstall" else [])}
        self._note(promises.agreement(self.model, self.workloads.now(), unsure, "as the command ends"))

    def _sync(self, step):
        file, before = step["file"], copy.deepcopy(self.model)
        hops = self.model.take(step)
        if not self.model.gated:
            self._allowed |= hops
        if step.get("recreate"):
            self.driver.delete_request(step["recreate"])
        repository = self._render(file)
        others = [other.synced for other in self.repositories.values() if other is not repository]
        repository.sync(step.get("prune"), keep=set().union(*others))
        if step.get("drop"):
            self._expect(self._run("uninstall", step["drop"], "-n", self.namespace, *UNASKED), 0)
        if step.get("recreate"):
            self.model = before
            self._command({"do": "approve", "file": file}, unsure=[step["recreate"]])

    def _repin(self, step):
        self.model.take(step)
        if packages := self.model.owned_by(COMMANDS):
            flags = [*self._where(), *self.driver.install_flags(step["pin"]), *UNASKED]
            self._expect(self._run("install", *packages, *flags), 0)
        for file in filter(self.model.owned_by, FILES):
            repository = self._render(file, "--forget-history")  # Or it would stay on its served catalog.
            self._expect(self._run("install", "-f", repository.file, *UNASKED), 0)
            repository.sync(prune=False)

    def _grow(self, step):
        self.model.take(step)
        self._publish()

    def _republish(self, step):
        command = step["command"]
        self._publish(swapped=copy.deepcopy(self.model).take(command))
        [result] = self._watched([command], lambda words: [program.run(*words)])
        # A plan that OLM made earlier has the right content, and may be approved.
        if result.status and (result.status, result.code) != (1, "content-mismatch"):
            self._note(
                [Breach("P2", f"swapped content is refused as {result.code}, with exit {result.status}")]
            )
        self._publish()
        self._command(command)

    def _fail(self, step):
        package = step["package"]
        after = copy.deepcopy(self.model)
        after.take(step)
        self.model.heads, self.model.broken = after.heads, after.broken
        self._publish()
        doomed = {"do": "upgrade", "package": package, "to": after.heads[package] - 1}
        [result] = self._watched([doomed], lambda words: [program.run(*words)])
        self._expect(result, 1)
        self._command(doomed | {"to": after.heads[package]})

    def _kill(self, step):
        command, writes = step["command"], itertools.count(1)

        def is_fatal(path, body):
            if step["write"] == "approval":
                return isinstance(body, dict) and body.get("spec", {}).get("approved")
            return next(writes) >= step["write"]

        def until_killed(words):
            return [program.run_until(self.cluster, words, is_fatal, step["lands"])]

        [result] = self._watched([command], until_killed)
        self.kills += result.status == program.KILLED
        if result.status != program.KILLED:
            self._expect(result, 1 if self.model.refuses(command) else 0)
        if meanwhile := step.get("meanwhile"):
            hops = copy.deepcopy(self.model).take(command)
            self._command(meanwhile, unsure={release.package for release in hops} | {command.get("package")})
        if command["do"] != "uninstall" or self.driver.has_traces_of(command["package"]):
            self._command(command)

    def _race(self, step):
        def at_once(*commands):
            if step.get("overtaken"):
                return program.run_overtaken(self.cluster, *commands)
            return [program.finish(process) for process in [program.start(*words) for words in commands]]

        commands = step["commands"]
        results = self._watched(commands, at_once)
        for result in results:
            if result.status not in (0, 1):
                self._expect(result, 0)
        # Of two upgrades of one operator, only the further can be repeated.
        furthest = {}
        for command, result in sorted(
            zip(commands, results, strict=True), key=lambda pair: pair[0].get("to", 0)
        ):
            furthest[command.get("package") or json.dumps(command)] = command, result
        for command, result in furthest.values():
            if not result.status:
                self.model.take(command)
        for command, result in furthest.values():
            if result.status:
                self._command(command, unsure=self.model.heads)

    # Running the product.

    def _watched(self, commands, run):
        """Have `run` carry out the commands, which must let in only what they asked for and showed."""
        earlier = self.driver.admitted()
        asked = set().union(*(copy.deepcopy(self.model).take(command) for command in commands))
        results = run(*map(self._words, commands))
        self._record(results)
        # Where nothing needs approval, what a killed command asked for may still arrive during the next.
        self._allowed = asked | earlier | (set() if self.model.gated else self._allowed)
        let_in = self._check_started() - earlier
        if self.model.gated and not any(result.status for result in results):
            self._note(promises.let_in(let_in, set().union(*map(_shown, results)), "shown"))
        return results

    def _words(self, step):
        match step:
            case {"do": "install", "releases": releases}:
                words = ["install", *(f"{name}@{version(number)}" for name, number in releases.items())]
                words += [*self._where(), *self.driver.install_flags(self.model.pin)]
                words += self._config_flag(step["config"]) if step.get("config") else []
            case {"do": "configure", "package": package, "config": config}:
                words = ["install", package, *self._where(), *self._config_flag(config)]
            case {"do": "upgrade", "package": package, "to": number}:
                words = ["upgrade", f"{package}@{version(number)}", *self._where()]
            case {"do": "uninstall", "package": package}:
                words = ["uninstall", package, *self._where()]
            case {"do": "approve", "file": None}:
                words = ["approve", "-n", self.namespace]
            case {"do": "approve", "file": file}:
                words = ["approve", "-f", self.repositories[file].file]
        return [*words, *UNASKED]

    def _where(self):
        return ["-n", self.namespace, *self.driver.flags()]

    def _config_flag(self, config):
        file = self.folder / f"config-{config}.json"
        file.write_text(json.dumps(config_of(config)))
        return ["--config", file]

    def _render(self, file, *flags):
        repository = self.repositories[file]
        repository.write(self.driver.settings(self.model.pin), self.namespace, self.model.owned_by(file))
        self._expect(self._run("lock", "-f", repository.file, *flags), 0)
        self._expect(self._run("render", "-f", repository.file, "--output-dir", repository.tree), 0)
        return repository

    def _publish(self, swapped=()):
        """Give the user the catalog, and the cluster the same one but for what is `swapped`."""
        editions = dict.fromkeys(self.model.broken, BROKEN)
        self.driver.publish(self.model.heads, editions, editions | dict.fromkeys(swapped, SWAPPED))

    def _run(self, *words):
        result = program.run(*words)
        self._record([result])
        return result

    def _record(self, results):
        for result in results:
            self._log("transcript.txt", result)
            self._note(promises.discretion(f"the output of {result.words[0]}", result.out + result.err))

    def _log(self, name, line):
        with (self.folder / name).open("a") as file:
            print(line, file=file)

    # Judging.

    def _expect(self, result, status):
        if result.status != status:
            self._note(promises.requirements(self.workloads.now()), stop=False)
            what = f"{result.words[0]} exits {result.status} ({result.code}) where {status} is due"
            self._note([Breach("P7", what)])

    def _check_started(self):
        started = self.workloads.started()
        let_in = self.driver.admitted() | {workload.release for workload in started}
        self._note(
            [
                *promises.let_in(let_in, self._allowed, "asked for"),
                *promises.first_pods(started, self._configs),
            ]
        )
        return let_in

    def _check_at_rest(self):
        deadline = time.monotonic() + PATIENCE
        while True:
            running = self.workloads.now()
            open_ends = list(promises.agreement(self.model, running))
            open_ends += [Breach("P7", what) for what in self.driver.loose_ends(self.model)]
            self._check_started()
            if set(open_ends) <= self.breaches.keys() or time.monotonic() > deadline:
                break
            time.sleep(0.2)
        self._note(
            [*promises.requirements(running), *promises.data(self.cluster, self._made.values()), *open_ends]
        )
        self._note(promises.secrecy(self.driver.widely_readable()))
        if self.model.gated:
            self._note(promises.records(self.model, self.driver.last_allowed()))
        if self.taken[-1]["do"] == "configure":
            self._run(
                "doctor", "-n", self.namespace, *self.driver.flags(), "--dump", self.folder / "dump.yaml"
            )
            self._note(promises.discretion("a dump", (self.folder / "dump.yaml").read_text()))
            (self.folder / "dump.yaml").unlink()
        for package in running.keys() - self._made.keys():
            self._made[package] = self.cluster.create(catalog.custom_resource(package, "default"))
        self.most_operators = max(self.most_operators, len(running))

    def _note(self, breaches, stop=True):
        breaches = list(breaches)
        for breach in breaches:
            if breach not in self.breaches:
                self.breaches[breach] = len(self.taken)
                self._log("transcript.txt", f"!! {breach}")
        if stop and any(breach.derails for breach in breaches):
            raise DerailedError


def _starting_configs(step, before, after):
    """By package, the configs that a pod may start with during the step.

    An operator whose Subscription is deleted may lose its config, and so may any where nothing holds OLM.
    """
    if not (before.gated and after.gated):
        return {}
    return {
        package: {operator.config, before.operators.get(package, operator).config}
        for package, operator in after.operators.items()
        if package != step.get("recreate")
    }


def _shown(result):
    document = result.json
    steps = [step for namespace in document.get("namespaces", []) for step in namespace["steps"]]
    names = [bundle["name"] for step in steps for bundle in step["bundles"]]
    names += [name.partition("/")[2] for name in document.get("approved", [])]
    return set(map(Release.named, names))
