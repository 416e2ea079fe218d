"""A script that runs one ConnectX file as Kaggle does, and answers a line of JSON for each it reads."""

import inspect
import json
import operator
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Struct(dict[str, Any]):
    """Kaggle's agents read fields both as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def load(path: Path) -> Callable[..., Any]:
    """The agent is the last callable that the file defines."""
    sys.path.append(str(path.parent))
    names: dict[str, Any] = {}
    exec(compile(path.read_bytes(), path, "exec"), names)
    agent: Callable[..., Any] = [value for value in names.values() if callable(value)][-1]
    return agent


def serve(path: Path) -> None:
    # The agent may print or read as it likes, so the conversation moves to private copies of the pipes.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    print("ready", file=replies, flush=True)
    agent = None
    for request in requests:
        reply: dict[str, Any]
        try:
            agent = agent or load(path)
            arguments = [Struct(part) for part in json.loads(request)]
            action = agent(*arguments[: agent.__code__.co_argcount if inspect.isfunction(agent) else 2])
            whole = hasattr(action, "__index__") and not isinstance(action, bool)
            reply = {"action": operator.index(action) if whole else repr(action)[:100]}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"[:200]}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
