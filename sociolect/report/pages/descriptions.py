"""The page that describes a bilingual corpus."""

from collections.abc import Iterator
from typing import Any

from sociolect.about import About, language_title
from sociolect.errors import printable, tally
from sociolect.report import mixing
from sociolect.report.charts import Bar, forest, scatter
from sociolect.report.page import Block, Choice, Concordance, Page, Searchable
from sociolect.report.timelines import timeline_chart
from sociolect.variation.regression import Model
from sociolect.variation.results import Results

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
    "and across those from one speaker to the next. A speaker's or a group's measures leave out "
    "the last kind."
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


def description_page(results: Results) -> Page:
    """The page of a corpus's measures, timelines, effects, triggers and switches."""
    language = results.languages[1]
    choice = (
        f"Each row is an answer to another speaker. in_{language} says that it is mainly in "
        f"{language}; partner_in_{language} says so of the utterance that it answers, and "
        f"last_in_{language} of the speaker's own last one."
    )
    terms = [
        f"{term.term}: {mixing.meaning(term)}"
        for term in results.effects.itertuples()
        if term.term in mixing.MEANINGS and not term.contrast
    ]
    sections: dict[str, list[Block]] = {
        "How much is mixed": [mixing.corpus_table(results), _MEASURES],
        "The conversations": [*_timelines(results), *_long(results, "conversations"), _KINDS],
        "Who mixes": [*_scatters(results), *_groups(results), *_long(results, "speakers")],
        "What goes with mixing": [
            *_model(results, "effects", results.mixing_model, _ODDS),
            *[f"The terms compare the odds as follows. {'; '.join(terms)}."] * bool(terms),
        ],
        "The choice of language": [
            *_model(results, "language_choice", results.choice_model, choice)
        ],
        "Triggers": [Searchable(mixing.triggers_table(results, _ROWS), ["word"]), _TRIGGERS]
        * bool(len(results.triggers)),
        "Every switch": list(_concordance(results)),
        "What was left out": [
            *results.notes,
            *[f"Reading the corpus skipped: {tally(results.skipped)}."] * bool(results.skipped),
        ],
    }
    title = f"Code-switching in {results.title}"
    languages = " and ".join(map(language_title, results.languages))
    about = About(results.title, f"Its speakers use {languages}. Every conversation is counted.")
    return Page(title, about, mixing.findings(results), sections, results.warnings)


def _long(results: Results, name: str) -> Iterator[Block]:
    yield Searchable(mixing.mixing_table(results, name, _ROWS))
    if (size := len(getattr(results, name))) > _ROWS:
        yield f"These are the first {_ROWS:,} of {size:,}. {name}.csv has them all."


def _groups(results: Results) -> Iterator[Block]:
    if len(results.groups):
        yield from _long(results, "groups")
        yield (
            "A group's talk is pooled, so those who say most count most, and a group of a few "
            "speakers describes only them. The model below allows for both."
        )


def _timelines(results: Results) -> Iterator[Block]:
    lines = results.timelines
    charts = {name: [timeline_chart(name, lines[name], results.languages)] for name in lines}
    yield Choice("Conversation", charts)
    left = len(results.conversations) - len(lines)
    if left:
        yield f"The {left:,} conversations with the fewest clear words aren't drawn."


def _scatters(results: Results) -> Iterator[Block]:
    people = results.speakers.nlargest(_ROWS, "utterances")
    charts: dict[str, list[Block]] = {}
    for name, values in results.attributes.loc[people.index].items():
        drawable = values.nunique() > 1 and (values.dtype == float or values.nunique() <= _VALUES)
        if drawable and len(charts) < _ATTRIBUTES:
            own = people[values.notna()]
            points = zip(values.dropna(), 100 * own["share_mixed"], own["utterances"], strict=True)
            title = f"Mixing by {name}: each of {len(own):,} speakers is a dot"
            axes = (name, "Mixed utterances, %", "Utterances")
            charts[name] = [scatter(f"mixing-by-{name}", title, axes, list(points))]
    if charts:
        yield Choice("Attribute", charts)


def _model(results: Results, name: str, model: Model, about: str) -> Iterator[Block]:
    if model.intercept is None:
        yield from model.warnings
        return
    yield about
    if terms := list(model.effects.itertuples()):
        yield forest(name, f"Odds of {model.outcome}", list(map(_bar, terms)))
        yield mixing.effects_table(results, name)
    spreads = ", ".join(f"{spread:.3f} for {group}" for group, spread in model.deviations.items())
    missing = ", ".join(f"{count:,} with no {lack}" for lack, count in model.missing.items())
    yield (
        f"Formula: {model.formula}. The intercept is {model.intercept:.3f}, and the random "
        f"effects' standard deviations are {spreads}."
        + f" Utterances left out: {missing}."
        * bool(missing)
    )


def _bar(term: Any) -> Bar:
    """A term's odds ratio. That of one year of age would be too near 1 to see."""
    if term.term == "age" and not term.contrast and 0.5 < term.low < term.high < 2:
        return Bar("age, for 10 years", "", term.odds_ratio**10, term.low**10, term.high**10)
    return Bar(mixing.label(term), "", term.odds_ratio, term.low, term.high)


def _concordance(results: Results) -> Iterator[Block]:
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
        "attributes." + f" These are the first {_LINES:,} of its {size:,}." * (size > _LINES)
    )
