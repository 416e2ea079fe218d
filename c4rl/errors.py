"""What a user is told: one exception for mistakes that they can put right, one logger, and progress."""

import logging
import re
import shlex
import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches

logger = logging.getLogger("c4rl")
Progress = Callable[[str, int, int], None]  # hears a task's title, the count that is done, and the total
Counts = Callable[[int, int], None]  # the same, for a task that has its title


class UserError(ValueError):
    """Its message names the cause and the fix; the commands print it without a traceback."""


class Diverged(FloatingPointError):
    """A network's numbers have grown past use."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else all of them."""
    names = list(known)
    nearest = get_close_matches(word, names, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(names)}"


def brief(text: object, limit: int = 60) -> str:
    """Quote a user's text for a one-line message."""
    quoted = repr(text)
    return quoted if len(quoted) <= limit else quoted[: limit - 4] + "...'"


def argument(key: str, value: object) -> str:
    """A setting for a message to advise, quoted as this system's shell needs."""
    return shell_word(f"{key}={value}")


def shell_word(word: object) -> str:
    """For a POSIX shell, or for cmd.exe, which knows only double quotes and expands %NAME% even in them."""
    text = str(word)
    if sys.platform != "win32":
        return shlex.quote(text)
    if re.fullmatch(r"[\w@+=:./\\-]+", text):
        return text
    parts = [re.sub(r'(\\+)(?="|\Z)', r"\1\1", part).replace('"', '""') for part in text.split("%")]
    return "^%".join(f'"{part}"' if part else "" for part in parts) or '""'


def first_line(error: BaseException) -> str:
    """An exception from foreign code, in one line."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:200]}" if lines else type(error).__name__
