"""The description of a bilingual corpus as sentences and tables."""

from collections.abc import Iterator, Mapping
from math import floor, log10
from typing import TYPE_CHECKING, Any

from pandas import DataFrame

from sociolect.errors import counted, listed
from sociolect.mixing.measures import directions
from sociolect.mixing.models import choice_columns
from sociolect.mixing.talk import KINDS
from sociolect.mixing.triggers import FEWEST_USES
from sociolect.results.tables import Cell, Figure, Table, figure, scaled
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, LEVEL
from sociolect.statistics.regression import Effect, Model

if TYPE_CHECKING:
    from sociolect.mixing.description import Description

ASSOCIATIONS = "All these are associations in one corpus, and none shows a cause."
MEANINGS = {
    "own_mixed": "after a mixed utterance of one's own",
    "heard_mixed": "after hearing a mixed utterance",
    "shared": "with a word that both languages share",
    "own_shared": "after saying a shared word in the utterance before",
    "heard_shared": "after hearing a shared word",
    "log(clear)": "for an utterance 2.7 times as long",
    "age": "for each year of age",
}
_MEASURES = {
    **{"m_index": ("M-index", ".3f"), "i_index": ("I-index", ".4f"), "entropy": ("entropy", ".3f")},
    **{"burstiness": ("burstiness", ".2f"), "cmi": ("CMI", ".2f")},
}
_ENOUGH = 20  # utterances, for a speaker's rate to be quoted


def findings(results: "Description") -> list[str]:
    """Put the results into paragraphs to quote."""
    found = (_amount(results), _effects(results.mixing_model), _choice(results), _triggers(results))
    return [*filter(None, found), ASSOCIATIONS]


def _amount(results: "Description") -> str:
    whole = results.corpus.to_dict("records")[0]
    size = [counted(whole[f"{name}s"], name) for name in ("word", "speaker", "conversation")]
    if bystanders := whole["bystanders"]:
        participants = counted(whole["speakers"] - bystanders, "speaker")
        size[1] = f"{participants} and {counted(bystanders, 'bystander')}"
    unheard = f" The other {whole['gap']:,} follow an untranscribed turn." if whole["gap"] else ""
    shares = " and ".join(f"{whole[f'share_{tag}']:.1%} {tag}" for tag in results.languages)
    text = (
        "The corpus has {} by {} in {}. ".format(*size)
        + f"The words with one language are {shares}. The language changes "
        f"{counted(whole['switches'], 'time')}: {whole['inside']:,} inside an utterance, "
        f"{whole['own']:,} between two utterances of one speaker, and {whole['across']:,} from "
        f"one speaker to the next.{unheard} "
        f"{whole['share_mixed']:.1%} of the utterances mix languages."
    )
    if spread := _spread(results):
        text += (
            f" Among speakers with {_ENOUGH} utterances or more, that runs from "
            "{lowest:.1%} to {highest:.1%}, with a median of {median:.1%}.".format(**spread)
        )
    return text


def _spread(results: "Description") -> dict[str, float]:
    """The share of mixed utterances among the speakers who say enough, if enough do."""
    rates = results.speakers.loc[results.speakers["utterances"] >= _ENOUGH, "share_mixed"]
    found = {"lowest": rates.min(), "median": rates.median(), "highest": rates.max()}
    return found if len(rates) >= FEWEST_FOR_AN_INTERVAL else {}


def meaning(term: Effect) -> str:
    """Say in words what a row of a table of effects compares."""
    if ":" in term.term:
        return f"for {label(term)}"
    if term.contrast:
        return f"for {term.term.partition('[')[0]} {term.contrast}"
    return MEANINGS.get(term.term, f"for each unit of {term.term}")


def _ratio(term: Effect) -> str:
    return "{} (95% interval {} to {})".format(*_odds(term))


def _odds(term: Effect) -> list[Figure]:
    """An odds ratio and its bounds, with enough decimals to tell them apart."""
    places = min(max(2, 1 - floor(log10(max(term.high - term.low, 1e-9)))), 6)
    return [Figure(f"{value:.{places}f}") for value in (term.odds_ratio, term.low, term.high)]


def _effects(model: Model) -> str:
    terms = model.terms
    if not terms:
        return ""
    event = "an utterance is mixed" if model.outcome == "mixed" else f"{model.outcome} holds"
    clear = [term for term in terms if term.p < LEVEL]
    parts = [f"by {_ratio(term)} {meaning(term)}" for term in clear]
    parts[1:] = [part.replace("95% interval ", "") for part in parts[1:]]
    text = f"With the other terms held fixed, the odds that {event} are multiplied "
    sentences = [f"{text}{listed(parts, 10, '; ')}."] if clear else []
    if unclear := [meaning(term) for term in terms if term.p >= LEVEL]:
        sentences.append(
            f"The evidence of a change falls short {listed(unclear, 10, '; ')}. That doesn't show "
            "that there is none."
        )
    return " ".join(sentences)


def _choice(results: "Description") -> str:
    language = results.languages[1]
    for term in results.choice_model.terms:
        if term.term == choice_columns(language)[1]:
            verdict = "People follow" if term.estimate > 0 else "People go against"
            verdict = verdict if term.p < LEVEL else "It is unclear whether people follow"
            return (
                f"{verdict} their partner's language: after an utterance in {language}, the odds "
                f"of answering in it are multiplied by {_ratio(term)}, whatever one last spoke."
            )
    return ""


