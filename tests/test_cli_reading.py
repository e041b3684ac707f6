"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import re
from pathlib import Path

import pytest
from command import command as command
from command import loans, write
from numpy.testing import assert_allclose

import bayesrule as br

FIT = "fit --target status --model naive-bayes -o m.npz"
CLEAN = loans().to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()


def saved(**options):
    return loans().to_csv(**{"index": False} | options)


def with_cell(column, cell, row=100):
    frame = loans().astype(object)
    frame.loc[row, column] = cell
    return frame.to_csv(index=False)


def assert_reads_as_clean(command, *arguments):
    expected = br.NaiveBayes().fit(loans().drop(columns="status"), loans().status)
    command(FIT, *arguments)
    rows = command("predict m.npz --proba", *arguments).rows
    assert_allclose([float(row["p_bad"]) for row in rows], expected.predict_proba(loans())[:, 0])


SAME = {
    "semicolons": saved(sep=";"),
    "tabs": saved(sep="\t"),
    "bars": saved(sep="|"),
    "mark": "\ufeff" + CLEAN,
    "mark and quotes": "\ufeff" + saved(quoting=1),
    "crlf": saved(lineterminator="\r\n"),
    "cr": saved(lineterminator="\r"),
    "no last newline": CLEAN.rstrip(),
    "title": "Loans, 2024\n\n" + saved(sep=";"),
    "padded title": "Loans,,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + saved(sep=";"),
    "empty rows": "\n".join([HEADER, "", *ROWS[:9], ",,,", "  ", *ROWS[9:], ",,,", "", ""]),
    "spaces": CLEAN.replace(",", " , "),
    "NA": saved(na_rep="NA"),
    "question marks": saved(na_rep="?"),
    "order": saved(columns=["status", "town", "years", "income"]),
    "index": saved(index=True),
    "text ids": loans().assign(id=[f"L-{i}" for i in range(120)]).to_csv(index=False),
    "last separator": CLEAN.replace("\n", ",\n"),
    "accents and hard spaces": CLEAN.replace("ö", "o\u0308", 9).replace("d E", "d\xa0E", 9),
    "minus sign": CLEAN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_ways_of_saving(command, text):
    write("d[1] o'x.csv", text)
    write("d1 o'x.csv", "what a pattern would match")
    assert_reads_as_clean(command, "d[1] o'x.csv")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (saved(sep=";", decimal=",").encode(), ["--decimal", ","], "row 1 .*--decimal ','"),
        (CLEAN.encode("cp1252"), ["--encoding", "cp1252"], "not utf-8 .*--encoding"),
        (CLEAN.encode("utf-16"), ["--encoding", "utf-16"], "not utf-8 .*--encoding"),
        (saved(na_rep="-").encode(), ["--missing", "-"], "row 6 has '-'.*--missing"),
        (saved(sep="~").encode(), ["--separator", "~"], "read is: 'income~years.*--separator"),
        (b"status,x,y,z\n" + CLEAN.encode(), ["--skip-rows", "1"], "not classes"),
    ],
    ids=["decimal", "cp1252", "utf-16", "missing", "separator", "skip-rows"],
)
def test_files_that_need_an_option(command, content, options, message):
    Path("d.csv").write_bytes(content)
    assert re.search(message, command.fails(FIT, "d.csv"))
    assert_reads_as_clean(command, "d.csv", *options)


def test_other_containers(command):
    Path("d.TSV.GZ").write_bytes(gzip.compress(saved(sep="\t").encode()))
    loans().set_index(loans().index[::-1] ** 2).to_parquet("d.parquet", row_group_size=50)
    for name in ("d.TSV.GZ", "d.parquet"):
        assert_reads_as_clean(command, name)
        Path(name).write_bytes(Path(name).read_bytes()[:-40])
        assert name in command.fails(FIT, name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        (HEADER, "no row with a label"),
        ("\n".join(ROWS), "no column 'status'"),
        (CLEAN.replace("status", "Status"), "'town', 'Status'"),
        (CLEAN.replace("years", "income"), "more than one column is named 'income'"),
        (with_cell("years", "twelve"), "'years' holds numbers, but row 101 has 'twelve'"),
        (with_cell("years", "1,250"), "row 101 has '1,250'.*thousands"),
        (with_cell("income", "inf"), "'income' is infinite in row 101"),
        (loans().assign(years=lambda f: f.years.astype(str) + " y").to_csv(), "row 1 has '.. y'"),
        (CLEAN + "1,2,Bonn,good,5\n", "5 cells where the header has 4"),
        (CLEAN + "1,2,Bonn\n", "3 cells where the header has 4"),
        (CLEAN + '1,2,Bonn,"good\n' + ROWS[0] + "\n", "quote is left open"),
        (loans(300).to_csv() + '1,1,2,Bonn,"good\n2,1,2,Ulm,bad\n', "open in column 'status'"),
        (loans().assign(status=range(120)).to_csv(), "not classes"),
    ],
    ids=lambda value: value[:30] if len(value) < 60 else "",
)
def test_faults_are_named(command, text, message):
    write("d.csv", text)
    assert re.search(message, command.fails(FIT, "d.csv"))
    assert not Path("m.npz").exists()


