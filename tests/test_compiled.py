import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import c4rl
from c4rl.compiled.rows import list_positives


def test_positives_are_listed_in_order_for_every_pattern_of_eight():
    signs = np.unpackbits(np.arange(256, dtype=np.uint8)).astype(np.float32)
    values = (signs - (np.arange(len(signs)) % 2) / 2) * np.arange(1, len(signs) + 1)  # zeros and negatives
    for row in [*values.astype(np.float32).reshape(-1, 64), np.ones(64, np.float32)]:
        indices, positive = np.full(72, -1, np.int32), np.zeros(72, np.float32)
        count = list_positives(row, indices, positive)
        assert indices[:count].tolist() == np.flatnonzero(row > 0).tolist()
        assert positive[:count].tolist() == row[row > 0].tolist()
        assert (indices[64:] == -1).all()


def test_the_kernel_cache_is_reused_until_a_helper_in_another_file_changes(tmp_path):
    shutil.copytree(
        Path(c4rl.__file__).parent, tmp_path / "c4rl", ignore=shutil.ignore_patterns("__pycache__")
    )
    script = "import logging, c4rl; logging.basicConfig(level='INFO'); print(c4rl.Position().legal_actions())"

    def run():
        environment = os.environ | {"C4RL_CACHE": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.stdout.strip(), "Compiling" in done.stderr

    assert run() == ("[0, 1, 2, 3, 4, 5, 6]", True)
    assert run() == ("[0, 1, 2, 3, 4, 5, 6]", False)
    helper = tmp_path / "c4rl" / "game" / "bitboard.py"
    helper.write_text(helper.read_text().replace("    return columns\n", "    return columns & 3\n"))
    assert run() == ("[0, 1]", True)


def test_a_helper_that_python_calls_is_compiled_once(tmp_path):
    script = (
        "import logging; logging.basicConfig(level='INFO')\n"
        "from c4rl.compiled.bits import shift_right; print(shift_right(7, 1))"
    )
    environment = os.environ | {"C4RL_CACHE": str(tmp_path)}
    runs = [
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
        for _ in range(2)
    ]
    assert [(run.stdout, "Compiling" in run.stderr) for run in runs] == [("3\n", True), ("3\n", False)]
