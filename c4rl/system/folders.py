"""Where things go on disk, and how to put them there safely."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".partial"  # the suffix of a file that is still being written
_REPLACE_RETRIES = 40 if os.name == "nt" else 0  # Windows cannot replace a file while a reader has it open
_RETRY_SECONDS = 0.05


def cache_home() -> Path:
    """For things that can be made again: compiled kernels and generated suites. It may be read-only."""
    home = os.environ.get("XDG_CACHE_HOME") or user_path("~/.cache")
    return user_path(os.environ.get("C4RL_CACHE") or Path(home, "c4rl")).absolute()


def user_path(text: str | Path) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, it takes an unknown `~name` as it stands."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def dated_folder(kind: str) -> Path:
    """A new name under runs/, even for commands that start in the same second."""
    return Path("runs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{kind}_{secrets.token_hex(2)}")


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write a file so that a reader, or a crash, sees the whole old one or the whole new one."""
    writer = secrets.token_hex(4)  # machines that share a disk may have the same process id
    partial = path.with_name(f".{path.name[:50]}.{writer}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:  # which would name no file, or the hidden one
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()
    with suppress(OSError):  # not every system can sync a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_file(path: Path, content: str | bytes | memoryview) -> None:
    """Replace a file atomically."""
    with atomic_write(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def _replace(new: Path, old: Path) -> None:
    for _ in range(_REPLACE_RETRIES):
        with suppress(PermissionError):
            new.replace(old)
            return
        time.sleep(_RETRY_SECONDS)
    new.replace(old)
