"""The page that describes a bilingual corpus."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.errors import printable, tally
from sociolect.mixing import report
from sociolect.mixing.timelines import Timeline
from sociolect.results.charts import COLOURS, Bar, Chart, forest, scatter
from sociolect.results.evidence import About, language_title
from sociolect.results.page import Block, Choice, Concordance, Page, Searchable
from sociolect.statistics.regression import Effect, Model

if TYPE_CHECKING:
    from sociolect.mixing.description import Description

_ROWS, _LINES = 2000, 50_000  # of a table, and of the concordance
_ATTRIBUTES, _VALUES = 20, 20  # that are drawn

_MEASURES = (
    "A clear word has exactly one of the languages, and only such words count. An utterance is "
    "mixed if it has clear words of two. The M-index runs from 0, for one language, to 1, for "
    "equal shares; entropy measures that balance in bits. The I-index is the share of steps "
    "from word to word that switch. Burstiness runs from −1, for switches at even distances, "
    "towards 1, for switches in clusters. CMI is the percentage of an utterance's words that are "
    "not in its main language, on average."
)
_KINDS = (
    "Inside counts switches within an utterance, own those between two utterances of one speaker, "
    "across those from one speaker to the next, and gap those after another's untranscribed turn. "
    "A speaker's or a group's measures leave out the last two kinds."
)
_ODDS = (
    "A mixed-effects logistic regression. An odds ratio above 1 makes the outcome likelier, with "
    "the other terms held fixed, and an interval that holds 1 leaves the direction open. SE is the "
    "standard error of the log odds."
)
_TRIGGERS = (
    "Observed counts the switches right after a word, and expected those that each speaker's own "
    "rate in that language predicts. q is a p-value that treats speakers, not words, as "
    "independent, and allows for the number of words tested."
)
_LEFT, _WIDTH, _ROW, _GAP, _TOP = 90, 720, 44, 8, 28
_LONGEST_NAME = 11


def description_page(results: "Description") -> Page:
    """The page of a corpus's measures, timelines, effects, triggers and switches."""
    language = results.languages[1]
    choice = (
        f"Each row is an answer to another speaker. in_{language} says that it is mainly in "
        f"{language}; partner_in_{language} says so of the utterance that it answers, and "
        f"last_in_{language} of the speaker's own last one."
    )
    terms = [
        f"{term.term}: {report.meaning(term)}"
        for term in results.mixing_model.terms
        if term.term in report.MEANINGS and not term.contrast
    ]
    sections: dict[str, list[Block]] = {
        "How much is mixed": [report.corpus_table(results), _MEASURES],
        "The conversations": [*_timelines(results), *_long(results, "conversations"), _KINDS],
        "Who mixes": [*_scatters(results), *_groups(results), *_long(results, "speakers")],
        "What goes with mixing": [
            *_model(results, "effects", results.mixing_model, _ODDS),
        ],
        "The choice of language": [
            *_model(results, "language_choice", results.choice_model, choice)
        ],
        "Triggers": [],
        "Every switch": list(_concordance(results)),
        "What was left out": list(results.notes),
    }
    if terms:
        meanings = f"The terms compare the odds as follows. {'; '.join(terms)}."
        sections["What goes with mixing"].append(meanings)
    if len(results.triggers):
        sections["Triggers"] = [
            Searchable(report.triggers_table(results, _ROWS), ["word"]),
            _TRIGGERS,
        ]
    if results.skipped:
        sections["What was left out"].append(
            f"Reading the corpus skipped: {tally(results.skipped)}."
        )
    title = f"Code-switching in {results.title}"
    languages = " and ".join(map(language_title, results.languages))
    about = About(results.title, f"Its speakers use {languages}. Every conversation is counted.")
    return Page(title, about, report.findings(results), sections, results.warnings)


def _long(results: "Description", name: str) -> Iterator[Block]:
    yield Searchable(report.mixing_table(results, name, _ROWS))
    if (size := len(getattr(results, name))) > _ROWS:
        yield f"These are the first {_ROWS:,} of {size:,}. {name}.csv has them all."


def _groups(results: "Description") -> Iterator[Block]:
    if len(results.groups):
        yield from _long(results, "groups")
        yield (
            "A group's talk is pooled, so those who say most count most, and a group of a few "
            "speakers describes only them. The model below allows for both. A group of under "
            f"{FEWEST_IN_A_GROUP} people isn't shown."
        )


def _timelines(results: "Description") -> Iterator[Block]:
    lines = results.timelines
    charts = {name: [timeline_chart(name, lines[name], results.languages)] for name in lines}
    yield Choice("Conversation", charts)
    left = len(results.conversations) - len(lines)
    if left:
        yield f"The {left:,} conversations with the fewest clear words aren't drawn."


