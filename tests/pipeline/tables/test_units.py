import pytest
from pytest import approx

from pipeline.errors import UserError
from pipeline.tables.units import read_unit

VOLT, OHM, FARAD = (1, 2, -3, -1, 0), (1, 2, -3, -2, 0), (-1, -2, 4, 2, 0)
NONE = (0, 0, 0, 0, 0)


@pytest.mark.parametrize(
    ("spellings", "dimension", "factor"),
    [
        ("mV", VOLT, 1e-3),
        ("kΩ, kohm, kOhm, KOhms, V/mA, 1/mS", OHM, 1e3),
        ("MΩ, megohm, MegOhm", OHM, 1e6),
        ("fF", FARAD, 1e-15),
        ("um2, µm², um^2, um*um, um**2", (0, 2, 0, 0, 0), 1e-12),
        ("V/us, MV/s, V·μs-1", (1, 2, -4, -1, 0), 1e6),
        ("uA/V^2, uA/V2", (-2, -4, 6, 3, 0), 1e-6),
        ("nV/sqrt(Hz), nV/√Hz, nV/rtHz", (1, 2, -2.5, -1, 0), 1e-9),
        ("ppm/K, ppm/°C", (0, 0, 0, 0, -1), 1e-6),
        ("1, -, V/V", NONE, 1),
        ("%", NONE, 0.01),
    ],
)
def test_units_as_designers_write_them(spellings, dimension, factor):
    for unit in map(read_unit, spellings.split(", ")):
        assert unit[::2] == (dimension, 0)
        assert unit.factor == approx(factor, abs=0)


def test_celsius_decibels_and_angles_are_no_mere_multiples():
    assert read_unit("°C") == ((0, 0, 0, 0, 1), 1, 273.15, "plain")
    kinds = [read_unit(text).kind for text in ("dB", "°", "deg", "rad")]
    assert kinds == ["dB", "degrees", "degrees", "radians"]


@pytest.mark.parametrize("text", ["", "volz", "V/", "(V", "9^9^9^9", "m^9^9^9", "V" * 99, "mol"])
def test_anything_else_gets_a_message(text):
    with pytest.raises(UserError, match="not a known unit"):
        read_unit(text)
