"""Write docs/commands.md from the commands' help: python3 dev.py run -m scripts.make_reference"""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from kubectl_olm.cli.commands import COMMANDS
from kubectl_olm.cli.parser import options_of, parser_of, spelling_of, usage_of

PAGE = Path(__file__).resolve().parents[1] / "docs/commands.md"
SHARED_BY = 3  # A flag that so many commands have is described once.
# Shared flags that always come together are a group. Its title is found by one of them.
GROUPS = {"--env": "Request", "--state": "Cluster", "--refresh": "Registry", "--yes": "Change"}
UNGROUPED = "Other"
# For these commands, a link to the guide takes the place of the help's examples.
GUIDES = {
    "plan": "resolution.md#plan---state-and-plan-package",
    "review": "review.md",
    "install": "installing.md#install",
    "upgrade": "installing.md#upgrade",
    "approve": "installing.md#approve",
    "list": "installing.md#see-what-runs",
    "outdated": "gitops.md#a-bump",
    "doctor": "troubleshooting.md",
    "uninstall": "installing.md#uninstall",
    "lock": "gitops.md",
    "render": "operators-file.md#the-tree",
    "import": "gitops.md#starting-from-what-runs",
    "validate": "validate.md",
    "catalog build": "authoring.md#templates",
    "catalog add": "authoring.md#add",
    "catalog diff": "authoring.md#review-a-change",
    "catalog push": "authoring.md#push",
    "mirror": "air-gaps.md",
    "preflight": "platform-upgrades.md",
}

INTRODUCTION = """\
# Commands

<!-- Written by scripts/make_reference.py from the help. Edit that, and run the script. -->

`kubectl olm COMMAND --help` prints the same text, with more examples. Flags may stand anywhere after `olm`,
and [shared flags](#shared-flags) are described at the end. A command ignores any global kubectl flag that it
has no use for, such as `--context` or `-v`. An empty value is refused, since it is most often an unset
variable, except for the connection flags, where it means what it does to kubectl."""

CLOSING = """\
## Exit codes

| Code | Meaning |
|---|---|
| 0 | Success |
| 1 | Unsatisfiable, invalid, unhealthy or refused |
| 2 | Bad usage, no kubeconfig, or a path that cannot be read or written |
| 3 | A cluster or registry is unreachable, denies access or has no OLM, or time ran out |
| 70 | A bug in the plugin |
| 130, 141 | Ctrl-C; the output pipe was closed |

`diff` and `--check` exit 1 only for a difference, and `catalog diff` only for a breaking change. If their
request is unsatisfiable, invalid or refused, they exit 2.

## Environment

| Variable | Meaning |
|---|---|
| `KUBECTL_OLM_CATALOG` | The catalogs to use where no `--catalog` or file names any, separated by commas |
| `KUBECTL_OLM_CACHE` | The folder of the cache |
| `KUBECTL_OLM_DEBUG` | If set, a bug is reported with its traceback |
| `KUBECONFIG`, `HTTPS_PROXY`, `NO_PROXY` | As in kubectl |
| `NO_COLOR` | If set, no colour on a terminal either |"""


class Flag(NamedTuple):
    name: str
    spelling: str
    help: str


def reference() -> str:
    flags = {name: list(_flags_of(name)) for name in COMMANDS}
    shared = _shared(flags)
    blocks = [INTRODUCTION, _table("Command", "Does", ((_link(name), COMMANDS[name]) for name in COMMANDS))]
    for name in COMMANDS:
        blocks += _section(name, flags[name], shared)
    blocks.append("## Shared flags")
    for title, members in shared.items():
        blocks += [f"### {title} flags", _flag_table([flag for flag in members if flag.help])]
        if of_kubectl := [f"`{flag.name}`" for flag in members if not flag.help]:
            blocks.append(_filled(f"As in kubectl: {', '.join(of_kubectl)}."))
    return "\n\n".join([*blocks, CLOSING]) + "\n"


def _shared(flags: dict[str, list[Flag]]) -> dict[str, list[Flag]]:
    """Return the shared flags by group. Of a flag with several meanings, only the most common is shared."""
    commands = defaultdict(list)
    for name, own in flags.items():
        for flag in own:
            commands[flag].append(name)
    together = defaultdict(list)
    for flag, names in commands.items():
        meanings = (other for other in commands if other.name == flag.name)
        if len(names) >= SHARED_BY and flag == max(meanings, key=lambda other: len(commands[other])):
            together[tuple(names)].append(flag)
    groups: dict[str, list[Flag]] = {title: [] for title in (*GROUPS.values(), UNGROUPED)}
    for members in together.values():
        groups[next((GROUPS[flag.name] for flag in members if flag.name in GROUPS), UNGROUPED)] += members
    return groups


def _flags_of(name: str) -> Iterator[Flag]:
    for option in options_of(parser_of(name)):
        yield Flag(max(option.opts, key=len), spelling_of(option), option.help or "")


def _section(name: str, flags: list[Flag], shared: dict[str, list[Flag]]) -> Iterator[str]:
    command = parser_of(name)
    text, _, examples = (command.help or "").partition("\nExamples:\n")
    yield f"## {name}"
    yield f"`{usage_of(name, command)}`" + (f" ([guide]({GUIDES[name]}))" if name in GUIDES else "")
    for paragraph in text.strip().split("\n\n"):
        yield f"```text\n{paragraph}\n```" if re.search(r"^ ", paragraph, re.M) else _escaped(paragraph)
    if name not in GUIDES:
        yield f"```sh\n{textwrap.dedent(examples).strip()}\n```"
    if own := [flag for flag in flags if not any(flag in members for members in shared.values())]:
        yield _flag_table(own)
    groups = [f"[{title}](#{title.lower()}-flags)" for title in GROUPS.values() if shared[title][0] in flags]
    others = [f"`{re.split('[ ,]', flag.spelling)[0]}`" for flag in shared[UNGROUPED] if flag in flags]
    if groups or others:
        yield _filled(f"Shared flags: {', '.join([*groups, *others])}.")


def _flag_table(flags: list[Flag]) -> str:
    return _table("Flag", "Meaning", ((f"`{flag.spelling}`", _escaped(flag.help)) for flag in flags))


def _table(left: str, right: str, rows: Iterable[tuple[str, str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"| {left} | {right} |", "|---|---|", *lines])


def _link(title: str) -> str:
    return f"[{title}](#{title.lower().replace(' ', '-')})"


def _escaped(text: str) -> str:
    """Help is plain text, but for what it has in backticks."""
    return re.sub(r"`[^`]*`|([<*\\])", lambda found: "\\" * bool(found[1]) + found[0], text)


def _filled(text: str) -> str:
    return textwrap.fill(text, 110, break_on_hyphens=False)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
