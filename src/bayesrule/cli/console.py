"""What the user sees besides the result: notes and a progress bar, both on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def note(text: str) -> None:
    print(f"bayesrule: {printable(text)}", file=sys.stderr)


def printable(text: object) -> str:
    """One line, in which text from a file cannot steer the terminal."""
    line = " ".join(str(text).splitlines())
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in line)


def counted(n: float, noun: str) -> str:
    return f"{n:,.0f} {noun}{'' if n == 1 else 's'}"


def listed(items: list[str], most: int = 12) -> str:
    shown = ", ".join(repr(each if len(each) <= 80 else each[:80] + "...") for each in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. Only a terminal shows the bar."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=1)
        yield lambda share: bar.update(task, completed=share)
