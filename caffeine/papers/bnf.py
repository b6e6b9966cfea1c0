"""The reader of grammars in Backus-Naur form. The text is parsed, never run."""

import math
import re
from collections.abc import Iterator, Mapping

from caffeine.operators import FIXED_POWERS, OPERATORS, POW
from caffeine.papers import symbols
from caffeine.papers.symbols import (
    FUNCTION,
    INFIX,
    NUMBER,
    RULE,
    Production,
    Productions,
    Symbol,
    rules_in,
    shallowest,
)
from caffeine.parsing import parse

MAX_LENGTH = 100_000
MAX_RULES = 200
MAX_SENTENCE = 150

_ARITHMETIC = {
    "+": symbols.ADD,
    "-": symbols.SUBTRACT,
    "*": symbols.MULTIPLY,
    "/": symbols.DIVIDE,
    "^": symbols.POWER,
}
TERMINALS = {
    "(": Symbol(symbols.OPEN),
    ")": Symbol(symbols.CLOSE),
    ",": Symbol(symbols.COMMA),
    **{sign: Symbol(INFIX, action) for sign, action in _ARITHMETIC.items()},
    **{name: Symbol(FUNCTION, operator.kind) for name, operator in OPERATORS.items()},
    **{name: Symbol(FUNCTION, POW, power) for name, power in FIXED_POWERS.items()},
    **{
        name: Symbol(FUNCTION, symbols.ADD + k)
        for k, name in enumerate(("add", "sub", "mul", "div"))
    },
    "**": Symbol(INFIX, symbols.POWER),
    "ln": Symbol(FUNCTION, OPERATORS["log"].kind),
    "pi": Symbol(NUMBER, 0, math.pi),
}
_SPELLINGS = {symbol: text for text, symbol in reversed(TERMINALS.items())}
# The equation parser checks a sentence's syntax. It knows these by a function of the same arity.
_STAND_INS = dict.fromkeys(FIXED_POWERS, "abs") | dict.fromkeys(("add", "sub", "mul", "div"), "max")
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_HEAD = re.compile(r"<([^<>|]+)>\s*::=")


def read_bnf(text: str, words: Mapping[str, Symbol], given: Productions) -> Productions:
    """The rules that the first one can reach. Raises ValueError.

    `words` are terminals besides the usual ones. `given` rules need no definition, and one that is
    a single symbol is written in place.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"the grammar is longer than {MAX_LENGTH} characters")
    own: dict[str, list[Production]] = {}
    tokens = _token_pattern(words)
    for name, body in _definitions(text):
        own.setdefault(name, []).extend(_alternatives(name, tokens.findall(body), words))
    if len(own) > MAX_RULES:
        raise ValueError(f"the grammar has more than {MAX_RULES} rules")
    aliases = {
        Symbol(RULE, name): choices[0][0]
        for name, choices in given.items()
        if name not in own and len(choices) == 1 and len(choices[0]) == 1
    }
    own = {name: [tuple(aliases.get(s, s) for s in p) for p in own[name]] for name in own}
    rules = _reachable(next(iter(own)), {**given, **own})
    least = shallowest(rules)
    if endless := [name for name in rules if name not in least]:
        raise ValueError(f"the grammar's <{endless[-1]}> never ends: every choice recurs")
    return rules


def check_syntax(rules: Productions) -> None:
    """Refuse a production whose shortest use is not an equation, as it could never be fitted."""
    least = shallowest(rules)
    shortest: dict[str, list[str]] = {}

    def spell(production: Production) -> list[str]:
        parts = (shortest[str(s.which)] if s.kind == RULE else [_spelling(s)] for s in production)
        return [word for part in parts for word in part][: MAX_SENTENCE + 1]

    for name in sorted(least, key=lambda name: least[name][0]):
        shortest[name] = spell(least[name][1])
    contexts: dict[str, tuple[list[str], list[str]]] = {next(iter(rules)): ([], [])}
    for name, choices in rules.items():
        before, after = contexts[name]
        for sentence in dict.fromkeys((*before, *spell(p), *after) for p in choices):
            _check_sentence(name, sentence)
        for production in choices:
            for k, symbol in enumerate(production):
                if symbol.kind == RULE and symbol.which not in contexts:
                    around = before + spell(production[:k]), spell(production[k + 1 :]) + after
                    contexts[str(symbol.which)] = around


def _spelling(symbol: Symbol) -> str:
    return "x" if NUMBER <= symbol.kind <= symbols.COMBO else _SPELLINGS[symbol]


def _check_sentence(name: str, sentence: tuple[str, ...]) -> None:
    if len(sentence) > MAX_SENTENCE:
        raise ValueError(f"the grammar's <{name}> needs more than {MAX_SENTENCE} symbols")
    text = " ".join(sentence)
    try:
        parse(" ".join(_STAND_INS.get(word, word) for word in sentence), ["x"])
        # Python would also take a trailing comma, and a function's name in brackets.
        valid = not re.search(r", \)|[a-z][a-z0-9]+ \)", text)
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(f"the grammar's <{name}> gives {text!r}, which is no equation")


def _definitions(text: str) -> Iterator[tuple[str, str]]:
    bare = re.sub(r"(?m)(^|[ \t])#.*$", "", text.removeprefix("\ufeff"))
    preamble, *parts = _HEAD.split(bare)
    if preamble.strip() or not parts:
        raise ValueError("a grammar must begin with a rule: <name> ::= choice | choice")
    return zip(parts[::2], parts[1::2], strict=True)


def _token_pattern(words: Mapping[str, Symbol]) -> re.Pattern[str]:
    names = (rf"{re.escape(w)}(?!\w)" for w in sorted(filter(None, words), key=len, reverse=True))
    return re.compile("|".join([*names, "<[^<>|]+>", _NUMBER, r"\w+", r"\*\*", r"\S"]))


def _alternatives(name: str, tokens: list[str], words: Mapping[str, Symbol]) -> list[Production]:
    """Quotes around terminals are allowed, and an empty pair of them is the empty choice."""
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == "|":
            groups.append([])
        else:
            groups[-1].append(token)
    if not all(groups):
        raise ValueError(f'the grammar\'s <{name}> has an empty choice; if meant, write ""')
    if max(map(len, groups)) > 3 * MAX_SENTENCE:
        raise ValueError(f"the grammar's <{name}> needs more than {MAX_SENTENCE} symbols")
    return [tuple(_symbol(name, t, words) for t in g if t not in ("'", '"')) for g in groups]


def _symbol(name: str, token: str, words: Mapping[str, Symbol]) -> Symbol:
    if symbol := words.get(token) or TERMINALS.get(token):
        return symbol
    if len(token) > 2 and token[0] == "<":
        return Symbol(RULE, token[1:-1])
    if re.fullmatch(_NUMBER, token) and math.isfinite(float(token)):
        return Symbol(NUMBER, 0, float(token))
    raise ValueError(
        f"the grammar's <{name}> holds {token!r:.60}, which is no input, number or operator"
    )


def _reachable(start: str, rules: Productions) -> Productions:
    """In breadth-first order, so that each rule comes after one that uses it."""
    order = [start]
    for name in order:
        for used in dict.fromkeys(used for p in rules[name] for used in rules_in(p)):
            if used not in rules:
                raise ValueError(f"the grammar's <{name}> uses <{used}>, which has no rule")
            if used not in order:
                order.append(used)
    return {name: rules[name] for name in order}
