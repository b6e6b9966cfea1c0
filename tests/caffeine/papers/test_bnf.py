import numpy as np
import pytest

from caffeine.papers import grammars
from caffeine.papers.bnf import check_syntax
from caffeine.papers.plan import EXPONENTS, OPERATORS
from caffeine.papers.symbols import NUMBER, VARIABLE, tabulate

NAMES = ("x", "v(out)", "W", "W/L")
CLEAN = "<e> ::= <e> <op> <e> | log(<e>) | x | 2.5\n<op> ::= + | *\n"


def load(text, introns=False, vectors=False, operators=OPERATORS):
    return grammars.load_grammar(text, introns, vectors, operators, EXPONENTS, NAMES, np.ones(4))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# A comment\n<e>::=<e><op><e>|ln(<e>)  # and another\n\t| x\n\t| 25e-1\n\n<op>::=+|*",
        """<e> ::= <e> <op> <e> | "log(" <e> ")" | 'x' | "2.5"\n<op> ::= "+"\n<op> ::= "*" """,
        CLEAN + "<unused> ::= x",
    ],
)
def test_a_grammar_as_people_type_it_reads_as_the_clean_one(text):
    assert load(text) == load(CLEAN)


def test_inputs_are_matched_by_their_longest_name():
    (production,) = load("<e> ::= W/L * W / v(out)")["e"]
    assert [symbol.which for symbol in production if symbol.kind == VARIABLE] == [3, 2, 1]


def test_an_empty_choice_is_a_pair_of_quotes():
    assert load('<e> ::= <sign> x\n<sign> ::= - | ""')["sign"][1] == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("canonicl", "no grammar 'canonicl'"),
        ("e ::= x", "must begin with a rule"),
        ("<e> ::= x + <f>", "<f>, which has no rule"),
        ("<e> ::= x | z", "'z', which is no input"),
        ("<e> ::= x | 1e999", "'1e999'"),
        ("<e> ::= __import__('os')", "'__import__'"),
        ("<e> ::= x |", "empty choice"),
        ("<e> ::= x | <f>\n<f> ::= sin(<f>)", "<f> never ends"),
        ("<e> ::= x | (<e> + <e>", "no equation"),
        ("<e> ::= x | max(<e>)", "no equation"),
        ("<e> ::= x | sin(<e>,)", "no equation"),
        ("<e> ::= x | <f>(x)\n<f> ::= sin | max", "<f> gives 'max"),
        ("<e> ::= x <d>\n<d> ::= 1", "no equation"),
        ("<e> ::= x" + " + x" * 20_000, "more than 150 symbols"),
        ("<e> ::= x" + " | x" * 30_000, "longer than"),
        ("".join(f"<{k}> ::= <{k + 1}>+<{k + 1}>\n" for k in range(99)) + "<99> ::= x", "symbols"),
        ("".join(f"<{k}> ::= x\n" for k in range(201)), "more than 200 rules"),
    ],
    ids=lambda text: text[:30],
)
def test_a_faulty_grammar_is_refused_with_its_cause(text, message):
    with pytest.raises(ValueError, match=message):
        load(text)


def test_mangled_grammars_are_read_or_refused():
    rng, read = np.random.default_rng(0), 0
    pieces = [*"<>|:=()+*\"'#\n x1.e,é", "<e>", "<op>", "::=", "<w>", "<vc>", "max", ""]
    for _ in range(1500):
        text = list(CLEAN)
        for at in rng.integers(len(text), size=rng.integers(1, 4)):
            text[at] = rng.choice(pieces)
        try:
            read += len(tabulate(load("".join(text))).first) > 1
        except ValueError as error:
            assert "grammar" in str(error)
    assert read > 20


@pytest.mark.parametrize("operators", [OPERATORS, ("max",), ("lte", "inv", "product"), ()])
@pytest.mark.parametrize("name", ["canonical", *grammars.NAMED])
def test_the_papers_grammars_spell_equations(name, operators):
    rules = load(name, introns=name == "canonical", operators=operators)
    start, reached = next(iter(rules)), {}
    pending = [start]
    for rule in pending:
        if rule not in reached:
            reached[rule] = rules[rule]
            pending += [s.which for p in rules[rule] for s in p if isinstance(s.which, str)]
    check_syntax(reached)
    assert len(tabulate(rules).height) == sum(map(len, rules.values()))


def test_table_one_has_whole_constants_to_15_and_real_ones_to_1():
    rules = load("polynomial")
    values = {name: [p[0].value for p in rules[name] if p[0].kind == NUMBER] for name in rules}
    assert values["integer"] == list(range(16))
    assert (min(values["real"]), max(values["real"])) == (0, 1)
