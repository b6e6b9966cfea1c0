import csv
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.text.cells import csv_text, unescape_cell
from pipeline.text.numbers import format_number, parse_number

seeded = settings(derandomize=True, database=None, deadline=None)


def test_suffixes_mean_what_they_do_in_ngspice(tmp_path):
    line = "1T 2g 1meg 1MEG 2.2k 1M 3mil 10u 1µ 5n 10pF 1F 1e3k -.5 5. 3V 1kOhm"
    texts = line.split()
    cards = [f"v{i} n{i} 0 {text}" for i, text in enumerate(texts)]
    script = [".control", "op", *(f"print v(n{i})" for i in range(len(texts))), ".endc"]
    (tmp_path / "a.cir").write_text("\n".join(["numbers", *cards, *script, ""]), encoding="utf-8")
    said = subprocess.run(["ngspice", "-b", "a.cir"], cwd=tmp_path, capture_output=True).stdout
    wanted = [float(text) for text in re.findall(rb"v\(n\d+\) = (\S+)", said)]
    assert list(map(parse_number, texts)) == pytest.approx(wanted, rel=1e-6, abs=0)


@pytest.mark.parametrize("text", ["", "k", "1,5", "4k7", "1e999", "nan", "1 2"])
def test_what_is_not_one_number_is_refused(text):
    with pytest.raises(UserError, match="not a number"):
        parse_number(text)


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_written_number_reads_back_exactly(value):
    assert parse_number(format_number(value)) == value


@seeded
@given(st.text("'=+-@a,\"", min_size=1))
def test_a_name_stays_text_in_a_spreadsheet_and_reads_back(name):
    ((cell,),) = csv.reader(csv_text([name], []).splitlines())
    assert cell[0] not in "=+-@"
    assert unescape_cell(cell) == name
