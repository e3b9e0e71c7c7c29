"""Charts, drawn once into SVG so that a page needs no library."""

import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from math import isnan
from textwrap import wrap
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, fromstring, register_namespace, tostring

import altair as alt
import vl_convert

from sociolect.errors import printable
from sociolect.results.tables import Table

Point = tuple[float, float]

MOST_STYLES = 26  # a heat map of more can't be read
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#f0e442"]
log = logging.getLogger(__name__)

_SIDE, _CELL, _BAND = 270, 44, 20
_SVG, _LEAST_WIDTH = "http://www.w3.org/2000/svg", 360
_LONGEST = 900  # pixels of a label; cut any shorter, two labels could look alike
_DOT = re.compile(r'<path aria-label="([^"]*)"( role="graphics-symbol"[^>]*)/>')
_LEGEND = alt.Legend(title=None, orient="bottom", columns=2, labelLimit=_LONGEST)


class Chart(NamedTuple):
    """An SVG picture under a title. `name` is for its file, and `key` says how to read it."""

    name: str
    title: str
    svg: str
    key: str = ""

    @property
    def width(self) -> int:
        """The picture's own width, in pixels."""
        found = re.search(r'<svg[^>]* width="(\d+)', self.svg)
        return int(found[1]) if found else 0

    def with_key(self, key: str) -> "Chart":
        """The chart, with a sentence on what its marks mean."""
        return self._replace(key=key)


def standing_alone(chart: Chart, source: str) -> str:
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


class Bar(NamedTuple):
    """A value, the ends of its error bar, and a figure to compare it with."""

    label: str
    series: str
    value: float
    low: float | None = None
    high: float | None = None
    mark: float | None = None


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
    return _drawn(name, title, chart.properties(width=_SIDE, height=_SIDE))


def bars(name: str, title: str, axes: tuple[str, str], values: Sequence[Bar]) -> Chart:
    """Bars that lie on their side, with a colour for each series. A mark is a black diamond."""
    series = dict.fromkeys(printable(bar.series) for bar in values)
    base = _of(bar._asdict() for bar in values).encode(
        alt.Y("label:N", title=axes[1], sort=None, axis=alt.Axis(labelLimit=_LONGEST)),
        alt.YOffset("series:N", scale=alt.Scale(domain=list(series))),
    )
    colour = alt.Color(
        "series:N", scale=_colours(series), legend=_LEGEND if len(series) > 1 else None
    )
    mark = {"shape": "diamond", "filled": True, "color": "black", "stroke": "white", "size": 90}
    chart = alt.layer(
        base.mark_bar().encode(alt.X("value:Q", title=axes[0], axis=alt.Axis(tickCount=5)), colour),
        base.mark_rule().encode(alt.X("low:Q"), alt.X2("high:Q")),
        base.mark_point(**mark, opacity=1, strokeWidth=1).encode(alt.X("mark:Q")),
    )
    height = _BAND * len(series) * len({bar.label for bar in values}) + _BAND
    return _drawn(name, title, chart.properties(width=_SIDE - 30, height=height))


def forest(name: str, title: str, ratios: Sequence[Bar]) -> Chart:
    """Odds ratios with their intervals, on a logarithmic scale, beside a line at 1."""
    ends = [1, *(end for bar in ratios for end in (bar.low, bar.high) if end)]
    scale = alt.Scale(type="log", domain=[min(ends) / 1.1, max(ends) * 1.1], nice=False)
    wide = max(ends) / min(ends) > 30
    ticks = [10.0**n * step for n in range(-4, 5) for step in ((1,) if wide else (1, 2, 5))]
    axis = (
        alt.Axis(values=ticks, format="~r") if max(ends) / min(ends) > 4 else alt.Axis(format="~r")
    )
    base = _of(bar._asdict() for bar in ratios).encode(
        alt.Y("label:N", title=None, sort=None, axis=alt.Axis(labelLimit=_LONGEST))
    )
    x = alt.X("value:Q", title="Odds ratio, with its 95% interval", scale=scale, axis=axis)
    chart = alt.layer(
        base.mark_point(filled=True, size=60, opacity=1, color=COLOURS[0]).encode(x),
        base.mark_rule(color=COLOURS[0], strokeWidth=2).encode(alt.X("low:Q"), alt.X2("high:Q")),
        _of([{"value": 1}]).mark_rule(strokeDash=[4, 3]).encode(alt.X("value:Q")),
    )
    drawn = _drawn(name, title, chart.properties(width=_SIDE, height=(_BAND + 4) * len(ratios)))
    return drawn.with_key("A dot is an odds ratio, and its line a 95% interval. 1 means no effect.")


