"""Compare the outputs that we read from decks with what `ngspice -b` prints for them.

Plain ngspice runs each deck as it is, `shell` lines too, in a copy of its folder.
"""

import argparse
import math
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pipeline.errors import UserError
from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study

PRINTED = re.compile(r"^(\S[^=\n]*?)\s*=\s*([-+]?\d[\d.]*(?:e[-+]?\d+)?)(?!\S)", re.I | re.M)
TOLERANCE = 1e-5  # ngspice -b prints as few as six digits
SECONDS = 20


def printed(deck: Path, name: str, value: str) -> dict[str, list[float]]:
    """Each `name = number` of plain ngspice, with the parameter edited in the deck's text."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(deck.parent, Path(scratch, "deck"))
        (folder / ".spiceinit").write_text("set num_threads=1\n")
        setting = re.compile(rf"^(\.param\b.*?\b{re.escape(name)}\s*=\s*)\S+", re.I | re.M)
        text = setting.sub(rf"\g<1>{value}", deck.read_text(encoding="latin-1"))
        (folder / deck.name).write_text(text, encoding="latin-1")
        command = ["ngspice", "-b", deck.name]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=SECONDS, input=b"")
    found = defaultdict(list)
    for key, number in PRINTED.findall(done.stdout.decode(errors="replace")):
        found[key.lower()].append(float(number))
    return found


def compare(deck: Path, name: str, value: str) -> str:
    study = replace(load_study(deck, [f"{name}=0:1"]), timeout=SECONDS)
    with Simulations(study, jobs=1) as simulations:
        result = simulations.attempt({name: float(value)})
    if result.failure:
        return result.reason
    theirs = printed(deck, name, value)
    agreed, differing, only_ours = 0, [], []
    for key, ours in result.outputs.items():
        wanted = theirs.get(key) or theirs.get(re.sub(r"_\d+$", "", key))
        if not wanted:
            only_ours.append(key)
        elif any(math.isclose(ours, number, rel_tol=TOLERANCE) for number in wanted):
            agreed += 1
        else:
            differing.append(f"{key} ({ours:g}, not {wanted[0]:g})")
    known = {*result.outputs, "stack"}  # ngspice -b ends with its use of memory
    lists = {
        "differ": differing,
        "only ours": only_ours,
        "only theirs": [key for key in theirs if key not in known and " " not in key],
        "failed": list(result.failures),
    }
    notes = (f"{what}: {', '.join(names[:8])}" for what, names in lists.items() if names)
    return "; ".join([f"{agreed} agree", *notes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("decks", nargs="+", metavar="DECK[:PARAMETER=VALUE]")
    for argument in parser.parse_args().decks:
        deck, _, setting = argument.partition(":")
        name, value = (setting or "temp=27").split("=")
        try:
            verdict = compare(Path(deck), name, value)
        except (UserError, subprocess.TimeoutExpired) as error:
            verdict = str(error)
        print(f"| {Path(deck).name} | {setting} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
