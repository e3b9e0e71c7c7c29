"""The description of a bilingual corpus as tables to read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pandas import DataFrame, crosstab

from sociolect.mixing.findings import spread
from sociolect.mixing.measures import directions
from sociolect.mixing.talk import KINDS
from sociolect.results.effects import effects_table, p_cell, paper_table
from sociolect.results.evidence import language_name
from sociolect.results.tables import Cell, Table, figure, scaled
from sociolect.statistics import LEVEL

if TYPE_CHECKING:
    from sociolect.mixing.description import Description

_MEASURES = {
    **{"m_index": ("M-index", ".3f"), "i_index": ("I-index", ".4f"), "entropy": ("entropy", ".3f")},
    **{"burstiness": ("burstiness", ".2f"), "cmi": ("CMI", ".2f")},
}
_WORDS = {
    "insertions": "Lone items",
    "shared_words": "Words that the languages share",
    "mixed_words": "Words that are mixed inside",
}
_PLACES = ("first", "inner", "last")
_COMMONEST = 20  # words, in a table for a paper


def main_tables(results: "Description") -> list[Table]:
    """The tables that a terminal or a notebook shows."""
    found = int((results.triggers["q"] < LEVEL).sum())
    tables = [corpus_table(results), codes_table(results), *_effects(results)]
    return [table for table in (*tables, triggers_table(results, min(found, 10))) if table.rows]


def paper_tables(results: "Description") -> list[Table]:
    """The tables for a paper."""
    models = {"mixing_model": results.mixing_model, "choice_model": results.choice_model}
    return [
        corpus_table(results),
        *(mixing_table(results, name) for name in ("conversations", "speakers", "groups")),
        *(stretches_table(results), parts_table(results), codes_table(results)),
        *(words_table(results, name, _COMMONEST) for name in _WORDS),
        *_effects(results),
        *(paper_table(name, model, results.wording(model)) for name, model in models.items()),
        triggers_table(results, max(_COMMONEST, int((results.triggers["q"] < LEVEL).sum()))),
    ]


def _effects(results: "Description") -> list[Table]:
    models = {"effects": results.mixing_model, "language_choice": results.choice_model}
    return [effects_table(name, model, results.wording(model)) for name, model in models.items()]


def corpus_table(results: "Description") -> Table:
    """The whole corpus's counts and measures, one in a row."""
    whole, names = results.corpus.to_dict("records")[0], list(map(language_name, results.languages))
    rows: list[tuple[str, Cell]] = [
        *((name, whole[name]) for name in ("conversations", "speakers")),
        ("bystanders among those", whole["bystanders"]),
        *((name, whole[name]) for name in ("utterances", "words")),
        *(
            (f"{name}, % of clear words", scaled(whole[f"share_{tag}"]))
            for name, tag in zip(names, results.languages, strict=True)
        ),
        ("lone items", whole["lone_items"]),
        ("different words among those", len(results.insertions)),
        ("of which used only once", int((results.insertions["uses"] == 1).sum())),
        ("longer stretches", whole["longer_stretches"]),
        ("words mixed inside", whole["mixed_words"]),
        ("switches", whole["switches"]),
        ("switches inside an utterance", whole["inside"]),
        ("returns to the host among those", whole["returns"]),
        ("switches between one speaker's utterances", whole["own"]),
        ("switches across speakers", whole["across"]),
        ("switches after another's untranscribed turn", whole["gap"]),
        *(
            (f"switches from {names[a]} to {names[b]}", whole[name])
            for (a, b), name in directions(results.languages).items()
        ),
        ("mixed utterances", whole["mixed_utterances"]),
        ("mixed utterances, %", scaled(whole["share_mixed"])),
        *(
            (f"mixed utterances, %: {name} speaker", scaled(v))
            for name, v in spread(results).items()
        ),
        *((title, figure(whole[name], form)) for name, (title, form) in _MEASURES.items()),
    ]
    return Table("corpus", "Mixing in the whole corpus", ("measure", "value"), rows)


