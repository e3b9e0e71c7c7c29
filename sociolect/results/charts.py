"""Charts that fit a phone, drawn once into SVG so that a page needs no library."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import isnan
from textwrap import wrap
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, fromstring, register_namespace, tostring

import altair as alt
import vl_convert

from sociolect.errors import printable
from sociolect.results.disclosure import PrivateValues
from sociolect.results.level_order import in_reading_order
from sociolect.results.tables import Table

Point = tuple[float, float]

MOST_STYLES = 26  # a heat map of more can't be read
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#f0e442"]
log = logging.getLogger(__name__)

_SIDE = 260  # pixels, of a plot with no labels beside it
_PLOT = 170  # pixels, of a plot beside labels
_CELL = 44  # pixels, of a heat map's cell, unless there are many
_LINE = 14  # pixels, of a line of a label
_LABEL_LENGTH = 24  # characters in such a line
_TITLE_LENGTH = 28  # characters in a line of an axis's title
_SVG, _LEAST_WIDTH = "http://www.w3.org/2000/svg", 360
_LONGEST = 900  # pixels of a label; cut any shorter, two labels could look alike
_DOT = re.compile(r'<path aria-label="([^"]*)"( role="graphics-symbol"[^>]*)/>')
_ODDS_ABOVE_ONE = (1.1, 1.2, 1.5, 2, 3, 5, 10, 100, 1000, 10000)
_ODDS_BELOW_ONE = (0.9, 0.8, 0.7, 0.5, 0.3, 0.2, 0.1, 0.01, 0.001, 0.0001)
_FEW_TICKS = alt.Axis(tickCount=4, labelFlush=False)
_IN_LINES = "split(datum.label, '\\n')"
_LEGEND = alt.Legend(
    title=None, orient="bottom", columns=1, labelLimit=_LONGEST, labelExpr=_IN_LINES
)


class Bar(NamedTuple):
    """A value, the ends of its error bar, and a figure to compare it with."""

    label: str
    series: str
    value: float
    low: float | None = None
    high: float | None = None
    mark: float | None = None


@dataclass(frozen=True)
class Chart:
    """A picture under a title. It is drawn when it is first shown.

    Attributes:
        name: For its file.
        draw: Makes the SVG of some bars.
        bars: The values that it labels with text from the corpus.
        key: A sentence on how to read it.
    """

    name: str
    title: str
    draw: Callable[[Sequence[Bar]], str]
    bars: Sequence[Bar] = ()
    key: str = ""

    @cached_property
    def svg(self) -> str:
        """The picture."""
        return self.draw(self.bars)

    @property
    def width(self) -> int:
        """The picture's own width, in pixels."""
        found = re.search(r'<svg[^>]* width="(\d+)', self.svg)
        return int(found[1]) if found else 0

    def with_key(self, key: str) -> "Chart":
        """The chart, with a sentence on what its marks mean."""
        return replace(self, key=key)

    def for_sharing(self, private: PrivateValues) -> "Chart | None":
        """Return the chart without the bars that show a private value, if any others remain."""
        shared = []
        for bar in self.bars:
            context = f"{bar.label}\n{bar.series}"
            if not (private.is_in(bar.label, context) or private.is_in(bar.series, context)):
                label = private.shared_label(bar.label, context)
                series = private.shared_label(bar.series, context)
                shared.append(bar._replace(label=label, series=series))
        if self.bars and not shared:
            return None
        title = private.shared_sentence(self.title)
        if shared == list(self.bars) and title == self.title:
            return self  # which may be drawn already
        return replace(self, title=title, bars=shared)


