"""The Bayesian Interchange Format, version 0.15."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from bayesrule.networks.declarations import Declarations, Node

_TOKEN = re.compile(
    r"""(?: \s+ | //[^\r\n]* | /\*.*?\*/ )*+
    (?: (?P<mark> [{}()\[\],;|] )
      | "(?P<quoted> (?: [^"\\] | \\. )*+ )"
      | (?P<word> (?: [^\s{}()\[\],;|"/] | /(?![/*]) )++ )
      | (?P<unclosed> . )
      | (?P<end> ) )""",
    re.VERBOSE | re.DOTALL,
)
_REST_OF_PROPERTY = re.compile(r'(?:"[^"\r\n]*"|[^;])*+;')
# Most of a file is lists and rows with no quotation or comment, which are each read at once.
_PLAIN_LIST = re.compile(r'([^{}()\[\];"/]*+)([{}()\[\];])')
_PLAIN_ITEM = re.compile(r"([^\s,|]+)|[,|]")
_PLAIN_ROW = re.compile(r'\s*+(\()([^{}()\[\];"/]*+)\)([-+.,\deE\s]*+);')

# The names in a list, with None for each mark between them.
_Items = list[str | None]


class _Token(NamedTuple):
    kind: str  # a group of _TOKEN
    text: str
    line: int


class _Entry(NamedTuple):
    kind: str  # "table", "default" or "row"
    states: _Items
    words: list[str]
    line: int


def parse(text: str, source: str) -> list[Node]:
    return _Parser(text, Declarations(source)).parse()


def render(nodes: Sequence[Node]) -> str:
    states = {node.name: [_quote(state) for state in node.states] for node in nodes}
    lines = ["network unknown {", "}"]
    for name, own in states.items():
        kind = f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};"
        lines += [f"variable {_quote(name)} {{", kind, "}"]
    for name, _, parents, table in nodes:
        given = f" | {', '.join(map(_quote, parents))}" if parents else ""
        lines.append(f"probability ( {_quote(name)}{given} ) {{")
        rows = table.reshape(-1, table.shape[-1]).tolist()
        for labels, row in zip(product(*(states[each] for each in parents)), rows, strict=True):
            start = f"({', '.join(labels)})" if parents else "table"
            lines.append(f"  {start} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _quote(text: str) -> str:
    if re.fullmatch(r"[\w.+-]+", text, re.ASCII):
        return text
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


class _Parser:
    def __init__(self, text: str, declared: Declarations) -> None:
        self.text, self.declared = text, declared
        self.position = 0
        self.line_starts = [0, *(each.end() for each in re.finditer(r"\r\n?|\n", text))]
        self.codes: dict[str, dict[str, int]] = {}

    def parse(self) -> list[Node]:
        blocks = []
        while (token := self._next()).kind != "end":
            if token.text == "network":
                self._list("{")
                for statement in self._statements():
                    raise self._unexpected(statement, "'property' or '}'")
            elif token.text == "variable":
                self._variable(token.line)
            elif token.text == "probability":
                self._expect("(")
                blocks.append((self._list(")"), [*self._entries()], token.line))
            elif token.text != ";":
                raise self._unexpected(token, "'network', 'variable' or 'probability'")
        for header, entries, line in blocks:
            self._table(header, entries, line)
        return self.declared.finish()

    def _next(self) -> _Token:
        match = _TOKEN.match(self.text, self.position)
        assert match is not None
        self.position, kind = match.end(), str(match.lastgroup)
        line = bisect(self.line_starts, match.start(kind))
        if kind == "unclosed":
            raise self.declared.error(line, "a quotation or a comment is never closed")
        if kind == "quoted":
            return _Token(kind, re.sub(r'\\(["\\])', r"\1", match[kind]), line)
        return _Token(kind, match[kind], line)

    def _unexpected(self, token: _Token, wanted: str) -> ValueError:
        found = "the end of the file" if token.kind == "end" else repr(token.text[:40])
        return self.declared.error(token.line, f"expected {wanted}, but found {found}")

    def _expect(self, text: str) -> None:
        if (token := self._next()).text != text:
            raise self._unexpected(token, repr(text))

    def _list(self, closer: str) -> _Items:
        """Up to a closing mark."""
        if (plain := _PLAIN_LIST.match(self.text, self.position)) and plain[2] == closer:
            self.position = plain.end()
            return _plain_items(plain[1])
        items: _Items = []
        while (token := self._next())[:2] != ("mark", closer):
            if token.kind == "end" or (token.kind == "mark" and token.text not in ",|"):
                raise self._unexpected(token, repr(closer))
            items.append(None if token.kind == "mark" else token.text)
        return items

    def _statements(self) -> Iterator[_Token]:
        """The first token of each statement up to the end of a block, properties aside."""
        while (token := self._next()).text != "}":
            if token.text == "property":
                if not (rest := _REST_OF_PROPERTY.match(self.text, self.position)):
                    raise self.declared.error(token.line, "this property has no closing ';'")
                self.position = rest.end()
            elif token.text != ";":
                yield token

    def _variable(self, line: int) -> None:
        names, states = _phrases(self._list("{")), list[str]()
        if len(names) != 1:
            raise self.declared.error(line, "a variable needs one name")
        for token in self._statements():
            if token.text != "type" or states:
                raise self._unexpected(token, "one 'type', a 'property' or '}'")
            self._expect("discrete")
            self._expect("[")
            count = " ".join(_words(self._list("]")))
            self._expect("{")
            listed = self._list("}")
            states = _words(listed) if str(len(_words(listed))) == count else _phrases(listed)
            if str(len(states)) != count:
                problem = f"{names[0]!r} is said to have {count} states, but lists {len(states)}"
                raise self.declared.error(token.line, problem)
        self.declared.add_variable(names[0], states, line)
        self.codes[names[0]] = {state: code for code, state in enumerate(states)}

    def _entries(self) -> Iterator[_Entry]:
        self._expect("{")
        yield from self._plain_rows()
        for token in self._statements():
            if token.text not in ("(", "table", "default"):
                raise self._unexpected(token, "'table', 'default', '(' or '}'")
            kind, states = ("row", self._list(")")) if token.text == "(" else (token.text, [])
            yield _Entry(kind, states, _words(self._list(";")), token.line)
            yield from self._plain_rows()

    def _plain_rows(self) -> Iterator[_Entry]:
        while row := _PLAIN_ROW.match(self.text, self.position):
            self.position, line = row.end(), bisect(self.line_starts, row.start(1))
            yield _Entry("row", _plain_items(row[2]), row[3].replace(",", " ").split(), line)

    def _table(self, header: _Items, entries: list[_Entry], line: int) -> None:
        declared, family = self.declared, _phrases(header)
        if not all(each in self.codes for each in family):
            family = _words(header)
        if not family:
            raise declared.error(line, "this table names no variable")
        name, *parents = family
        shape = declared.shape(name, parents, line)
        table, row_lines = np.zeros(shape), np.zeros(shape[:-1], np.int64)
        default = None
        for entry in entries:
            count = prod(shape) if entry.kind == "table" else shape[-1]
            values = declared.numbers(entry.words, count, name, entry.line)
            if entry.kind == "default":
                default = values, entry.line
                continue
            row = () if entry.kind == "table" else self._row(entry, parents)
            if row_lines[row] if row else row_lines.any():
                raise declared.error(entry.line, f"these probabilities of {name!r} are given twice")
            # In a whole table, the node's own state varies slowest.
            table[row] = values if row else np.reshape(values, (shape[-1], -1)).T.reshape(shape)
            row_lines[row] = entry.line
        if not row_lines.all():
            absent = row_lines == 0
            if default is None:
                first = zip(parents, np.unravel_index(absent.argmax(), absent.shape), strict=True)
                labels = ", ".join(declared.states[parent][code] for parent, code in first)
                raise declared.error(line, f"the table of {name!r} lacks the row ({labels})")
            table[absent], row_lines[absent] = default
        declared.add_table(name, parents, table, line, row_lines)

    def _row(self, entry: _Entry, parents: list[str]) -> tuple[int, ...]:
        states = _words(entry.states)
        if len(states) != len(parents):
            states = _phrases(entry.states)
        if len(states) != len(parents):
            raise self.declared.error(entry.line, f"expected a state for each of {parents}")
        codes = []
        for parent, state in zip(parents, states, strict=True):
            if state not in self.codes[parent]:
                raise self.declared.error(entry.line, f"{state!r} is not a state of {parent!r}")
            codes.append(self.codes[parent][state])
        return tuple(codes)


def _plain_items(text: str) -> _Items:
    return [word or None for word in _PLAIN_ITEM.findall(text)]


def _words(items: _Items) -> list[str]:
    """The standard's reading of a list, in which commas mean no more than spaces."""
    return [item for item in items if item is not None]


def _phrases(items: _Items) -> list[str]:
    """The reading of programs that write names with spaces unquoted: only marks separate them."""
    phrases: list[list[str]] = [[]]
    for item in items:
        if item is None:
            phrases.append([])
        else:
            phrases[-1].append(item)
    return [" ".join(words) for words in phrases if words]
