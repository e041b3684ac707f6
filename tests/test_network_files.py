"""BIF, XMLBIF and DOT."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from enumeration import random_network
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bayesrule as br

BIF = """network garden {
}
variable rain {
  type discrete [ 2 ] { yes, no };
}
variable lawn {
  type discrete [ 3 ] { dry, Damp/Wet, >=7.5 };
}
probability ( rain ) {
  table 0.2, 0.8;
}
probability ( lawn | rain ) {
  (no) 0.7, 0.2, 0.1;
  (yes) 0.1, 0.3, 0.6;
}
"""

XMLBIF = """<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3"><NETWORK><NAME>garden</NAME>
<VARIABLE TYPE="nature"><NAME>rain</NAME><OUTCOME>yes</OUTCOME><OUTCOME>no</OUTCOME></VARIABLE>
<VARIABLE><NAME> lawn </NAME><PROPERTY>position = (1, 2)</PROPERTY>
<OUTCOME>dry</OUTCOME><OUTCOME>Damp/Wet</OUTCOME><OUTCOME>&gt;=7.5</OUTCOME></VARIABLE>
<DEFINITION><FOR>rain</FOR><TABLE>0.2 0.8</TABLE></DEFINITION>
<DEFINITION><FOR>lawn</FOR><GIVEN>rain</GIVEN>
<TABLE>0.1 0.3 0.6 <!-- no rain --> 0.7 0.2 0.1</TABLE></DEFINITION>
</NETWORK></BIF>
"""

ROWS = "(no) 0.7, 0.2, 0.1;\n  (yes) 0.1, 0.3, 0.6;"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("networks")


def read(folder, text, suffix="bif"):
    (folder / f"given.{suffix}").write_bytes(text if isinstance(text, bytes) else text.encode())
    return br.BayesianNetwork.read(folder / f"given.{suffix}")


def assert_same(first, second):
    assert [*first.states_.items()] == [*second.states_.items()]
    assert first.parents_ == second.parents_
    for node in first.nodes_:
        assert_array_equal(first.cpt(node), second.cpt(node))


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (BIF, "bif"),
        ("\ufeff" + BIF.replace("\n", "\r\n"), "BIF"),
        (BIF.replace("\n", " // note {;\r"), "bif"),
        (BIF.replace(",", " ").replace("|", "/* given\n*/").replace(" [ 2 ] ", "[2]"), "bif"),
        (re.sub(r"(rain|lawn|yes|garden)", r'"\1"', BIF), "bif"),
        (BIF.replace("{\n", '{ property "a; b" http://c (1, 2) ;\n'), "bif"),
        (BIF.replace(ROWS, "table .1 .7 .3 .2 6E-1 .1;"), "bif"),
        (BIF.replace("(no)", "default").replace("table", "default"), "bif"),
        (BIF[BIF.index("probability") :] + BIF[: BIF.index("probability")], "bif"),
        (XMLBIF, "xmlbif"),
        (XMLBIF, "bif"),
        (XMLBIF.encode("utf-16"), "xml"),
    ],
    ids=range(12),
)
def test_each_spelling_gives_the_same_network(folder, text, suffix):
    network = read(folder, text, suffix)
    assert network.states_ == {"rain": ["yes", "no"], "lawn": ["dry", "Damp/Wet", ">=7.5"]}
    assert network.edges_ == [("rain", "lawn")]
    assert_array_equal(network.cpt("rain"), [0.2, 0.8])
    assert_array_equal(network.cpt("lawn"), [[0.1, 0.3, 0.6], [0.7, 0.2, 0.1]])


def test_unquoted_names_may_hold_spaces(folder):
    network = read(folder, BIF.replace("yes", "a lot").replace("rain", "rain today"))
    assert network.states_["rain today"] == ["a lot", "no"]


@pytest.mark.parametrize("row", ["0.33, 0.33, 0.33", "0.333, 0.333, 0.333", "0.3333334, " * 3])
def test_rounded_rows_are_scaled_to_one(folder, row):
    assert_allclose(read(folder, BIF.replace("0.7, 0.2, 0.1", row)).cpt("lawn")[1], 1 / 3)


@pytest.mark.parametrize(
    ("old", "new", "line", "problem"),
    [
        ("0.7, 0.2", "0.6, 0.2", 13, "'lawn' given rain = no must be at least 0 and sum to 1"),
        ("0.2, 0.8", "0.2, 0.79", 10, "sum to 1"),
        ("0.2, 0.8", "-0.2, 1.2", 10, "at least 0"),
        ("0.2, 0.8", "nan, 1", 10, "sum to 1"),
        ("0.2, 0.8", "0,2 0,8", 10, "expected 2 probabilities for 'rain', but found 4"),
        ("0.2, 0.8", "0.2, most", 10, "'most'"),
        ("0.8;", "0.8", 11, "expected ';'"),
        ("[ 3 ]", "[ 4 ]", 7, "said to have 4 states, but lists 3"),
        ("yes, no", "no, no", 3, "state 'no' twice"),
        ("variable lawn", "variable rain", 6, "declared twice"),
        ("(no)", "(never)", 13, "'never' is not a state of 'rain'"),
        ("(no)", "(yes)", 14, "given twice"),
        ("(no)", "(no, no)", 13, "a state for each"),
        ("(no) 0.7, 0.2, 0.1;", "", 12, r"lacks the row \(no\)"),
        ("| rain", "| snow", 12, "'snow' is not a declared variable"),
        ("lawn | rain", "rain", 12, "second table"),
        ("( rain ) {\n  table", "( rain | lawn ) {\n default", 9, "'rain' -> 'lawn' -> 'rain'"),
        ("probability ( rain ) {\n  table 0.2, 0.8;\n}", "", 3, "'rain' has no table"),
        ("discrete [ 2 ]", "continuous", 4, "expected 'discrete'"),
        ("variable lawn", "/* lawn", 6, "never closed"),
        ("0.6;\n}\n", "0.6;\n", 15, "end of the file"),
        (BIF, "", 1, "no variable"),
    ],
    ids=range(22),
)
def test_a_malformed_bif_is_refused_with_its_line(folder, old, new, line, problem):
    with pytest.raises(ValueError, match=rf"given\.bif, line {line}: .*{problem}"):
        read(folder, BIF.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "line", "problem"),
    [
        ("0.2 0.8", "0.2 0.9", 7, "sum to 1"),
        ("0.7 0.2 0.1", "0.7 0.3", 9, "expected 6 probabilities"),
        ("<FOR>lawn</FOR>", "", 8, "expected one <FOR>"),
        ("</FOR><TABLE>", "</FOR><GIVEN>lawn</GIVEN><TABLE>1 0 1 0 ", 7, "cycle"),
        ("nature", "decision", 4, "decision node"),
        ("</GIVEN>", "", 9, "mismatched tag"),
        ("<!ELEMENT BIF ( NETWORK )*>", '<!ENTITY big "text">', 2, "'big' is not expanded"),
        ("<!ELEMENT BIF ( NETWORK )*>", '<!ENTITY own SYSTEM "given.bif">', 2, "not expanded"),
        ('"1.0"', '"1.0" encoding="none"', 1, "encoding"),
    ],
    ids=range(9),
)
def test_a_malformed_xmlbif_is_refused_with_its_line(folder, old, new, line, problem):
    with pytest.raises(ValueError, match=rf"given\.xmlbif, line {line}: .*{problem}"):
        read(folder, XMLBIF.replace(old, new), "xmlbif")


def test_a_short_file_cannot_ask_for_a_huge_table(folder):
    names = [f"v{j}" for j in range(28)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}\n" for name in names)
    with pytest.raises(ValueError, match=r"line 29: .* too large"):
        read(folder, text + f"probability ({' '.join(names)}) {{ default 0.5 0.5; }}")


@settings(max_examples=150)
@given(
    st.sampled_from([(BIF, "bif"), (XMLBIF, "xmlbif")]),
    st.floats(0, 1),
    st.integers(0, 12),
    st.text('{}()[]<>,;|"/*&\\ \n09.-e', max_size=4).map(str.encode) | st.binary(max_size=2),
)
def test_a_damaged_file_gives_a_sound_network_or_a_line(folder, sample, place, cut, inserted):
    content, start = sample[0].encode(), int(place * len(sample[0]))
    try:
        network = read(folder, content[:start] + inserted + content[start + cut :], sample[1])
    except ValueError as error:
        assert re.search(r", line \d+: ", str(error))  # noqa: PT017
    else:
        assert network.log_probability({}) == pytest.approx(0, abs=1e-12)


TEXT = st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Cn"]) | st.sampled_from('\n\r\t"\\<& ')
)


@pytest.mark.parametrize("suffix", ["bif", "xmlbif"])
@settings(max_examples=40)
@given(st.integers(0, 99), st.lists(TEXT, min_size=4, max_size=4, unique=True))
@example(5, ["}", "property", ";", "("])
@example(7, ["", "a b", "a", "//b"])
def test_any_names_survive_a_round_trip(folder, suffix, seed, texts):
    plain = random_network(seed, 4, zeros=0.2)
    name = dict(zip(plain.nodes_, texts, strict=True))
    network = br.BayesianNetwork.from_tables(
        {name[node]: texts[: len(states)] for node, states in plain.states_.items()},
        {name[node]: plain.cpt(node) for node in name},
        {name[node]: [*map(name.get, parents)] for node, parents in plain.parents_.items()},
    )
    network.write(folder / f"written.{suffix}")
    assert_same(br.BayesianNetwork.read(folder / f"written.{suffix}"), network)


def test_published_networks_survive_a_round_trip(data, folder):
    paths = sorted((data / "networks").iterdir())
    assert paths
    for path in paths:
        network = br.BayesianNetwork.read(path)
        for suffix in "bif", "xmlbif":
            network.write(folder / f"written.{suffix}")
            assert_same(br.BayesianNetwork.read(folder / f"written.{suffix}"), network)
        network.save(folder / "written.npz")
        assert_same(br.load(folder / "written.npz"), network)


@pytest.mark.parametrize("suffix", ["bif", "bifxml"])
def test_pyagrum_and_we_read_each_others_files(folder, suffix):
    gum = pytest.importorskip("pyagrum")
    network = random_network(0, levels=(2, 3, 4))
    network.write(folder / f"ours.{suffix}")
    gum.saveBN(gum.loadBN(str(folder / f"ours.{suffix}")), str(folder / f"theirs.{suffix}"))
    back, rows = br.BayesianNetwork.read(folder / f"theirs.{suffix}"), network.sample(50, 0)
    assert_allclose(back.score_samples(rows), network.score_samples(rows), atol=1e-4)


def test_a_refused_write_keeps_the_old_file(folder):
    network = br.BayesianNetwork.from_tables({"a": ["\x01"]}, {"a": [1]})
    for name, message in ("old.xml", "XML cannot hold"), ("old.txt", r"\.bif for BIF"):
        (folder / name).write_text("old")
        with pytest.raises(ValueError, match=message):
            network.write(folder / name)
        assert (folder / name).read_text() == "old"


@pytest.mark.parametrize(
    ("tables", "parents", "message"),
    [
        ({"a": [0.5, 0.5]}, {}, "'b' has no table"),
        ({"a": [0.5, 0.6], "b": [1, 0]}, {}, "sum to 1"),
        ({"a": [1, 0], "b": [1, 0]}, {"b": ["a"]}, r"has shape \(2,\), but needs \(2, 2\)"),
        ({"a": [1, 0], "b": [1, 0]}, {"B": ["a"]}, "'B' is not a declared variable"),
        ({"a": np.eye(2), "b": np.eye(2)}, {"a": ["b"], "b": ["a"]}, "cycle"),
    ],
)
def test_given_tables_are_checked_like_a_file(tables, parents, message):
    with pytest.raises(ValueError, match=message):
        br.BayesianNetwork.from_tables({"a": [0, 1], "b": [0, 1]}, tables, parents)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_names_as_they_are():
    names = ['a" -> "b', "end\\", "\\N &amp; <b>", "色泽"]
    network = br.BayesianNetwork.from_tables(
        dict.fromkeys(names, (0,)),
        dict.fromkeys(names, (1,)) | {names[1]: [[1]]},
        {names[1]: names[:1]},
    )
    drawn = json.loads(subprocess.check_output(["dot", "-Tjson"], input=network.to_dot().encode()))
    assert [node["_ldraw_"][-1]["text"] for node in drawn["objects"]] == names
    assert [(edge["tail"], edge["head"]) for edge in drawn["edges"]] == [(0, 1)]
