"""The settings that commands pass on. Nothing here is slow to import, so ``--help`` is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

GAPS = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "\\N")

# The public class behind each choice of --model, and the parameters that the choice implies.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("AutoBayes", {}),
    "qda": ("GaussianClassifier", {"covariance": "full"}),
    "lda": ("GaussianClassifier", {"covariance": "tied"}),
    "naive-bayes": ("NaiveBayes", {}),
    "aode": ("AODE", {}),
    "tan": ("TAN", {}),
    "kdb": ("KDB", {}),
    "network": ("BayesianNetworkClassifier", {}),
    "mixture": ("MixtureClassifier", {}),
    "parzen": ("ParzenClassifier", {}),
    "knn": ("KNNClassifier", {}),
}


@dataclass(frozen=True)
class Dialect:
    """How a text file is written. What is None is found from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    skip_rows: int | None = None
    missing: list[str] | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and not (
            len(self.separator) == 1 and self.separator.isascii() and self.separator not in '"\r\n'
        ):
            raise ValueError(f"--separator must be one character or 'tab', not {self.separator!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', not {self.decimal!r}")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"--encoding {self.encoding!r} is not a known encoding") from None

    @property
    def mark(self) -> str:
        """The decimal mark in use."""
        return self.decimal or "."

    @property
    def gaps(self) -> tuple[str, ...]:
        """The cells that count as missing."""
        return ("", *(GAPS if self.missing is None else self.missing))


@dataclass(frozen=True)
class Training:
    """What ``fit`` and ``compare`` are asked to learn."""

    path: Path
    dialect: Dialect
    target: str
    drop: list[str]
    categorical: list[str]
    loss: Path | None
    reject_cost: float | None
    settings: list[str]
    model: str = "auto"
