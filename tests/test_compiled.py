import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import c4rl
from c4rl.compiled import cache
from c4rl.compiled.bits import each_of
from c4rl.compiled.rows import list_positives
from c4rl.compiled.vectors import argmax, exp, precise, put, total, vector, where
from c4rl.compiled.words import Wide


def test_positives_are_listed_in_order_for_every_pattern_of_eight():
    signs = np.unpackbits(np.arange(256, dtype=np.uint8)).astype(np.float32)
    values = (signs - (np.arange(len(signs)) % 2) / 2) * np.arange(1, len(signs) + 1)  # zeros and negatives
    for row in [*values.astype(np.float32).reshape(-1, 64), np.ones(64, np.float32)]:
        units = np.full(72, 999, np.uint16)
        count = list_positives(row, units)
        assert units[:count].tolist() == np.flatnonzero(row > 0).tolist() and (units[64:] == 999).all()


def test_a_loop_over_a_set_meets_each_bit_in_order():
    listed = numba.njit(lambda bits: [index for index in each_of(bits)])  # noqa: C416
    for bits in (0, 1, 0b101100, 2**62 + 1, Wide(0), Wide(2**127 + 2**64 + 2**63 + 2)):
        assert listed(bits) == [index for index in range(128) if bits >> index & 1]


def test_vectors_compute_what_numpy_does():
    @numba.njit
    def compute(record, members):
        values = vector(record.values)
        put(record.single, 0, exp(values))
        put(record.double, 0, exp(precise(values)))
        return argmax(values, members), total(where(members, values, 0)), values > 0

    rng, record = (
        np.random.default_rng(0),
        np.zeros(1, [(name, "f4", 16) for name in ("values", "single", "double")])[0],
    )
    for members in rng.integers(1, 2**16, 50):
        values = record["values"] = rng.uniform(-50, 3, 16).astype(np.float32)
        inside = members >> np.arange(16) & 1 == 1
        best, inside_sum, positive = compute(record, members)
        assert best == np.where(inside, values, -np.inf).argmax()
        assert positive == (values > 0) @ 2 ** np.arange(16)
        assert inside_sum == pytest.approx(values[inside].sum(), abs=1e-3)
        np.testing.assert_allclose(record["single"], np.exp(values), rtol=1e-5)
        np.testing.assert_equal(record["double"], np.exp(np.float64(values)).astype(np.float32))


def test_the_kernel_cache_is_reused_until_a_helper_in_another_file_changes(tmp_path):
    package = shutil.copytree(
        Path(c4rl.__file__).parent, tmp_path / "c4rl", ignore=shutil.ignore_patterns("*.s*")
    )
    (package / "helper.py").write_text("from c4rl.compiled import inline\n@inline\ndef answer(): return 1")
    (package / "caller.py").write_text(
        "from c4rl import helper\nfrom c4rl.compiled import inline\n"
        "@inline\ndef ask(): return helper.answer()"
    )
    script = "import logging; logging.basicConfig(level='INFO'); from c4rl.caller import ask; print(ask())"
    script += "; import sys; print('numba.np.linalg' in sys.modules)"  # a part of the compiler

    def run():
        environment = os.environ | {"C4RL_CACHE": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return *done.stdout.split(), "Compiling" in done.stderr

    assert [run(), run()] == [("1", "True", True), ("1", "False", False)]
    (package / "helper.py").write_text((package / "helper.py").read_text().replace("1", "22"))
    assert run() == ("22", "True", True)


@pytest.mark.parametrize(
    "statement",
    [
        "from c4rl.outer.inner.helper import VALUE",
        "from c4rl.outer.inner.helper import *",
        "from c4rl.outer.inner import (\n    other,  # a comment\n    helper as renamed,\n)",
        "from c4rl.outer import inner",
        "from c4rl.outer import EXPORTED",
        "from c4rl import LAZY",
        "import os, c4rl.outer.inner.helper as renamed",
        "import c4rl.outer.inner.other",
        "from .inner import helper",
        "from ..outer.inner.helper import VALUE",
        "try:\n    import absent\nexcept ImportError:\n    from . import inner",
        "def make():\n    from c4rl.outer.inner.helper import VALUE",
    ],
)
def test_every_form_of_import_ties_a_kernel_to_its_helper(tmp_path, monkeypatch, statement):
    files = {
        "__init__.py": "",
        "__init__.pyi": "from .outer.inner.helper import VALUE as LAZY",
        "outer/__init__.py": "from c4rl.outer.inner.helper import VALUE as EXPORTED"
        * ("EXPORTED" in statement),
        "outer/caller.py": statement,
        "outer/inner/__init__.py": "",
        "outer/inner/other.py": "",
    }

    def digest(place, value):
        monkeypatch.setattr(cache, "_PACKAGE", package := tmp_path / place / "c4rl")
        (package / "outer/inner").mkdir(parents=True)
        for name, text in (files | {"outer/inner/helper.py": f"VALUE = {value}"}).items():
            (package / name).write_text(text)
        return cache.source_digest(package / "outer/caller.py")

    assert digest("first", 1) == digest("copy", 1) != digest("edited", 2)


def test_editing_how_positions_are_read_does_not_recompile_the_search(monkeypatch):
    package, source = Path(c4rl.__file__).parent, cache._source

    def digest_after_editing(name):
        def edited(path):
            return (b"", source(path)[1]) if path == package / name else source(path)

        monkeypatch.setattr(cache, "_source", edited)
        return cache.source_digest(package / "search/mcts.py")

    before = digest_after_editing("nothing.py")
    assert digest_after_editing("game/parsing.py") == before != digest_after_editing("game/moves.py")


def test_modules_of_one_name_have_folders_of_their_own():
    bases = list(Path(c4rl.__file__).parent.rglob("base.py"))
    assert len({cache._folder_for(each).name.rpartition("-")[0] for each in bases}) == len(bases) > 1
