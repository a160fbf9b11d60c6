"""Tables that read as well in a terminal as on a page, and the figures in them."""

from collections.abc import Iterable, Sequence
from typing import Any

from bench.libraries import OPERATOR_PEERS

Record = dict[str, Any]
MISSING = "-"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns of figures are set to the right."""
    columns = [list(map(str, column)) for column in zip(header, *rows, strict=True)]
    for column in columns:
        width = max(3, *map(len, column))
        figures = all(cell[:1].isdigit() or cell in ("", MISSING, "wrong") for cell in column[1:])
        column[:] = [cell.rjust(width) if figures else cell.ljust(width) for cell in column]
        column.insert(1, "-" * (width - 1) + (":" if figures else "-"))
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def page(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def figure(value: float | None) -> str:
    """Three significant digits, and no exponent."""
    if value is None:
        return MISSING
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{max(0, 2 - exponent)}f}"


def milliseconds(seconds: float | None) -> str:
    return figure(seconds and seconds * 1e3)


def times(ratio: float | None) -> str:
    return MISSING if ratio is None else f"{ratio:.2f}x"


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None


def title(library: str) -> str:
    return OPERATOR_PEERS.get(library, library)


def plan_name(plan: Record) -> str:
    grid = f"{plan['row_parts']}x{plan['column_parts']}"
    return f"{plan['strategy']} {grid}" + (" sorted" if plan["sorts"] else "")


def setting(result: Record) -> str:
    versions = [f"{title(name)} {number}" for name, number in result["versions"].items() if number]
    machine = f"{result['cpu']}, {result['threads']} threads"
    return f"{machine}, seed {result['seed']}. {', '.join(versions)}."
