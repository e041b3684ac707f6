"""The entry point, and the version that three files state."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

import bayesrule as br
from bayesrule.__main__ import main

ROOT = Path(__file__).parents[1]


def test_the_versions_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    cmake = re.search(r"bayesrule VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert br.__version__ == project["version"] == cmake[1]


def test_a_missing_extra_is_named_in_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "typer", None)
    monkeypatch.setattr(sys, "argv", ["bayesrule", "--help"])
    with pytest.raises(SystemExit, match=r"^[^\n]*'cli' extra: pip install typer$"):
        main()


def test_an_install_without_the_library_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(br, "__path__", [str(tmp_path)])
    monkeypatch.setattr(sys, "argv", ["bayesrule", "--cmake-dir"])
    with pytest.raises(SystemExit, match=r"without its C\+\+ library"):
        main()
