"""Draw a report's charts as SVG that fits a phone, so that the page needs no chart library."""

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
_AltairChart = alt.Chart | alt.LayerChart | alt.FacetChart

MAX_HEAT_MAP_COLUMNS = 26  # a heat map of more can't be read
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#f0e442"]
log = logging.getLogger(__name__)

_SQUARE_PLOT_SIZE = 260  # pixels, of a plot with no labels beside it
_LABELLED_PLOT_WIDTH = 170  # pixels, of a plot beside labels
_MAX_CELL_WIDTH = 44  # pixels, in a heat map
_LINE_HEIGHT = 14  # pixels, of a line of a label
_LABEL_LENGTH = 24  # characters in such a line
_TITLE_LENGTH = 28  # characters in a line of an axis's title
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
_MIN_SAVED_WIDTH = 360  # pixels, so that a saved chart has room for its title
_GOLDEN_RATIO = 0.618  # its multiples, modulo 1, spread dots evenly
_MAX_LABEL_WIDTH = 900  # pixels of a label; cut any shorter, two labels could look alike
_LABELLED_DOT = re.compile(r'<path aria-label="([^"]*)"( role="graphics-symbol"[^>]*)/>')
_ODDS_ABOVE_ONE = (1.1, 1.2, 1.5, 2, 3, 5, 10, 100, 1000, 10000)
_ODDS_BELOW_ONE = (0.9, 0.8, 0.7, 0.5, 0.3, 0.2, 0.1, 0.01, 0.001, 0.0001)
_FEW_TICKS = alt.Axis(tickCount=4, labelFlush=False)
_MULTILINE_LABEL = "split(datum.label, '\\n')"
_LEGEND = alt.Legend(
    title=None, orient="bottom", columns=1, labelLimit=_MAX_LABEL_WIDTH, labelExpr=_MULTILINE_LABEL
)


class Bar(NamedTuple):
    """One labelled value in a chart, drawn as a bar, a dot or a heat map's cell.

    `series` is its group, which sets a bar's colour or a cell's column. `low` and `high` bound its
    interval, and `mark` is a reference value to compare it with.
    """

    label: str
    series: str
    value: float
    low: float | None = None
    high: float | None = None
    mark: float | None = None


class _Dot(NamedTuple):
    """One point of a scatter plot."""

    x: str | float
    y: float
    size: float
    label: str


@dataclass(frozen=True)
class Chart:
    """A chart with its title. It is drawn only when its SVG is first needed.

    Attributes:
        name: The name of its file, without the extension.
        draw: A function that takes `bars`, or those that are safe to share, and returns the SVG.
        bars: The values whose labels may come from the corpus, and so may need withholding.
        key: A sentence on how to read it.
    """

    name: str
    title: str
    draw: Callable[[Sequence[Bar]], str]
    bars: Sequence[Bar] = ()
    key: str = ""

    @cached_property
    def svg(self) -> str:
        """Draw the chart, and return its SVG."""
        return self.draw(self.bars)

    @property
    def width(self) -> int:
        """Return the SVG's natural width in pixels."""
        match = re.search(r'<svg[^>]* width="(\d+)', self.svg)
        return int(match[1]) if match else 0

    def with_key(self, key: str) -> "Chart":
        """Return a copy of the chart with `key`, a caption that says what its marks mean."""
        return replace(self, key=key)

    def for_sharing(self, private: PrivateValues) -> "Chart | None":
        """Return the chart without bars whose labels could identify a person, or None if all do."""
        shared_bars = []
        for bar in self.bars:
            context = f"{bar.label}\n{bar.series}"
            if not (
                private.has_rare_value_in(bar.label, context)
                or private.has_rare_value_in(bar.series, context)
            ):
                label = private.anonymise_label(bar.label, context)
                series = private.anonymise_label(bar.series, context)
                shared_bars.append(bar._replace(label=label, series=series))
        if self.bars and not shared_bars:
            return None
        title = private.anonymise_text(self.title)
        if shared_bars == list(self.bars) and title == self.title:
            return self  # which may be drawn already
        return replace(self, title=title, bars=shared_bars)


