"""Making a `Circuit` from decks, with the digests that its records are kept under."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pipeline.spice.deck import Deck
from pipeline.spice.definitions import parameter_name
from pipeline.spice.files import data_files
from pipeline.spice.slots import Slot
from pipeline.spice.sources import Files
from pipeline.spice.written import to_simulate
from pipeline.study.benches import make_benches, prepared_deck, scripted_deck
from pipeline.study.study import Bench, Circuit, Measurement
from pipeline.study.widths import make_widths

if TYPE_CHECKING:
    from pipeline.study.schema import StudyFile


def make_circuit(
    file: "StudyFile",
    decks: Mapping[str, Deck],
    measurements: Mapping[str, Sequence[Measurement]],
    settable: Sequence[str],
    allow_shell: bool,
    explicit: bool,
) -> Circuit:
    """`settable` names the variables, corners and parameters whose values are numbers."""
    decks = {k: scripted_deck(decks[k], e.analyses, allow_shell) for k, e in file.benches.items()}
    solved = {name.lower() for name in file.widths}
    ready = {source: prepared_deck(deck, allow_shell) for source, deck in decks.items()}
    if explicit:
        decks = ready = {k: d.with_explicit_draws([*settable, *solved]) for k, d in ready.items()}
    widths = make_widths(file.widths, list(decks.values()), settable) if file.widths else None
    always_set = solved | {name.lower() for name in (*file.variables, *file.parameters)}
    benches: list[Bench] = []
    deck_digests = {}
    for source, entry in file.benches.items():
        deck = ready[source]
        benches += make_benches(source, deck, measurements[source], [*settable, *sorted(solved)])
        own = deck.with_cards(deck.circuit, () if entry.analyses else deck.commands)
        deck_digests[source] = _deck_digest(own, always_set)
    everything = [*benches, *([widths.bench] if widths else [])]
    formulas = [formula for bench in benches for formula in bench.fields.values()]
    if widths:
        formulas += [*widths.voltages.values(), *(width.current for width in widths.widths)]
    uses = {slot.name for bench in everything for slot in bench.deck.slots}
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


def as_written(circuits: Iterable[Circuit]) -> Iterator[Circuit]:
    """Each to be simulated from the user's own lines, so that every card counts."""
    files: Files = {}
    for circuit in circuits:
        benches = tuple(_as_written(bench, files) for bench in circuit.benches)
        digests = [circuit.digest, *(bench.deck.origin.digest for bench in benches)]
        yield circuit._replace(benches=benches, digest=digest_of(digests))


def _as_written(bench: Bench, files: Files) -> Bench:
    if bench.deck.draws:  # they have names only in our own cards
        return bench
    return bench._replace(deck=replace(bench.deck, written=to_simulate(bench.deck, files)), bins=())


def own_values(benches: Iterable[Bench]) -> dict[str, float]:
    """The number in each slot, where it is plain and the benches agree on it."""
    found: dict[str, set[float | None]] = {}
    for bench in benches:
        for name, slot in {slot.name: slot for slot in bench.deck.slots}.items():
            found.setdefault(name, set()).add(slot.plain_value(bench.deck.circuit[slot.line].text))
    agreed = {name: values.pop() for name, values in found.items() if len(values) == 1}
    return {name: value for name, value in agreed.items() if value is not None}


def digest_of(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


def _deck_digest(deck: Deck, always_set: Collection[str]) -> str:
    """Comments, unused definitions and the deck's own values of the variables do not count."""
    texts = [card.text for card in deck.circuit + deck.commands]
    for index, card in enumerate(deck.circuit):
        name = parameter_name(card)
        if name in always_set and Slot(index, name, name).plain_value(card.text) is not None:
            texts[index] = name
    startup = deck.origin.startup
    for path in data_files(startup.commands + deck.circuit + deck.commands, deck.folder):
        with path.open("rb") as data:
            texts.append(hashlib.file_digest(data, "sha256").hexdigest())
    return digest_of([*startup.models, *deck.settings, *texts])