def mixing_table(results: "Description", name: str, most: int | None = None) -> Table:
    """The table of `conversations`, `speakers` or `groups`, with its main columns."""
    frame = getattr(results, name)[:most]
    labels = ["attribute", "group", "speakers"] if name == "groups" else [name.removesuffix("s")]
    counts = [*labels, "words", "lone_items", "longer_stretches"]
    counts += [kind for kind in KINDS if kind in frame]
    shares = {f"share_{tag}": f"% {language_name(tag)}" for tag in results.languages}
    shares["share_mixed"] = "% mixed"

    def row(own: Mapping[str, Any]) -> list[Cell]:
        measures = (figure(own[column], form) for column, (_, form) in _MEASURES.items())
        return [*map(own.get, counts), *(scaled(own[column]) for column in shares), *measures]

    columns = [
        *(own.replace("_", " ") for own in counts),
        *shares.values(),
        *(title for title, _ in _MEASURES.values()),
    ]
    title = f"Mixing by {name.removesuffix('s')}"
    return Table(name, title, columns, list(map(row, frame.to_dict("records"))), len(labels[:2]))


def stretches_table(results: "Description") -> Table:
    """The stretches by their languages, their length and their place."""
    found = results.stretches
    kinds = [found["host"], found["language"], found["length"] > 1]
    counts = crosstab(kinds, found["place"]).reindex(columns=_PLACES, fill_value=0)
    rows: list[list[Cell]] = [
        [
            f"{language_name(own)} in {language_name(host)}",
            "longer" if longer else "lone",
            *row,
            sum(row),
        ]
        for (host, own, longer), row in zip(counts.index, counts.to_numpy().tolist(), strict=True)
    ]
    columns = ("languages", "length", *_PLACES, "all")
    return Table("stretches", "Stretches by their place in the utterance", columns, rows, names=2)


def parts_table(results: "Description") -> Table:
    """The parts of speech that are switched, against their share of all words."""
    rows: list[list[Cell]] = [
        [
            one.pos,
            one.lone,
            one.longer,
            *map(scaled, (one.share_lone, one.share_longer, one.share_all)),
        ]
        for one in results.parts_of_speech.itertuples()
    ]
    kinds = ("lone items", "words of longer stretches")
    columns = ("part of speech", *kinds, *(f"% of {kind}" for kind in (*kinds, "all clear words")))
    return Table("parts_of_speech", "What is switched, by part of speech", columns, rows)


def words_table(results: "Description", name: str, most: int) -> Table:
    """The commonest of the `insertions`, the `shared_words` or the `mixed_words`."""
    frame = getattr(results, name)
    running = map(scaled, frame["uses"].cumsum() / frame["uses"].sum())
    frame = frame[:most]
    if "language" in frame:
        frame = frame.assign(language=frame["language"].map(language_name))
    return Table(
        name,
        _WORDS[name],
        [*frame, "running % of uses"],
        [[*row, share] for row, share in zip(frame.to_numpy().tolist(), running, strict=False)],
    )


def codes_table(results: "Description") -> Table:
    """How often each value of the user's codes occurs."""
    rows = results.codes.to_numpy().tolist()
    return Table("codes", "Codes", list(results.codes), rows, names=2)


def triggers_table(results: "Description", most: int | None = None) -> Table:
    """The words that were tested, from the likeliest before a switch."""
    rows: list[list[Cell]] = [
        [
            w.word,
            language_name(w.language),
            w.uses,
            w.speakers,
            w.observed,
            figure(w.expected),
            figure(w.ratio),
            p_cell(w.q),
        ]
        for w in results.triggers[:most].itertuples()
    ]
    columns = ("word", "language", "uses", "speakers", "observed", "expected", "ratio", "q")
    return Table("triggers", "Words before a switch out of the host language", columns, rows)


def concordance_table(switches: DataFrame) -> Table:
    """Some switches, for a terminal."""
    columns = ("speaker", "utterance", "kind", "left", "right")
    rows = list(switches[list(columns)].itertuples(index=False, name=None))
    return Table("switches", "The switch falls between left and right", columns, rows)
