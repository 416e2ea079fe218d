"""A command line: its options, which Hydra's own parser reads, and its settings in Hydra's grammar."""

import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NoReturn

from hydra._internal.utils import get_args_parser
from omegaconf import MISSING

from c4rl.cli.config import text
from c4rl.errors import UserError, brief, suggest
from c4rl.settings import commands, evaluation, training
from c4rl.settings.fields import Settings
from c4rl.system.folders import user_path

CONFIGS = Path(str(resources.files("c4rl.configs")))
_KINDS: dict[str, type[Settings]] = vars(commands) | vars(evaluation) | vars(training)
_SWEEP_FUNCTION = re.compile(r"(choice|glob|range|sort|shuffle|tag)\(")


class CommandLine:
    def __init__(self, command: str, words: Sequence[str]) -> None:
        self.command, self.words, parser = command, words, get_args_parser()
        parser.error = self._refuse  # type: ignore[method-assign]
        self.options = options = parser.parse_intermixed_args(words)
        if options.experimental_rerun:
            self._refuse("--experimental-rerun is not supported, as a run is continued by its run_dir")
        if options.package and not options.cfg:
            raise UserError("--package chooses what --cfg shows; add --cfg job")
        if options.multirun and command != "train":
            raise UserError(f"only c4rl train can sweep; run c4rl {command} once for each value")
        folder = options.config_dir or options.config_path
        self.config_dir = user_path(folder).resolve() if folder else None
        if self.config_dir and not self.config_dir.is_dir():
            raise UserError(f"--config-dir: there is no folder {self.config_dir}")
        name = options.config_name or (options.config_path and command)
        self.primary = self._find(name) if name else None  # the user's own primary config
        self.kind = _KINDS[f"{command.title()}Settings"]
        defaults = self.kind.from_dict({"game": {}} if "game" in self.kind.__dataclass_fields__ else {})
        self.defaults, self._types = defaults.to_dict(), {key: spec.type for key, _, spec in defaults.walk()}
        self.overrides = [] if options.shell_completion else [*map(self._override, options.overrides)]

    def groups(self, *, users_too: bool = True) -> dict[str, list[str]]:
        """The config groups of this command and in the user's folder, with the files in each."""
        pattern = "*" if self.command == "train" else "game"
        files = [*CONFIGS.glob(f"{pattern}/*.yaml")] if "game" in self.defaults else []
        files += self.config_dir.glob("*/*.yaml") if self.config_dir and users_too else []
        names = sorted({file.parent.name for file in files})
        return {name: sorted({file.stem for file in files if file.parent.name == name}) for name in names}

    def _override(self, word: str) -> str:
        """A setting as it was typed, in Hydra's grammar."""
        if "=" not in word and not word.startswith("~"):
            fix = "settings are written key=value, with quotes around spaces, as in 'out=my folder'"
            self._refuse(f"cannot read {brief(word)}: {fix}")
        key, value, leaves = key_of(word), word.partition("=")[2], self._types
        sections = {name.rpartition(".")[0] for name in leaves if "." in name}
        if any(f"{key}.".startswith(f"{name}.") for name in leaves if leaves[name] == dict[str, Any]):
            return word if word.startswith("~") else f"++{key}={value}"
        if key not in leaves:
            if not is_hydras(key) and re.split("[@/]", key)[0] not in {*self.groups(), *sections}:
                nested = " or ".join(name for name in leaves if name.endswith(f".{key}"))
                hint = f"did you mean {nested}?" if nested else suggest(key, [*leaves, *self.groups()])
                if "?" not in hint:
                    self._refuse(f"unknown setting {brief(key)}")
                raise UserError(f"unknown setting {brief(key)}; {hint}")
            return word.lstrip("+") if key in self.groups(users_too=False) else word  # ours need no +
        if word.startswith("~"):
            return f"{key}={MISSING}"
        is_swept = self.options.multirun and ("," in value or _SWEEP_FUNCTION.match(value))
        is_list_of_names = "." in key and "," in value  # a name of code has no comma
        if leaves[key] in (str, str | None, tuple[str, ...]) and not (is_swept or is_list_of_names):
            read = text.read_list if leaves[key] == tuple[str, ...] else text.read_text
            value = text.in_grammar(read(text.keep_stray_dollars(value, [*leaves, *sections])))
        return f"{key}={value}"

    def _find(self, name: str) -> Path:
        name = f"{name.removesuffix('.yaml')}.yaml"
        folders = [self.config_dir] if self.config_dir else [CONFIGS, Path.cwd()]
        for folder in folders:
            if (folder / name).is_file():
                return folder / name
        raise UserError(f"--config-name: there is no {name} in {folder}; name its folder with --config-dir")

    def _refuse(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see c4rl {self.command} --help")


def key_of(override: str) -> str:
    return override.lstrip("+~").partition("=")[0]


def is_hydras(override: str) -> bool:
    return key_of(override).startswith(("hydra.", "hydra/"))
