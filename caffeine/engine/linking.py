"""Machine code only for the kernels that Python calls, each with its own copy of its callees.

Left alone, Numba optimises every function, makes machine code of it, and does both again inside
each caller. The copies can round differently, yet share one symbol, so that whichever was loaded
first would serve all callers: a seed would give one front on the first run and another after it.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Part(JITCodeLibrary):
    """A kernel as LLVM's intermediate code, which cannot run until an entry links it."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def finalize(self) -> None:
        self._finalized = True


class _Entry(JITCodeLibrary):
    """Every part that it reaches, linked once, made private and optimised together."""

    def finalize(self) -> None:
        self._linking_libraries = list(_reached(self, {}))
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


def _reached(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    """Callers come before their callees, because the linker skips what nothing yet calls."""
    for callee in library._linking_libraries:
        found.pop(callee, None)
        found[callee] = None
        if isinstance(callee, _Part):
            _reached(callee, found)
    return found


class AsPart(Compiler):
    library: type = _Part

    def compile_extra(self, func: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class AsEntry(AsPart):
    library = _Entry
