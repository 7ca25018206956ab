"""The login for a registry, from the files and helpers that Docker and podman use."""

import base64
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kubectl_olm.cluster.network import read_credential
from kubectl_olm.errors import UsageError
from kubectl_olm.model.objects import dig
from kubectl_olm.progress import standing_back

HELPER_SECONDS = 60  # A keychain may ask for a password.
RUN_FOLDER = Path("/run/containers")
_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")


@dataclass(frozen=True)
class Login:
    origin: str  # A sentence that says where it came from, or why there is none.
    username: str = ""
    password: str = field(default="", repr=False)
    identity_token: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        return bool(self.username or self.password or self.identity_token)


def find_login(registry: str, repository: str) -> Login:
    """Return the login in the first file that has one for this repository."""
    files = _auth_files()
    notes = [f"no login for {registry} is in {', '.join(map(str, files))}"]
    for file in files:
        login = _login_in(file, registry, repository)
        if login:
            return login
        if login is not None:  # A broken helper must not keep anyone from a public image.
            notes.append(login.origin)
    return Login("; ".join(notes))


def _auth_files() -> list[Path]:
    """Return the files that may hold a login, in opm's order."""
    env, home = os.environ, Path.home()
    # Where podman logs in to with no session, as under sudo, cron or su.
    sessionless = sys.platform == "linux" and RUN_FOLDER / str(os.getuid()) / "auth.json"
    files = [
        env.get("REGISTRY_AUTH_FILE"),
        Path(env.get("DOCKER_CONFIG") or home / ".docker", "config.json"),
        Path(session, "containers", "auth.json") if (session := env.get("XDG_RUNTIME_DIR")) else sessionless,
        Path(env.get("XDG_CONFIG_HOME") or home / ".config", "containers", "auth.json"),
    ]
    return [Path(file) for file in files if file]


def _login_in(file: Path, registry: str, repository: str) -> Login | None:
    try:
        config = json.loads(read_credential(file).strip() or b"{}")
        if helper := dig(config, "credHelpers", registry):
            return _ask_helper(helper, registry, file)
        if login := _stored(dig(config, "auths") or {}, f"{registry}/{repository}", file):
            return login
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return Login(f"{file} cannot be read: {error.strerror}")
    except (ValueError, TypeError, AttributeError):  # Never quoted: the text may hold a secret.
        message = f"{file} is not a credential file: it must be JSON, with each auth in base64"
        raise UsageError("bad-credential-file", message, "mend it, or remove it and log in again") from None
    helper = dig(config, "credsStore")
    return _ask_helper(helper, registry, file) if helper else None


def _stored(auths: dict[str, Any], image: str, file: Path) -> Login | None:
    matching = [key for key in auths if f"{image}/".startswith(f"{_scope(key)}/") and auths[key]]
    if not matching:
        return None
    key = max(matching, key=lambda key: len(_scope(key)))
    entry = auths[key]
    username, _, password = base64.b64decode(entry.get("auth") or "").decode().rstrip("\r\n").partition(":")
    return Login(
        f"the login is that of {key} in {file}",
        username or entry.get("username") or "",
        password or entry.get("password") or "",
        entry.get("identitytoken") or "",
    )


def _scope(key: str) -> str:
    """Return what a key of `auths` covers. Docker writes some as URLs, whose path means nothing."""
    _, is_url, rest = key.rpartition("://")
    host, _, path = rest.partition("/")
    return f"{'docker.io' if host in _DOCKER_HUB else host}/{'' if is_url else path}".rstrip("/")


def _ask_helper(helper: str, registry: str, file: Path) -> Login:
    program = f"docker-credential-{helper}"
    server = "https://index.docker.io/v1/" if registry in _DOCKER_HUB else registry
    who = f"{program}, which {file} names,"
    try:
        with standing_back():
            run = subprocess.run(
                [program, "get"],
                input=server.encode(),
                capture_output=True,
                timeout=HELPER_SECONDS,
                check=True,
            )
        answer = json.loads(run.stdout)
        username, secret = str(answer["Username"]), str(answer["Secret"])
    except FileNotFoundError:
        return Login(f"{who} is not on PATH")
    except (OSError, subprocess.SubprocessError, ValueError, KeyError, TypeError):
        return Login(f"{who} gave none")
    origin = f"the login is from {who.removesuffix(',')}"
    if username == "<token>":
        return Login(origin, identity_token=secret)
    return Login(origin, username, secret)
