"""A `.param` line a target, for ngspice."""

from typing import ClassVar

from caffeine.model import Model
from caffeine.notation import Notation, Signed
from pipeline.exports.names import comments, identifiers
from pipeline.store.models import SavedModels

# ngspice takes these for its own functions and variables wherever they stand.
_RESERVED = """
    abs acos acosh agauss arctan asin asinh atan atanh aunif ceil cos cosh defined div exp floor
    gauss hertz int limit ln log log10 max min mod nint not and or pow pwr sgn sin sinh sqr sqrt
    tan tanh temper ternary_fcn time unif var vec gnd
"""


class SpiceNotation(Notation):
    """Avoids `log`, `^` and `**`, whose meanings differ among simulators."""

    functions: ClassVar = {"log": "ln"}

    def add(self, terms: list[Signed]) -> str:
        """A leading minus is misread after a comma, and binds oddly; `0 - x` never is."""
        return super().add([(False, "0"), *terms] if terms[0][0] else terms)

    def constant_power(self, base: str, exponent: float) -> str:
        """Some simulators' `pow` drops the base's sign, so an odd power is split."""
        if exponent % 2 == 1:
            return self.group(self.multiply([base, super().constant_power(base, exponent - 1)]))
        return super().constant_power(base, exponent)


def write(saved: SavedModels, models: dict[str, Model]) -> str:
    names = identifiers(saved, _RESERVED.split(), str.lower)
    notation = SpiceNotation([names[item.name] for item in saved.inputs])
    lines = [f"* {line}" for line in comments(saved, models, names)]
    for target, model in models.items():
        lines.append(f".param {names[target]} = {{{notation.write(model.expression)}}}")
    return "\n".join(lines) + "\n"
