from pipeline.spice.cards import Card
from pipeline.spice.instances import instances_of


def instances(text):
    return instances_of(tuple(Card(line.strip()) for line in text.strip().splitlines()))


def test_a_wrapped_device_has_its_wrappers_name_and_the_schematics_nodes():
    found = instances("""
        .global vdd
        .subckt pdk_nfet d g s b w = 1
        mpdk_nfet d gi s b model w = {w}
        rg g gi 5
        .ends
        .subckt stage in out params: k=2
        XM1 out in tail GND pdk_nfet w = {k}
        rd vdd out 1k
        m2 tail in 0 0 nch
        .ends
        X1 a b stage k=3
    """)
    assert [(one.path, one.label, one.nodes) for one in found] == [
        ("m.x1.xm1.mpdk_nfet", ("x1", "m1"), ("b", "x1.xm1.gi", "x1.tail", "0")),
        ("r.x1.xm1.rg", ("x1", "m1_rg"), ("a", "x1.xm1.gi")),
        ("r.x1.rd", ("x1", "rd"), ("vdd", "b")),
        ("m.x1.m2", ("x1", "m2"), ("x1.tail", "a", "0", "0")),
    ]


def test_a_stage_of_one_transistor_is_no_wrapper():
    found = instances(".subckt cs in out\nm1 out in 0 0 nch\nrd out 0 1k\n.ends\nxamp a b cs")
    assert [one.label for one in found] == [("xamp", "m1"), ("xamp", "rd")]


def test_subcircuits_that_multiply_without_end_are_cut_short():
    found = instances(".subckt loop a\nr1 a 0 1\nx1 a loop\nx2 a loop\n.ends\nx0 n loop")
    assert 0 < len(found) <= 100_000
