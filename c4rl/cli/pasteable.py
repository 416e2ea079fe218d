"""Commands for the user to paste: into a POSIX shell, or into cmd.exe on Windows."""

import os
import re
import shutil
import sys
from pathlib import Path

from c4rl.agents.specs import path_spec
from c4rl.cli.config.text import escaped, quoted
from c4rl.errors import shell_word


def c4rl_command(*words: str) -> str:
    program = _installed("c4rl")
    return _joined(*([program] if program else [sys.executable, "-m", "c4rl"]), *words)


def train_command(*words: str) -> str:
    """Under torchrun, it starts as many processes as there are now."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return c4rl_command("train", *words)
    options = "--nproc-per-node {LOCAL_WORLD_SIZE}"
    if os.environ["GROUP_WORLD_SIZE"] != "1":
        options += " --nnodes {GROUP_WORLD_SIZE} --node-rank {GROUP_RANK}"
        options += " --master-addr {MASTER_ADDR} --master-port {MASTER_PORT}"
    program = _installed("torchrun") or "torchrun"
    return _joined(program, *options.format_map(os.environ).split(), "-m", "c4rl", "train", *words)


def tensorboard_command(folder: Path) -> str:
    return _joined(_installed("tensorboard") or "tensorboard", "--logdir", path_spec(folder))


def path_setting(key: str, *paths: Path) -> str:
    """A word that sets `key` to this path, whatever it is called, or to a list of paths that exist."""
    texts = [escaped(path_spec(path)) for path in paths]
    return f"{key}={texts[0]}" if len(texts) == 1 else f"{key}=[{','.join(map(_list_item, texts))}]"


def override_setting(key: str, path: Path) -> str:
    """The same where Hydra's grammar applies, as it does in a sweep."""
    spec = path_spec(path)
    if not re.fullmatch(r"[\w./-]+", spec, re.ASCII):
        return f"{key}={quoted(spec)}"
    return f"{key}={spec}" if "/" in spec else f"{key}=./{spec}"  # with a slash, it is no number


def _list_item(text: str) -> str:
    if not re.search(r"[,\s]", text):
        return text
    return f'"{text}"' if re.search(r"'\s*,", text) else f"'{text}'"


def _joined(*words: str) -> str:
    return " ".join(map(shell_word, words))


def _installed(name: str) -> str | None:
    """How to call a program of this environment, which need not be activated."""
    found = shutil.which(name, path=Path(sys.executable).parent)
    if found is None:
        return None
    if found == shutil.which(name):
        return name
    is_below = Path.cwd() in Path(found).parent.parents
    return os.path.relpath(found) if is_below else found