def standalone_svg(chart: Chart, source: str) -> str:
    """Return a chart's SVG for saving, with its title above it and its key and source below.

    The key is a caption on how to read the chart, and `source` is the report's title.
    """
    picture = fromstring(chart.svg)
    width = max(float(picture.attrib["width"]), _MIN_SAVED_WIDTH)
    svg = Element(f"{{{_SVG_NAMESPACE}}}svg", {"font-family": "sans-serif"})
    background = SubElement(svg, f"{{{_SVG_NAMESPACE}}}rect", fill="white")

    def add_text(text: str, y: float, size: int = 11, weight: str = "normal") -> float:
        """Add wrapped text below `y`, and return the baseline of its last line."""
        characters_per_line = int((width - 10) / (0.6 * size))
        style = {"font-size": str(size), "font-weight": weight}
        for line in wrap(printable(text), characters_per_line):
            y += 1.35 * size
            SubElement(svg, f"{{{_SVG_NAMESPACE}}}text", style, x="5", y=f"{y:.0f}").text = line
        return y

    y = add_text(chart.title, 0, size=14, weight="bold") + 10
    SubElement(svg, f"{{{_SVG_NAMESPACE}}}g", transform=f"translate(0 {y:.0f})").extend(picture)
    y = add_text(chart.key, y + float(picture.attrib["height"]))
    height = add_text(f"{source}.", y) + 8

    svg.attrib |= {"font-size": "12", "viewBox": f"0 0 {width:.0f} {height:.0f}"}
    for element in (svg, background):
        element.attrib |= {"width": f"{width:.0f}", "height": f"{height:.0f}"}
    register_namespace("", _SVG_NAMESPACE)
    return tostring(svg, "unicode")


def curve_chart(
    name: str, title: str, axes: tuple[str, str], lines: Mapping[str, list[Point]]
) -> Chart:
    """Draw some curves on axes from 0 to 1, the first one solid and the others dashed.

    `name` is for the chart's file, `axes` holds the x and y titles, and `lines` maps each curve's
    legend label to its (x, y) points.
    """
    rows = [
        {"line": line, "order": order, "x": x, "y": y}
        for line, points in lines.items()
        for order, (x, y) in enumerate(points)
    ]
    x_title, y_title = axes
    unit_scale = alt.Scale(domain=[0, 1])
    solid = [1, 0]
    dashed = [5, 4]
    dashes = [solid] + [dashed] * (len(lines) - 1)
    chart = (
        _base_chart(rows)
        .mark_line()
        .encode(
            alt.X("x:Q", title=x_title, scale=unit_scale, axis=alt.Axis(tickCount=5)),
            alt.Y("y:Q", title=y_title, scale=unit_scale, axis=alt.Axis(tickCount=5)),
            alt.Color("line:N", scale=_colour_scale(lines), legend=_LEGEND),
            alt.StrokeDash(
                "line:N", scale=alt.Scale(domain=list(lines), range=dashes), legend=None
            ),
            alt.Order("order:Q"),
        )
    )
    return Chart(name, title, lambda _: _render_square(chart))


def bar_chart(name: str, title: str, axes: tuple[str, str], values: Sequence[Bar]) -> Chart:
    """Draw horizontal bars, coloured by series, with any reference values as black diamonds.

    `name` is for the chart's file. `axes` holds the titles of the value axis and of the labels.
    """
    value_title, label_title = axes

    def draw(shown_bars: Sequence[Bar]) -> str:
        rows = _LabelledRows(shown_bars, heading=label_title)
        series = dict.fromkeys(_wrap_label(bar.series) for bar in shown_bars)
        legend = _LEGEND if len(series) > 1 else None
        colour = alt.Color("series:N", scale=_colour_scale(series), legend=legend)
        x = alt.X("value:Q", title=_title_lines(value_title), axis=_FEW_TICKS)
        diamond = {"shape": "diamond", "filled": True, "color": "black", "stroke": "white"}
        return rows.svg(
            rows.base.mark_bar(orient="horizontal", size=_LINE_HEIGHT).encode(
                x, alt.X2(datum=0), colour
            ),
            rows.base.mark_rule().encode(alt.X("low:Q"), alt.X2("high:Q")),
            rows.base.mark_point(**diamond, size=90, opacity=1, strokeWidth=1).encode(x="mark:Q"),
        )

    return Chart(name, title, draw, values)


