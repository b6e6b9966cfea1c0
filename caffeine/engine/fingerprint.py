"""A name for all that a kernel's machine code depends on, and for nothing else.

Numba's own cache misses an edit to a callee in another file, and is lost at any edit to the
kernel's own file. This follows the names in the bytecode, through callees to constants.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any, get_args, get_type_hints

import numpy as np


def fingerprint(function: Callable[..., Any]) -> str:
    return hashlib.sha256(repr([*_facts(function, set())]).encode()).hexdigest()[:16]


def _facts(value: Any, seen: set[Any]) -> Iterator[Any]:
    if inspect.isfunction(source := getattr(value, "__wrapped__", value)):
        yield source.__module__, source.__qualname__
        if source not in seen:
            seen.add(source)
            named = _named(source.__code__, source.__globals__)
            for part in (source.__code__, source.__defaults__, *named, *_hints(source)):
                yield from _facts(part, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_argcount
        yield from _facts(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", ())
        for item in value:
            yield from _facts(item, seen)
    elif hasattr(value, "_fields"):  # A NamedTuple's fields are compiled to their positions.
        yield value._fields
        if value not in seen:
            seen.add(value)
            yield from _facts(_hints(value), seen)
    elif isinstance(value, np.ndarray):
        yield str(value.dtype), value.shape, value.tobytes()
    elif isinstance(value, int | float | str | np.generic | np.dtype | None):
        yield repr(value)


def _named(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """The globals that the code may read, and those of our own modules among them."""
    for name in filter(scope.__contains__, code.co_names):
        value = scope[name]
        if not isinstance(value, ModuleType):
            yield value
        elif value.__name__.partition(".")[0] == scope["__name__"].partition(".")[0]:
            yield from (vars(value)[key] for key in code.co_names if key in vars(value))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _named(inner, scope)


def _hints(annotated: Any) -> tuple[Any, ...]:
    hints = get_type_hints(annotated).values()
    return tuple(part for hint in hints for part in (hint, *get_args(hint)))
