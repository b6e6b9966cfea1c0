"""Reading decks: the ways they are saved, their limits, and nonsense."""

import contextlib
import os
import random
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.errors import UserError
from pipeline.spice import sources
from pipeline.spice.definitions import split_parameters, without_unused
from pipeline.spice.sources import read_cards
from pipeline.study.load import load_study

DECK = """title
.param r=1k c=1u
.subckt load a
r1 a 0 {r}
.ends
.model d d
x1 out load
c1 out 0 {c}
.op
.meas op top max v(out)
.control
foreach a 1 2
op
print v(out)
end
.endc
.end
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.cir"


def texts(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [re.sub("[ \t]+", " ", card.text) for card in read_cards(path)]


@pytest.mark.parametrize(
    "saved",
    [
        DECK.replace("\n", "\r\n"),
        DECK.replace("\n", "\r"),
        "\ufeff" + DECK,
        DECK.replace("\n", " \n\n\t").replace(" ", "\t"),
        DECK.replace(" ", "\N{NO-BREAK SPACE}"),
        DECK.replace(" c=", "\n* why\n+ c="),
        DECK.replace("{c}", "{c} $ load").replace("{r}", "{r} ; load").replace("1u", "1µ // µF"),
        DECK.replace(".op\n", "* Größe\n.op\n").replace("1u", "1µ").encode("latin-1"),
        DECK.removesuffix("\n.end\n"),
        DECK.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["crlf", "cr", "bom", "tabs", "nbsp", "continued", "comments", "latin-1", "no end", "16"],
)
def test_a_deck_reads_the_same_however_it_was_saved(path, saved):
    assert texts(path, saved) == texts(path, DECK)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(range(256)) + b"\0\0\0", "save it as UTF-8"),
        ("t\n\n.include a.cir", "line 3: a.cir includes itself"),
        ("t\n.include gone.lib", "line 2: cannot find gone.lib"),
        ("t\n.include $NO_SUCH_PDK/a.lib", "set the environment variable NO_SUCH_PDK"),
        ("t\n.include", "names no file"),
        ("t\n.lib a.cir ss\n.lib tt\n.endl", "no section ss; it has tt"),
        ("t\n.lib a.cir tt\n.lib tt", "has no .endl"),
        ("t\n.lib models\nr1 a 0 1", "line 2: .*models"),
        ("t\n+ r=1", "no line to continue"),
        ("t\n.include " + "x" * 5000, "cannot find"),
    ],
    ids=range(10),
)
def test_a_malformed_deck_is_refused_with_its_cause(path, content, cause):
    with pytest.raises(UserError, match=cause):
        texts(path, content)


def test_only_the_definitions_in_use_are_kept(path):
    texts(path, DECK.replace(".op\n", ".param idle=2*r\n.subckt spare a\nd1 a 0 d\n.ends\n"))
    kept = without_unused(split_parameters(c for c in read_cards(path) if not c.is_command))
    assert [card.name for card in kept[:3]] == ["r=1k", "c=1u", "load"]
    assert not {"d", "spare", "idle=2*r"} & {card.name for card in kept}


def chain(folder, depth, copies):
    for level in range(depth):
        (folder / f"{level}.inc").write_text(f".include {level + 1}.inc\n" * copies)
    (folder / f"{depth}.inc").write_text("r1 a 0 1\n")
    return "t\n.include 0.inc\n"


def test_includes_may_nest_up_to_the_limit(path):
    assert texts(path, chain(path.parent, sources.MAX_NESTING - 1, 1)) == ["r1 a 0 1"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text(chain(path.parent, 2000, 1)), "40 levels"),
        (lambda path: path.write_text(chain(path.parent, 30, 2)), "20,000 includes"),
        (lambda path: path.write_text("t\n" + "r1 a 0 1\n" * 2_000_001), "2,000,000 lines"),
        (lambda path: path.touch() or os.truncate(path, 2**32), "256 MB"),
        (lambda path: path.write_text("t\n" + ".subckt a b\n" * 10**5), "no .ends"),
        (lambda path: path.write_text("t\n.param " + "a" * 10**6 + "(" * 10**6), "no .param r"),
    ],
    ids=["deep", "doubling", "long", "large", "subcircuits", "one line"],
)
def test_a_deck_past_the_limits_is_refused_within_a_cap_on_memory_and_time(path, make, cause):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    make(path)
    command = [
        sys.executable,
        "-m",
        "pipeline.generate",
        path,
        "--vary=r=1:2",
        "--out",
        path.parent,
    ]
    root = Path(sources.__file__).parents[2]
    done = subprocess.run(command, cwd=root, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 1
    assert cause in done.stderr and done.stderr.count("\n") == 1


def test_a_mangled_deck_loads_or_gives_a_message(path):
    rng = random.Random(0)
    pieces = [
        *"\n\n\n +*#$;{}()='\"\\<>.µ",
        ".lib ",
        ".inc ",
        ".endl",
        "\n*#",
        "\n+",
        "\\\\\n",
        "pre_",
    ]
    loaded = 0
    for _ in range(600):
        text = DECK
        for _ in range(rng.randint(1, 5)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 0, 1, 5]) :]
        path.write_text(text, encoding="utf-8")
        with contextlib.suppress(UserError):
            loaded += bool(load_study(path, ["r=1:2"]).benches)
    assert 50 < loaded < 600