def forest_plot(name: str, title: str, ratios: Sequence[Bar]) -> Chart:
    """Draw a forest plot: odds ratios with their intervals, on a log scale with a line at 1."""

    def draw(shown_bars: Sequence[Bar]) -> str:
        limits = [1, *(limit for bar in shown_bars for limit in (bar.low, bar.high) if limit)]
        scale = alt.Scale(type="log", domain=[min(limits) / 1.1, max(limits) * 1.1], nice=False)
        axis = alt.Axis(
            values=_odds_ticks(min(limits), max(limits)), format="~r", labelOverlap=False
        )
        x = alt.X("value:Q", title="Odds ratio", scale=scale, axis=axis)
        return _dots_svg(shown_bars, x, no_effect=1)

    key = "A dot is an odds ratio, and its line a 95% interval. 1 means no effect."
    return Chart(name, title, draw, ratios, key)


def _odds_ticks(lowest: float, highest: float) -> list[float]:
    """Choose ticks for a forest plot's odds-ratio axis: 1, and well-spaced round numbers.

    `lowest` and `highest` are the extremes that are plotted, which set the spacing.
    """
    min_ratio = (1.21 * highest / lowest) ** (1 / 5)
    ticks = [1.0]
    for candidates in (_ODDS_ABOVE_ONE, _ODDS_BELOW_ONE):
        previous = 1.0
        for tick in candidates:
            if max(tick / previous, previous / tick) >= min_ratio:
                ticks.append(tick)
                previous = tick
    return sorted(ticks)


def dot_chart(
    name: str, title: str, axis_title: str, values: Sequence[Bar], from_zero: bool
) -> Chart:
    """Draw each value as a dot beside its label, with a line through it if it has an interval.

    `name` is for the chart's file. `from_zero` makes the axis include 0, which gets a dashed line
    if there are intervals.
    """

    def draw(shown_bars: Sequence[Bar]) -> str:
        scale = alt.Scale(zero=from_zero, padding=8)
        x = alt.X("value:Q", title=_title_lines(axis_title), scale=scale, axis=_FEW_TICKS)
        has_intervals = any(bar.low is not None for bar in shown_bars)
        return _dots_svg(shown_bars, x, no_effect=0 if has_intervals and from_zero else None)

    return Chart(name, title, draw, values)


def _dots_svg(values: Sequence[Bar], x: alt.X, no_effect: float | None) -> str:
    """Draw dots with their intervals, and a dashed line at the value that means no effect."""
    rows = _LabelledRows(values)
    layers = [
        rows.base.mark_point(filled=True, size=60, opacity=1, color=COLOURS[0]).encode(x),
        rows.base.mark_rule(color=COLOURS[0], strokeWidth=2).encode(x="low:Q", x2="high:Q"),
    ]
    if no_effect is not None:
        layers.append(
            _base_chart([{"value": no_effect}]).mark_rule(strokeDash=[4, 3]).encode(x="value:Q")
        )
    return rows.svg(*layers)


