"""A command line as kubectl users type it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from kubectl_olm.cli.commands import ALIASES, COMMANDS
from kubectl_olm.errors import UsageError, did_you_mean

CATALOG_VARIABLE = "KUBECTL_OLM_CATALOG"

# People put kubectl's global flags in an alias, so a command that has no use for one lets it pass.
_KUBECTL_SWITCH = re.compile(
    r"--(disable-compression|insecure-skip-tls-verify|match-server-version|warnings-as-errors)"
)
_KUBECTL_OPTION = re.compile(
    r"-[nsv]|--(as|as-group|as-uid|cache-dir|certificate-authority|client-certificate|client-key|cluster"
    r"|context|kubeconfig|kuberc|log-flush-frequency|namespace|profile|profile-output|request-timeout|server"
    r"|tls-server-name|token|user|v|vmodule)"
)
# Before the command, any other flag takes the next word as its value.
_SWITCHES = re.compile(rf"-[Ayh]|--(all-namespaces|yes|help|refresh|dry-run)|{_KUBECTL_SWITCH.pattern}")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def split_command(words: Sequence[str]) -> tuple[str, list[str]]:
    """Return the command's name, and all other words: flags may stand before it too."""
    for word in words:
        _check_encoding(word)
    if list(words) == ["--version"]:
        return "version", []
    places = list(_bare_places(words))
    if places and words[places[0]] == "help":
        return split_command([*words[places[0] + 1 :], "--help"])
    places = places[: 2 if places and words[places[0]] == "catalog" else 1]
    name = " ".join(words[place] for place in places)
    name = ALIASES.get(name, name)
    if name not in ("", "catalog", *COMMANDS):
        hints = did_you_mean(name, COMMANDS) or ("see them all with: kubectl olm --help",)
        raise UsageError("usage", f"there is no command {name!r}", *hints)
    return name, [word for place, word in enumerate(words) if place not in places]


def _check_encoding(word: str) -> None:
    """Refuse bytes that are no text, which Python hands us as surrogates, except in a file's name."""
    if re.search("[\udc80-\udcff]", word) and not any(map(os.path.lexists, (word, word.rpartition("=")[2]))):
        shown = os.fsencode(word).decode(errors="backslashreplace")
        hint = "check the encoding of your terminal or script"
        raise UsageError("usage", f"the argument {shown} is not UTF-8, and names no file", hint)


def _bare_places(words: Sequence[str]) -> Iterator[int]:
    is_value = False
    for place, word in enumerate(words):
        if not (is_value or word.startswith("-")):
            yield place
        is_value = (
            not is_value and bool(re.fullmatch(r"-\w|--[\w-]+", word)) and not _SWITCHES.fullmatch(word)
        )


def respelt(words: Sequence[str], takes_value: Mapping[str, bool]) -> Iterator[str]:
    """Respell kubectl's `-n=x`, `--yes=true` and bare `--dry-run` for typer, and drop flags to let pass.

    An empty value is refused. It is most often an unset variable, and would stand for the default or for `.`.
    """
    rest = iter(words)
    for word in rest:
        flag, value = split_flag(word)
        if flag == "--timeout" and flag not in takes_value:  # A command that waits for nothing but answers.
            flag = "--request-timeout"
        if word == "--":
            yield from (word, *rest)
        elif word == "--dry-run":
            yield "--dry-run=client" if takes_value.get(word) else word
        elif takes_value.get(flag):
            given = list(islice(rest, 1)) if value is None else [value]
            as_in_kubectl = _KUBECTL_OPTION.fullmatch(flag) and flag not in ("-n", "--namespace")
            if given == [""] and not as_in_kubectl:
                hint = "give it a value, or leave it out; if it comes from a variable, set that"
                raise UsageError("usage", f"{flag} is empty", hint)
            yield from (flag, *given)
        elif flag in takes_value and value and value.lower() in _BOOLEANS:
            yield from [flag] * _BOOLEANS[value.lower()]
        elif _KUBECTL_OPTION.fullmatch(flag):
            if value is None:
                next(rest, None)
        elif flag in takes_value or not _KUBECTL_SWITCH.fullmatch(flag):
            yield word


def split_flag(word: str) -> tuple[str, str | None]:
    """Split a flag from a value in the same word, as in `--output=json`, `-o=json` and `-ojson`."""
    joined = re.fullmatch(r"(--[\w-]+)=(.*)", word, re.DOTALL) or re.fullmatch(
        r"(-\w)(?=.)=?(.*)", word, re.DOTALL
    )
    return (joined[1], joined[2]) if joined else (word, None)


def asks_for(words: Sequence[str], output: str) -> bool:
    """Say whether `-o` names this format. A line that does not parse gets its error in it too."""
    return bool(re.search(rf"(^|\0)(-o[\0=]?|--output[\0=]){output}(\0|$)", "\0".join(words)))
