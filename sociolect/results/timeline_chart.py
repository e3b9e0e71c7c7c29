"""Draw who uses which language, or which variant, along one conversation."""

from collections.abc import Mapping, Sequence
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from sociolect.errors import printable
from sociolect.results.charts import COLOURS, Chart
from sociolect.results.page import Block, Choice, Personal
from sociolect.results.timelines import MOST_TIMELINES, Timeline

_WIDTH = 720  # pixels, unless the screen is narrower
_ROW = 44  # pixels, of a speaker's bars
_NAME = 20  # pixels above those, for her name
_NARROWEST = 320  # pixels that the key has on a phone
_LETTER = 8  # pixels that a wide letter takes
_SVG = "http://www.w3.org/2000/svg"


def timeline_blocks(lines: Mapping[str, Timeline], kinds: Sequence[str], noun: str) -> list[Block]:
    """A chart for each conversation. Its colours are some `kinds` of a `noun`, as languages."""
    charts = {name: [_chart(name, line, kinds, noun)] for name, line in lines.items()}
    blocks: list[Block] = [Choice("Conversation", charts)]
    if len(lines) == MOST_TIMELINES:
        blocks.append(f"Only the {MOST_TIMELINES:,} conversations with the most to show are drawn.")
    return [Personal(blocks)]


def _chart(conversation: str, line: Timeline, kinds: Sequence[str], noun: str) -> Chart:
    title = f"Who uses which {noun} in {printable(conversation)}"
    key = f"A bar's height is a speaker's words at that point, and its colours are their {noun}s."
    name = f"timeline-{printable(conversation)}"
    return Chart(name, title, lambda _: _draw(title, line, kinds), key=key)


def _draw(title: str, line: Timeline, kinds: Sequence[str]) -> str:
    """Draw a row of bars for each speaker, as high as she has words, coloured by their kinds.

    Places along the conversation are in %, so a narrow screen squeezes the bars and not the text.
    """
    svg = Element("svg", {"font-family": "sans-serif", "font-size": "12"}, xmlns=_SVG, role="img")
    SubElement(svg, "title").text = title
    top = _draw_key(svg, kinds)
    floors = top + (_NAME + _ROW) * np.arange(1, len(line.speakers) + 1)
    bottom = int(floors[-1])

    heights = np.cumsum(line.words, axis=2) * _ROW / line.words.sum(axis=2).max()
    bars = SubElement(svg, "svg", width="100%", height=str(bottom), preserveAspectRatio="none")
    bars.set("viewBox", f"0 0 {heights.shape[1]} {bottom}")
    for kind in reversed(range(len(kinds))):  # each is drawn over those stacked on it
        outlines = (
            f"M{step} {floors[row]}v{-heights[row, step, kind]:.1f}h1V{floors[row]}"
            for row, step in np.argwhere(line.words[:, :, kind])
        )
        SubElement(bars, "path", d="".join(outlines), fill=COLOURS[kind])
    for name, floor in zip(line.speakers, floors.tolist(), strict=True):
        SubElement(svg, "line", x1="0", x2="100%", y1=str(floor), y2=str(floor), stroke="#bbb")
        _text(svg, name, "0", floor - _ROW - 4, "start")

    for tick in _ticks(line.length):
        share = tick / line.length
        x = f"{share:.2%}"
        SubElement(svg, "line", x1=x, x2=x, y1=str(bottom), y2=str(bottom + 5), stroke="#888")
        anchor = "end" if share > 0.93 else "middle"
        _text(svg, f"{tick:,g}", x, bottom + 18, anchor if tick else "start")
    _text(svg, f"{line.unit.capitalize()} from the first word", "50%", bottom + 36, "middle")
    svg.attrib |= {"width": str(_WIDTH), "height": str(bottom + 44)}
    return tostring(svg, "unicode")


def _draw_key(svg: Element, kinds: Sequence[str]) -> int:
    """Draw each kind's colour and name, in lines that fit a phone, and return their height."""
    x = 0
    y = 4
    for colour, kind in zip(COLOURS, kinds, strict=False):
        width = 30 + _room(kind)
        if x and x + width > _NARROWEST:
            x = 0
            y += _NAME
        SubElement(svg, "path", d=f"M{x} {y}h12v12h-12", fill=colour)
        _text(svg, kind, str(x + 17), y + 10, "start")
        x += width
    return y + 14


def _room(name: str) -> int:
    """The pixels that a name may need. None is cut, since names may differ anywhere."""
    return sum(2 * _LETTER if east_asian_width(sign) in "WF" else _LETTER for sign in name)


def _ticks(length: float) -> list[float]:
    """Up to seven round numbers from 0."""
    power = 10 ** np.floor(np.log10(length / 6))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= length / 6)
    return [float(number * step) for number in range(int(length // step) + 1)]


def _text(svg: Element, text: str, x: str, y: int, anchor: str) -> None:
    SubElement(svg, "text", {"text-anchor": anchor}, x=x, y=str(y)).text = printable(text)
