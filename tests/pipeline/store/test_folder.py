"""Writing into a folder of results without losing what is the user's."""

import errno
import fcntl
import stat

import numpy as np
import pytest

from pipeline.errors import UserError
from pipeline.spice.failure import Failure
from pipeline.store.files import RECORDS_FILE, write_text
from pipeline.store.folder import claim, write_files
from pipeline.store.records import Records
from pipeline.study.record import Record, Run


def test_a_rewritten_file_keeps_its_mode_and_a_link_stays_a_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text()) == (True, "new")
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_only_what_a_run_wrote_is_replaced_or_removed(tmp_path):
    write_files(tmp_path, {"a": "ours", "b": "ours", "c": "ours"})
    (tmp_path / "b").write_text("edited")
    with pytest.raises(UserError, match="b is your own"):
        write_files(tmp_path, {"a": "new", "b": "new"})
    assert (tmp_path / "a").read_text() == "ours"
    write_files(tmp_path, {"a": "new", "b": None, "c": None})
    assert {p.name: p.read_text() for p in tmp_path.glob("?")} == {"a": "new", "b": "edited"}


def test_if_one_file_does_not_fit_none_changes(tmp_path):
    def too_long():
        yield "half"
        raise OSError(errno.ENOSPC, "No space left on device")

    write_files(tmp_path, {"a": "old", "b": "old"})
    with pytest.raises(OSError, match=r"No space.*/b"):
        write_files(tmp_path, {"a": "new", "b": too_long()})
    assert [p.read_text() for p in tmp_path.iterdir() if p.is_file()] == ["old", "old"]


def test_a_file_system_with_no_locks_is_used_without_them(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with claim(tmp_path):
        write_files(tmp_path, {"a": "written"})
    assert (tmp_path / "a").read_text() == "written"


def test_a_record_comes_back_as_it_went_in(tmp_path):
    wave = np.random.default_rng(0).normal(size=(2, 50))
    lost = Failure("deck", 'cannot\nread "it"')
    plots = {"ac": {"": wave[0], "v(out)": wave[0] + 1j * wave[1], "array of": lost}}
    run = Run({"a": 0.1 + 0.2, "failure of": lost}, plots, {"@m1[gm]": 1e-300})
    records = Records(tmp_path / "odd ?#% name")
    records.path.parent.parent.mkdir()
    records.put("key", "circuit", {"r": 1.0}, 7, Record({"b": run}, {"w": 2e-6}))
    records.close()
    back = records.get("key")
    assert (back.widths, back.runs["b"].results) == ({"w": 2e-6}, run.results)
    np.testing.assert_equal(back.runs["b"].plots, plots)
    assert (records.points("circuit"), records.get("other")) == ([({"r": 1.0}, 7)], None)
    records.close()


def test_a_damaged_store_is_one_message(tmp_path):
    (tmp_path / RECORDS_FILE).parent.mkdir()
    (tmp_path / RECORDS_FILE).write_text("not a database" * 100)
    with pytest.raises(UserError, match="is damaged; remove it"):
        Records(tmp_path).get("key")
