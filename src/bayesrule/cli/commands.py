"""The commands and their options. Each imports the library only when it runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bayesrule.cli.options import GAPS, MODELS, Dialect, Training

app = typer.Typer(
    help="Classify the rows of CSV, TSV, Parquet and ARFF files by Bayes decision theory.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _reading(text: str, metavar: str, **more: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading text files", **more)


Separator = Annotated[str | None, _reading("Between cells. Found from the file.", "CHAR|tab")]
Decimal = Annotated[str | None, _reading("The decimal mark; a point by default.", ".|,")]
Encoding = Annotated[str, _reading("Such as cp1252, gbk or utf-16.", "NAME")]
SkipRows = Annotated[int | None, _reading("Lines above the header.", "N", min=0)]
Missing = Annotated[
    list[str] | None,
    _reading(f"A cell that is a gap; may be repeated. Replaces: {' '.join(GAPS)}", "TEXT"),
]

Train = Annotated[Path, typer.Argument(metavar="TRAIN", help="A file of labelled rows.")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A file with the model's columns.")]
Saved = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Target = Annotated[str, typer.Option(metavar="COLUMN", help="The column of labels.")]
Loss = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Costs: true classes down, actions across.")
]
RejectCost = Annotated[float | None, typer.Option(metavar="X", help="The cost of not deciding.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter of the model or of its rule."),
]
Drop = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Leave out a column, such as an ID.")
]
Categorical = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Read a column as categories.")
]


def _show_version(wanted: bool) -> None:
    if wanted:
        from bayesrule import __version__

        print(f"bayesrule {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def fit(
    train: Train,
    target: Target,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    model: Annotated[str, typer.Option(metavar="FAMILY", help=", ".join(MODELS))] = "auto",
    loss: Loss = None,
    reject_cost: RejectCost = None,
    settings: Settings = None,
    drop: Drop = None,
    categorical: Categorical = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = None,
    missing: Missing = None,
) -> None:
    """Learn a model from labelled rows."""
    from bayesrule.cli import training

    dialect = Dialect(separator, decimal, encoding, skip_rows, missing)
    columns = target, drop or [], categorical or []
    job = Training(train, dialect, *columns, loss, reject_cost, settings or [], model)
    training.fit(job, output)


@app.command()
def predict(
    model: Saved,
    data: Data,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy a column to the output.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="CSV, TSV or Parquet, by its suffix."),
    ] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = None,
    missing: Missing = None,
) -> None:
    """Write each row's decision and its risk; to standard output without -o."""
    from bayesrule.cli import prediction

    dialect = Dialect(separator, decimal, encoding, skip_rows, missing)
    prediction.predict(model, data, dialect, keep or [], proba, output)


@app.command()
def evaluate(
    model: Saved,
    data: Data,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The labels, if not named as at fit.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw reliability and cost, as PNG or PDF.")
    ] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = None,
    missing: Missing = None,
) -> None:
    """Measure a model's error, log loss and cost on labelled rows."""
    from bayesrule.cli import evaluation

    dialect = Dialect(separator, decimal, encoding, skip_rows, missing)
    evaluation.evaluate(model, data, dialect, target, plot)


@app.command()
def compare(
    train: Train,
    target: Target,
    loss: Loss = None,
    reject_cost: RejectCost = None,
    settings: Settings = None,
    drop: Drop = None,
    categorical: Categorical = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = None,
    missing: Missing = None,
) -> None:
    """Cross-validate the families that suit the columns, and rank them."""
    from bayesrule.cli import training

    dialect = Dialect(separator, decimal, encoding, skip_rows, missing)
    columns = target, drop or [], categorical or []
    training.compare(Training(train, dialect, *columns, loss, reject_cost, settings or []))


@app.command()
def inspect(model: Saved) -> None:
    """Show a model's parameters, classes, costs and columns."""
    import bayesrule
    from bayesrule.cli import reports

    reports.show_model(bayesrule.load(model))
