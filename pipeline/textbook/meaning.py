"""What an output's equation tells a designer, in a line."""

from collections.abc import Iterable, Mapping, Sequence

from pipeline.textbook.priors import Role

UNMOVED = "No device moves it."
MOST_NAMED = 8
FAINT = 0.08  # of the strongest lever


def meaning_of(levers: Mapping[str, float], roles: Sequence[Role], negative: bool) -> str:
    """Such as `Set by m1 and cc. To raise it, raise gm_m1, or lower cc.`"""
    strongest = max(map(abs, levers.values()), default=0)
    ranked = sorted(levers, key=lambda name: -round(abs(levers[name]) / (strongest or 1), 1))
    if not (
        named := [name for name in ranked if abs(levers[name]) > FAINT * strongest][:MOST_NAMED]
    ):
        return UNMOVED
    owners = {role.name: role.elements[0] for role in roles}
    moves = [
        f"{verb} {_joined(names, 'or')}"
        for verb, sign in (("raise", 1), ("lower", -1))
        if (names := [name for name in named if sign * levers[name] > 0])
    ]
    devices = _joined(dict.fromkeys(map(owners.__getitem__, named)), "and")
    what = "its magnitude" if negative else "it"
    return f"Set by {devices}. To raise {what}, {', or '.join(moves)}."


def _joined(names: Iterable[str], word: str) -> str:
    *first, last = names
    return f"{', '.join(first)} {word} {last}" if first else last
