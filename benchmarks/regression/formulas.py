"""Known formulas, for the test of exact recovery."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sympy

IDLE_INPUTS = 4


class Formula(NamedTuple):
    name: str
    text: str
    ranges: dict[str, tuple[float, float]]

    def expression(self) -> sympy.Expr:
        names = {name: sympy.Symbol(name) for name in self.ranges}
        return sympy.sympify(self.text, locals={"arcsin": sympy.asin, **names})

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Clean rows, with idle inputs last. Ranges of a decade or more are log-uniform."""
        columns = [
            np.exp(rng.uniform(np.log(low), np.log(high), rows))
            if 0 < 10 * low <= high
            else rng.uniform(low, high, rows)
            for low, high in [*self.ranges.values(), *[(1.0, 5.0)] * IDLE_INPUTS]
        ]
        function = sympy.lambdify([*map(sympy.Symbol, self.ranges)], self.expression())
        return np.column_stack(columns), function(*columns[: len(self.ranges)])


R, C, L = (1e3, 1e5), (1e-12, 1e-10), (1e-9, 1e-7)
GM, ID, T, F = (1e-4, 5e-3), (1e-5, 1e-3), (250.0, 400.0), (1e5, 1e7)
SIZE = {"W": (1e-6, 5e-5), "L": (2e-7, 2e-6)}

TEXTBOOK = [
    Formula("parallel resistors", "R1*R2/(R1 + R2)", {"R1": R, "R2": R}),
    Formula("three in parallel", "1/(1/R1 + 1/R2 + 1/R3)", {"R1": R, "R2": R, "R3": R}),
    Formula("divider", "V*R2/(R1 + R2)", {"V": (1, 5), "R1": R, "R2": R}),
    Formula("RC corner", "1/(2*pi*R*C)", {"R": R, "C": C}),
    Formula("resonance", "1/(2*pi*sqrt(L*C))", {"L": L, "C": C}),
    Formula("Colpitts frequency", "1/(2*pi*sqrt(L*C1*C2/(C1 + C2)))", {"L": L, "C1": C, "C2": C}),
    Formula("quality factor", "sqrt(L/C)/R", {"L": L, "C": C, "R": (1, 50)}),
    Formula(
        "square law, channel modulation",
        "1e-4*W/L*(Vgs - 0.5)**2*(1 + 0.08*Vds)",
        {**SIZE, "Vgs": (0.7, 1.8), "Vds": (0.5, 3)},
    ),
    Formula(
        "triode current",
        "2e-4*W/L*((Vgs - 0.5)*Vds - Vds**2/2)",
        {**SIZE, "Vgs": (1.2, 1.8), "Vds": (0.1, 0.6)},
    ),
    Formula("transconductance", "sqrt(4e-4*W/L*Id)", {**SIZE, "Id": ID}),
    Formula(
        "body effect", "0.5 + g*(sqrt(0.7 + Vsb) - sqrt(0.7))", {"g": (0.3, 0.8), "Vsb": (0, 2)}
    ),
    Formula("degeneration", "gm*Rd/(1 + gm*Rs)", {"gm": GM, "Rd": R, "Rs": (100, 5e3)}),
    Formula("cascode resistance", "r1 + r2 + gm*r1*r2", {"gm": GM, "r1": R, "r2": R}),
    Formula("diode law", "Is*(exp(V/0.02585) - 1)", {"Is": (1e-15, 1e-13), "V": (0.02, 0.2)}),
    Formula("diode against heat", "1e-14*exp(11604.5*V/T)", {"V": (0.55, 0.7), "T": (290, 340)}),
    Formula("junction voltage", "8.617e-5*T*log(I/Is)", {"T": T, "I": ID, "Is": (1e-15, 1e-13)}),
    Formula("gain in dB", "20*log(gm*R)/log(10)", {"gm": GM, "R": R}),
    Formula("loaded gain in dB", "20*log(gm*R*r/(R + r))/log(10)", {"gm": GM, "R": R, "r": R}),
    Formula("low-pass magnitude", "1/sqrt(1 + (2*pi*f*R*C)**2)", {"f": F, "R": R, "C": C}),
    Formula("high-pass magnitude", "f/sqrt(f**2 + fc**2)", {"f": F, "fc": F}),
    Formula(
        "series RLC impedance",
        "sqrt(R**2 + (w*L - 1/(w*C))**2)",
        {"R": (10, 90), "w": (5e8, 2e9), "L": (2e-8, 1e-7), "C": (1e-11, 5e-11)},
    ),
    Formula(
        "thermal and shot noise",
        "sqrt(5.52e-23*T*R + 3.2e-19*I*R**2)",
        {"T": T, "R": (100, 1e4), "I": ID},
    ),
    Formula(
        "thermal and flicker noise",
        "3.68e-23*T/gm + 1e-23/(W*L*f)",
        {"T": T, "gm": GM, **SIZE, "f": (1e4, 1e6)},
    ),
    Formula(
        "Friis noise factor",
        "F1 + (F2 - 1)/G1",
        {"F1": (1.2, 3), "F2": (2, 10), "G1": (3, 100)},
    ),
    Formula("closed-loop gain", "A/(1 + A*b)", {"A": (10, 1e3), "b": (0.01, 0.5)}),
    Formula(
        "RC charging",
        "V*(1 - exp(-t/(R*C)))",
        {"V": (1, 5), "t": (1e-7, 1e-6), "R": (5e3, 2e4), "C": (2e-11, 1e-10)},
    ),
    Formula(
        "Miller pole",
        "1/(2*pi*Rs*(Cgs + Cgd*(1 + A)))",
        {"Rs": R, "Cgs": (1e-13, 1e-12), "Cgd": (1e-14, 1e-13), "A": (2, 50)},
    ),
    Formula("slew of two currents", "Min(I1, 2*I2)/C", {"I1": ID, "I2": ID, "C": C}),
]


def feynman(path: Path) -> list[Formula]:
    """The formulas of an AI Feynman table."""
    with path.open(encoding="utf-8-sig") as file:
        return [
            Formula(
                row["Filename"],
                row["Formula"],
                {
                    row[f"v{k}_name"]: (float(row[f"v{k}_low"]), float(row[f"v{k}_high"]))
                    for k in range(1, 11)
                    if row[f"v{k}_name"]
                },
            )
            for row in csv.DictReader(file)
        ]
