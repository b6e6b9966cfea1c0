"""Making a kernel's last bit the same whether it was just compiled or loaded from the cache.

Numba links a copy of every callee into its caller and optimises it again, so the copies can round
differently. They share one symbol, and whichever was loaded first would serve all callers: a seed
would give one front on the first run and another after it. Here each kernel calls its own copies.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    def _finalize_final_module(self) -> None:
        # Callers link this clone, in which copies still merge, or they would multiply.
        self._shared_module = self._final_module.clone()
        _change_linkage(self._shared_module, "external", "linkonce_odr")
        _change_linkage(self._final_module, "linkonce_odr", "internal")
        super()._finalize_final_module()


def _change_linkage(module: Any, old: str, new: str) -> None:
    for function in module.functions:
        if not function.is_declaration and function.linkage.name == old:
            function.linkage = new


class SelfContained(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)
