"""What an export must compute, in no language yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from caffeine.chain import Chain, Step
from caffeine.model import Model
from caffeine.notation import Notation
from pipeline.errors import UserError
from pipeline.store.condition import Clause
from pipeline.store.indicators import indicators
from pipeline.store.models import SavedModels, Target
from pipeline.text.names import find_name
from pipeline.text.wording import listing
from sampling import Variable

ZERO_CELSIUS = 273.15
_HOTTEST = 200  # A `temp` that starts above this, and has no unit, may well be in kelvin.


class Listing(NamedTuple):
    """A routine's expressions in one language."""

    steps: list[str]
    result: str
    tests: list[str]  # comparisons that are all true where it holds


@dataclass(frozen=True)
class Routine:
    """One output's equation."""

    target: Target
    model: Model

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def arguments(self) -> list[Variable]:
        return self.target.needs(self.model)

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.model.steps if isinstance(self.model, Chain) else ()

    @property
    def clauses(self) -> list[Clause]:
        condition = self.target.condition_of(self.model)
        return condition.clauses if condition else []

    def symbols(self, notation: type[Notation], arguments: Mapping[str, str]) -> dict[str, str]:
        """How to write each input, given each argument. Text arrives as its value's index."""
        flags = indicators(self.arguments).items()
        return {item.name: arguments[item.name] for item in self.arguments} | {
            flag: notation.equals(arguments[item.name], index) for flag, (item, index) in flags
        }

    def written(
        self, notation: type[Notation], arguments: Mapping[str, str], steps: Sequence[str]
    ) -> Listing:
        """`arguments` and `steps` say how to refer to each."""
        symbols = self.symbols(notation, arguments)
        writer = notation([*(symbols.get(name, "") for name in self.model.inputs), *steps])
        *earlier, result = map(writer.write, self.model.parts)
        tester, tests = notation(list(symbols.values())), []
        for clause in self.clauses:
            quantity = tester.write(clause.expression(list(symbols)))
            limit = tester.signed(clause.limit)
            tests.append(f"({quantity}) {'>' if clause.above else '<'} ({limit})")
        return Listing(earlier, result, tests)


@dataclass(frozen=True)
class Program:
    name: str
    inputs: list[Variable]  # those that some routine needs
    routines: list[Routine]
    ports: list[Variable]
    # Every input's and output's name, so that identifiers do not depend on what is exported.
    columns: list[str]

    @classmethod
    def of(cls, saved: SavedModels, models: dict[str, Model], ports: Sequence[str]) -> Self:
        inputs = saved.used_inputs(models)
        numbers = {item.name: item for item in [*saved.inputs, *inputs] if not item.is_text}
        pins = {}
        for port in ports:
            if (name := find_name(port, numbers, without_units=True)) is None:
                raise UserError(f"{port!r} cannot be a port; these can: {listing(numbers, 30)}")
            pins[name] = numbers[name]
        inputs += [item for item in pins.values() if item not in inputs]
        columns = [item.name for item in [*saved.inputs, *inputs]]
        columns += [target.name for target in saved.targets]
        routines = [Routine(saved.target(name), model) for name, model in models.items()]
        return cls(saved.name, inputs, routines, [*pins.values()], [*dict.fromkeys(columns)])

    @property
    def temperature(self) -> Variable | None:
        """The input that is the circuit's temperature, unless it is a port."""
        for item in self.inputs:
            is_named = item.name.lower() in ("temp", "temper") and not item.is_text
            if is_named and item not in self.ports and (item.unit or item.low < _HOTTEST):
                return item
        return None

    @property
    def parameters(self) -> list[Variable]:
        """The inputs that a circuit's user must set."""
        return [item for item in self.inputs if item not in (*self.ports, self.temperature)]

    def follows_ports(self, routine: Routine) -> bool:
        """Whether its condition may change during a simulation."""
        tested = {name for clause in routine.clauses for name in clause.inputs}
        return any(port.name in tested for port in self.ports)
