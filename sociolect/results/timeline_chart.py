"""Draw who uses which language, or which variant, along one conversation."""

from collections.abc import Mapping, Sequence
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from sociolect.errors import printable
from sociolect.results.charts import COLOURS, Chart
from sociolect.results.page import Block, Choice, Personal
from sociolect.results.timelines import MAX_TIMELINES, Timeline

_WIDTH = 720  # pixels, unless the screen is narrower
_BARS_HEIGHT = 44  # pixels, of a speaker's bars
_LINE_HEIGHT = 20  # pixels, of a speaker's name or a line of the legend
_LEGEND_WIDTH = 320  # pixels, so that it fits a phone
_CHARACTER_WIDTH = 8  # pixels, of a wide Latin letter
_RIGHT_EDGE = 0.93  # of the axis; a tick label beyond this is right-aligned
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"


def timeline_blocks(
    timelines: Mapping[str, Timeline], categories: Sequence[str], noun: str
) -> list[Block]:
    """Return report blocks with a timeline chart for each conversation, chosen from a menu.

    A timeline shows who uses which of the `categories` when. `noun` says what they are, such as
    `language`.
    """
    charts = {
        name: [_chart(name, timeline, categories, noun)] for name, timeline in timelines.items()
    }
    blocks: list[Block] = [Choice("Conversation", charts)]
    if len(timelines) == MAX_TIMELINES:
        blocks.append(f"Only the {MAX_TIMELINES:,} conversations with the most to show are drawn.")
    return [Personal(blocks)]


def _chart(conversation: str, timeline: Timeline, categories: Sequence[str], noun: str) -> Chart:
    title = f"Who uses which {noun} in {printable(conversation)}"
    key = f"A bar's height is a speaker's words at that point, and its colours are their {noun}s."
    name = f"timeline-{printable(conversation)}"
    return Chart(name, title, lambda _: _timeline_svg(title, timeline, categories), key=key)


def _timeline_svg(title: str, timeline: Timeline, categories: Sequence[str]) -> str:
    """Draw a conversation's timeline as SVG, with a row of stacked bars for each speaker.

    The bars are coloured by category, such as language.

    Horizontal positions are in %, so a narrow screen squeezes the bars and not the text.
    """
    svg = Element(
        "svg", {"font-family": "sans-serif", "font-size": "12"}, xmlns=_SVG_NAMESPACE, role="img"
    )
    SubElement(svg, "title").text = title
    top = _draw_legend(svg, categories)
    baselines = top + (_LINE_HEIGHT + _BARS_HEIGHT) * np.arange(1, len(timeline.speakers) + 1)
    bottom = int(baselines[-1])

    heights = np.cumsum(timeline.words, axis=2) * _BARS_HEIGHT / timeline.words.sum(axis=2).max()
    bars = SubElement(svg, "svg", width="100%", height=str(bottom), preserveAspectRatio="none")
    bars.set("viewBox", f"0 0 {heights.shape[1]} {bottom}")
    for category in reversed(range(len(categories))):  # each is drawn over those stacked on it
        outlines = []
        for row, column in np.argwhere(timeline.words[:, :, category]):
            height = heights[row, column, category]
            outlines.append(f"M{column} {baselines[row]}v{-height:.1f}h1V{baselines[row]}")
        SubElement(bars, "path", d="".join(outlines), fill=COLOURS[category])
    for name, baseline in zip(timeline.speakers, baselines.tolist(), strict=True):
        SubElement(
            svg, "line", x1="0", x2="100%", y1=str(baseline), y2=str(baseline), stroke="#bbb"
        )
        _add_text(svg, name, "0", baseline - _BARS_HEIGHT - 4, "start")

    for tick in _ticks(timeline.length):
        share = tick / timeline.length
        x = f"{share:.2%}"
        SubElement(svg, "line", x1=x, x2=x, y1=str(bottom), y2=str(bottom + 5), stroke="#888")
        if tick == 0:
            anchor = "start"
        elif share > _RIGHT_EDGE:
            anchor = "end"
        else:
            anchor = "middle"
        _add_text(svg, f"{tick:,g}", x, bottom + 18, anchor)
    _add_text(
        svg, f"{timeline.unit.capitalize()} from the first word", "50%", bottom + 36, "middle"
    )
    svg.attrib |= {"width": str(_WIDTH), "height": str(bottom + 44)}
    return tostring(svg, "unicode")


def _draw_legend(svg: Element, categories: Sequence[str]) -> int:
    """Add a colour legend to an SVG, wrapped to fit a phone, and return its height in pixels."""
    x = 0
    y = 4
    for colour, category in zip(COLOURS, categories, strict=False):
        width = 30 + _label_width_in_pixels(category)
        if x and x + width > _LEGEND_WIDTH:
            x = 0
            y += _LINE_HEIGHT
        SubElement(svg, "path", d=f"M{x} {y}h12v12h-12", fill=colour)
        _add_text(svg, category, str(x + 17), y + 10, "start")
        x += width
    return y + 14


def _label_width_in_pixels(name: str) -> int:
    """Estimate a label's width in pixels, counting wide East Asian characters twice.

    Labels are drawn in full, because truncation could make two names look the same.
    """
    return sum(
        2 * _CHARACTER_WIDTH if east_asian_width(character) in "WF" else _CHARACTER_WIDTH
        for character in name
    )


def _ticks(length: float) -> list[float]:
    """Choose up to seven round tick positions from 0 to `length`."""
    power = 10 ** np.floor(np.log10(length / 6))
    step = next(multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= length / 6)
    return [float(number * step) for number in range(int(length // step) + 1)]


def _add_text(svg: Element, text: str, x: str, y: int, anchor: str) -> None:
    SubElement(svg, "text", {"text-anchor": anchor}, x=x, y=str(y)).text = printable(text)
