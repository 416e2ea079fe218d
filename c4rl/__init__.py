"""AlphaZero for Connect Four, graded by an exact solver.

`__init__.pyi` lists the public names. They load on first use, so that importing the package costs neither
torch nor numba.
"""

import sys

# `python -m c4rl` puts the current folder first on the path. See system/imports.py for why it must not stay.
if sys.argv[0] == "-m" and sys.orig_argv[-len(sys.argv)] in ("c4rl", "-mc4rl") and not sys.flags.safe_path:
    del sys.path[0]

from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_root = Path(__file__).parent.parent


class _Checkout:
    """Finds c4rl.configs and c4rl.envs in the folders beside this package, ahead of any installed copy."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in ("c4rl.configs", "c4rl.envs"):
            return None
        return spec_from_file_location(name, _root / name.removeprefix("c4rl.") / "__init__.py")


if (_root / "configs" / "train.yaml").is_file() and (_root / "pyproject.toml").is_file():
    sys.meta_path.insert(0, _Checkout())
