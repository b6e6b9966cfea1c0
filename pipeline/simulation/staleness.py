"""Whether a sized design is still of the study that is being loaded."""

import logging
from pathlib import Path

from pipeline.store.designs import read_design_digests
from pipeline.study.circuits import digest_of
from pipeline.study.study import Study

log = logging.getLogger(__name__)


def source_digests(study: Study) -> dict[str, str]:
    """Of each deck with its includes, and of the measurements, whatever is varied or set."""
    origins = [bench.deck.origin for bench in study.benches]
    digests = {" ".join([o.path.name, *o.texts.values()]): o.digest for o in origins}
    measurements = {(m.name, m.measure, m.signals) for b in study.benches for m in b.measurements}
    formulas = [formula.text for formula in study.all_formulas]
    return digests | {"the study": digest_of(sorted([*map(repr, measurements), *formulas]))}


def warn_if_stale(design: Path, study: Study) -> None:
    now = source_digests(study)
    changed = [key for key, old in read_design_digests(design).items() if now.get(key, old) != old]
    if changed:
        log.warning("%s is stale: %s has changed since it was sized", design, changed[0])
