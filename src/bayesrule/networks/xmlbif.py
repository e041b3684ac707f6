"""XMLBIF, version 0.3."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, NoReturn
from xml.parsers import expat
from xml.sax.saxutils import escape

import numpy as np

from bayesrule.networks.declarations import Declarations, Node

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    line: int
    pieces: list[str] = field(default_factory=list)
    children: list["_Element"] = field(default_factory=list)

    @property
    def text(self) -> str:
        text = "".join(self.pieces)
        return text if self.attributes.get("XML:SPACE") == "preserve" else text.strip()

    def all(self, *tags: str) -> list["_Element"]:
        return [child for child in self.children if child.tag in tags]


def parse(content: bytes, source: str) -> list[Node]:
    declared = Declarations(source)

    def only(parent: _Element, tag: str) -> _Element:
        if len(found := parent.all(tag)) != 1:
            raise declared.error(parent.line, f"expected one <{tag}>, but found {len(found)}")
        return found[0]

    network = only(only(_read_tree(content, declared), "BIF"), "NETWORK")
    for variable in network.all("VARIABLE"):
        name = only(variable, "NAME").text
        if (kind := variable.attributes.get("TYPE", "nature")).lower() != "nature":
            raise declared.error(variable.line, f"{name!r} is a {kind} node, not a chance node")
        declared.add_variable(name, [each.text for each in variable.all("OUTCOME")], variable.line)
    for definition in network.all("DEFINITION", "PROBABILITY"):
        name, table = only(definition, "FOR").text, only(definition, "TABLE")
        parents = [each.text for each in definition.all("GIVEN")]
        shape = declared.shape(name, parents, definition.line)
        values = declared.numbers(table.text.split(), prod(shape), name, table.line)
        declared.add_table(name, parents, np.reshape(values, shape), table.line)
    return declared.finish()


def render(nodes: Sequence[Node]) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines.append("<NAME>unknown</NAME>")
    for node in nodes:
        lines += ['<VARIABLE TYPE="nature">', _leaf("NAME", node.name)]
        lines += [*(_leaf("OUTCOME", state) for state in node.states), "</VARIABLE>"]
    for name, _, parents, table in nodes:
        rows = table.reshape(-1, table.shape[-1]).tolist()
        lines += ["<DEFINITION>", _leaf("FOR", name), *(_leaf("GIVEN", each) for each in parents)]
        lines += ["  <TABLE>", *("    " + " ".join(map(repr, row)) for row in rows), "  </TABLE>"]
        lines.append("</DEFINITION>")
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _leaf(tag: str, text: str) -> str:
    if _NOT_IN_XML.search(text):
        raise ValueError(f"XML cannot hold a character of {text!r}: write BIF instead")
    space = "" if text == text.strip() else ' xml:space="preserve"'
    escaped = escape(text, {"\r": "&#13;"})
    return f"  <{tag}{space}>{escaped}</{tag}>"


def _read_tree(content: bytes, declared: Declarations) -> _Element:
    """The document, with its tags and attribute names in capitals."""
    parser, open_elements = expat.ParserCreate(), [_Element("", {}, 1)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        named = {name.upper(): value for name, value in attributes.items()}
        element = _Element(tag.upper(), named, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: Any) -> NoReturn:
        raise expat.ExpatError(f"the entity {name!r} is not expanded: write its text in place")

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        problem = str(error).partition(": line ")[0]
        raise declared.error(parser.CurrentLineNumber, f"bad XML: {problem}") from None
    return open_elements[0]