def standalone_svg(chart: Chart, source: str) -> str:
    """A chart's SVG with its title above it, and its key and its source below."""
    picture = fromstring(chart.svg)
    width, height = (
        max(float(picture.attrib["width"]), _LEAST_WIDTH),
        float(picture.attrib["height"]),
    )
    svg = Element(f"{{{_SVG}}}svg", {"font-family": "sans-serif"})
    ground = SubElement(svg, f"{{{_SVG}}}rect", fill="white")

    def write(text: str, size: int, weight: str, top: float) -> float:
        for line in wrap(printable(text), int((width - 10) / (0.6 * size))):
            top += 1.35 * size
            style = {"font-size": str(size), "font-weight": weight}
            SubElement(svg, f"{{{_SVG}}}text", style, x="5", y=f"{top:.0f}").text = line
        return top

    top = write(chart.title, 14, "bold", 0) + 10
    SubElement(svg, f"{{{_SVG}}}g", transform=f"translate(0 {top:.0f})").extend(picture)
    bottom = write(f"{source}.", 11, "normal", write(chart.key, 11, "normal", top + height)) + 8
    svg.attrib |= {"font-size": "12", "viewBox": f"0 0 {width:.0f} {bottom:.0f}"}
    for part in (svg, ground):
        part.attrib |= {"width": f"{width:.0f}", "height": f"{bottom:.0f}"}
    register_namespace("", _SVG)
    return tostring(svg, "unicode")


def curves(name: str, title: str, axes: tuple[str, str], lines: Mapping[str, list[Point]]) -> Chart:
    """The first line, and the others dashed, between 0 and 1."""
    rows = [
        {"line": line, "order": order, "x": x, "y": y}
        for line, points in lines.items()
        for order, (x, y) in enumerate(points)
    ]
    unit, dashes = alt.Scale(domain=[0, 1]), [[1, 0], *[[5, 4]] * (len(lines) - 1)]
    chart = (
        _of(rows)
        .mark_line()
        .encode(
            alt.X("x:Q", title=axes[0], scale=unit, axis=alt.Axis(tickCount=5)),
            alt.Y("y:Q", title=axes[1], scale=unit, axis=alt.Axis(tickCount=5)),
            alt.Color("line:N", scale=_colours(lines), legend=_LEGEND),
            alt.StrokeDash(
                "line:N", scale=alt.Scale(domain=list(lines), range=dashes), legend=None
            ),
            alt.Order("order:Q"),
        )
    )
    return Chart(name, title, lambda _: _svg(chart.properties(width=_SIDE, height=_SIDE)))


def bars(name: str, title: str, axes: tuple[str, str], values: Sequence[Bar]) -> Chart:
    """Bars that lie on their side, with a colour for each series. A mark is a black diamond."""

    def draw(shown: Sequence[Bar]) -> str:
        rows = _LabelledRows(shown, heading=axes[1])
        series = dict.fromkeys(_wrapped(bar.series) for bar in shown)
        legend = _LEGEND if len(series) > 1 else None
        colour = alt.Color("series:N", scale=_colours(series), legend=legend)
        x = alt.X("value:Q", title=_title_lines(axes[0]), axis=_FEW_TICKS)
        diamond = {"shape": "diamond", "filled": True, "color": "black", "stroke": "white"}
        return rows.svg(
            rows.base.mark_bar(orient="horizontal", size=_LINE).encode(x, alt.X2(datum=0), colour),
            rows.base.mark_rule().encode(alt.X("low:Q"), alt.X2("high:Q")),
            rows.base.mark_point(**diamond, size=90, opacity=1, strokeWidth=1).encode(x="mark:Q"),
        )

    return Chart(name, title, draw, values)


def forest(name: str, title: str, ratios: Sequence[Bar]) -> Chart:
    """Odds ratios with their intervals, on a logarithmic scale, beside a line at 1."""

    def draw(shown: Sequence[Bar]) -> str:
        ends = [1, *(end for bar in shown for end in (bar.low, bar.high) if end)]
        scale = alt.Scale(type="log", domain=[min(ends) / 1.1, max(ends) * 1.1], nice=False)
        axis = alt.Axis(values=_odds_ticks(min(ends), max(ends)), format="~r", labelOverlap=False)
        return _dots_svg(shown, alt.X("value:Q", title="Odds ratio", scale=scale, axis=axis), 1)

    key = "A dot is an odds ratio, and its line a 95% interval. 1 means no effect."
    return Chart(name, title, draw, ratios, key)


