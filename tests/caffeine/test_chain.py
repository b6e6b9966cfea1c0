import json

import numpy as np
import pytest

from caffeine import Model
from caffeine.chain import Chain, Step, read_model
from caffeine.parsing import parse

BOX = ((1.0, 2.0), (0.5, 4.0))


def chain_of(result, bounds=BOX, **steps):
    names = ["w", "i", *steps]
    made = [Step(name, "S", parse(text, names)) for name, text in steps.items()]
    backwards = tuple(reversed(names))
    last = Model(parse(result, backwards), backwards, ((0.0, 1.0),) * len(names), 1.0, 0.1, 0.2)
    return Chain.of(("w", "i"), bounds, made, last)


@pytest.fixture
def chain():
    return chain_of("log(gm/(gds + w))", spare="w + i", gm="sqrt(2*w*i)", gds="0.1*gm*i + 1")


def test_it_predicts_from_the_inputs_alone(chain):
    w, i = np.array([1.0, 1.5]), np.array([3.0, 0.7])
    gm = np.sqrt(2 * w * i)
    assert chain.predict({"w": w, "i": i}) == pytest.approx(np.log(gm / (0.1 * gm * i + 1 + w)))
    assert chain.used_inputs == ("w", "i")


def test_it_prints_the_steps_that_it_needs(chain):
    assert str(chain).splitlines() == [
        "gm = sqrt(2*w*i)",
        "gds = 0.1*gm*i + 1",
        "log(gm/(gds + w))",
    ]


def test_it_round_trips_and_a_plain_model_reads_the_same_function(chain):
    data = json.loads(json.dumps(chain.to_dict()))
    assert read_model(data) == chain
    plain = Model.from_dict(data)
    assert plain.predict([[1.2, 2.0]]) == chain.predict([[1.2, 2.0]])
    assert read_model(plain.to_dict()) == plain


@pytest.mark.parametrize("damage", [{"name": "w"}, {"unit": 3}, {"expression": "gm"}])
def test_a_damaged_step_is_refused(chain, damage):
    data = chain.to_dict()
    data["steps"][0] |= damage
    with pytest.raises(ValueError, match="malformed chain"):
        read_model(data)


def test_the_enclosure_holds_every_prediction(chain):
    low, high = chain.enclosure()
    predicted = chain.predict(np.random.default_rng(0).uniform(*np.transpose(BOX), (500, 2)))
    assert low <= predicted.min() < predicted.max() <= high < 3


@pytest.mark.parametrize("result", ["1/d", "sqrt(d)", "log(d)", "tanh(1/d**2)"])
def test_a_step_that_reaches_a_pole_has_no_enclosure(result):
    assert np.isnan(chain_of(result, d="w - i").enclosure()).all()
