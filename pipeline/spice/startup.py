"""The start-up file that `ngspice -b`, run in a deck's folder, would read."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.spice.cards import Card, expanded, read_commands, words
from pipeline.spice.script import ALLOW_SHELL, unattended

NAMES = (".spiceinit", "spice.rc")
_DIALECT_OF_INCLUDES = re.compile(r"ngbehavior\s*=\s*\"?(?=\w*(?:ps|lt))[b-z]+\b", re.I)
_LOADS_MODELS = ("osdi", "codemodel", "pre_osdi", "pre_codemodel")

log = logging.getLogger(__name__)


class Startup(NamedTuple):
    commands: tuple[Card, ...] = ()
    models: tuple[str, ...] = ()  # commands that load compiled models which the user installed

    @property
    def lines(self) -> list[str]:
        return [*self.models, *(card.text for card in self.commands)]

    def settings(self, is_flat: bool) -> list[str]:
        """Without an `a`, some dialects hold for included files alone; a flat deck has none."""
        lines = [card.text for card in self.commands]
        return [_DIALECT_OF_INCLUDES.sub(r"\g<0>a", line) for line in lines] if is_flat else lines


def read_startup(folder: Path, allow_shell: bool) -> Startup:
    """From the first of: $SPICE_USERINIT_DIR, the deck's folder, and the home folder."""
    chosen = os.environ.get("SPICE_USERINIT_DIR")
    own = [*([folder / chosen] if chosen else []), Path.home()]
    places = (place / name for place in (*own[:-1], folder, own[-1]) for name in NAMES)
    if not (path := next(filter(os.path.isfile, places), None)):
        return Startup()
    commands = unattended(read_commands(path), allow_shell)
    is_own = any(path.resolve() == (place / path.name).resolve() for place in own)
    models, commands = _installed_models(commands, folder, trusted=is_own or allow_shell)
    for card in commands:
        if card.keyword in _LOADS_MODELS:
            log.warning("%s: passed over `%s`; %s", card.place, card.text, ALLOW_SHELL)
    kept = (card for card in commands if card.keyword not in (*_LOADS_MODELS, "echo"))
    return Startup(tuple(kept), models)


def _installed_models(
    commands: Sequence[Card], folder: Path, trusted: bool
) -> tuple[tuple[str, ...], list[Card]]:
    """The commands that load trusted compiled models, and the other commands.

    Such a model is a program. One under $PDK_ROOT is the user's own, whoever names it.
    """
    root = os.environ.get("PDK_ROOT")
    models, others = [], []
    for card in commands:
        names = words(card.text)[1:] if card.keyword in _LOADS_MODELS else []
        paths = [Path(os.path.normpath(folder / expanded(name))) for name in names]
        if paths and (trusted or (root and all(p.is_relative_to(root) for p in paths))):
            models += [f"{card.keyword.removeprefix('pre_')} '{path}'" for path in paths]
        else:
            others.append(card)
    return tuple(models), others


def with_script(
    startup: Startup, commands: Sequence[Card], folder: Path, allow_shell: bool
) -> tuple[Startup, list[Card]]:
    """The start-up with the script's trusted models and no idle alias, and the script's rest."""
    models, commands = _installed_models(commands, folder, trusted=allow_shell)
    used = {card.keyword for card in commands}
    kept = (card for card in startup.commands if card.keyword != "alias" or card.name in used)
    return Startup(tuple(kept), tuple(dict.fromkeys(startup.models + models))), commands
