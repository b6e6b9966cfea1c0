"""Making a `Circuit` from decks, with the digests that its records are kept under."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from pipeline.spice.cards import Card
from pipeline.spice.deck import Deck, plain_value
from pipeline.spice.definitions import parameter_name
from pipeline.study.benches import make_benches, prepared_deck
from pipeline.study.schema import StudyFile
from pipeline.study.study import Bench, Circuit, Measurement
from pipeline.study.widths import make_widths

_DATA_FILE = re.compile(r"file\s*=\s*\"([^\"]+)\"", re.I)


def make_circuit(
    file: StudyFile,
    decks: Mapping[str, Deck],
    measurements: Mapping[str, Sequence[Measurement]],
    settable: Sequence[str],
    startup: Sequence[str],
    folder: Path,
    allow_shell: bool,
    explicit: bool,
) -> Circuit:
    """`settable` names the variables, corners and parameters whose values are numbers."""
    solved = {name.lower() for name in file.widths}
    ready = {k: prepared_deck(decks[k], e.analyses, allow_shell) for k, e in file.benches.items()}
    if explicit:
        decks = ready = {k: d.with_explicit_draws([*settable, *solved]) for k, d in ready.items()}
    widths = make_widths(file.widths, list(decks.values()), settable) if file.widths else None
    always_set = solved | {name.lower() for name in (*file.variables, *file.parameters)}
    benches: list[Bench] = []
    deck_digests = {}
    for source, entry in file.benches.items():
        deck = ready[source]
        benches += make_benches(
            source, deck, measurements[source], [*settable, *solved], allow_shell
        )
        cards = (*deck.circuit, *(() if entry.analyses else deck.commands))
        deck_digests[source] = _deck_digest(cards, always_set, startup, folder)
    everything = [*benches, *([widths.bench] if widths else [])]
    formulas = [formula for bench in benches for formula in bench.fields.values()]
    if widths:
        formulas += [*widths.voltages.values(), *(width.current for width in widths.widths)]
    uses = {name for bench in everything for _, name in bench.deck.slots}
    uses.update(name for formula in formulas for name in formula.names)
    settings = file.model_dump_json(include={"widths": True, "benches": {"__all__": {"analyses"}}})
    return Circuit(
        benches=tuple(benches),
        widths=widths,
        digest=digest_of([settings, *deck_digests.values()]),
        deck_digests=deck_digests,
        uses=frozenset(uses.intersection([*settable, *solved])),
        assumed={k: value for k, value in own_values(benches).items() if k not in always_set},
    )


def own_values(benches: Iterable[Bench]) -> dict[str, float]:
    """The number in each slot, where it is plain and the benches agree on it."""
    found: dict[str, set[float | None]] = {}
    for bench in benches:
        cards = {name: bench.deck.circuit[index] for index, name in bench.deck.slots}
        for name, card in cards.items():
            found.setdefault(name, set()).add(plain_value(card))
    agreed = {name: values.pop() for name, values in found.items() if len(values) == 1}
    return {name: value for name, value in agreed.items() if value is not None}


def digest_of(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


def _deck_digest(
    cards: Iterable[Card], always_set: Collection[str], startup: Sequence[str], folder: Path
) -> str:
    """Comments, unused definitions and the deck's own values of the variables do not count."""
    texts = [
        name
        if (name := parameter_name(card)) in always_set and plain_value(card) is not None
        else card.text
        for card in cards
    ]
    for name in [name for text in texts if '"' in text for name in _DATA_FILE.findall(text)]:
        if (folder / name).is_file():
            with (folder / name).open("rb") as data:
                texts.append(hashlib.file_digest(data, "sha256").hexdigest())
    return digest_of([*startup, *texts])
