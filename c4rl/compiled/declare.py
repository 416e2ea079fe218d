"""Decorators for compiled code.

Kernels release the GIL and never allocate: the caller passes every array. That lets numba drop its
reference counting, which would otherwise cost an atomic operation per array per call.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic
from numpy.typing import NDArray

from c4rl.compiled.cache import KernelCache
from c4rl.compiled.waiting import SignalGate

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array; compiled code reads its fields as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

event.register("numba:compiler_lock", SignalGate())


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. For entry points called from Python."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    if not function.__closure__:  # what a closure captures is in no source file
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


class _Helper(CPUDispatcher):  # type: ignore[misc]
    """A helper has no entry from Python, which would double the time to compile. One is made on demand."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return _callable_from_python(self.py_func)(*arguments, **named)


@cache
def _callable_from_python(function: Callable[..., Any]) -> Any:
    return kernel(function)


class _OnlyForLinking(JITCodeLibrary):  # type: ignore[misc]
    """A helper's code is optimised inside each kernel. Doing that to it alone too would double the wait."""

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # a copy, which kernels link with
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # which makes no machine code


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _OnlyForLinking(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


def inline(function: Function) -> Function:
    """A helper that is compiled into the kernels that call it."""
    as_helper = {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}
    helper = numba.njit(**as_helper, **_OPTIONS)(function)
    helper.__class__ = _Helper
    return cast(Function, helper)


def instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that emits LLVM instructions itself: `typer` returns its signature and its generator."""
    return cast(Callable[..., Any], intrinsic(typer))


def word_instruction(typer: Callable[..., Any]) -> Callable[..., int]:
    """An `instruction` that gives an int."""
    return instruction(typer)
