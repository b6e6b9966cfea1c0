"""Every element of a circuit, through its subcircuits, named as the schematic names it."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from pipeline.spice.cards import Card

GROUND = "0"
MAX_NESTING = 20
MAX_CARDS_VISITED = 100_000
TERMINALS = {"m": 4, "n": 4, "q": 3, "e": 4, "g": 4} | dict.fromkeys("drclvi", 2)
_AROUND_EQUALS = re.compile(r"\s*=\s*")
_SEPARATORS = re.compile(r"[\s(),]+")


class Instance(NamedTuple):
    path: str  # as ngspice knows it, such as m.x1.xm1.msky130_fd_pr__nfet_01v8
    label: tuple[str, ...]  # as the schematic does, such as ("x1", "m1")
    nodes: tuple[str, ...]
    model: str  # the word after the nodes

    @property
    def letter(self) -> str:
        return self.path[0]


class _Body(NamedTuple):
    pins: list[str]
    lines: list[list[str]]  # the words of each card, up to its first setting


@functools.lru_cache(64)
def instances_of(circuit: tuple[Card, ...]) -> list[Instance]:
    """Those of the kinds in `TERMINALS`, in the deck's order."""
    shared = {node: node for card in circuit if card.keyword == ".global" for node in _words(card)}
    walk = _Walk(_bodies(circuit), shared | {GROUND: GROUND, "gnd": GROUND})
    return list({one.path: one for one in walk.within("", (), {})}.values())


def _words(card: Card) -> list[str]:
    words = _SEPARATORS.split(_AROUND_EQUALS.sub("=", card.text.lower()))
    return list(takewhile(lambda word: "=" not in word and word != "params:", filter(None, words)))


def _bodies(circuit: Sequence[Card]) -> dict[str, _Body]:
    """Each subcircuit, and under "" the top level."""
    bodies, inside = {"": _Body([], [])}, [""]
    for card in circuit:
        if card.keyword == ".subckt":
            inside.append(card.name)
            bodies.setdefault(card.name, _Body(_words(card)[2:], []))
        elif card.keyword == ".ends":
            inside = inside[:-1] or [""]
        elif card.keyword[0] in (*TERMINALS, "x") and (words := _words(card)):
            bodies[inside[-1]].lines.append(words)
    return bodies


class _Walk:
    def __init__(self, bodies: Mapping[str, _Body], shared: Mapping[str, str]) -> None:
        self.bodies, self.shared, self.visits = bodies, shared, 0

    def within(
        self, body: str, path: tuple[str, ...], pins: Mapping[str, str]
    ) -> Iterator[Instance]:
        """Labels start below `path`."""
        for name, *words in self.bodies[body].lines:
            self.visits += 1
            if self.visits > MAX_CARDS_VISITED:
                return
            nodes = [self.shared.get(w) or pins.get(w) or ".".join((*path, w)) for w in words]
            if len(words) >= (count := TERMINALS.get(name[0], len(words) + 1)):
                whole = ".".join((name[0], *path, name)) if path else name
                yield Instance(whole, (name,), tuple(nodes[:count]), "".join(words[count:][:1]))
            elif name[0] == "x" and words and words[-1] in self.bodies and len(path) < MAX_NESTING:
                inner = dict(zip(self.bodies[words[-1]].pins, nodes, strict=False))
                found = self.within(words[-1], (*path, name), inner)
                yield from _labelled(name, words[-1], list(found))


def _labelled(name: str, subcircuit: str, parts: list[Instance]) -> Iterator[Instance]:
    """A PDK wraps each device in a subcircuit, whose name the device and its parasitics take."""
    bare = name[1:] if name[1:2].isalpha() else name
    letters = "mn" if bare[0] in "mn" else bare[0]
    named_so = [part for part in parts if part.letter in letters or subcircuit in part.label[-1]]
    is_wrapper = len(parts) == 1 or (len(named_so) == 1 and _may_wrap(named_so[0], parts))
    for part in parts:
        if not is_wrapper:
            yield part._replace(label=(name, *part.label))
        elif len(parts) == 1 or part is named_so[0]:
            yield part._replace(label=(bare,))
        else:
            yield part._replace(label=("_".join((bare, *part.label)),))


def _may_wrap(main: Instance, parts: list[Instance]) -> bool:
    return not any(part.letter in "mnq" for part in parts if part is not main)
