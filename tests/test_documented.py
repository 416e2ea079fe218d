"""What the README, the docs and the examples show is there: their names, their members and their commands."""

import ast
import dis
import inspect
import pkgutil
import re
import shlex
import textwrap
from pathlib import Path
from typing import get_type_hints

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from c4rl.cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/**/*.py"))
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
DOTTED = re.compile(r"(?<![\w./-])c4rl(?:\.\w+)+")
CALL = re.compile(r"`([\w.]+)(?:\(([^`]*)\))?`")


def read(file):
    return file.read_text(encoding="utf-8")


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", read(page), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in found]


def imported(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "c4rl":
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("file", PAGES + EXAMPLES, ids=lambda file: str(file.relative_to(ROOT)))
def test_python_parses_and_its_names_resolve(file):
    sources = [read(file)] if file.suffix == ".py" else blocks(file, "python")
    for name in {*DOTTED.findall(read(file)), *(name for source in sources for name in imported(source))}:
        pkgutil.resolve_name(name)


def members_of(kind):
    """A class's attributes, its fields, and the attributes that its methods assign."""
    ours = [vars(each) for each in kind.__mro__ if each.__module__.split(".")[0] == "c4rl"]
    methods = [member for each in ours for member in each.values() if inspect.isfunction(member)]
    assigned = (step.argval for each in methods for step in dis.Bytecode(each) if step.opname == "STORE_ATTR")
    return {*dir(kind), *getattr(kind, "__dataclass_fields__", ()), *assigned}


def assert_takes(function, arguments):
    """The arguments exist. Those before a `*` may be given by position, in the order that is listed."""
    by_position, by_name = (re.findall(r"\w+", part) for part in arguments.partition("*")[::2])
    function = function.__init__ if isinstance(function, type) else getattr(function, "py_func", function)
    taken = {name: each for name, each in inspect.signature(function).parameters.items() if name != "self"}
    positional = [name for name, each in taken.items() if each.kind != inspect.Parameter.KEYWORD_ONLY]
    assert by_position == positional[: len(by_position)] and set(by_name) <= taken.keys(), function


@pytest.mark.parametrize(
    "section",
    re.findall(r"^### (.*?)(?=^##|\Z)", REFERENCE, re.DOTALL | re.MULTILINE),
    ids=lambda text: CALL.match(text)[1],
)
def test_the_reference_lists_real_members_and_arguments(section):
    name, arguments = CALL.match(section).groups()
    owner = pkgutil.resolve_name(name)
    if arguments:
        assert_takes(owner, arguments)
    listed = [
        call for cell in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE) for call in CALL.findall(cell)
    ]
    if listed:
        owner = owner if isinstance(owner, type) else get_type_hints(owner)["return"]
        assert {member for member, _ in listed} - members_of(owner) == set()
        for member, arguments in listed:
            if arguments:
                assert_takes(getattr(owner, member), arguments)


def test_the_reference_has_every_public_name():
    table = read(ROOT / "docs" / "architecture.md").partition("## Public names")[2].partition("\n## ")[0]
    rows = [re.findall(r"`([\w.]+)`", row) for row in table.splitlines() if row.startswith("| `c4rl")]
    public = {f"{module}.{name}" for module, *names in rows for name in names}
    assert len(public) > 30 and public - set(DOTTED.findall(REFERENCE)) == set()


def commands_in(file):
    """The words after `c4rl`, or after a script that stands for a command, in each line for a shell."""
    if file.suffix == ".py":
        script = ast.get_docstring(ast.parse(read(file)))
    else:
        quoted = re.findall(r"`(c4rl \w+ [^`\n]*)`", read(file))
        whole = [line for line in quoted if not re.search(r"\.\.\.|=( |$)", line)]  # not `c4rl solve file=`
        script = "\n".join(blocks(file, "sh") + whole)
    for name, value in re.findall(r'^(\w+)="(.*)"$', script, re.MULTILINE):
        script = script.replace(f"${name}", value)
    start = rf"(?:^|[ /])(?:c4rl ({'|'.join(COMMANDS)})|(train|evaluate)\.py) (.*)"
    for command, script_name, rest in re.findall(start, script.replace("\\\n", " "), re.MULTILINE):
        words = shlex.split(rest, comments=True)
        end = next((index for index, word in enumerate(words) if word in ("|", ">", "<", "&&", "&")), None)
        yield command or script_name, *words[:end]


def one_job(words):
    """A sweep's last job. Its launcher may not be installed, and a glob is left at its default."""
    for word in words:
        if "=" not in word:
            yield from [word] if word not in ("--multirun", "-m") else []
        elif not word.startswith(("hydra/launcher", "hydra.launcher")):
            override = OverridesParser.create().parse_override(word) if re.search("[,(]", word) else None
            if not (override and override.is_sweep_override()):
                yield word
            elif "glob(" not in word:
                yield f"{word.partition('=')[0]}={list(override.sweep_iterator())[-1]}"


SHOWN = {words for file in PAGES + EXAMPLES for words in commands_in(file) if words[1:]}
# Hydra takes a tenth of a second over each, so a line that is part of a longer one is left to that.
COMMAND_LINES = sorted(words for words in SHOWN if not any(set(words) < set(other) for other in SHOWN))


def test_the_commands_are_found():
    assert len(COMMAND_LINES) > 40 and len({words[0] for words in COMMAND_LINES}) >= 10


@pytest.mark.parametrize("words", COMMAND_LINES, ids=" ".join)
def test_a_command_line_gives_valid_settings(cli, monkeypatch, words):
    reached = []
    monkeypatch.setattr(f"c4rl.cli.commands.{words[0]}.run", reached.append)
    done = cli(*(one_job(words) if {"--multirun", "-m"} & set(words) else words))
    assert (done.code, done.err) == (0, [])
    assert reached or {"--help", "--cfg"} & set(words)
