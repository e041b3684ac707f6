"""The commands: what they write, what they report, and what a failure leaves behind."""

import gzip
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import command as command
from command import loans, write
from numpy.testing import assert_allclose, assert_array_equal

import bayesrule as br
from bayesrule.cli.options import MODELS

FIT = "fit loans.csv --target status --model naive-bayes -o m.npz"


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("bayesrule.cli.formats.delimited._BLOCK_BYTES", 512)
    monkeypatch.setattr("bayesrule.cli.labelled._SAMPLE_ROWS", (60, 60))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_is_the_librarys(command, model):
    command(f"fit loans.csv --target status --drop town --model {model} -o m.npz")
    name, parameters = MODELS[model]
    expected = getattr(br, name)(**parameters).fit(loans()[["income", "years"]], loans().status)
    rows = command("predict m.npz loans.csv").rows
    assert_allclose([float(row["risk"]) for row in rows], expected.decide(loans()).risk)
    assert name in command("inspect m.npz").out


@pytest.mark.parametrize("model", ["qda", "lda", "naive-bayes", "aode", "tan", "kdb"])
def test_a_streamed_fit_equals_one_in_memory(command, small_chunks, monkeypatch, model):
    monkeypatch.delattr("bayesrule.cli.labelled.TrainingFile.whole")
    loans().sort_values(["status", "town"]).to_csv("sorted.csv", index=False)
    dropped = ["town"] if model in ("qda", "lda") else []
    command(
        f"fit sorted.csv --target status --model {model} -o m.npz",
        *(f"--drop={d}" for d in dropped),
    )
    found = br.load("m.npz")
    expected = type(found)(**found.get_params())
    if model in ("aode", "tan", "kdb"):
        expected.set_params(bins=found.cuts_)
    expected.fit(loans().drop(columns=["status", *dropped]), loans().status)
    assert_allclose(found.predict_proba(loans()), expected.predict_proba(loans()), atol=1e-10)


@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.csv.gz", "o.parquet"])
def test_outputs(command, small_chunks, name):
    command(FIT, "--reject-cost", 0.1)
    command("predict m.npz loans.csv --proba --keep town --keep status -o", name)
    options = {"sep": "\t" if name == "o.tsv" else ","}
    found = pd.read_parquet(name) if name == "o.parquet" else pd.read_csv(name, **options)
    model = br.load("m.npz")
    assert [*found] == ["town", "status", "prediction", "risk", "p_bad", "p_good"]
    assert found.town.fillna("").tolist() == loans().town.fillna("").tolist()
    assert found.prediction.tolist() == model.decide(loans()).labels.tolist()
    assert "reject" in found.prediction.tolist()
    assert_array_equal(found[["p_bad", "p_good"]], model.predict_proba(loans()))


def test_a_file_without_rows_gives_a_header(command):
    command(FIT)
    write("none.csv", "town,years,income")
    assert command("predict m.npz none.csv").out == "prediction,risk\n"
    command("predict m.npz none.csv -o o.parquet")
    assert pd.read_parquet("o.parquet").shape == (0, 2)


def test_unseen_categories_and_unknown_rows_are_reported(command):
    command(FIT)
    write("new.csv", "id,town,years,income\n1,Ulm,3,0\n2,,,\n,,,\n3,Ulm,inf,0\n4,Bonn,3,0\n")
    result = command("predict m.npz new.csv --proba")
    assert [row["prediction"] for row in result.rows] == ["good", "unknown", "unknown", "good"]
    assert [*result.rows[1].values()] == ["unknown", "", "", ""]
    for part in ("'town': 2 cells", "'Ulm'", "2 rows could not", "(row 2, 3)", "1 empty row"):
        assert part in result.err


def test_a_record_with_no_known_cell_keeps_its_place(command):
    command(FIT)
    write("new.csv", "town,years,income\n,,\n\nBonn,3,0\n")
    assert [row["prediction"] for row in command("predict m.npz new.csv").rows] == [
        "unknown",
        "good",
    ]


