"""Text settings, such as paths and moves, between the command line and Hydra.

They are quoted for Hydra here, so that the user need not, and `moves=4453` is no number. Of Hydra's
syntax only `${...}` is left, and `\\${` stands for those two characters.
"""

import os
import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import MISSING

from c4rl.errors import UserError, logger
from c4rl.system.folders import user_path

_OPENING = re.compile(r"(\\*)\$\{")
_UNESCAPED = re.compile(r"(?<!\\)((?:\\\\)*)\$\{(?=([^{}]*)(\}?))")
_LIST_ITEM = re.compile(r"""\s*(".*?"|'.*?'|(?:\$\{[^}]*\}|[^,])+?)\s*(?:,|\Z)""", re.DOTALL)


def read_text(value: str) -> str | None:
    return None if value == "null" else _unquoted(value)


def read_list(value: str) -> list[str]:
    """`[a,b]` and `a,b` are lists, unless the whole of it is one path or one command."""
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    elif value.startswith(("ugi:", "kaggle:")) or _exists(value) or _exists(value.rpartition("@")[0]):
        return [value]
    return [_unquoted(item) for item in _LIST_ITEM.findall(value)]


def keep_stray_dollars(text: str, keys: Collection[str]) -> str:
    """Escape each `${` that opens neither one of the `keys` nor a resolver, as in `${now:%H}`."""

    def settle(found: re.Match[str]) -> str:
        backslashes, name, is_closed = found.groups()
        is_key = any(f"{name.strip().lstrip('.')}.".startswith(f"{key}.") for key in keys)
        if ":" in name or name.endswith("$") or (is_key and is_closed):
            return found[0]
        if is_closed:
            if alike := [key for key in keys if key.endswith(f".{name}")] or get_close_matches(name, keys):
                raise UserError(f"${{{name}}} names no setting; did you mean ${{{alike[0]}}}?")
            logger.warning(f"${{{name}}} names no setting, so it stays as it is written.")
        return str(escaped(backslashes + "${"))

    return _UNESCAPED.sub(settle, text)


def escaped(value: Any, hidden: Collection[str] = ()) -> Any:
    """Text, or nested values, that come through interpolation as they are.

    `hidden` texts are left unset. A saved run's names of code are, so that none passes for the user's choice.
    """
    if isinstance(value, dict):
        return {key: escaped(item, hidden) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [escaped(item, hidden) for item in value]
    if isinstance(value, str):
        return MISSING if value in hidden else _OPENING.sub(lambda found: 2 * found[1] + "\\${", value)
    return value


def in_grammar(text: str | list[str] | None) -> str:
    """As a value in Hydra's grammar. Interpolations in it stay alive."""
    if isinstance(text, list):
        return f"[{','.join(map(in_grammar, text))}]"
    return "null" if text is None else QuotedString(text, Quote.single).with_quotes()


def quoted(text: str) -> str:
    """Exactly this text, as a value in Hydra's grammar."""
    return in_grammar(escaped(text))


def _unquoted(text: str) -> str:
    """Users of Hydra are used to quoting a second time, inside the shell's quotes."""
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _exists(text: str) -> bool:
    path = _OPENING.sub(lambda found: found[1][: len(found[1]) // 2] + "${", text)
    return bool(path) and os.path.exists(user_path(path))  # noqa: PTH110 (never raises)