class _LabelledRows:
    """Lays out a chart's values one below another, each beside its label, which may wrap.

    Attributes:
        base: An Altair chart of the values and their vertical positions, with no mark type yet.
    """

    def __init__(self, values: Sequence[Bar], heading: str = "") -> None:
        """Compute the vertical position, in pixels, of each bar or dot and of its label.

        Values with the same label share a row, which is tall enough for them and the wrapped label.
        `heading` is shown above the labels.
        """
        by_label: dict[str, list[Bar]] = {}
        for bar in values:
            by_label.setdefault(bar.label, []).append(bar)
        self._heading = heading
        self._labels = []
        self._height = 0.0
        positioned_bars = []
        for label, group in by_label.items():
            lines = _wrap_label(label).split("\n")
            height = max(_LINE_HEIGHT * len(lines), (_LINE_HEIGHT + 2) * len(group)) + 8
            middle = self._height + height / 2
            self._labels.append({"lines": lines, "y": middle - _LINE_HEIGHT * (len(lines) - 1) / 2})
            for index, bar in enumerate(group):
                y = middle + (_LINE_HEIGHT + 2) * (index - (len(group) - 1) / 2)
                positioned_bars.append(bar._asdict() | {"series": _wrap_label(bar.series), "y": y})
            self._height += height
        self._y = alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[self._height, 0], nice=False))
        self.base = _base_chart(positioned_bars).encode(self._y, description="label:N")

    def svg(self, *layers: alt.Chart) -> str:
        """Return the SVG of some Altair layers, such as bars or dots, with the row labels added."""
        style = {"align": "right", "fontSize": 14, "lineHeight": _LINE_HEIGHT, "aria": False}
        labels = _base_chart(self._labels).mark_text(**style).encode(self._y, text="lines:N")
        texts = [labels.encode(x=alt.value(-8))]
        if self._heading:
            lines = _wrap_label(self._heading).split("\n")
            heading = _base_chart([{"lines": lines}]).mark_text(
                **style, fontStyle="italic", color="#555"
            )
            top = alt.value(4 - _LINE_HEIGHT * len(lines))
            texts.append(heading.encode(x=alt.value(-8), y=top, text="lines:N"))
        return _render_svg(
            alt.layer(*layers, *texts).properties(width=_LABELLED_PLOT_WIDTH, height=self._height)
        )


def _wrap_label(text: str, length: int = _LABEL_LENGTH) -> str:
    """Wrap a label to lines of `length` characters, breaking only after a space, _, / or -."""
    lines = [""]
    for piece in re.split(r"(?<=[ _/-])", printable(text)):
        if lines[-1] and len((lines[-1] + piece).rstrip()) > length:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _title_lines(title: str) -> list[str]:
    return _wrap_label(title, _TITLE_LENGTH).split("\n")


def effects_chart(name: str, title: str, effects: Sequence[Bar], is_linear: bool) -> Chart:
    """Chart a regression's effects with their intervals, as odds ratios in a forest plot.

    If `is_linear`, they are differences in a measured outcome, and are drawn on a linear scale.
    """
    if not is_linear:
        return forest_plot(name, title, effects)
    chart = dot_chart(name, title, "Difference", effects, from_zero=True)
    return chart.with_key("A dot is a difference, and its line a 95% interval. 0 means no effect.")


def scatter_plot(
    name: str,
    title: str,
    axes: tuple[str, str, str],
    points: Sequence[tuple[str | float, float, float, str]],
    from_zero: bool = True,
) -> Chart:
    """Draw a scatter plot. Each dot shows its label on hover, and the highest dot always does.

    Args:
        name: For the chart's file.
        title: The chart's title.
        axes: The titles of x, y and the size.
        points: Each dot's x, y, size and label. If x is a category, its dots are jittered.
        from_zero: Whether the y axis must start at 0.
    """
    x_title, y_title, size_title = axes
    dots = [_Dot._make(point) for point in points]
    highest = max(dots, key=lambda dot: 0 if isnan(dot.y) else dot.y)
    rows = [
        {
            "x": dot.x,
            "y": dot.y,
            "size": dot.size,
            "jitter": index * _GOLDEN_RATIO % 1,
            "tooltip": f"{dot.label}: {dot.y:.1f}",
            "name": dot.label if dot.label == highest.label else "",
        }
        for index, dot in enumerate(dots)
    ]
    y_scale = alt.Scale(zero=from_zero)
    y = alt.Y("y:Q", title=printable(y_title), scale=y_scale, axis=alt.Axis(tickCount=5))
    chart = _base_chart(rows).encode(y)
    if isinstance(dots[0].x, str):
        jitter = alt.XOffset("jitter:Q", scale=alt.Scale(domain=[-0.4, 1.4]))
        levels = in_reading_order(printable(str(dot.x)) for dot in dots)
        is_crowded = sum(map(len, levels)) > _LABEL_LENGTH
        axis = alt.Axis(labelAngle=-60 if is_crowded else 0, labelLimit=_MAX_LABEL_WIDTH)
        x = alt.X("x:N", title=_title_lines(x_title), sort=levels, axis=axis)
        chart = chart.encode(x, jitter)
    else:
        axis = alt.Axis(tickCount=6, format="~r")
        x = alt.X("x:Q", title=_title_lines(x_title), scale=alt.Scale(zero=False), axis=axis)
        chart = chart.encode(x)

    legend = alt.Legend(tickCount=3, orient="bottom")
    size = alt.Size("size:Q", title=size_title, scale=alt.Scale(range=[8, 160]), legend=legend)
    circles = chart.mark_circle(color=COLOURS[0], opacity=0.55)
    label = chart.transform_filter("datum.name").mark_text(dy=-12, fontSize=14, aria=False)
    layers = circles.encode(size, description="tooltip:N") + label.encode(text="name:N")
    return Chart(name, title, lambda _: _with_tooltips(_render_square(layers)))