def _odds_ticks(lowest: float, highest: float) -> list[float]:
    """Choose 1, and on each side of it the round numbers whose labels have room."""
    least_ratio = (1.21 * highest / lowest) ** (1 / 5)
    ticks = [1.0]
    for candidates in (_ODDS_ABOVE_ONE, _ODDS_BELOW_ONE):
        last = 1.0
        for tick in candidates:
            if max(tick / last, last / tick) >= least_ratio:
                ticks.append(tick)
                last = tick
    return sorted(ticks)


def dots(name: str, title: str, axis_title: str, values: Sequence[Bar], from_zero: bool) -> Chart:
    """Draw each value as a dot beside its label, with a line through it if it has an interval."""

    def draw(shown: Sequence[Bar]) -> str:
        scale = alt.Scale(zero=from_zero, padding=8)
        x = alt.X("value:Q", title=_title_lines(axis_title), scale=scale, axis=_FEW_TICKS)
        has_intervals = any(bar.low is not None for bar in shown)
        return _dots_svg(shown, x, 0 if has_intervals and from_zero else None)

    return Chart(name, title, draw, values)


def _dots_svg(values: Sequence[Bar], x: alt.X, no_effect: float | None) -> str:
    """Draw dots with their intervals, and a dashed line at the value that means no effect."""
    rows = _LabelledRows(values)
    layers = [
        rows.base.mark_point(filled=True, size=60, opacity=1, color=COLOURS[0]).encode(x),
        rows.base.mark_rule(color=COLOURS[0], strokeWidth=2).encode(x="low:Q", x2="high:Q"),
    ]
    if no_effect is not None:
        layers.append(_of([{"value": no_effect}]).mark_rule(strokeDash=[4, 3]).encode(x="value:Q"))
    return rows.svg(*layers)


class _LabelledRows:
    """Places bars one below another, each beside its label, which may take several lines.

    Attributes:
        base: A chart of the bars with their heights, to which a mark is still to be given.
    """

    def __init__(self, values: Sequence[Bar], heading: str = "") -> None:
        by_label: dict[str, list[Bar]] = {}
        for bar in values:
            by_label.setdefault(bar.label, []).append(bar)
        self._heading = heading
        self._labels = []
        self._height = 0.0
        placed = []
        for label, group in by_label.items():
            lines = _wrapped(label).split("\n")
            height = max(_LINE * len(lines), (_LINE + 2) * len(group)) + 8
            middle = self._height + height / 2
            self._labels.append({"lines": lines, "y": middle - _LINE * (len(lines) - 1) / 2})
            for place, bar in enumerate(group):
                y = middle + (_LINE + 2) * (place - (len(group) - 1) / 2)
                placed.append(bar._asdict() | {"series": _wrapped(bar.series), "y": y})
            self._height += height
        self._y = alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[self._height, 0], nice=False))
        self.base = _of(placed).encode(self._y, description="label:N")

    def svg(self, *layers: alt.Chart) -> str:
        """Draw some layers of marks beside the labels."""
        style = {"align": "right", "fontSize": 14, "lineHeight": _LINE, "aria": False}
        labels = _of(self._labels).mark_text(**style).encode(self._y, text="lines:N")
        texts = [labels.encode(x=alt.value(-8))]
        if self._heading:
            lines = _wrapped(self._heading).split("\n")
            heading = _of([{"lines": lines}]).mark_text(**style, fontStyle="italic", color="#555")
            top = alt.value(4 - _LINE * len(lines))
            texts.append(heading.encode(x=alt.value(-8), y=top, text="lines:N"))
        return _svg(alt.layer(*layers, *texts).properties(width=_PLOT, height=self._height))


def _wrapped(text: str, length: int = _LABEL_LENGTH) -> str:
    """Break a label into lines, at a space or after a sign such as _, and never inside a word."""
    lines = [""]
    for piece in re.split(r"(?<=[ _/-])", printable(text)):
        if lines[-1] and len((lines[-1] + piece).rstrip()) > length:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _title_lines(title: str) -> list[str]:
    return _wrapped(title, _TITLE_LENGTH).split("\n")


