"""A Plan's tiles as a picture, for notebooks."""

from html import escape

from strew._core import Plan, Tile

_WIDTH, _HEIGHT = 480, 280  # Of the grid, in pixels.
_LEFT, _TOP, _MARGIN = 28, 48, 8
_LABEL_WIDTH, _LABEL_HEIGHT = 22, 14  # A smaller tile has no room for its worker's number.
_GOLDEN_ANGLE = 137.5  # Hues this far apart keep neighbouring workers distinct.


def _span(part: range, total: int, pixels: int) -> tuple[float, float]:
    """Where a part of an axis starts, and its length. An empty axis is drawn whole."""
    if total == 0:
        return 0, pixels
    return part.start / total * pixels, len(part) / total * pixels


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(text)}</text>'


def _tile(tile: Tile, plan: Plan, by_rows: bool) -> str:
    x, width = _span(tile.columns, plan.columns, _WIDTH)
    part, total = (tile.rows, plan.rows) if by_rows else (tile.entries, plan.entries)
    y, height = _span(part, total, _HEIGHT)
    x, y = x + _LEFT, y + _TOP
    parts = {"entries": tile.entries, "rows": tile.rows, "columns": tile.columns}
    tooltip = ", ".join(f"{axis} {part.start}:{part.stop}" for axis, part in parts.items())
    shape = (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'fill="hsl({(210 + tile.worker * _GOLDEN_ANGLE) % 360:.0f}, 60%, 78%)" '
        f'stroke="white" stroke-width="{min(1, width / 4, height / 4):.2f}">'
        f"<title>worker {tile.worker}: {tooltip}</title></rect>"
    )
    if width < _LABEL_WIDTH or height < _LABEL_HEIGHT:
        return shape
    return shape + _text(x + width / 2, y + height / 2 + 4, str(tile.worker))


def plan_svg(plan: Plan) -> str:
    """Columns run across; down run the entries, or the rows if the plan cuts those."""
    tiles = plan.tiles
    by_rows = any(len(tile.rows) < plan.rows for tile in tiles)
    down = f"{plan.rows:,} rows" if by_rows else f"{plan.entries:,} entries"
    if plan.sorts and not by_rows:
        down += ", sorted by row"
    title = f"{plan.strategy}: {plan.row_parts} x {plan.column_parts} tiles"
    width, height = _LEFT + _WIDTH + _MARGIN, _TOP + _HEIGHT + _MARGIN
    centre = _LEFT + _WIDTH / 2
    return "".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" '
            'text-anchor="middle" fill="#222">',
            f'<path d="M0 0H{width}V{height}H0Z" fill="white"/>',
            _text(centre, 18, title, 'font-weight="bold"'),
            _text(centre, _TOP - 8, f"{plan.columns:,} columns"),
            _text(-(_TOP + _HEIGHT / 2), _LEFT - 10, down, 'transform="rotate(-90)"'),
            *(_tile(tile, plan, by_rows) for tile in tiles),
            "</svg>",
        ]
    )


def plan_html(plan: Plan) -> str:
    return f"<div><pre>{escape(str(plan))}</pre>{plan_svg(plan)}</div>"