def _with_tooltips(svg: str) -> str:
    """Return a scatter plot's SVG with each dot's ARIA label as a title, shown on hover."""
    return _LABELLED_DOT.sub(r"<path\2><title>\1</title></path>", svg)


def path_chart(
    name: str,
    title: str,
    axes: tuple[str, str],
    steps: Mapping[str, Point],
    mark: tuple[str, Point],
) -> Chart:
    """Draw labelled points joined by a line, and the reference point `mark` as a diamond.

    `axes` holds the x and y titles. `steps` maps each point's label to its (x, y), in order along
    the line, and `mark` is a label and an (x, y).
    """
    x_title, y_title = axes
    rows = [
        {"label": label, "x": x, "y": y, "order": order}
        for order, (label, (x, y)) in enumerate(steps.items())
    ]
    reference_label, (reference_x, reference_y) = mark
    reference = {"label": reference_label, "x": reference_x, "y": reference_y}

    scale = alt.Scale(zero=False, padding=24)
    axis = alt.Axis(tickCount=5)
    x = alt.X("x:Q", title=_title_lines(x_title), scale=scale, axis=axis)
    y = alt.Y("y:Q", title=y_title, scale=scale, axis=axis)
    line = _base_chart(rows).mark_line(color=COLOURS[0], point={"color": COLOURS[0]})
    diamond = _base_chart([reference]).mark_point(
        shape="diamond", filled=True, color="black", size=110, opacity=1
    )
    labels = _base_chart([*rows, reference]).mark_text(dx=-9, align="right", fontSize=12)
    chart = alt.layer(
        line.encode(x, y, alt.Order("order:Q")),
        diamond.encode(x, y),
        labels.encode(x, y, alt.Text("label:N")),
    )
    return Chart(name, title, lambda _: _render_square(chart))


def heat_map(
    table: Table, axes: tuple[str, str, str], value_format: str = ".2f", n_label_columns: int = 1
) -> Chart | str:
    """Draw a table as a heat map, or return a sentence if it is too large or has no values.

    Args:
        table: Its first column labels the rows.
        axes: The titles of the columns, the rows and the values.
        value_format: ".2f" for values from 0 to 1, or any other format for percentages.
        n_label_columns: How many of the table's first columns hold no values.
    """
    columns = table.columns[n_label_columns:]
    if len(columns) > MAX_HEAT_MAP_COLUMNS:
        return f"{table.title}: too large to draw. See tables/{table.name}.csv."
    cells = [
        Bar(label=str(row[0]), series=column, value=float(value))
        for row in table.rows
        for column, value in zip(columns, row[n_label_columns:], strict=True)
        if value is not None
    ]
    if not cells:
        return f"{table.title}: undefined."
    return Chart(
        table.name,
        table.title,
        lambda shown_bars: _heat_map_svg(shown_bars, axes, value_format),
        cells,
    )