def effects_chart(name: str, title: str, effects: Sequence[Bar], is_linear: bool) -> Chart:
    """Draw odds ratios, or else differences in a measurement, with their intervals."""
    if not is_linear:
        return forest(name, title, effects)
    chart = dots(name, title, "Difference", effects, from_zero=True)
    return chart.with_key("A dot is a difference, and its line a 95% interval. 0 means no effect.")


def scatter(
    name: str,
    title: str,
    axes: tuple[str, str, str],
    points: Sequence[tuple[str | float, float, float, str]],
    from_zero: bool = True,
) -> Chart:
    """Points with an x, a y and a size, which `axes` name, and with a name of their own.

    A pointer shows any point's name, and the highest has its beside it. Categories are spread.
    """
    highest = max(points, key=lambda point: point[1] if point[1] == point[1] else 0)[3]
    rows = (
        {"x": x, "y": y, "size": size, "shift": place * 0.618 % 1, "about": f"{who}: {y:.1f}"}
        | {"name": who if who == highest else ""}
        for place, (x, y, size, who) in enumerate(points)
    )
    heights = alt.Scale(zero=from_zero)
    y = alt.Y("y:Q", title=printable(axes[1]), scale=heights, axis=alt.Axis(tickCount=5))
    chart = _of(rows).encode(y)
    if isinstance(points[0][0], str):
        spread = alt.XOffset("shift:Q", scale=alt.Scale(domain=[-0.4, 1.4]))
        order = in_reading_order(printable(str(point[0])) for point in points)
        axis = alt.Axis(labelAngle=-60 if sum(map(len, order)) > 24 else 0, labelLimit=_LONGEST)
        x = alt.X("x:N", title=_title_lines(axes[0]), sort=order, axis=axis)
        chart = chart.encode(x, spread)
    else:
        scale, axis = alt.Scale(zero=False), alt.Axis(tickCount=6, format="~r")
        chart = chart.encode(alt.X("x:Q", title=_title_lines(axes[0]), scale=scale, axis=axis))
    legend = alt.Legend(tickCount=3, orient="bottom")
    sizes = alt.Size("size:Q", title=axes[2], scale=alt.Scale(range=[8, 160]), legend=legend)
    marks = chart.mark_circle(color=COLOURS[0], opacity=0.55).encode(sizes, description="about:N")
    label = (
        chart.transform_filter("datum.name")
        .mark_text(dy=-12, fontSize=14, aria=False)
        .encode(text="name:N")
    )
    layers = (marks + label).properties(width=_SIDE, height=_SIDE)
    return Chart(name, title, lambda _: _DOT.sub(r"<path\2><title>\1</title></path>", _svg(layers)))


def path(
    name: str,
    title: str,
    axes: tuple[str, str],
    steps: Mapping[str, Point],
    mark: tuple[str, Point],
) -> Chart:
    """Labelled points, joined in their order, and one apart to compare them with."""
    rows = [{"label": k, "x": x, "y": y, "order": n} for n, (k, (x, y)) in enumerate(steps.items())]
    apart = [{"label": mark[0], "x": mark[1][0], "y": mark[1][1]}]
    scale, axis = alt.Scale(zero=False, padding=24), alt.Axis(tickCount=5)
    place = (
        alt.X("x:Q", title=_title_lines(axes[0]), scale=scale, axis=axis),
        alt.Y("y:Q", title=axes[1], scale=scale, axis=axis),
    )
    diamond = {"shape": "diamond", "filled": True, "color": "black", "size": 110, "opacity": 1}
    chart = alt.layer(
        _of(rows)
        .mark_line(color=COLOURS[0], point={"color": COLOURS[0]})
        .encode(*place, alt.Order("order:Q")),
        _of(apart).mark_point(**diamond).encode(*place),
        _of([*rows, *apart])
        .mark_text(dx=-9, align="right", fontSize=12)
        .encode(*place, alt.Text("label:N")),
    )
    return Chart(name, title, lambda _: _svg(chart.properties(width=_SIDE, height=_SIDE)))


