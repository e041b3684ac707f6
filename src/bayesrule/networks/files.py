"""Network files, in the format that their content or their name says."""

import os
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path

from bayesrule.model.atomic import replacing
from bayesrule.networks import bif, xmlbif
from bayesrule.networks.declarations import Node

_XML_SUFFIXES = (".xmlbif", ".bifxml", ".xml")


def read_nodes(path: str | os.PathLike[str]) -> list[Node]:
    """Some programs name their XMLBIF files .bif, so one that opens with "<" is read as XML."""
    content, source = Path(path).read_bytes(), os.fspath(path)
    if Path(path).suffix.lower() in _XML_SUFFIXES or content.removeprefix(BOM_UTF8).startswith(
        b"<"
    ):
        return xmlbif.parse(content, source)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{source}, line {line}: not UTF-8 text. Save it as UTF-8") from None
    return bif.parse(text, source)


def write_nodes(nodes: Sequence[Node], path: str | os.PathLike[str]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".bif", *_XML_SUFFIXES):
        raise ValueError(
            f"name the file .bif for BIF or .xmlbif for XMLBIF, not {os.fspath(path)!r}"
        )
    content = (bif if suffix == ".bif" else xmlbif).render(nodes).encode()
    with replacing(path) as file:
        file.write(content)
