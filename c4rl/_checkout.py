"""Make `c4rl.configs` and `c4rl.envs` importable from a checkout, however the package was installed."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path


def serve_subpackages(checkout: Path) -> None:
    """Put a finder for the two top-level folders ahead of any installed copy of them."""

    class Finder:
        @staticmethod
        def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
            if name not in ("c4rl.configs", "c4rl.envs"):
                return None
            return spec_from_file_location(name, checkout / name.removeprefix("c4rl.") / "__init__.py")

    sys.meta_path.insert(0, Finder())
