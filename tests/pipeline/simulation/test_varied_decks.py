"""Decks and scripts built at random give the numbers of plain `ngspice -b`."""

import random
import re
import subprocess
from collections import Counter

import pytest
from pytest import approx

from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study

LIBRARY = """* kit
.lib slow
.param k=0.5
.include parts/cells.inc
.endl
.lib Fast $ the quick one
.param k=2 spare={k*7}
.include parts/cells.inc
.endl Fast
"""
CELLS = """.func twice(x) {2*x}
.subckt leg a b size=1
r1 a b {twice(size)*k*1k} tc1=0.004
.ends
.subckt never a
d1 a 0 absent
.ends
.subckt pair a b
x1 a m leg size=2
x2 m b leg
.ends pair
.model dio d is=1e-14 n={1+k/10}
.model n.1 nmos level=54 version=4.8 vth0=0.4 lmin=0.1u lmax=10u wmin=0.1u wmax=2u
.model n.2 nmos level=54 version=4.8 vth0=0.6 lmin=0.1u lmax=10u wmin=2u wmax=100u
"""
CARDS = [
    "x1 out 0 leg size={r/1k}",
    "XP out 0 PAIR",
    "d1 out 0 dio",
    "m1 out out 0 0 n w={r*1n} l=1u",
    "r5 out /Net-_R5-Pad2_ 2k\nr6 /Net-_R5-Pad2_ 0\n* a comment between\n+ 3k $ and one after",
    ".if (r > 2k)\nr7 out 0 4k\n.else\nr7 out 0 9k\n.endif",
    "b1 out 0 i={k*1e-5}*v(out)^2 ; a square law",
    ".temp 60",
    ".options reltol=1e-6 gmin=1e-9",
    ".options rshunt=1meg",
    ".options cshunt=0.1n",
    ".save all",
]
# `@` becomes a name that no other piece has.
REPORTS = [
    "op\nlet @ = v(out)\nprint @",
    'op\nlet @ = i(v1)\necho "@ = $&@ A"',
    "op\nlet @ = v(out)*3\nif v(out) > 0.7\nprint @\nelse\nlet @ = -@\nprint @\nend",
    "ac lin 1 100k 100k\nlet @ = ph(v(out))\nprint @",
    "ac dec 5 1k 10meg\nmeas ac @ find vm(out) at=200k",
    "tran 0.2u 4u\nmeas tran @ max v(out)\nplot v(out)",
    "tran 0.2u 4u\nmeas tran @ avg v(out) from=1u to=3u\nwrite out.raw",
    "dc v1 0 3 0.5\nmeas dc @ when v(out)=0.2",
    "noise v(out) v1 dec 2 1 1k\nlet @ = onoise_total\nprint @",
    "foreach level 1 2\nalter v1 dc=$level\nop\nlet @ = v(out)\nprint @\nend",
    "op\nlet @ = v(out)*pi\nprint @",
    "op\nlet @ = v(out) + $?mode\nprint @",
]
CHANGES = [
    "option sqrnoise",
    "set units=degrees",
    "option temp=90",
    "set temp=-20",
    "option reltol=1e-5",
    "set mode=1",
    "alter r2 5k",
    "alterparam c=3n\nreset",
    "destroy all",
    ".options gmin=1e-7",
    "if $?batchmode\nalter c1 2n\nend",
]
STARTUPS = ["", "set ngbehavior=hsa", "option temp=45", "set units=degrees"]
VALUES = [700.0, 1800.0, 3100.0]


def random_deck(rng):
    """A deck with `VALUE` in place of r's, and the names of its results."""
    pieces = [*rng.choices(REPORTS, k=4), *rng.sample(CHANGES, rng.choice([0, 1, 3]))]
    rng.shuffle(pieces)
    script = [piece.replace("@", f"y{i}") for i, piece in enumerate(pieces)]
    lines = [
        "a deck",
        rng.choice([".param r=VALUE c=1n", ".PARAM c = 1n\n+ R = VALUE", ".param c=1n r={VALUE}"]),
        f".lib {rng.choice(['kit.lib slow', 'kit.lib fast'])}",
        "v1 in 0 dc 3 ac 1 pulse(0 3 0 1n 1n 1 2)",
        rng.choice(["r1 in out {r}", "R1 IN OUT 'r'"]),
        "r2 out 0 1k tc1=0.002",
        "c1 out 0 {c}",
        *rng.sample(CARDS, 4),
        *[".control", *script, *rng.choice([[], ["quit"]]), ".endc", ".end"],
    ]
    return "\n".join(lines) + "\n"


def plain_results(deck):
    done = subprocess.run(
        ["ngspice", "-b", deck.name], cwd=deck.parent, capture_output=True, text=True, timeout=10
    )
    seen, results = Counter(), {}
    for name, number in re.findall(r"(?m)^(y\d+)\s*=\s*(\S+)", done.stdout):
        seen[name] += 1
        results[name if seen[name] == 1 else f"{name}_{seen[name]}"] = float(number)
    return results


@pytest.mark.parametrize("seed", range(4))
def test_any_order_and_any_jobs_give_the_numbers_of_plain_ngspice(write, caplog, seed):
    rng = random.Random(seed)
    write(LIBRARY, "kit.lib")
    write(CELLS, "parts/cells.inc")
    write(f"set num_threads=1\n{rng.choice(STARTUPS)}\n", ".spiceinit")
    text = random_deck(rng)
    wanted = {r: plain_results(write(text.replace("VALUE", str(r)), "plain.cir")) for r in VALUES}
    assert all(len(results) >= 3 for results in wanted.values())

    study = load_study(write(text.replace("VALUE", "1k")), ["r=500:4k"])
    found = []
    for jobs in (1, 2):
        order = rng.sample(VALUES, len(VALUES))
        with Simulations(study, None, jobs=jobs) as simulations:
            rows = simulations.rows([{"r": r} for r in order])
        found.append({r: row.outputs for r, row in zip(order, rows, strict=True)})
    assert found[0] == found[1]
    for r in VALUES:
        assert found[0][r] == approx(wanted[r], rel=1e-5, abs=0)
    assert "as written" not in caplog.text  # the quick way was right by itself