def test_columns_are_typed_over_all_rows(command, monkeypatch):
    monkeypatch.setattr("bayesrule.cli.formats.delimited._BLOCK_BYTES", 256)
    write("d.csv", with_cell("years", 1.7, 119))
    command("fit d.csv --target status --model lda --drop town -o m.npz")
    years = loans().years.astype(float).where(loans().index < 119, 1.7)
    assert_allclose(br.load("m.npz").means_[:, 1], years.groupby(loans().status).mean())
    write("d.csv", with_cell("years", "old", 119))
    assert "row 120 has 'old'" in command.fails(FIT, "d.csv")


def test_points_that_may_separate_thousands(command):
    amounts = [f"{x:,}".replace(",", ".") for x in range(700, 4300, 30)]
    write("d.csv", loans().assign(years=amounts).to_csv())
    assert "'1.000' in row 11" in command.fails(FIT, "d.csv")
    command(FIT, "d.csv", "--decimal", ".")


def test_values_typed_in_two_ways_are_pointed_out(command):
    write("d.csv", with_cell("town", "BONN."))
    assert "'Bonn', 'BONN.'" in command(FIT, "d.csv").err


def test_codes_and_labels_stay_as_written(command):
    rows = ["01,1,yes,007", "1,more,no,1.0", "02,2,no,NA", "01,more,yes,true"]
    write("d.csv", "\n".join(["code,children,Code,status", *rows * 5]))
    notes = command(FIT, "d.csv").err
    assert all(word in notes for word in ("'code' has '01'", "'children' mixes", "'NA' is taken"))
    model = br.load("m.npz")
    assert model.classes_.tolist() == ["007", "1.0", "NA", "true"]
    assert [each.tolist() for each in model.categories_[::2]] == [["01", "02", "1"], ["no", "yes"]]
    write("new.csv", "code,children,Code\n1,,\n02,,\n")
    assert [row["prediction"] for row in command("predict m.npz new.csv").rows] == ["1.0", "NA"]


ARFF = r"""% A comment
@RELATION 'a b'
@attribute 'size, cm' integer [1,10]
@Attribute colour { 'dark red', "it's", '?', a\b}  % Another
@attribute status{no,yes}
@data
1, 'dark red', no
?,'it\'s',yes % And another
{1 '?', 2 yes}
{}
4,?,no
"""


def test_arff(command):
    write("d.arff", ARFF.replace("\n", "\r\n"))
    command(FIT, "d.arff")
    rows = command("predict m.npz d.arff --keep colour --keep status --keep", "size, cm").rows
    assert [[*row.values()][:3] for row in rows] == [
        ["dark red", "no", "1"],
        ["it's", "yes", ""],
        ["?", "yes", "0"],
        ["dark red", "no", "0"],
        ["", "no", "4"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,no", "line 12 has 2 values for 3"),
        (ARFF + "1,blue,no", "line 12 has 'blue'"),
        (ARFF + "1,'dark red,no", "line 12 leaves a quote open"),
        (ARFF + "{3 1}", "line 12 .*below 3"),
        (ARFF + "1,?,no,{5}", "line 12 has a weight"),
        (ARFF + "x,?,no", "row 6 has 'x'"),
        (ARFF.replace("integer", "relational"), "line 3 has the type"),
        (ARFF.partition("@data")[0], "no @data"),
        (CLEAN, "line 1 should be"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_arff_faults(command, text, message):
    write("d.arff", text)
    assert re.search(message, command.fails(FIT, "d.arff"))


@pytest.mark.parametrize(
    "text",
    [
        "true,good,bad,review\ngood,0,1.5,1\nbad,5,0,1\n",
        "\ufeff;review;bad;good\r\nbad;1;;5\r\n;;;\r\ngood;1;1,5;\r\n",
        "Costs,,,,\n\n, good , bad ,review,\n good ,0, 1.5,1,\nbad,5,0,1,\n",
    ],
)
def test_loss_files(command, text):
    write("costs.csv", text)
    command(FIT, "loans.csv", "--loss", "costs.csv")
    assert br.load("m.npz").loss_.tolist() == [[0, 5, 1], [1.5, 0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",good,bda\ngood,0,1\nbad,5,0", "misspelt: ['bda']"),
        (",good,bad\ngood,0,1\nugly,5,0", "['ugly']"),
        (",good,bad\ngood,0,1\ngood,5,0", "more than once"),
        (",good,bad\ngood,0,1\nbad,five,0", "'good' for class 'bad' is 'five'"),
        (";good;bad\ngood;0;1\nbad;5,000;0", "thousands"),
        (",good,bad\n", "no costs"),
    ],
)
def test_loss_faults(command, text, message):
    write("costs.csv", text)
    error = command.fails(FIT, "loans.csv", "--loss", "costs.csv")
    assert "costs.csv" in error
    assert message in error


def test_real_files(command, data):
    for arff, table in [("credit.g", "credit-g"), ("soybean", "soybean"), ("vote", "vote")]:
        command("fit --target class --model aode -o m.npz", data / f"{table}.csv")
        expected = command("predict m.npz --proba", data / f"{table}.csv").out
        assert command("predict m.npz --proba", data / "arff" / f"{arff}.arff").out == expected
    command("fit --target Class --model lda -o m.npz", data / "arff" / "breast.w.arff")
    assert br.load("m.npz").class_count_.tolist() == [458, 241]
