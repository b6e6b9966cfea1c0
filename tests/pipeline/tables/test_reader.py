import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.tables import regular
from pipeline.tables import text as text_files
from pipeline.tables.options import ReadOptions
from pipeline.tables.reader import as_table, read_table
from pipeline.text.cells import csv_text

CLEAN = "r,c,v(out)\n1000.5,1e-09,0.25\n2200,2.2e-09,-1.5\n4700,4.7e-09,1234.5\n"
COLUMNS = {"r": [1000.5, 2200, 4700], "c": [1e-9, 2.2e-9, 4.7e-9], "v(out)": [0.25, -1.5, 1234.5]}
HEADER, *BODY = CLEAN.splitlines(keepends=True)
ALIGNED = """\
       r        c   v(out)
  1000.5    1e-09     0.25
    2200  2.2e-09     -1.5
    4700  4.7e-09   1234.5
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, ReadOptions(**options))

    return read


def values(table, names=COLUMNS):
    found = table.find(list(names))
    return {c.name: [None if np.isnan(v) else v for v in c.values] for c in found}


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "tabs that align": CLEAN.replace("r,", "r\t\t").replace(",", "\t"),
    "single spaces": CLEAN.replace(",", " "),
    "aligned": ALIGNED,
    "aligned with decimal commas": ALIGNED.replace(".", ","),
    "aligned under a title": "Sweep of r, c at 27 C\n\n" + ALIGNED,
    "numpy's commented header": "# " + CLEAN.replace(",", " "),
    "pandas' printout": pd.DataFrame(COLUMNS).to_string(),
    "pandas' index": pd.DataFrame(COLUMNS).to_csv(),
    "markdown": "|r|c|v(out)|\n|--|--|--|\n"
    + "".join(f"| {line.strip().replace(',', ' | ')} |\n" for line in BODY),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "My sweep\n\n" + CLEAN,
    "padded settings above": "Sweep,,\nTemperature,27,\n,,\n" + CLEAN,
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "row of units": HEADER + "Ohm,F,V\n" + "".join(BODY),
    "repeated header": HEADER + BODY[0] + HEADER + BODY[1] + BODY[2],
    "comment": HEADER + BODY[0] + "# second batch, 2 rows\n" + BODY[1] + BODY[2],
    "totals": CLEAN + "Average,2e-9,400\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "notes": 'r,c,note,v(out)\n1000.5,1n,"ok, 1st\ntry",0.25\n2200,2.2n,,-1.5\n4700,4.7n,hm,1234.5',
    "thousands": 'r,c,v(out)\n"1,000.5",1e-9,0.25\n"2,200",2.2e-9,−1.5\n"4,700",4.7e-9,"1,234.5"',
    "German thousands": "r;c;v(out)\n1.000,5;1E-9;0,25\n2.200;2,2E-9;-1,5\n4.700;4,7E-9;1.234,5",
    "pasted exponents": "r;c;v(out)\n1.000,5;1e-09;0,250\n2.200;2.2e-09;-1,5\n4700;4.7e-9;1234,5",
    "a terminal's colours": "\x1b[1m" + CLEAN.replace("\n", "\x1b[0m\n", 1),
    "suffixes": "r,c,v(out)\n1.0005k,1nF,250 mV\n2k2,2.2n,-1.5 V\n4.7K,4700p,1234.5V\n",
    "spaces and units": "r c v(out)\n1000.5 1 nF 0.25 V\n2200 2.2 nF -1.5 V\n4700 4.7 nF 1234.5 V",
    "ngspice's print": "  Transient Analysis\n-----\nIndex  r  c  v(out)\n-----\n"
    + "".join(f"{i}\t{line.strip().replace(',', chr(9))}\t\n" for i, line in enumerate(BODY)),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, form):
    assert values(read(SAME_AS_CLEAN[form])) == COLUMNS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("rows", [1, 3, 300])
def test_text_is_read_in_any_usual_encoding(read, encoding, rows):
    table = read(("c,T (°C)\n" + "2µ,27\n" * rows).encode(encoding))
    assert values(table, table.columns) == {"c": [2e-6] * rows, "T (°C)": [27] * rows}


@pytest.mark.parametrize("label", ["stdcell", "sigma-delta", "mean", "max", "summer"])
def test_no_row_between_others_is_dropped(read, label):
    table = read(f"name,x\nota,1\n,\n{label},3\nldo,4\n,\n")
    assert values(table, "x") == {"x": [1, None, 3, 4, None]}
    assert table.blank.tolist() == [False, True, False, False, True]


def test_a_column_of_corners_keeps_its_texts(read):
    [corner] = read("corner,y\ntt,1\nss,2\nTT,3\n,4\n1v8,5\nff,6\n").find(["corner"])
    assert corner.levels == ("tt", "ss", "1v8", "ff")
    np.testing.assert_equal(corner.codes(["ss", "tt"]), [1, 0, 1, np.nan, np.nan, np.nan])


def test_what_was_left_out_is_said(read):
    assert read("My sweep\n\n" + CLEAN + "Total,1,2\n").notes == [
        "left out 1 line above the header",
        "left out 1 line of remarks, totals or headers: 7",
    ]


@pytest.mark.parametrize(
    ("cell", "value", "unit"),
    [
        ("10u", 1e-5, ""),
        ("10µ", 1e-5, ""),
        ("2.2k", 2200, ""),
        ("1meg", 1e6, ""),
        ("1MEG", 1e6, ""),
        ("5m", 5e-3, ""),
        ("3f", 3e-15, ""),
        ("3.3 V", 3.3, "V"),
        ("2A", 2, "A"),
        ("10 pF", 1e-11, "F"),
        ("1 F", 1, "F"),
        ("300 K", 300, "K"),
        ("1.5 MHz", 1.5e6, "Hz"),
        ("2 MΩ", 2e6, "Ω"),
        ("4 mS", 4e-3, "S"),
        ("4 ms", 4e-3, "s"),
        ("0.18 um", 0.18e-6, "m"),
        ("3 um2", 3e-12, "m2"),
        ("-3 dB", -3, "dB"),
        ("12 V/us", 12, "V/us"),
        ("1.5D+03", 1500, ""),
    ],
)
def test_scales_and_units_give_the_number(read, cell, value, unit):
    [column] = read(f"x,y\n1,{cell}\n2,{cell}\n").find(["y"])
    assert (column.values[0], column.unit) == (value, unit)


def test_a_capital_m_is_never_guessed(read):
    text = "x,y\n1,2k\n2,3M\n"
    with pytest.raises(UserError, match=r"line 3, column 'y': '3M' could mean milli.* or mega"):
        read(text).find(["y"])
    assert values(read(text, capital_m="mega"), "y") == {"y": [2e3, 3e6]}
    assert values(read(text, capital_m="milli"), "y") == {"y": [2e3, 3e-3]}


def test_a_comma_before_three_digits_is_never_guessed(read):
    text = "x\ty\n1\t1,234\n2\t5,678\n"
    with pytest.raises(UserError, match="--decimal"):
        read(text).find(["y"])
    assert values(read(text, decimal="comma"), "y") == {"y": [1.234, 5.678]}
    assert values(read(text, decimal="point"), "y") == {"y": [1234, 5678]}


@pytest.mark.parametrize("word", ["failed", "eval err", "", "NaN", "#DIV/0!", "inf", "n/a"])
@pytest.mark.parametrize("form", ["{},{},{}\n", "{:>4} {:>10} {:>10}\n", "{:<4}\t{}\t{}\n"])
def test_a_failed_cell_is_missing_and_its_neighbours_are_kept(read, word, form):
    rows = [("x", "a", "b"), (1, word, word), (2, word, 20), (3, 13, word)]
    rows += [(n, 10 + n, 10 * n) for n in (4, 5, 6)]
    table = read("".join(form.format(*row) for row in rows))
    assert values(table, "xab") == {
        "x": [1, 2, 3, 4, 5, 6],
        "a": [None, None, 13, 14, 15, 16],
        "b": [None, 20, None, 40, 50, 60],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no table"),
        ("x,y\n", "found no table"),
        ("1,2\n3,4\n5,6\n", "row of column names"),
        ("x,y,x\n1,2,3\n", "two columns are named 'x'"),
        ("x,y\n1,2\n3,4\n5,6,7\n8,9\n1,2\n", "line 4 has 3 cells"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n9,1,2\n", "line 3 has 2 cells"),
        ('x,y\n1,2\n3,"4\n5,6\n', "line 3: check the quotation marks"),
        ("x,y\n1,2\n3,(4)\n5,6\n", r"line 3, column 'y': '\(4\)' is not a number"),
        ("x,y\n1,2 V\n3,4 A\n", "mixes the units V, A"),
        ("x,y\n1,470\n3,2.2 K\n", "kelvin or kilo"),
        (b"\x81\x00\x00\xd8\x00", "CSV UTF-8"),
        ("x,V(a,b),y\n1,2,3,\n4,5,6,\n", "one name split in two"),
        ("x;y;z\n1.000;2.200;470\n", "'1.000' is ambiguous"),
        ("x;y\n1;1.000\n2;2.200\n3;470\n", "'1.000' is ambiguous"),
        ("x,y\n1,2\n3,4\n5,6\ny,z\n7,8\n", "line 5 starts a second table"),
        ("x," * 10_001 + "y\n" + "1," * 10_001 + "2\n", "limit of 10,000 columns"),
        ("x" * 1_000_001, "line longer than the limit"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_table_that_cannot_be_trusted_gets_a_message(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text).find(["x", "y"])


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(text_files.MAX_BYTES + 1)
    with pytest.raises(UserError, match="limit of 1 GB"):
        read_table(tmp_path / "huge.csv")


def test_one_column_is_a_table(read):
    assert values(read("W (um)\n1,5\n2,5\n"), ["W (um)"]) == {"W (um)": [1.5, 2.5]}


def test_names_that_look_like_units_are_names(read):
    assert values(read("Sweep\nV,A,W\n1,2,3\n"), "VAW") == {"V": [1], "A": [2], "W": [3]}


def test_case_is_ignored_only_where_it_leaves_no_doubt(read):
    table = read("W,gain (dB)\n1,2\n")
    assert table.names(["w", "Gain"], without_units=True) == ["W", "gain (dB)"]
    with pytest.raises(UserError, match="no column 'w'"):
        table.names(["W", "w"])


def test_a_column_in_another_unit_is_refused(read):
    table = read("r,v\nohm,mV\n1,2\n")
    assert len(table.matching({"r": "Ω"})) == 1
    with pytest.raises(UserError, match="'v' is in mV, but V is expected"):
        table.matching({"v": "V"})


def test_a_workbook_reads_as_the_clean_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("sweep")
    for row in [["Title"], [], [None, *COLUMNS], [None, 1000.5, "1n", "0,25"]]:
        sheet.append(row)
    sheet.append([None, 2200, 2.2e-9, -1.5])
    sheet.append([None, 4700, 4.7e-9, 1234.5])
    book.save(tmp_path / "t.XLSX")
    table = read_table(tmp_path / "t.XLSX")
    assert values(table) == COLUMNS
    assert "'sweep'" in table.notes[0]
    with pytest.raises(UserError, match="no sheet 'x'; it has Sheet, sweep"):
        read_table(tmp_path / "t.XLSX", ReadOptions(sheet="x"))


def test_a_damaged_or_oversized_workbook_gets_a_message(tmp_path, monkeypatch):
    path = tmp_path / "t.xlsx"
    path.write_text(CLEAN)
    with pytest.raises(UserError, match="not a workbook"):
        read_table(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 100_000)
    monkeypatch.setattr(text_files, "MAX_BYTES", 50_000)
    with pytest.raises(UserError, match="larger than the limit"):
        read_table(path)


def test_a_dataframe_reads_like_a_file():
    frame = pd.DataFrame(COLUMNS).assign(c=["1n", "2.2n", "4.7n"], note=["a", None, "b"])
    assert values(as_table(frame)) == COLUMNS


def test_names_that_were_escaped_for_spreadsheets_come_back(read):
    names = ["=1+1", "<b>x</b>", "-v"]
    assert list(read(csv_text(names, [[1, 2, 3]])).columns) == names


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(*[st.floats(allow_infinity=False, allow_nan=False)] * 3), min_size=1),
    form=st.sampled_from([",.", ";,", "\t.", " .", ";."]),
)
def test_every_float_is_read_exactly(tmp_path_factory, rows, form):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    lines = [form[0].join(map(str, row)).replace(".", form[1]) for row in ["xyz", *rows]]
    path.write_text("\n".join(lines))
    assert list(zip(*values(read_table(path), "xyz").values(), strict=True)) == rows


@settings(max_examples=500, deadline=None, derandomize=True)
@given(
    base=st.sampled_from(list(SAME_AS_CLEAN.values())),
    edits=st.lists(
        st.tuples(
            st.integers(0, 99), st.integers(0, 9), st.text(',;\t \n"|#.-eMKk19ſİ²\0', max_size=4)
        ),
        max_size=6,
    ),
)
def test_a_mangled_table_gives_a_table_or_a_message(tmp_path_factory, base, edits):
    for place, length, text in edits:
        base = base[:place] + text + base[place + length :]
    path = tmp_path_factory.getbasetemp() / "mangled.csv"
    path.write_text(base, encoding="utf-8")
    try:
        table = read_table(path)
    except UserError as error:
        assert str(path) in str(error)
    else:
        assert {len(column.values) for column in table.columns.values()} == {len(table)}


@pytest.mark.parametrize("form", [",.", ";,", "\t.", " ."])
@pytest.mark.parametrize("odd", ["1", "failed", "2k", "True"])
def test_the_short_cut_for_long_tables_reads_the_same(read, monkeypatch, form, odd):
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 3)) * 10.0 ** random.integers(-20, 20, (300, 3))
    lines = ["xyz", *rows.tolist(), [1, odd, 3]]
    text = "".join(form[0].join(map(str, line)).replace(".", form[1]) + "\n" for line in lines)
    row_by_row = values(read(text), "xyz")
    monkeypatch.setattr(regular, "LONG", 0)
    assert values(read(text), "xyz") == row_by_row
