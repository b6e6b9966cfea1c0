"""Which section each `.lib` line gets."""

import pytest

from pipeline.spice.sections import LibraryLine, Texts

KNOWN = "typical ss sf bjt_typical bjt_ss bjt_ff tt tt_mm ss_mm res_tt res_ss mos_tt mos_ss res_wcs"


@pytest.mark.parametrize(
    ("own", "values", "expected"),
    [
        ("typical bjt_typical", {"process": "ss"}, "ss bjt_ss"),
        ("bjt_typical typical", {"process": "SS"}, "bjt_ss ss"),
        ("typical bjt_typical", {"process": "ss+bjt_ff"}, "ss bjt_ff"),
        ("typical bjt_typical", {"process": "bjt_ss"}, "ss bjt_ss"),
        ("typical bjt_typical", {"process": "ss", "process2": "bjt_ff"}, "ss bjt_ff"),
        ("typical bjt_typical", {"process1": "ss"}, "ss bjt_typical"),
        ("tt_mm", {"process": "ss"}, "ss"),
        ("res_tt tt", {"process": "ss_mm"}, "res_ss ss_mm"),
        ("mos_tt res_tt", {"process": "mos_ss"}, "mos_ss res_ss"),
        ("res_tt mos_tt", {"process": "mos_ss+res_wcs"}, "res_wcs mos_ss"),
    ],
)
def test_lines_move_together_or_apart(own, values, expected):
    assert sections(own, values) == expected


def test_a_line_that_cannot_follow_stays_and_says_so(caplog):
    assert sections("typical bjt_typical", {"process": "sf"}) == "sf bjt_typical"
    assert "bjt_typical stays" in caplog.text


def sections(own, values):
    texts, lines = Texts(values), [LibraryLine(name, KNOWN.split()) for name in own.split()]
    if texts.for_survey():
        texts.choose(lines)
    return " ".join(texts.section(*line) for line in lines)
