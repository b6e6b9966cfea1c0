"""Which results a script gives, read from its text: each is known by the line that produces it.

So a column means the same in every row, whatever the script's labels and whichever way it
branches.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from pipeline.spice.cards import Card
from pipeline.spice.files import without_redirection
from pipeline.spice.script import LOOPS, enclosing_blocks, verbs

PROBE = "probe_"  # starts the name of each vector in which a study's signal is copied
_ECHOED = re.compile(r"\$&([\w@#]+(?:\.[\w#]+)*(?:\([^()]*\))?(?:\[[^\]]*\])*)|\$\{?(\w+)")
_SET_FROM_VECTOR = re.compile(r"set\s+(\w+)\s*=\s*\"?\$&")
_ASSIGNED = re.compile(r"(?:let\s+|meas\s+\w+\s+)([^\s=\[]+)\s*(.*)")
_OPERATOR = re.compile(r"[-+*/^%,?:<>=&|]|\b(?:gt|lt|ge|le|ne|eq|and|or)\b")
_ENDS_OPEN = re.compile(rf"(?:{_OPERATOR.pattern}|\bnot)$")
_NETS = re.compile(r"(\b[vi](?:db|[mpri])?\()([^()\"]*[-+/*^~][^()\"]*)\)", re.I)
_CHANGE_NOTHING = verbs("print echo wrdata if else end set let meas")

Branches = frozenset[tuple[int, bool]]  # each `if` around a line, and whether it is in the `else`


class Result(NamedTuple):
    command: int  # its index in the script
    source: str  # the name of a `meas`, an expression, or `$variable`; "" for all that it prints
    name: str  # "" where only ngspice's output can tell, as for `print all`
    loop: int | None  # the index of the innermost loop's opening line
    rank: int = 1  # among the lines that give this name
    is_alone: bool = True

    def column(self, lap: int) -> str:
        """The name in a loop's `lap`, counted from 1 over the whole run."""
        if lap == 1:
            return self.name if self.rank == 1 else f"{self.name}_{self.rank}"
        return f"{self.name}_{lap}" if self.is_alone else f"{self.name}_{self.rank}_{lap}"


def quoted_nets(expression: str) -> str:
    """ngspice would take KiCad's `v(/out)` or `v(Net-_R2-Pad2_)` for arithmetic."""

    def quoted(match: re.Match[str]) -> str:
        return match[1] + ",".join(f'"{net.strip()}"' for net in match[2].split(",")) + ")"

    return _NETS.sub(quoted, expression)


def measure_cards(circuit: Sequence[Card]) -> dict[str, str]:
    """The name of each `.meas` card, with its analysis."""
    cards = (card.text.lower().split() for card in circuit if card.keyword.startswith(".meas"))
    return {words[2]: words[1] for words in cards if len(words) > 2}


def script_results(commands: Sequence[Card], taken: Collection[str] = ()) -> tuple[Result, ...]:
    """The results in the script's order. `taken` names those of `.meas` cards.

    The two sides of an `if` share a name. Any other line that repeats one takes the next rank.
    """
    ranks: dict[str, list[list[Branches]]] = defaultdict(list)
    ranks.update({name: [[frozenset()]] for name in taken})
    found = []
    for index, source, branches, loop in _news(commands):
        name = source.removeprefix("$") if re.fullmatch(r"\$\w+", source) else source
        name = "" if "$" in name or re.fullmatch(r"(?:\w+\.)?all[vi]?", name) else name
        other_sides = {(opener, not is_else) for opener, is_else in branches}
        lines = ranks[name]
        free = (i for i, paths in enumerate(lines) if all(other_sides & path for path in paths))
        if (rank := next(free, len(lines))) == len(lines):
            lines.append([])
        lines[rank].append(branches)
        found.append(Result(index, source, name.replace('"', ""), loop, rank + 1))
    ranked = {result.name for result in found if result.rank > 1}
    return tuple(result._replace(is_alone=result.name not in ranked) for result in found)


def _news(commands: Sequence[Card]) -> Iterator[tuple[int, str, Branches, int | None]]:
    """Each source that a line reports, unless it merely shows again what has not changed."""
    texts = [without_redirection(card.text.lower()) for card in commands]
    assignments = Counter(match[1] for match in map(_ASSIGNED.match, texts) if match)
    variables = {match[1] for match in map(_SET_FROM_VECTOR.match, texts) if match}
    counters = _counters(texts)
    shown: dict[str, Branches] = {}
    for index, blocks in enumerate(enclosing_blocks(commands)):
        verb = commands[index].keyword
        if match := _ASSIGNED.match(texts[index]) or _SET_FROM_VECTOR.match(texts[index]):
            shown = {key: at for key, at in shown.items() if match[1] not in _names(key) | {key}}
        elif verb not in _CHANGE_NOTHING:
            shown = {key: at for key, at in shown.items() if assignments[key] == 1}
        loops = [opener for opener, _ in blocks if commands[opener].keyword in LOOPS]
        branches = frozenset(block for block in blocks if block[0] not in loops)
        for source in _sources(verb, texts[index], variables):
            is_repeat = source and source in shown and shown[source] <= branches
            if not is_repeat and not (verb == "echo" and source in counters):
                shown[source] = branches
                yield index, source, branches, loops[-1] if loops else None


def _sources(verb: str, text: str, variables: Collection[str]) -> list[str]:
    words = text.split()
    if verb == "meas":
        return words[2:3]
    if verb == "print":
        return _expressions(words[2:] if words[1:2] in (["col"], ["line"]) else words[1:])
    if verb == "wrdata":
        return [source for source in _expressions(words[2:]) if not source.startswith("all")]
    if verb == "echo":
        found = _ECHOED.findall(text)
        return [vector or f"${name}" for vector, name in found if vector or name in variables]
    return [""] if verb in ("fourier", "source") else []


def _expressions(words: Sequence[str]) -> list[str]:
    """The words grouped as ngspice parses them, for which `a -b` is one expression."""
    found: list[str] = []
    for word in words:
        last = found[-1] if found else ""
        is_open = last.count("(") + last.count("[") > last.count(")") + last.count("]")
        is_argument = word[0] == "[" or (word[0] == "(" and last[-1:].isalpha())
        if last and (is_open or is_argument or _ENDS_OPEN.search(last) or _OPERATOR.match(word)):
            found[-1] += f" {word}"
        else:
            found.append(word)
    return found


def _counters(texts: Sequence[str]) -> set[str]:
    """The vectors that are made of numbers and each other alone: no results of the circuit's."""
    needs: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        if match := _ASSIGNED.match(text):
            needs[match[1]] |= _names(match[2]) if text.startswith("let") else {""}
    counters = set(needs)
    while results := {name for name in counters if not needs[name] <= counters}:
        counters -= results
    return counters


def _names(expression: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])[a-z_]\w*", expression))