def _heat_map_svg(cells: Sequence[Bar], axes: tuple[str, str, str], form: str) -> str:
    """Draw a heat map of some cells, each with its row as `label` and its column as `series`.

    `axes` holds the titles of the columns, rows and values. `form` is the values' format: ".2f" for
    a scale from 0 to 1, or any other for percentages.
    """
    column_title, row_title, value_title = axes
    columns = {cell.series for cell in cells}
    width = max(min(_MAX_CELL_WIDTH, (_LABELLED_PLOT_WIDTH + 30) // len(columns)), _LINE_HEIGHT)
    labels_fit = 8 * max(map(len, columns)) < width + 8
    column_axis = alt.Axis(labelAngle=0 if labels_fit else -90, labelLimit=_MAX_LABEL_WIDTH)
    row_axis = alt.Axis(
        labelLimit=_MAX_LABEL_WIDTH, labelExpr=_MULTILINE_LABEL, labelLineHeight=_LINE_HEIGHT - 2
    )
    rows = [
        {"row": _wrap_label(cell.label, 16), "column": cell.series, "value": cell.value}
        for cell in cells
    ]
    base = _base_chart(rows).encode(
        alt.X("column:N", title=column_title, sort=None, axis=column_axis),
        alt.Y("row:N", title=row_title, sort=None, axis=row_axis),
    )
    max_value = 1 if form == ".2f" else 100
    legend = alt.Legend(
        title=_title_lines(value_title), orient="bottom", gradientLength=150, titleLimit=350
    )
    shade = alt.Color(
        "value:Q", scale=alt.Scale(scheme="blues", domain=[0, max_value]), legend=legend
    )
    layers = [base.mark_rect(stroke="white").encode(shade)]
    if width >= 7 * len(format(max_value, form)):  # the figures fit their cells
        is_dark = alt.datum.value > 0.6 * max_value
        text_colour = alt.when(is_dark).then(alt.value("white")).otherwise(alt.value("black"))
        text = alt.Text("value:Q", format=form)
        layers.append(base.mark_text(fontSize=12).encode(text, color=text_colour))
    n_lines = max(str(row["row"]).count("\n") + 1 for row in rows)
    height = max(width * 3 // 4, _LINE_HEIGHT * n_lines + 6)
    return _render_svg(
        alt.layer(*layers).properties(width=alt.Step(width), height=alt.Step(height))
    )


def _base_chart(rows: Iterable[Mapping[str, object]]) -> Any:
    """Start an Altair chart of some rows, with NaN as missing and no control characters.

    It is typed `Any` because Altair types each option separately, so none could come from a dict.
    """

    def cleaned(value: object) -> object:
        if isinstance(value, float) and isnan(value):
            return None
        if isinstance(value, str):
            return "\n".join(map(printable, value.split("\n")))
        return value

    values = [{field: cleaned(value) for field, value in row.items()} for row in rows]
    return alt.Chart({"values": values})


def _colour_scale(names: Iterable[str]) -> alt.Scale:
    return alt.Scale(domain=list(names), range=COLOURS)


def _has_address_space_limit() -> bool:
    """Tell whether `ulimit -v` is set, under which vl-convert would abort the whole process."""
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


@cache
def _placeholder_svg() -> str:
    """Warn once that no chart can be drawn, and return an SVG that says so too."""
    lines = ("No chart can be drawn under ulimit -v.", "Make the report again without that limit.")
    log.warning(" ".join(lines))
    texts = "".join(f'<text x="0" y="{20 * n}">{line}</text>' for n, line in enumerate(lines, 1))
    return (
        f'<svg xmlns="{_SVG_NAMESPACE}" width="360" height="50" viewBox="0 0 360 50">{texts}</svg>'
    )


def _render_square(chart: _AltairChart) -> str:
    return _render_svg(chart.properties(width=_SQUARE_PLOT_SIZE, height=_SQUARE_PLOT_SIZE))


def _render_svg(chart: _AltairChart) -> str:
    """Render an Altair chart as SVG, in the fonts that all charts share."""
    if _has_address_space_limit():
        return _placeholder_svg()
    # The layout assumes Arial's widths, and a reader's font may be a sixth wider. So the labels
    # are laid out at 14 pixels, and drawn at 12.
    styled = (
        chart.configure_axis(labelFontSize=14, titleFontSize=14, titleFontWeight="normal")
        .configure_legend(labelFontSize=14, titleFontSize=14, titleFontWeight="normal")
        .configure_view(stroke=None)
    )
    svg = vl_convert.vegalite_to_svg(styled.to_dict(validate=False), allowed_base_urls=[])
    return svg.replace('font-size="14px"', 'font-size="12px"')