def dots(name: str, title: str, axis_title: str, values: Sequence[Bar], from_zero: bool) -> Chart:
    """Draw each value as a dot beside its label, with a line through it if it has an interval."""
    base = _of(bar._asdict() for bar in values).encode(
        alt.Y("label:N", title=None, sort=None, axis=alt.Axis(labelLimit=_LONGEST, grid=True))
    )
    scale = alt.Scale(zero=from_zero, padding=8)
    x = alt.X("value:Q", title=printable(axis_title), scale=scale, axis=alt.Axis(tickCount=5))
    layers = [base.mark_point(filled=True, size=60, opacity=1, color=COLOURS[0]).encode(x)]
    if any(bar.low is not None for bar in values):
        interval = base.mark_rule(color=COLOURS[0], strokeWidth=2)
        layers.append(interval.encode(alt.X("low:Q"), alt.X2("high:Q")))
        layers.append(_of([{"value": 0}]).mark_rule(strokeDash=[4, 3]).encode(alt.X("value:Q")))
    chart = alt.layer(*layers).properties(width=_SIDE, height=(_BAND + 4) * len(values))
    return _drawn(name, title, chart)


def effects_chart(name: str, title: str, effects: Sequence[Bar], is_linear: bool) -> Chart:
    """Draw odds ratios, or else differences in a measurement, with their intervals."""
    if not is_linear:
        return forest(name, title, effects)
    chart = dots(name, title, "Difference, with its 95% interval", effects, from_zero=True)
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
        x = alt.X(
            "x:N", title=printable(axes[0]), axis=alt.Axis(labelAngle=-30, labelLimit=_LONGEST)
        )
        chart = chart.encode(x, spread)
    else:
        scale, axis = alt.Scale(zero=False), alt.Axis(tickCount=6, format="~r")
        chart = chart.encode(alt.X("x:Q", title=printable(axes[0]), scale=scale, axis=axis))
    sizes = alt.Size(
        "size:Q", title=axes[2], scale=alt.Scale(range=[8, 160]), legend=alt.Legend(tickCount=3)
    )
    marks = chart.mark_circle(color=COLOURS[0], opacity=0.55).encode(sizes, description="about:N")
    label = (
        chart.transform_filter("datum.name")
        .mark_text(dy=-12, fontSize=12, aria=False)
        .encode(text="name:N")
    )
    drawn = _drawn(
        name,
        title,
        (marks + label).properties(
            width=_SIDE + 90, height=_SIDE, padding={"right": 40, "left": 5, "top": 5, "bottom": 5}
        ),
    )
    return drawn._replace(svg=_DOT.sub(r"<path\2><title>\1</title></path>", drawn.svg))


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
        alt.X("x:Q", title=axes[0], scale=scale, axis=axis),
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
    return _drawn(name, title, chart.properties(width=_SIDE + 30, height=_SIDE))


def heat_map(
    table: Table, axes: tuple[str, str, str], form: str = ".2f", skip: int = 1
) -> Chart | str:
    """A table's figures, after its first `skip` columns. The first names the rows.

    `axes` name the columns, the rows and the figures.
    """
    columns = table.columns[skip:]
    if len(columns) > MOST_STYLES:
        return f"{table.title}: too large to draw. See tables/{table.name}.csv."
    rows = [
        {"row": row[0], "column": column, "value": value}
        for row in table.rows
        for column, value in zip(columns, row[skip:], strict=True)
        if value is not None
    ]
    if not rows:
        return f"{table.title}: undefined."
    top, angle = 1 if form == ".2f" else 100, 0 if max(map(len, columns)) < 7 else -45
    base = _of(rows).encode(
        alt.X("column:N", title=axes[0], sort=None, axis=alt.Axis(labelAngle=angle)),
        alt.Y("row:N", title=axes[1], sort=None, axis=alt.Axis(labelLimit=_LONGEST)),
    )
    key = alt.Legend(title=axes[2], orient="bottom", gradientLength=150, titleLimit=350)
    shade = alt.Color("value:Q", scale=alt.Scale(scheme="blues", domain=[0, top]), legend=key)
    ink = (
        alt.when(alt.datum.value > 0.6 * top).then(alt.value("white")).otherwise(alt.value("black"))
    )
    chart = alt.layer(
        base.mark_rect(stroke="white").encode(shade),
        base.mark_text(fontSize=12).encode(alt.Text("value:Q", format=form), color=ink),
    )
    sized = chart.properties(width=alt.Step(_CELL), height=alt.Step(_CELL * 3 // 4))
    return _drawn(table.name, table.title, sized)


def _of(rows: Iterable[Mapping[str, object]]) -> Any:  # altair types each option apart
    def shown(value: object) -> object:
        if isinstance(value, float) and isnan(value):
            return None
        return printable(value) if isinstance(value, str) else value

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


def _drawn(name: str, title: str, chart: Any) -> Chart:
    if _address_space_is_limited():
        return Chart(name, title, _undrawn())
    # The layout assumes Arial's widths, and a reader's font may be a sixth wider. So the labels
    # are laid out at 14 pixels, and drawn at 12.
    text = {"labelFontSize": 14, "titleFontSize": 14, "titleFontWeight": "normal"}
    styled = chart.configure_axis(**text).configure_legend(**text).configure_view(stroke=None)
    svg = vl_convert.vegalite_to_svg(styled.to_dict(validate=False), allowed_base_urls=[])
    return Chart(name, title, svg.replace('font-size="14px"', 'font-size="12px"'))
