"""Reading the design out of `sized.json`, or out of any JSON object of names and values."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from pipeline.store.dataset import DATASET_FILE, read_dataset
from pipeline.store.files import reading, versioned
from sampling import Value

FORMAT = 2


def read_design(path: Path) -> dict[str, Value]:
    with reading(path, "a design is JSON: an object of names and values, or what `size` writes"):
        data = json.loads(path.read_bytes())
        design = data.get("design", data) if isinstance(data, dict) else data
        if design is not data and "format" in data:
            versioned(path.read_bytes(), FORMAT, path)
        return TypeAdapter(dict[str, Value]).validate_python(design)


def source_of(path: Path) -> tuple[str, list[str]] | None:
    """The study and the --vary arguments that a design came from, if that is known."""
    with reading(path, "give the study too"):
        data = json.loads(path.read_bytes())
        if "design" in data and "source" in data:
            return str(data["source"]["study"]), list(data["source"]["vary"])
    if not path.with_name(DATASET_FILE).exists():
        return None
    source = read_dataset(path.parent).source
    return source.study, source.vary


def read_design_specs(path: Path) -> list[str]:
    """The inequalities that the design was sized for, if the file has them."""
    with reading(path, "give the specs with --require"):
        data = json.loads(path.read_bytes())
        specs = data.get("specs", []) if isinstance(data, dict) and "design" in data else []
        texts = TypeAdapter(list[str]).validate_python([spec["spec"] for spec in specs])
    return [text for text in texts if " = " not in text]  # a fixed input is in the design


def read_design_digests(path: Path) -> dict[str, str]:
    """Of what the design was sized on. Format 1 has none."""
    with reading(path, "size it again"):
        data = json.loads(path.read_bytes())
        digests = data.get("digests", {}) if "design" in data else {}
        return TypeAdapter(dict[str, str]).validate_python(digests)


def read_design_corners(path: Path) -> dict[str, list[Value]]:
    """The values of each condition that the design was sized for."""
    with reading(path, "give the design as an object of names and values"):
        data = json.loads(path.read_bytes())
        corners = data.get("corners", []) if "design" in data else []
        found = TypeAdapter(list[dict[str, Value]]).validate_python(
            [c["conditions"] for c in corners]
        )
    names = dict.fromkeys(name for corner in found for name in corner)
    return {name: list(dict.fromkeys(c[name] for c in found if name in c)) for name in names}
