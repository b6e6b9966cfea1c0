"""Making a deck's control commands fit to run unattended, thousands of times.

Only known commands run. Those that show, store or stop are passed over, and so is `shell`.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from pipeline.errors import UserError
from pipeline.spice.cards import Card


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ANALYSES = _words("op dc ac tran noise tf pz sens disto sp pss")
FLOW = _words("if else end while dowhile repeat foreach break continue label goto")
REPORTS = _words("meas print echo")
# These change nothing that outlives the circuit and its plots.
_STATELESS = (
    ANALYSES
    | REPORTS
    | _words(
        "if else end while dowhile repeat break continue run let unlet alter altermod alterparam "
        "option options save reset linearize fft psd spec fourier settype"
    )
)
_RUN = (
    _STATELESS
    | FLOW
    | _words(
        "set setcs unset shift strcmp define undefine deftype setplot setscale destroy compose "
        "reshape transpose cross cutout remzerovec stop resume step delete optran mc_source "
        "remcirc setcirc esave"
    )
)
_PASSED_OVER = _words(
    "plot asciiplot bltplot iplot gnuplot hardcopy pyplot quit exit edit help setseed "
    "display edisplay eprint listing show showmod status rusage acct sysinfo version inventory "
    "where trace devhelp history dump mdump mrdump cdump getcwd diff state"
)
_WRITERS = _words("write wrdata wrs2p wrnodev eprvcd snsave cd")
_OUR_SETTINGS = re.compile(
    r"\b(?:num_threads|numdgt|rndseed|measoutfile|controlswait|unixcom|interactive|ngdebug)\b"
    r"(?:\s*=\s*\S+)?",
    re.IGNORECASE,
)
# Without an `a`, these dialects hold for included files alone, and ours are part of the deck.
_DIALECT_OF_INCLUDES = re.compile(r"ngbehavior\s*=\s*\"?(?=\w*(?:ps|lt))[b-z]+\b", re.IGNORECASE)
_OPENS_BLOCK = re.compile(r"(?:if|else|while|dowhile|repeat|foreach)\b")
_BEFORE_REDIRECTION = re.compile(r"(?:\"[^\"]*\"|[^<>])*+")
# ngspice runs `text in backquotes`; it comments a card out by putting `*` over its first letter,
# which would turn `r#...` into a `*#` command; and two XSPICE models start programs.
_RUNS_PROGRAMS = re.compile(r"`|^.#|^\.model\s+\S+\s+d_(?:process|cosim)", re.IGNORECASE)
_ALLOW = "if you trust the deck, pass --allow-shell"

log = logging.getLogger(__name__)


def unattended(commands: Iterable[Card], allow_shell: bool) -> Iterator[Card]:
    """The commands that should run, made harmless unless `allow_shell`."""
    previous = ""
    for card in _kept(commands, allow_shell):
        if _OPENS_BLOCK.match(previous) and card.keyword in ("else", "end"):
            yield Card("echo")  # an empty block crashes ngspice
        previous = card.keyword
        yield card


def _kept(commands: Iterable[Card], allow_shell: bool) -> Iterator[Card]:
    for card in commands:
        if re.match(r"\w+\s*=", card.text) and card.keyword not in _RUN:
            card = card._replace(text=f"let {card.text}")
        verb = card.keyword.removeprefix("pre_")
        if re.match(r"(?:if|while|dowhile)\(", verb):
            verb = verb.partition("(")[0]
        if verb in _PASSED_OVER or (verb in _WRITERS and not allow_shell):
            continue
        if verb == "run":  # `run FILE` would send the results to the file
            card = card._replace(text="run")
        elif verb in ("set", "setcs"):
            card = card._replace(text=_OUR_SETTINGS.sub("", card.text).strip())
            card = card._replace(text=_DIALECT_OF_INCLUDES.sub(r"\g<0>a", card.text))
            if not card.name:
                continue
        if allow_shell:
            yield card
        elif verb == "shell":
            log.warning("%s: passed over `%s`; %s", card.place, card.text, _ALLOW)
        else:
            yield _harmless(card, verb)


def _harmless(card: Card, verb: str) -> Card:
    if verb not in _RUN:
        raise UserError(
            f"{card.place}: `{verb}` is not a command known to stay within the simulation; {_ALLOW}"
        )
    refuse_programs([card])
    if verb in FLOW or verb in ("stop", "define"):  # here `<` and `>` compare
        return card
    kept = _BEFORE_REDIRECTION.findall(card.text)[0]
    if kept != card.text and (verb not in REPORTS or card.text[len(kept)] == "<"):
        raise UserError(
            f"{card.place}: `<` and `>` read or write a file here (to compare, write lt or gt); "
            + _ALLOW
        )
    return card._replace(text=kept.rstrip())


def refuse_programs(cards: Iterable[Card]) -> None:
    for card in cards:
        if _RUNS_PROGRAMS.search(card.text):
            raise UserError(f"{card.place}: this line could run a program; {_ALLOW}")


def set_up(commands: Sequence[Card]) -> Sequence[Card]:
    """The commands before the first analysis."""
    return list(takewhile(lambda card: card.keyword not in ANALYSES | {"run"}, commands))


def leaves_state(commands: Sequence[Card]) -> bool:
    """Whether the script could leave a variable or vector behind for the next sample to find."""
    verbs = [card.keyword for card in commands]
    first = next((verb for verb in verbs if verb in ANALYSES | {"run", "let"}), "")
    return first == "let" or not _STATELESS.issuperset(verbs)
