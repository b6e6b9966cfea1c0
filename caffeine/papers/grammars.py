"""The papers' grammars, as text, and the rules that every grammar may use."""

from collections.abc import Sequence

import numpy as np

from caffeine.operators import OPERATORS
from caffeine.papers.bnf import TERMINALS, check_syntax, read_bnf
from caffeine.papers.symbols import (
    COMBO,
    NUMBER,
    RULE,
    VARIABLE,
    WEIGHT,
    Production,
    Productions,
    Symbol,
    rules_in,
)

# Section 3.2. Section 5.2's introns fill in {power} and {weight}.
CANONICAL = """
<repvc>     ::= <vc> | <repvc> * <repop> | <repop>
<repop>     ::= <repop> * <repop>
              | <op1> ( <w> + <repadd> ) {power}
              | <op2> ( <args> ) {power}
              | <op4> ( <w> + <repadd>, <maybew>, <maybew>, <maybew> ) {power}
<args>      ::= <w> + <repadd>, <maybew> | <maybew>, <w> + <repadd>
<maybew>    ::= <w> | <w> + <repadd>
<repadd>    ::= {weight} * <repvc> | <repadd> + <repadd>
<opexp>     ::= 0 | 1
<w_or_zero> ::= <w> | 0
"""
# Section 5.1: variable combos for GE.
COMBO_RULES = """
<vc>     ::= <powvar> | <powvar> * <powvar>
<powvar> ::= <unit> | <base> ^ <powexp>
"""
# Section 3.2's "typical" grammar.
SIMPLE = """
<expr> ::= <leaf> | <op1> ( <expr> ) | <op2> ( <expr>, <expr> )
         | <op4> ( <expr>, <expr>, <expr>, <expr> )
"""
# The second paper's Table I.
_ARITHMETIC = f"""
<op>       ::= + | - | * | /
<constant> ::= <integer> | <real>
<integer>  ::= {" | ".join(str(k) for k in range(16))}
<real>     ::= {" | ".join(str(k / 100) for k in range(101))}
"""
POLYNOMIAL = "<expr> ::= ( <expr> <op> <expr> ) | <var> | <constant>" + _ARITHMETIC
TRIGONOMETRIC = (
    "<expr> ::= ( <expr> <op> <expr> ) | <function> ( <expr> ) | <var> | <constant>\n"
    "<function> ::= sin | cos" + _ARITHMETIC
)
TABLE_I = {"polynomial": POLYNOMIAL, "trigonometric": TRIGONOMETRIC}
NAMED = {"simple": SIMPLE, **TABLE_I}


def arity_of(operator: str) -> int:
    return OPERATORS[operator].arity if operator in OPERATORS else 1


def load_grammar(
    grammar: str,
    introns: bool,
    vectors: bool,
    operators: Sequence[str],
    exponents: Sequence[float],
    names: Sequence[str],
    scale: np.ndarray,
) -> Productions:
    """A named grammar, or BNF text. With `vectors`, <vc> is a vector of exponents, not a rule."""
    given = _operator_rules(operators, grammar == "simple") | _operand_rules(exponents, scale)
    if vectors:
        given["vc"] = [(Symbol(COMBO),)]
    else:
        given |= read_bnf(COMBO_RULES, {}, given)
    if grammar == "canonical":
        power, weight = ("^ <opexp>", "<w_or_zero>") if introns else ("", "<w>")
        text = CANONICAL.format(power=power, weight=weight)
        return _without_empty_rules(text if operators else "<repvc> ::= <vc>", given)
    if grammar in NAMED:
        return _without_empty_rules(NAMED[grammar], given)
    if "::=" not in grammar:
        choices = ", ".join(["canonical", *NAMED])
        raise ValueError(f"no grammar {grammar!r:.60}: give one of {choices}, or BNF text")
    words = {name: Symbol(VARIABLE, k, scale[k]) for k, name in enumerate(names)}
    rules = read_bnf(grammar, words, {name: rule for name, rule in given.items() if rule})
    check_syntax(rules)
    return rules


def _operator_rules(operators: Sequence[str], arithmetic: bool) -> dict[str, Sequence[Production]]:
    names = {f"op{n}": [name for name in operators if arity_of(name) == n] for n in (1, 2, 4)}
    if arithmetic:
        names["op2"] += ["add", "sub", "mul"]
    if "inv" in operators and (arithmetic or "product" in operators):
        names["op2"].append("div")
    return {rule: [(TERMINALS[name],) for name in names[rule]] for rule in names}


def _operand_rules(
    exponents: Sequence[float], scale: np.ndarray
) -> dict[str, Sequence[Production]]:
    """A <var> is an input with its sign. A <base> has lost it, if it is never positive."""
    variables = [(Symbol(VARIABLE, k, sign),) for k, sign in enumerate(np.sign(scale))]
    powers = [(Symbol(NUMBER, 0, exponent),) for exponent in exponents if exponent != 1]
    raised = Symbol(RULE, "base"), TERMINALS["^"], Symbol(RULE, "powexp")
    return {
        "w": [(Symbol(WEIGHT),)],
        "var": variables,
        "leaf": [*variables, (Symbol(WEIGHT),)],
        "base": [(Symbol(VARIABLE, k, 1.0),) for k in range(len(scale))],
        "unit": [raised[:1] if 1 in exponents else raised],
        "powexp": powers or [(Symbol(NUMBER, 0, 1.0),)],
    }


def _without_empty_rules(text: str, given: Productions) -> Productions:
    """Leave out the choices that need an operator of an arity that the user does not allow."""
    empty = {name for name in given if not given[name]}
    rules = read_bnf(text, {}, {**given, **{name: [(), ()] for name in empty}})
    return {
        name: [p for p in rules[name] if empty.isdisjoint(rules_in(p))]
        for name in rules
        if name not in empty
    }