def heat_map(
    table: Table, axes: tuple[str, str, str], form: str = ".2f", skip: int = 1
) -> Chart | str:
    """A table's figures, after its first `skip` columns. The first names the rows.

    `axes` name the columns, the rows and the figures.
    """
    columns = table.columns[skip:]
    if len(columns) > MOST_STYLES:
        return f"{table.title}: too large to draw. See tables/{table.name}.csv."
    cells = [
        Bar(label=str(row[0]), series=column, value=float(value))
        for row in table.rows
        for column, value in zip(columns, row[skip:], strict=True)
        if value is not None
    ]
    if not cells:
        return f"{table.title}: undefined."
    return Chart(table.name, table.title, lambda shown: _heat_map_svg(shown, axes, form), cells)


def _heat_map_svg(cells: Sequence[Bar], axes: tuple[str, str, str], form: str) -> str:
    """Draw cells whose label is their row and whose series is their column."""
    columns = {cell.series for cell in cells}
    width = max(min(_CELL, (_PLOT + 30) // len(columns)), _LINE)
    is_level = 8 * max(map(len, columns)) < width + 8
    column_axis = alt.Axis(labelAngle=0 if is_level else -90, labelLimit=_LONGEST)
    row_axis = alt.Axis(labelLimit=_LONGEST, labelExpr=_IN_LINES, labelLineHeight=_LINE - 2)
    rows = [
        {"row": _wrapped(cell.label, 16), "column": cell.series, "value": cell.value}
        for cell in cells
    ]
    base = _of(rows).encode(
        alt.X("column:N", title=axes[0], sort=None, axis=column_axis),
        alt.Y("row:N", title=axes[1], sort=None, axis=row_axis),
    )
    top = 1 if form == ".2f" else 100
    key = alt.Legend(
        title=_title_lines(axes[2]), orient="bottom", gradientLength=150, titleLimit=350
    )
    shade = alt.Color("value:Q", scale=alt.Scale(scheme="blues", domain=[0, top]), legend=key)
    layers = [base.mark_rect(stroke="white").encode(shade)]
    if width >= 7 * len(format(top, form)):  # the figures fit their cells
        is_dark = alt.datum.value > 0.6 * top
        ink = alt.when(is_dark).then(alt.value("white")).otherwise(alt.value("black"))
        text = alt.Text("value:Q", format=form)
        layers.append(base.mark_text(fontSize=12).encode(text, color=ink))
    n_lines = max(str(row["row"]).count("\n") + 1 for row in rows)
    height = max(width * 3 // 4, _LINE * n_lines + 6)
    return _svg(alt.layer(*layers).properties(width=alt.Step(width), height=alt.Step(height)))


def _of(rows: Iterable[Mapping[str, object]]) -> Any:  # altair types each option apart
    def shown(value: object) -> object:
        if isinstance(value, float) and isnan(value):
            return None
        if isinstance(value, str):
            return "\n".join(map(printable, value.split("\n")))
        return value

    return alt.Chart({"values": [{k: shown(v) for k, v in row.items()} for row in rows]})


def _colours(names: Iterable[str]) -> alt.Scale:
    return alt.Scale(domain=list(names), range=COLOURS)


def _address_space_is_limited() -> bool:
    """Whether `ulimit -v` is set. The library that draws would then abort the whole process."""
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


@cache
def _undrawn() -> str:
    """Say once why no chart is drawn, and make a picture that says so too."""
    lines = ("No chart can be drawn under ulimit -v.", "Make the report again without that limit.")
    log.warning(" ".join(lines))
    texts = "".join(f'<text x="0" y="{20 * n}">{line}</text>' for n, line in enumerate(lines, 1))
    return f'<svg xmlns="{_SVG}" width="360" height="50" viewBox="0 0 360 50">{texts}</svg>'


def _svg(chart: Any) -> str:
    if _address_space_is_limited():
        return _undrawn()
    # The layout assumes Arial's widths, and a reader's font may be a sixth wider. So the labels
    # are laid out at 14 pixels, and drawn at 12.
    text = {"labelFontSize": 14, "titleFontSize": 14, "titleFontWeight": "normal"}
    styled = chart.configure_axis(**text).configure_legend(**text).configure_view(stroke=None)
    svg = vl_convert.vegalite_to_svg(styled.to_dict(validate=False), allowed_base_urls=[])
    return svg.replace('font-size="14px"', 'font-size="12px"')