def test_text_cannot_run_as_a_formula(command):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", '=A("a,b")', "\uff1d1"]
    plain = ["-1", "+1.5e3", "-", "+", "a=b", 'say "x"', "two\nlines", "a;=1"]
    frame = loans(16).assign(**{"=note": risky + plain, "status": ["=bad", "-1"] * 8})
    frame.to_parquet("d.parquet")
    command("fit d.parquet --target status --model naive-bayes -o m.npz")
    result = command("predict m.npz d.parquet --keep =note")
    assert [row["'=note"] for row in result.rows] == ["'" + each for each in risky] + plain
    assert {row["prediction"] for row in result.rows} == {"'=bad", "-1"}
    assert '"a;=1"' in result.out
    command("predict m.npz d.parquet --keep =note -o o.parquet")
    assert pd.read_parquet("o.parquet")["=note"].tolist() == risky + plain


def test_models_from_python(command):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    frame = pd.DataFrame({"n": rng.integers(1, 3, 60) + y, "flag": rng.random(60) < 0.2 + 0.6 * y})
    frame[" padded"] = np.array([" a", " NA"])[y]
    model = br.NaiveBayes(categorical=["n"]).fit(frame, y)
    model.save("m.npz")
    frame.assign(n=frame.n * 1.0, flag=frame.flag.map({True: "TRUE", False: "false"}), y=y).to_csv(
        "d.csv"
    )
    result = command("predict m.npz d.csv --proba")
    assert_allclose([float(row["p_1"]) for row in result.rows], model.predict_proba(frame)[:, 1])
    assert result.err == ""
    assert "error" in command("evaluate m.npz d.csv").out

    br.GaussianClassifier().fit(frame[["n", "flag"]].to_numpy(float), y).save("m.npz")
    assert len(command("predict m.npz loans.csv --keep town --keep status").rows) == 120
    assert "2 columns without names" in command.fails("predict m.npz loans.csv")
    br.Gaussian().fit(frame[["n"]]).save("m.npz")
    assert "not a classifier" in command.fails("predict m.npz d.csv")


def test_a_streamed_evaluation_equals_one_in_memory(command, small_chunks):
    command(FIT, "--reject-cost", 0.1)
    rows = loans().astype({"income": float})
    rows.loc[[3, 90], "income"] = np.inf  # These are unknown.
    rows.assign(status=rows.status.mask(rows.index < 2)).to_csv("more.csv", index=False)
    printed = command("evaluate m.npz more.csv").out
    expected = br.evaluate(br.load("m.npz"), rows[2:], rows.status[2:])
    for name in ("error", "log_loss", "cost", "coverage"):
        assert re.search(name.replace("_", " ") + f" +{getattr(expected, name):.4f}", printed)
    assert f"{expected.predicted_cost:.4f}" in printed
    rows.assign(status=None).to_csv("none.csv", index=False)
    assert "no row with a label in column 'status'" in command.fails("evaluate m.npz none.csv")


def test_evaluate_and_compare(command, small_chunks):
    write("costs.csv", ",good,bad\ngood,0,1\nbad,5,0\n")
    command(FIT, "--loss", "costs.csv", "--set", "alpha=0.5", "--set", "priors=uniform")
    model = br.load("m.npz")
    assert (model.alpha, model.priors) == (0.5, "uniform")
    write("more.csv", loans().assign(other="bad").to_csv() + "120,1,1,Bonn,,bad\n")
    result = command("evaluate m.npz more.csv --plot p.png")
    figures = dict(line.split()[:2] for line in result.out.splitlines()[:4])
    wrong = model.predict(loans()) != loans().status
    assert float(figures["error"]) == round(wrong.mean(), 4)
    assert float(figures["cost"]) == round(
        np.mean(wrong * np.where(loans().status == "bad", 5, 1)), 4
    )
    assert "1 row without a label" in result.err
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    assert "never saw" in command.fails("evaluate m.npz more.csv --target town")

    header, _, *lines = command(
        "compare loans.csv --target status --loss costs.csv"
    ).out.splitlines()
    assert header.split() == ["model", "cost", "error", "log", "loss", "rows/s"]
    costs = [float(line.split()[-4]) for line in lines if line]
    assert len(costs) > 5
    assert costs == sorted(costs)


