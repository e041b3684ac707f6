"""Graphviz output."""

from collections.abc import Sequence

from bayesrule.networks.graph import Parents, edges_of

# Graphviz reads backslash sequences and HTML entities inside quoted labels.
_ESCAPES = str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\r": "\\n", "\0": "\ufffd"}
)


def render(names: Sequence[str], parents: Parents) -> str:
    """Nodes are numbered, and their names appear only as labels."""
    nodes = [f'  n{j} [label="{name.translate(_ESCAPES)}"];' for j, name in enumerate(names)]
    edges = [f"  n{parent} -> n{child};" for parent, child in edges_of(parents)]
    return "\n".join(["digraph network {", *nodes, *edges, "}", ""])
