"""The files of a sign-off: JSON, and beside it a page that needs no network."""

import json
from pathlib import Path

from markupsafe import Markup

from pipeline.errors import UserError
from pipeline.report.chart import histogram
from pipeline.report.frame import render_page
from pipeline.simulation.corners import described, spelled
from pipeline.store.files import write_text
from pipeline.verification import summary
from pipeline.verification.result import Distribution, Verified

PAGE_MARK = "/* caffeine-spice verify */"


def page_path(out: Path) -> Path:
    return out.with_suffix(".html")


def refuse_other_files(out: Path) -> None:
    """Only an earlier result, or an empty file, is replaced."""
    if not out.name or page_path(out) == out:
        raise UserError(f"--out {out}: name the JSON file; the page is written beside it")
    for path, is_ours in ((out, _is_result), (page_path(out), _is_page)):
        if path.exists() and not (path.is_file() and (not path.stat().st_size or is_ours(path))):
            raise UserError(f"{path} exists, and is not a result of `verify`; give another --out")


def save(result: Verified, out: Path) -> None:
    refuse_other_files(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_text(page_path(out), page(result))
    write_text(out, json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n")


def page(result: Verified) -> str:
    widest = result.monte_carlo.widest if result.monte_carlo else {}
    return render_page(
        "pipeline.verification",
        "verify.html",
        mark=Markup(PAGE_MARK),
        result=result,
        summary=summary,
        described=described,
        spelled=spelled,
        spreads=[
            (name, result.corners[corner], each, _histogram(result, name, each))
            for name, (corner, each) in widest.items()
            if each.sigma
        ],
    )


def _histogram(result: Verified, name: str, each: Distribution) -> Markup:
    """With the limits that specs put on the output or its magnitude, if they are near."""
    limits = []
    for spec in result.specs:
        signs = {name.lower(): [1], f"abs({name.lower()})": [1, -1]}
        if spec.limit is not None:
            limits += [s * spec.limit for s in signs.get("".join(spec.subject.lower().split()), [])]
    near = [limit for limit in limits if abs(limit - each.mean) < 8 * each.sigma]
    unit = result.units[name]
    return histogram(f"{name} ({unit})" if unit else name, each.samples, near)


def _is_result(path: Path) -> bool:
    try:
        data = json.loads(path.read_bytes())
        return "format" in data and "conditions" in data["corners"][0] and "decks" not in data
    except (ValueError, TypeError, LookupError, RecursionError):
        return False


def _is_page(path: Path) -> bool:
    return PAGE_MARK.encode() in path.read_bytes()