def _scatters(results: "Description") -> Iterator[Block]:
    people = results.speakers.nlargest(_ROWS, "utterances")
    charts: dict[str, list[Block]] = {}
    for name, values in results.attributes.loc[people.index].items():
        if values.dtype != float:
            values = values.where(values.map(values.value_counts()) >= FEWEST_IN_A_GROUP)
        drawable = values.nunique() > 1 and (values.dtype == float or values.nunique() <= _VALUES)
        if drawable and len(charts) < _ATTRIBUTES:
            own = people[values.notna()]
            points = zip(values.dropna(), 100 * own["share_mixed"], own["utterances"], strict=True)
            title = f"Mixing by {name}: each of {len(own):,} speakers is a dot"
            axes = (name, "Mixed utterances, %", "Utterances")
            charts[name] = [scatter(f"mixing-by-{name}", title, axes, list(points))]
    if charts:
        yield Choice("Attribute", charts)


def _model(results: "Description", name: str, model: Model, about: str) -> Iterator[Block]:
    if model.intercept is None:
        yield from model.warnings
        return
    yield about
    if terms := model.terms:
        yield forest(name, f"Odds of {model.outcome}", list(map(_bar, terms)))
        yield report.effects_table(results, name)
    spreads = ", ".join(f"{spread:.3f} for {group}" for group, spread in model.deviations.items())
    missing = ", ".join(f"{count:,} with no {lack}" for lack, count in model.missing.items())
    yield (
        f"Formula: {model.formula}. The intercept is {model.intercept:.3f}, and the random "
        f"effects' standard deviations are {spreads}."
    )
    if missing:
        yield f"Utterances left out: {missing}."


def _bar(term: Effect) -> Bar:
    """A term's odds ratio. That of one year of age would be too near 1 to see."""
    if term.term == "age" and not term.contrast and 0.5 < term.low < term.high < 2:
        return Bar("age, for 10 years", "", term.odds_ratio**10, term.low**10, term.high**10)
    return Bar(report.label(term), "", term.odds_ratio, term.low, term.high)


def _concordance(results: "Description") -> Iterator[Block]:
    if results.switches.empty:
        return
    shown = results.switches[:_LINES].fillna({"translation": ""})

    def place(line: tuple[str, ...]) -> str:
        conversation, speaker, utterance = line
        return f"{conversation}/{speaker.removeprefix(f'{conversation}/')} {utterance}"

    places = map(place, shown[["conversation", "speaker", "utterance"]].itertuples(index=False))
    rest = shown[["kind", "direction", "left", "right", "translation"]].itertuples(index=False)
    yield Concordance([[*map(printable, (at, *own))] for at, own in zip(places, rest, strict=True)])
    size = len(results.switches)
    yield (
        "A slash ends an utterance. A search lists first the lines that have the word right at the "
        "switch. switches.csv adds times, glosses, the new span's length and the speaker's "
        "attributes."
    )
    if size > _LINES:
        yield f"These are the first {_LINES:,} of its {size:,}."


def timeline_chart(conversation: str, line: Timeline, languages: Sequence[str]) -> Chart:
    """A row of bars for each speaker, as high as she has words, coloured by their languages."""
    title = f"Who speaks which language in {printable(conversation)}"
    bottom = _TOP + len(line.speakers) * (_ROW + _GAP)
    width, height = str(_LEFT + _WIDTH + 20), str(bottom + 40)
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
    for number in reversed(range(len(languages))):  # each is drawn over those stacked on it
        bars = (
            f"M{_LEFT + at * step:.0f} {floors[row]}v{-tops[row, at, number]:.1f}"
            f"h{step:.1f}V{floors[row]}"
            for row, at in np.argwhere(line.words[:, :, number])
        )
        SubElement(svg, "path", d="".join(bars), fill=COLOURS[number])
    for number, language in enumerate(languages):
        x = _LEFT + 90 * number
        SubElement(svg, "path", d=f"M{x} 6h12v12h-12", fill=COLOURS[number])
        _text(svg, language, x + 17, 16, "start")
    for name, floor in zip(line.speakers, floors.tolist(), strict=True):
        SubElement(svg, "path", d=f"M{_LEFT} {floor}h{_WIDTH}", stroke="#bbb")
        short = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        _text(svg, short, _LEFT - 8, floor - _ROW // 2 + 4, "end")
    for tick in _ticks(line.length):
        x = round(_LEFT + _WIDTH * tick / line.length)
        SubElement(svg, "path", d=f"M{x} {bottom - _GAP}v5", stroke="#888")
        _text(svg, f"{tick:,g}", x, bottom + 10, "middle")
    _text(
        svg,
        f"{line.unit.capitalize()} from the first word",
        _LEFT + _WIDTH // 2,
        bottom + 30,
        "middle",
    )
    key = "A bar's height is a speaker's words at that point, and its colours are their languages."
    return Chart(f"timeline-{printable(conversation)}", title, tostring(svg, "unicode"), key)


def _ticks(length: float) -> list[float]:
    """Up to eight round numbers from 0."""
    power = 10 ** np.floor(np.log10(length / 7))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= length / 7)
    return [float(number * step) for number in range(int(length // step) + 1)]


def _text(svg: Element, text: str, x: int, y: int, anchor: str) -> None:
    SubElement(svg, "text", {"text-anchor": anchor}, x=str(x), y=str(y)).text = printable(text)