def test_a_class_called_unknown(command):
    write("loans.csv", Path("loans.csv").read_text("utf-8").replace("good", "unknown"))
    assert "'(unknown)'" in command(FIT).err
    assert "could not" not in command("predict m.npz loans.csv").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit loans.csv -o m.npz", "--target"),
        ("fly", "fly"),
        (FIT + " --model forest", "one of auto, qda"),
        (FIT + " --set alfa=1", "no setting 'alfa'"),
        (FIT + " --set alpha=-1", "alpha must be"),
        (FIT + " --model qda", "'town' holds text"),
        (FIT + " --encoding klingon", "not a known encoding"),
        (FIT + " -o absent/m.npz", "folder does not exist"),
        (FIT + " -o loans.csv", "is an input"),
        ("predict m.npz loans.csv -o link.csv", "is an input"),
        ("predict m.npz loans.csv -o ./m.npz", "is an input"),
        ("predict m.npz loans.csv -o o.xlsx", "not .xlsx"),
        ("predict m.npz loans.csv --keep risk", "of its own"),
        ("predict m.npz absent.csv", "absent.csv: No such file"),
        ("predict loans.csv m.npz", "cannot load"),
        ("predict m.npz .", "not a regular file"),
    ],
)
def test_errors_are_one_line_and_change_nothing(command, line, message):
    command(FIT)
    os.link("loans.csv", "link.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in command.fails(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", ["o.csv", "o.parquet"])
def test_a_late_failure_leaves_the_old_output(command, small_chunks, name):
    command(FIT)
    write(name, "old")
    write("late.csv", Path("loans.csv").read_text("utf-8") + "x,1,Bonn,good\n")
    assert "row 121" in command.fails("predict m.npz late.csv -o", name)
    assert Path(name).read_text() == "old"
    assert len(os.listdir()) == 4


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_killed_run_leaves_nothing(command, name):
    command(FIT)
    Path("big.csv.gz").write_bytes(
        gzip.compress(b"income,years,town\n" + b"1,2,Bonn\n" * 2_000_000, 1)
    )
    script = f"""
import os, signal, sys
from bayesrule import cli
from bayesrule.cli.matching import MatchedFile
MatchedFile.count = lambda *_: os.kill(os.getpid(), signal.{name})
sys.argv[1:] = "predict m.npz big.csv.gz -o o.csv".split()
cli.main()"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr.strip()) == (128 + getattr(signal, name), b"")
    assert sorted(os.listdir()) == ["big.csv.gz", "loans.csv", "m.npz"]


@pytest.mark.parametrize("name", ["predict", "evaluate"])
def test_scoring_does_not_import_scikit_learn(tmp_path, name):
    frame = pd.DataFrame({"x": [0.0, 1, 5, 7], "kind": [*"abab"], "y": [*"nnyy"]})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    br.NaiveBayes().fit(frame[["x", "kind"]], frame["y"]).save(tmp_path / "model.npz")
    arguments = ["-X", "importtime", "-m", "bayesrule", name, "model.npz", "rows.csv"]
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True, cwd=tmp_path
    )
    assert "risk" in done.stdout
    assert "sklearn" not in done.stderr


def test_help_imports_nothing_slow():
    arguments = [sys.executable, "-X", "importtime", "-m", "bayesrule", "fit", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "reject-cost" in done.stdout
    assert not any(name in done.stderr for name in ("sklearn", "scipy", "pyarrow", "duckdb"))
