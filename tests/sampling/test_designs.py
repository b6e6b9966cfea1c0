import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import qmc

from sampling import DESIGNS, Space, Variable


def span_of(*ends, **more):
    return Variable("x", *ends, **more)


def draw(ranges, *arguments, **more):
    space = Space(replace(span, name=f"x{i}") for i, span in enumerate(ranges))
    return np.array([list(point.values()) for point in space.draw(*arguments, **more)])


UNIT = [span_of(0, 1)] * 13
MIXED = [
    span_of(-1, 1),
    span_of(1e-15, 1e-9, "log"),
    span_of(-100, -1, "log"),
    span_of(1, 3, "integer"),
]


@pytest.mark.parametrize("design", DESIGNS)
def test_a_design_follows_its_seed_and_stays_in_range(design):
    points = draw(MIXED, 27, 4, design)
    assert np.array_equal(points, draw(MIXED, 27, 4, design))
    assert not np.array_equal(points, draw(MIXED, 27, 5, design))
    assert (points >= [span.low for span in MIXED]).all()
    assert (points <= [span.high for span in MIXED]).all()


@pytest.mark.parametrize("design", ["lhs", "optimised-lhs"])
def test_a_hypercube_has_one_point_in_each_slice_of_each_scale(design):
    linear, log, negative, whole = draw(MIXED, 30, 0, design).T
    for share in ((linear + 1) / 2, (np.log10(log) + 15) / 6, np.log10(-negative) / 2):
        assert sorted((share * 30).astype(int)) == list(range(30))
    assert Counter(whole) == {1: 10, 2: 10, 3: 10}


@pytest.mark.parametrize("design", ["optimised-lhs", "sobol"])
def test_the_other_designs_fill_space_more_evenly(design):
    plain, even = (qmc.discrepancy(draw(UNIT[:4], 64, 0, name)) for name in ("lhs", design))
    assert even < plain


@pytest.mark.parametrize("rows", [27, 243])
def test_an_orthogonal_array_has_each_pair_of_levels_equally_often(rows):
    points = draw(UNIT, rows, 1, "orthogonal")
    assert len(np.unique(points, axis=0)) == rows
    for a, b in itertools.combinations(points.T, 2):
        assert list(Counter(zip(a, b, strict=True)).values()) == [rows // 9] * 9


def test_an_impossible_array_names_the_possible_sizes():
    with pytest.raises(ValueError, match="27, 81, 243"):
        draw(UNIT, 100, 0, "orthogonal")


def test_streams_of_one_seed_are_independent():
    train, test = (draw(UNIT, 243, [0, stream]) for stream in (0, 1))
    assert not set(train.ravel()) & set(test.ravel())
    assert abs(np.corrcoef(train.ravel(), test.ravel())[0, 1]) < 0.06


def test_integer_rows_avoid_those_taken():
    grid = [span_of(1, 6, "integer")] * 2
    train = draw(grid, 20, 0)
    test = draw(grid, 20, [1], avoid=[{"x0": a, "x1": b} for a, b in train])
    assert not set(map(tuple, train)) & set(map(tuple, test))


@pytest.mark.parametrize(
    "ends", [(1, 1), (2, 1), (0, np.inf), (np.nan, 1), (0, 1, "log"), (0.5, 3, "integer")]
)
def test_a_senseless_range_is_refused(ends):
    with pytest.raises(ValueError):
        span_of(*ends).check()


KINDS = [
    Variable("real", -1, 2),
    Variable("log", -100, -1, "log"),
    Variable("whole", 1, 8, "integer"),
    Variable("fingers", 1, 64, "log", step=1),
    Variable("length", 0.15, 2, step=0.005),
    Variable.listed("e6", [4.7e3, 1e3, 2.2e3, 1e4]),
    Variable.listed("process", ["tt", "ss", "ff"]),
]


def test_every_kind_of_variable_maps_to_the_cube_and_back():
    space = Space(KINDS)
    points = space.draw(200, 0)
    assert all(map(space.holds, points))
    assert space.points(space.cube(points)) == [pytest.approx(point) for point in points]
    assert {point["process"] for point in points} == {"tt", "ss", "ff"}
    assert all(len(repr(point["length"])) <= 5 for point in points)
    assert np.median([point["fingers"] for point in points]) < 10
    assert not space.holds(points[0] | {"length": 0.152})


def test_vertices_are_different_and_at_the_ends():
    points = Space(KINDS[:3]).vertices(20, 0)
    ends = itertools.product(*((item.low, item.high) for item in KINDS[:3]))
    assert sorted(tuple(point.values()) for point in points) == sorted(ends)


def test_the_part_around_a_point_holds_it_and_lies_within_the_whole():
    space = Space(KINDS)
    for point in space.draw(20, 1) + space.vertices(10, 1):
        near = space.around(point, 0.05)
        assert near.holds(point) and all(map(space.holds, near.draw(5, 2)))
        assert all(item.low < item.high for item in near)
        assert near[0].high - near[0].low <= 0.3 + 1e-9
