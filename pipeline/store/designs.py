"""Reading the design out of `sized.json`, or out of any JSON object of names and values."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from pipeline.store.files import reading
from sampling import Value


def read_design(path: Path) -> dict[str, Value]:
    with reading(path, "a design is JSON: an object of names and values, or what `size` writes"):
        data = json.loads(path.read_bytes())
        design = data.get("design", data) if isinstance(data, dict) else data
        return TypeAdapter(dict[str, Value]).validate_python(design)
