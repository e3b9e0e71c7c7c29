"""Draw who uses which language, or which variant, along one conversation."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from sociolect.errors import printable
from sociolect.results.charts import COLOURS, Chart
from sociolect.results.page import Block, Choice, Personal
from sociolect.results.timelines import MOST_TIMELINES, Timeline

_WIDTH, _ROW, _GAP, _TOP = 720, 44, 8, 28
_LETTER = 9  # pixels that a wide letter takes


def timeline_blocks(lines: Mapping[str, Timeline], kinds: Sequence[str], noun: str) -> list[Block]:
    """A chart for each conversation. Its colours are some `kinds` of a `noun`, as languages."""
    charts = {name: [_chart(name, line, kinds, noun)] for name, line in lines.items()}
    blocks: list[Block] = [Choice("Conversation", charts)]
    if len(lines) == MOST_TIMELINES:
        blocks.append(f"Only the {MOST_TIMELINES:,} conversations with the most to show are drawn.")
    return [Personal(blocks)]


def _chart(conversation: str, line: Timeline, kinds: Sequence[str], noun: str) -> Chart:
    """A row of bars for each speaker, as high as she has words, coloured by their kinds."""
    title = f"Who uses which {noun} in {printable(conversation)}"
    left = 16 + max(map(_room, line.speakers))
    keys = list(accumulate((30 + _room(kind) for kind in kinds), initial=left))
    bottom = _TOP + len(line.speakers) * (_ROW + _GAP)
    width, height = str(max(left + _WIDTH, keys[-1]) + 20), str(bottom + 40)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height, role="img")
    svg.attrib |= {
        "viewBox": f"0 0 {width} {height}",
        "font-family": "sans-serif",
        "font-size": "12",
    }
    SubElement(svg, "title").text = title
    SubElement(svg, "rect", width=width, height=height, fill="white")

    tops = np.cumsum(line.words, axis=2) * _ROW / line.words.sum(axis=2).max()
    step = _WIDTH / tops.shape[1]
    floors = _TOP + _ROW + (_ROW + _GAP) * np.arange(len(line.speakers))
    for number in reversed(range(len(kinds))):  # each is drawn over those stacked on it
        bars = (
            f"M{left + at * step:.0f} {floors[row]}v{-tops[row, at, number]:.1f}"
            f"h{step:.1f}V{floors[row]}"
            for row, at in np.argwhere(line.words[:, :, number])
        )
        SubElement(svg, "path", d="".join(bars), fill=COLOURS[number])
    for number, kind in enumerate(kinds):
        x = keys[number]
        SubElement(svg, "path", d=f"M{x} 6h12v12h-12", fill=COLOURS[number])
        _text(svg, kind, x + 17, 16, "start")
    for name, floor in zip(line.speakers, floors.tolist(), strict=True):
        SubElement(svg, "path", d=f"M{left} {floor}h{_WIDTH}", stroke="#bbb")
        _text(svg, name, left - 8, floor - _ROW // 2 + 4, "end")
    for tick in _ticks(line.length):
        x = round(left + _WIDTH * tick / line.length)
        SubElement(svg, "path", d=f"M{x} {bottom - _GAP}v5", stroke="#888")
        _text(svg, f"{tick:,g}", x, bottom + 10, "middle")
    _text(
        svg,
        f"{line.unit.capitalize()} from the first word",
        left + _WIDTH // 2,
        bottom + 30,
        "middle",
    )
    key = f"A bar's height is a speaker's words at that point, and its colours are their {noun}s."
    return Chart(f"timeline-{printable(conversation)}", title, tostring(svg, "unicode"), key)


def _room(name: str) -> int:
    """The pixels that a name may need. None is cut, since names may differ anywhere."""
    return sum(2 * _LETTER if east_asian_width(sign) in "WF" else _LETTER for sign in name)


def _ticks(length: float) -> list[float]:
    """Up to eight round numbers from 0."""
    power = 10 ** np.floor(np.log10(length / 7))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= length / 7)
    return [float(number * step) for number in range(int(length // step) + 1)]


def _text(svg: Element, text: str, x: int, y: int, anchor: str) -> None:
    SubElement(svg, "text", {"text-anchor": anchor}, x=str(x), y=str(y)).text = printable(text)
