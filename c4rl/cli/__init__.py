"""The `c4rl` command. Each subcommand is a module here with `run(settings)`, imported when it is used."""

import gc
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from c4rl import __version__
from c4rl.errors import UserError, brief, logger, suggest
from c4rl.system.imports import comes_from_users_code, forget_current_folder

COMMANDS = {
    "train": "learn to play by self-play",
    "evaluate": "grade agents against the solver and each other",
    "compare": "tell whether a change helped, from runs with several seeds",
    "prove": "prove a win or a draw, with an agent as the guide",
    "verify": "check a proof",
    "solve": "print exact scores for a list of positions",
    "analyze": "explain a position, or review a game",
    "data": "write an agent's games as arrays",
    "suite": "make sets of solved test positions",
    "play": "play against an agent in the terminal",
    "serve": "play and study on a board in the browser",
    "engine": "speak UGI on standard input and output",
    "export": "write a player file, an ONNX model or a Kaggle submission",
}
MISTAKE, INTERRUPTED = 2, 130  # exit codes


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if arguments[:1] in ([], ["-h"], ["--help"], ["help"]):
        listing = "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items())
        print(f"usage: c4rl COMMAND [key=value ...]\n\n{listing}\n")
        print("`c4rl COMMAND --help` lists a command's settings.")
        return 0
    if arguments == ["--version"]:
        print(f"c4rl {__version__}")
        return 0
    forget_current_folder()
    escape_unprintable()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler := logging.StreamHandler())
    previous = signal.getsignal(signal.SIGTERM)
    if not callable(previous):  # a launcher's own handler stays
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    try:
        code = _run(*arguments)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # as in `c4rl solve | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (UserError, OSError) as error:
        if isinstance(error, OSError) and comes_from_users_code(error):
            raise
        print(f"c4rl: {error}", file=sys.stderr)
        return MISTAKE
    except MemoryError:
        print("c4rl: out of memory; use smaller settings, or raise the memory limit", file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt:
        print("\nc4rl: interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        logger.removeHandler(handler)
        signal.signal(signal.SIGTERM, previous)


def escape_unprintable() -> None:
    """Output in a narrow encoding writes the characters that it lacks as escapes, as standard error does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _run(command: str, *arguments: str) -> int:
    from c4rl.cli.config import composing, describe, single_run
    from c4rl.cli.config.arguments import CommandLine

    if command in ("-sc", "--shell-completion"):
        print(describe.completion(*arguments), end="")
        return 0
    if command not in COMMANDS:
        raise UserError(f"there is no command {brief(command)}; {suggest(command, COMMANDS)}")
    line = CommandLine(command, arguments)
    with composing.explaining():
        if not line.options.multirun and composing.Composer(line).asks_for_sweep():
            line = CommandLine(command, ["--multirun", *arguments])
        options = line.options
        if options.help or options.cfg == "job":
            print(describe.help_text(line) if options.help else describe.config_text(line))
            return 0
        if options.cfg or options.info or options.hydra_help or options.shell_completion:
            print(describe.hydras_report(line), end="")
            return 0
        if options.multirun:
            return int(importlib.import_module("c4rl.cli.config.sweep").Sweep(line).run())
        settings = single_run.settings_of(line)
    gc.disable()  # torch and numba make a million objects that last, and collecting would walk them in vain
    try:
        module = importlib.import_module(f"c4rl.cli.commands.{command}")
        gc.freeze()
    finally:
        gc.enable()
    return int(module.run(settings) or 0)
