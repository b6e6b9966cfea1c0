"""Making a deck's control commands fit to run unattended, thousands of times.

What keeps a script harmless is the kernel (`confinement`) or else `guard`, never this module.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from pipeline.spice.cards import Card


def verbs(text: str) -> frozenset[str]:
    return frozenset(text.split())


ANALYSES = verbs("op dc ac tran noise tf pz sens disto sp pss")
LOOPS = verbs("while dowhile repeat foreach")
CONDITIONS = verbs("if while dowhile stop define")  # here `<` and `>` compare
ALLOW_SHELL = "if you trust the deck, pass --allow-shell"
_PASSED_OVER = verbs(
    "plot asciiplot bltplot iplot gnuplot hardcopy pyplot edit help setseed "
    "display edisplay eprint listing show showmod status rusage acct sysinfo version inventory "
    "where trace devhelp history dump mdump mrdump cdump getcwd diff state"
)
_OUR_SETTINGS = re.compile(
    r"\b(?:num_threads|numdgt|measureprec|rndseed|controlswait|unixcom|interactive|ngdebug)\b"
    r"(?:\s*=\s*\S+)?",
    re.IGNORECASE,
)

# These change nothing that outlives the circuit and its plots.
_STATELESS = ANALYSES | verbs(
    "meas print echo wrdata if else end while dowhile repeat break continue run let unlet alter "
    "altermod alterparam save reset linearize fft psd spec settype remzerovec"
)
_STATELESS_SETTING = re.compile(
    r"options?(?:\s+(?:(?:rel|abs|vn|tr|chg)tol|gmin|itl\d|method|maxord|temp|tnom)\s*=\s*[\w.+-]+)+"
    r"|set\s+(?:color\d+|filetype|appendwrite|wr_\w+|hcopy\w+|xbrushwidth|noaskquit)(?:\s*=\s*\w+)?",
    re.IGNORECASE,
)
_SETS_CONSTANT = re.compile(  # ngspice's own, which a script can overwrite
    r"(?:let|unlet|meas\s+\w+)\s+(?:[cei]|pi|kelvin|echarge|boltz|planck|yes|no|true|false)\b"
    r"|.*\bconst\.",
    re.IGNORECASE,
)

log = logging.getLogger(__name__)


def unattended(commands: Iterable[Card], allow_shell: bool) -> list[Card]:
    """The commands that should run: all but those that show something or wait for someone."""
    return _without_quit(list(_kept(commands, allow_shell)))


def _kept(commands: Iterable[Card], allow_shell: bool) -> Iterator[Card]:
    for card in commands:
        verb = card.keyword.removeprefix("pre_")
        if re.match(r"\w+\s*=", card.text) and verb not in _STATELESS:
            yield card._replace(text=f"let {card.text}")
        elif verb in ("set", "setcs", "unset", "option", "options"):
            card = card._replace(text=_OUR_SETTINGS.sub("", card.text).strip())
            yield from [card] if card.name else []
        elif verb == "run":  # `run FILE` would send the results to the file
            yield card._replace(text="run")
        elif verb.startswith("."):
            log.warning("%s: ngspice ignores %s inside .control", card.place, verb)
        elif verb == "shell" and not allow_shell:
            log.warning("%s: passed over `%s`; %s", card.place, card.text, ALLOW_SHELL)
        elif verb not in _PASSED_OVER:
            yield card


def _without_quit(commands: list[Card]) -> list[Card]:
    """`quit` would free the results. It becomes a `break` out of a loop around the script."""
    kept: list[Card] = []
    breaks = False
    for card, blocks in zip(commands, enclosing_blocks(commands), strict=True):
        if card.keyword in ("quit", "exit"):
            if not blocks:
                break
            loops = sum(commands[opener].keyword in LOOPS for opener, _ in blocks)
            card, breaks = card._replace(text=f"break {loops + 1}"), True
        kept.append(card)
    return [Card("repeat 1"), *kept, Card("end")] if breaks else kept


def enclosing_blocks(commands: Iterable[Card]) -> Iterator[tuple[tuple[int, bool], ...]]:
    """For each command, the blocks around it: the opening line's index, and if it is in `else`."""
    blocks: tuple[tuple[int, bool], ...] = ()
    for index, card in enumerate(commands):
        yield blocks
        if card.keyword == "if" or card.keyword in LOOPS:
            blocks += ((index, False),)
        elif card.keyword == "else" and blocks:
            blocks = (*blocks[:-1], (blocks[-1][0], True))
        elif card.keyword == "end":
            blocks = blocks[:-1]


def without_empty_blocks(lines: Iterable[str]) -> Iterator[str]:
    """An empty block crashes ngspice."""
    previous = ""
    for line in lines:
        verb = Card(line).keyword
        if verb in ("else", "end") and (previous in ("if", "else") or previous in LOOPS):
            yield "echo"
        previous = verb
        yield line


def set_up(commands: Sequence[Card]) -> Sequence[Card]:
    """The commands before the first analysis."""
    return list(takewhile(lambda card: card.keyword not in ANALYSES | {"run"}, commands))


def leaves_state(commands: Sequence[Card]) -> bool:
    """False only if running the script plainly leaves nothing for its next run to find."""
    opening = set_up(commands)
    if any(card.keyword in ("let", "unlet") for card in opening):  # those vectors are global
        return True
    return any(
        _SETS_CONSTANT.match(card.text)
        or not (card.keyword in _STATELESS or _STATELESS_SETTING.fullmatch(card.text))
        for card in commands
    )
