"""Reading a file that c4rl stored: it may be damaged, foreign, or from a later release."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from c4rl.errors import UserError, first_line

_DAMAGE = (ValueError, KeyError, TypeError, EOFError, RecursionError, zipfile.BadZipFile)


class Refused(UserError):
    """The file may be whole, but it cannot be used here."""


def check_format(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise Refused(f"{path} has format {version}, and this c4rl reads up to {newest}; upgrade c4rl")


@contextmanager
def reading(path: Path, kind: str, fix: str, *damage: type[Exception]) -> Iterator[None]:
    """Whatever makes no sense meanwhile is blamed on the file. `damage` adds the errors of its library."""
    try:
        yield
    except Refused:
        raise
    except _DAMAGE + damage as error:
        detail = first_line(error).removesuffix(" when allow_pickle=False")  # which must not read as advice
        why = error if isinstance(error, UserError) else f"damaged or foreign: {detail}"
        raise UserError(f"{path} is not a whole {kind} ({why}); {fix}") from None