def _triggers(results: "Description") -> str:
    if (tested := results.triggers).empty:
        return (
            f"No word can be tested as a trigger of switches: it takes {FEWEST_USES} uses by "
            f"{FEWEST_FOR_AN_INTERVAL} speakers."
        )
    among = f"of the {counted(len(tested), 'word')} tested"
    test = "A switch follows {} clearly more often than their speakers' habits predict"
    if (found := tested[tested["q"] < LEVEL]).empty:
        return test.format(f"none {among}") + "."
    words = (f"“{w.word}” ({w.ratio:.1f} times as often)" for w in found.itertuples())
    return test.format(f"{len(found):,} {among}") + f" (q < {LEVEL}): {listed(words, 5)}."


def corpus_table(results: "Description") -> Table:
    """The whole corpus's counts and measures, one in a row."""
    whole = results.corpus.to_dict("records")[0]
    rows: list[tuple[str, Cell]] = [
        *((name, whole[name]) for name in ("conversations", "speakers")),
        ("bystanders among those", whole["bystanders"]),
        *((name, whole[name]) for name in ("utterances", "words")),
        *((f"{tag}, % of clear words", scaled(whole[f"share_{tag}"])) for tag in results.languages),
        ("switches", whole["switches"]),
        ("switches inside an utterance", whole["inside"]),
        ("switches between one speaker's utterances", whole["own"]),
        ("switches across speakers", whole["across"]),
        ("switches after another's untranscribed turn", whole["gap"]),
        *(
            (f"switches from {results.languages[a]} to {results.languages[b]}", whole[name])
            for (a, b), name in directions(results.languages).items()
        ),
        ("mixed utterances", whole["mixed_utterances"]),
        ("mixed utterances, %", scaled(whole["share_mixed"])),
        *(
            (f"mixed utterances, %: {name} speaker", scaled(v))
            for name, v in _spread(results).items()
        ),
        *((title, figure(whole[name], form)) for name, (title, form) in _MEASURES.items()),
    ]
    return Table("corpus", "Mixing in the whole corpus", ("measure", "value"), rows)


def mixing_table(results: "Description", name: str, most: int | None = None) -> Table:
    """The table of `conversations`, `speakers` or `groups`, with its main columns."""
    frame = getattr(results, name)[:most]
    labels = ["attribute", "group", "speakers"] if name == "groups" else [name.removesuffix("s")]
    counts = [*labels, "words", *(kind for kind in KINDS if kind in frame)]
    shares = {f"share_{tag}": f"% {tag}" for tag in (*results.languages, "mixed")}

    def row(own: Mapping[str, Any]) -> list[Cell]:
        measures = (figure(own[column], form) for column, (_, form) in _MEASURES.items())
        return [*map(own.get, counts), *(scaled(own[column]) for column in shares), *measures]

    columns = [*counts, *shares.values(), *(title for title, _ in _MEASURES.values())]
    title = f"Mixing by {name.removesuffix('s')}"
    return Table(name, title, columns, list(map(row, frame.to_dict("records"))), len(labels[:2]))


def effects_table(results: "Description", name: str) -> Table:
    """The table of `effects` or of `language_choice`."""
    model = results.mixing_model if name == "effects" else results.choice_model
    title = (
        f"Odds of {model.outcome}: {counted(model.utterances, 'utterance')} of "
        f"{counted(model.speakers, 'speaker')} in {counted(model.conversations, 'conversation')}"
    )
    rows: list[list[Cell]] = [
        [
            label(term),
            *_odds(term),
            figure(term.estimate, ".4f"),
            figure(term.standard_error, ".4f"),
            _p(term.p),
        ]
        for term in model.terms
    ]
    columns = ("term", "odds ratio", "95% low", "95% high", "log odds", "SE", "p")
    return Table(name, title, columns, rows)


def label(term: Effect) -> str:
    """A term's name, with the values that it compares."""
    name = term.term if ":" in term.term else term.term.partition("[")[0]
    return f"{name} ({term.contrast})" if term.contrast else term.term


def triggers_table(results: "Description", most: int | None = None) -> Table:
    """The words tested as triggers, from the likeliest."""
    rows: list[list[Cell]] = [
        [
            w.word,
            w.language,
            w.uses,
            w.speakers,
            w.observed,
            figure(w.expected),
            figure(w.ratio),
            _p(w.q),
        ]
        for w in results.triggers[:most].itertuples()
    ]
    columns = ("word", "language", "uses", "speakers", "observed", "expected", "ratio", "q")
    return Table("triggers", "Switches after a word, inside the utterance", columns, rows)


def concordance_table(switches: DataFrame) -> Table:
    """Some switches, for a terminal."""
    columns = ("speaker", "utterance", "kind", "left", "right")
    rows = list(switches[list(columns)].itertuples(index=False, name=None))
    return Table("switches", "The switch falls between left and right", columns, rows)


def main_tables(results: "Description") -> Iterator[Table]:
    """The tables that a terminal or a notebook shows."""
    found = int((results.triggers["q"] < LEVEL).sum())
    effects = (effects_table(results, name) for name in ("effects", "language_choice"))
    tables = (corpus_table(results), *effects, triggers_table(results, min(found, 10)))
    return (table for table in tables if table.rows)


def all_tables(results: "Description") -> Iterator[Table]:
    """The tables for a paper."""
    yield corpus_table(results)
    yield from (mixing_table(results, name) for name in ("conversations", "speakers", "groups"))
    yield from (effects_table(results, name) for name in ("effects", "language_choice"))
    yield triggers_table(results, max(20, int((results.triggers["q"] < LEVEL).sum())))


def _p(p: float) -> Figure:
    return Figure("<0.0001" if p < 0.0001 else f"{p:.4f}")
