"""Line charts as coordinates, which the report's template writes out as SVG.

Drawing them with a plotting library would take longer than evaluating a few hundred frames.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from confseg_ros.arrays import Size

PANEL, STRIP = (460, 270), (960, 170)
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 16, 10, 44
_MAX_STEPS = 5

Point = tuple[float, float]


@dataclass(frozen=True)
class Series:
    """Points to draw. `style` is "line", "dashed", "area", "dots", "line dots", "mark" or "rule".

    A rule is an upright line at the point's x.
    """

    name: str
    colour: str
    points: Sequence[Point]
    style: str = "line"


@dataclass(frozen=True)
class Axis:
    """An axis from zero. With no `top` it ends at a round number above the data."""

    title: str
    percent: bool = False
    top: float | None = None


@dataclass(frozen=True)
class Chart:
    """A chart in SVG units; a tick is a position with its text."""

    title: str
    caption: str
    width: int
    height: int
    x_title: str
    y_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    box: tuple[int, int, int, int]
    series: list[Series]


def chart(
    title: str, caption: str, x: Axis, y: Axis, series: Iterable[Series], *, size: Size = PANEL
) -> Chart:
    """Lay out the series that have points."""
    drawn = [one for one in series if one.points]
    width, height = size
    left, top, right, bottom = _LEFT, _TOP, width - _RIGHT, height - _BOTTOM
    x_top, x_ticks = _ticks(x, [point[0] for one in drawn for point in one.points])
    y_top, y_ticks = _ticks(y, [point[1] for one in drawn for point in one.points])

    def place(point: Point) -> Point:
        across, up = point[0] / x_top, point[1] / y_top
        return round(left + across * (right - left), 1), round(bottom + up * (top - bottom), 1)

    return Chart(
        title,
        caption,
        width,
        height,
        x.title,
        y.title,
        [(place((value, 0))[0], text) for value, text in x_ticks],
        [(place((0, value))[1], text) for value, text in y_ticks],
        (left, top, right, bottom),
        [Series(s.name, s.colour, [place(point) for point in s.points], s.style) for s in drawn],
    )


def _ticks(axis: Axis, values: list[float]) -> tuple[float, list[tuple[float, str]]]:
    reach = axis.top or max(values, default=0) or 1
    decade = 10.0 ** math.floor(math.log10(reach / _MAX_STEPS))
    step = next(
        decade * factor for factor in (1, 2, 5, 10) if decade * factor * _MAX_STEPS >= reach
    )
    top = axis.top or step * math.ceil(reach / step)
    ticks = [step * index for index in range(int(top / step + 1e-9) + 1)]
    return top, [(tick, f"{100 * tick:g}%" if axis.percent else f"{tick:,g}") for tick in ticks]
