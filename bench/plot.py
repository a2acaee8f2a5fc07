"""Small line charts over one time axis, as SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape

_COLUMNS = 2
_CELL_WIDTH, _CELL_HEIGHT = 380, 150
_WIDTH, _HEIGHT = 310, 96  # Of a chart, inside its cell.


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value or 1))
    return next(step * unit for step in (1, 1.5, 2, 3, 4, 6, 8, 10) if step * unit >= value)


def _text(x: float, y: float, text: str, anchor: str = "end") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>'


def _chart(title: str, minutes: Sequence[float], values: Sequence[float]) -> str:
    top, end = _round_up(max(values)), minutes[-1]
    points = " ".join(
        f"{_WIDTH * minute / end:.0f},{_HEIGHT * (1 - value / top):.0f}"
        for minute, value in zip(minutes, values, strict=True)
    )
    return "".join(
        [
            _text(0, -8, title, "start"),
            _text(-6, 8, f"{top:,g}"),
            _text(-6, _HEIGHT, "0"),
            _text(_WIDTH, _HEIGHT + 15, f"{end:.3g} minutes"),
            f'<path d="M0 0V{_HEIGHT}H{_WIDTH}" fill="none" stroke="#999"/>',
            f'<polyline points="{points}" fill="none" stroke="#1f6fb2"/>',
        ]
    )


def plot(minutes: Sequence[float], series: Mapping[str, Sequence[float]]) -> str:
    """A chart for each series, with its axis starting at zero."""
    width, height = _COLUMNS * _CELL_WIDTH, math.ceil(len(series) / _COLUMNS) * _CELL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for n, (title, values) in enumerate(series.items()):
        x, y = n % _COLUMNS * _CELL_WIDTH + 55, n // _COLUMNS * _CELL_HEIGHT + 28
        lines.append(f'<g transform="translate({x} {y})">{_chart(title, minutes, values)}</g>')
    return "\n".join([*lines, "</svg>\n"])
