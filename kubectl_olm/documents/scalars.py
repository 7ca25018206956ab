"""What an unquoted scalar means to Go's YAML 1.1, which opm and Kubernetes use."""

import math
import re

Scalar = str | int | float | bool | None

WORDS: dict[str, Scalar] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
NUMBER_STARTS = "0123456789+-."

_INTEGER = re.compile(r"[-+]?(?:0x[0-9a-f]+|0b[01]+|0o[0-7]+|(0[0-7]*)|[1-9][0-9]{0,19})", re.I | re.A)
_SIGNED_BITS = re.compile(r"0b[-+][01]{1,63}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
_STRAY_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")


class Plain(str):
    """The text of an unquoted scalar that YAML would take for a number or a boolean, or of a blank field."""

    __slots__ = ()


def resolve(text: str) -> Scalar:
    """Dates, times and `1:30` stay text, as does a number too large for Go."""
    if text in WORDS:
        return WORDS[text]
    if text[0] not in NUMBER_STARTS or (text[0] == "." and _STRAY_UNDERSCORE.search(text)):
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if integer[1] else 0)
        if -(2**63) <= number < 2 ** (63 if digits[0] == "+" else 64):
            return number
    if _SIGNED_BITS.fullmatch(digits):
        return int(digits[2:], 2)
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def as_key(value: str | int | float | bool) -> str:
    """JSON has only text for keys."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
