"""What the store costs and saves on the OTA: bytes, time, and memory over a long run."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from pipeline.store.dataset import read_dataset
from pipeline.store.files import RECORDS_FILE
from pipeline.study.load import BUNDLED

ADDED = """
bw = { measure = "bandwidth", of = "v(out)" }
gbw = "bw * 10^(gain / 20)"
[checks]
stable = "pm > 45"
"""


def generate(*arguments: object) -> tuple[float, float]:
    """Seconds for the whole command, and the most memory of its main process in MB."""
    start, most = time.perf_counter(), 0
    run = psutil.Popen([sys.executable, "-m", "pipeline.generate", *map(str, arguments)])
    while run.poll() is None:
        most = max(most, run.memory_info().rss)
        time.sleep(0.02)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, "generate")
    return time.perf_counter() - start, most / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", type=int, nargs="*", default=[2500, 10_000], metavar="ROWS")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        study, out = shutil.copytree(BUNDLED, Path(name, "n")) / "ota/study.toml", Path(name, "out")
        print(f"generate: {generate(study, '--out', out)[0]:.1f} s")
        rows = sum(count.rows for count in read_dataset(out).counts.values())
        print(f"records: {(out / RECORDS_FILE).stat().st_size / rows / 1e3:.1f} kB a sample")
        study.write_text(study.read_text().replace("[checks]", ADDED))
        print(f"a new formula, check and bandwidth: {generate(study, '--out', out)[0]:.1f} s")
        for rows in args.long:
            seconds, memory = generate(
                "ota", "--out", out, "--overwrite", f"--train={rows}", "--test=0"
            )
            print(f"{rows:,} rows: {rows / seconds:.0f} a second, at most {memory:.0f} MB")


if __name__ == "__main__":
    main()
