"""Compiled kernels on disk. Whatever is wrong with the cache costs a recompile and nothing else.

numba's own cache watches only a function's own file, which leaves stale callers of an edited helper, and
machines that share it race for its index. Here each module has a folder, named after a digest of all that
it builds on. Each kernel has a file there for each signature and processor, which carries its own checksum.
"""

import ast
import hashlib
import logging
import pickle
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from c4rl.errors import logger
from c4rl.system.folders import cache_home, write_file

_PACKAGE = Path(__file__).parent.parent
_NO_KERNELS = (_PACKAGE / "settings", _PACKAGE / "system")  # nor any constant that a kernel reads
_STALE_SECONDS = 30 * 24 * 3600
_CHECKSUM_BYTES = 32
_say_once = cache(logger.log)


class KernelCache(NullCache):  # type: ignore[misc]
    """What a numba dispatcher asks before it compiles `function`, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._code, self._folder = function.__code__, _folder_for(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # only compiling needs the rest of numba, which is slow to load
        path = self._path(signature, context.codegen())
        with suppress(OSError, ImportError, AttributeError):  # no file, or one for types that are gone
            content = path.read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == _checksum(path, payload) and (saved := pickle.loads(payload))[0] == signature:
                return CompileResult._rebuild(context, *saved[1])
        _say_once(logging.INFO, "Compiling for this machine. That takes some seconds, once.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses in this process
            return
        path, payload = self._path(signature, compiled.codegen), dumps((signature, compiled._reduce()))
        try:
            if not self._folder.exists():
                _remove_stale_versions(self._folder)
                self._folder.mkdir(parents=True, exist_ok=True)
            write_file(path, _checksum(path, payload) + payload)
        except OSError:
            problem = f"Compiling will be repeated at each start, as {self._folder.parent} cannot be written"
            _say_once(logging.WARNING, f"{problem}; set C4RL_CACHE to a folder that can.")

    def _path(self, signature: Any, codegen: Any) -> Path:
        processor, python = codegen.magic_tuple(), sys.implementation.cache_tag
        key = repr((self._code.co_firstlineno, signature, processor, python))
        return self._folder / f"{self._code.co_name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def source_digest(module: Path) -> str:
    """Changes whenever the module, or anything of ours that it builds on, does."""
    reached, waiting = set(), [module]
    while waiting:
        path = waiting.pop()
        if path not in reached:
            reached.add(path)
            waiting += _source(path)[1]
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for path in sorted(reached):
        digest.update(_source(path)[0])
    return digest.hexdigest()[:16]


@cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    """A module's text, and the files with kernels or constants that it imports."""
    text, files = path.read_bytes(), [path.with_suffix(".pyi")]  # a stub lists a package's lazy imports
    for dots, module, names in _imports(ast.parse(text)):
        if dots or module.partition(".")[0] == _PACKAGE.name:
            stem = (path.parents[dots - 1] if dots else _PACKAGE.parent).joinpath(*module.split("."))
            files += [stem / "__init__.py", stem.with_suffix(".py")]
            for name in names:  # it may be a module, or a package, which gives all within it
                files += [stem / f"{name}.py", *(stem / name).rglob("*.py")]
    return text, [file for file in files if file.is_file() and file.parent not in _NO_KERNELS]


def _imports(node: ast.AST) -> Iterator[tuple[int, str, list[str]]]:
    """Each import at any depth, as `from` would have it: leading dots, the module, and names."""
    if isinstance(node, ast.ImportFrom):
        yield node.level, node.module or "", [alias.name for alias in node.names]
    elif isinstance(node, ast.Import):  # `import a.b` gives all of a, and `import a.b as c` all of a.b
        yield from ((0, each.name if each.asname else each.name.split(".")[0], ["."]) for each in node.names)
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)


@cache
def _folder_for(module: Path) -> Path:
    packages = [folder.name for folder in module.parents if (folder / "__init__.py").is_file()]
    name = ".".join([*reversed(packages), module.stem])
    return cache_home() / "kernels" / f"{name}-{source_digest(module)}"


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the names, so that a file in the wrong place counts as damaged."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + payload).digest()


def _remove_stale_versions(folder: Path) -> None:
    for other in folder.parent.glob(f"{folder.name.rpartition('-')[0]}-*"):
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _STALE_SECONDS:
                shutil.rmtree(other)
