"""Where files are: those that ship with the package, and those that a user names."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds the folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "schemas").is_dir() else _PACKAGE.parent

SCHEMAS = _ROOT / "schemas"
CATALOGS = _ROOT / "catalogs"


def typed_path(text: str | Path) -> Path:
    """Expand a leading ~, which no shell does in --flag=~/folder, or in a file."""
    return Path(os.path.expanduser(text))  # noqa: PTH111  Path's raises for an unknown user.
