"""A text input, such as a corner, as equations see it: a 0 or 1 for each value but the first."""

from collections.abc import Iterable

from sampling import Variable


def indicator_name(name: str, value: object) -> str:
    """Such as `process=='ss'`, so that a printed equation is still Python."""
    return f"{name}=={value!r}"


def is_indicator(name: str) -> bool:
    return "==" in name and name.endswith(("'", '"'))


def indicators(variables: Iterable[Variable]) -> dict[str, tuple[Variable, int]]:
    """Each indicator's text variable, and the index of the value for which it is 1."""
    return {
        indicator_name(variable.name, value): (variable, index)
        for variable in variables
        if variable.is_text
        for index, value in enumerate(variable.values)
        if index
    }


def numeric_inputs(variables: Iterable[Variable]) -> list[Variable]:
    """The variables, with its indicators in place of each one of text."""
    inputs = []
    for variable in variables:
        flags = [Variable.listed(name, (0, 1)) for name in indicators([variable])]
        inputs += flags if variable.is_text else [variable]
    return inputs
