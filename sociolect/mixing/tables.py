"""The description of a bilingual corpus as tables to read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pandas import DataFrame, crosstab

from sociolect.mixing.description import Description
from sociolect.mixing.findings import range_of_rates
from sociolect.mixing.measures import directions
from sociolect.mixing.talk import KINDS
from sociolect.mixing.wording import named_models
from sociolect.results.evidence import language_name
from sociolect.results.model_tables import brief_tables, effects_table, whole_tables
from sociolect.results.tables import Cell, Table, figure, scaled
from sociolect.results.wording import p_cell
from sociolect.statistics import LEVEL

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


def main_tables(results: Description) -> list[Table]:
    """Make the tables that a terminal or a notebook shows."""
    mixing, choice = named_models(results)
    tables = [corpus_table(results), codes_table(results), *brief_tables(mixing)]
    if not results.has_formula:
        tables += brief_tables(choice)
    tables.append(triggers_table(results, min(_count_triggers(results), 10)))
    return [table for table in tables if table.rows]


def paper_tables(results: Description) -> list[Table]:
    """Make the tables for a paper."""
    mixing, choice = named_models(results)
    return [
        corpus_table(results),
        *(mixing_table(results, name) for name in ("conversations", "speakers", "groups")),
        *(stretches_table(results), parts_table(results), codes_table(results)),
        *(words_table(results, name, _COMMONEST) for name in _WORDS),
        effects_table(replace(mixing, name="effects")),
        effects_table(replace(choice, name="language_choice")),
        *whole_tables(mixing),
        *whole_tables(choice),
        triggers_table(results, max(_COMMONEST, _count_triggers(results))),
    ]


def _count_triggers(results: Description) -> int:
    return int((results.triggers["q"] < LEVEL).sum())


def corpus_table(results: Description) -> Table:
    """The whole corpus's counts and measures, one in a row."""
    whole, names = results.corpus.to_dict("records")[0], list(map(language_name, results.languages))
    rows: list[tuple[str, Cell]] = [
        *((name, whole[name]) for name in ("conversations", "speakers")),
        ("bystanders among those", whole["bystanders"]),
        *((name, whole[name]) for name in ("utterances", "words")),
        *(
            (f"{name}, % of unambiguous words", scaled(whole[f"share_{tag}"]))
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
            for name, v in range_of_rates(results).items()
        ),
        *((title, figure(whole[name], form)) for name, (title, form) in _MEASURES.items()),
    ]
    return Table("corpus", f"Mixing in the whole {results.subject}", ("measure", "value"), rows)


def mixing_table(results: Description, name: str, most: int | None = None) -> Table:
    """The table of `conversations`, `speakers` or `groups`, with its main columns."""
    frame = getattr(results, name)[:most]
    labels = ["attribute", "group", "speakers"] if name == "groups" else [name.removesuffix("s")]
    counts = [*labels, "words", "lone_items", "longer_stretches"]
    counts += [kind for kind in KINDS if kind in frame]
    shares = {f"share_{tag}": f"% {language_name(tag)}" for tag in results.languages}
    shares["share_mixed"] = "% mixed"

    def row(record: Mapping[str, Any]) -> list[Cell]:
        measures = (figure(record[column], form) for column, (_, form) in _MEASURES.items())
        return [*map(record.get, counts), *(scaled(record[column]) for column in shares), *measures]

    columns = [
        *(column.replace("_", " ") for column in counts),
        *shares.values(),
        *(title for title, _ in _MEASURES.values()),
    ]
    title = f"Mixing by {name.removesuffix('s')}"
    return Table(name, title, columns, list(map(row, frame.to_dict("records"))), len(labels[:2]))


def stretches_table(results: Description) -> Table:
    """The stretches by their languages, their length and their place."""
    stretches = results.stretches
    kinds = [stretches["host"], stretches["language"], stretches["length"] > 1]
    counts = crosstab(kinds, stretches["place"]).reindex(columns=_PLACES, fill_value=0)
    rows: list[list[Cell]] = [
        [
            f"{language_name(language)} in {language_name(host)}",
            "longer" if longer else "lone",
            *row,
            sum(row),
        ]
        for (host, language, longer), row in zip(
            counts.index, counts.to_numpy().tolist(), strict=True
        )
    ]
    columns = ("languages", "length", *_PLACES, "all")
    return Table("stretches", "Stretches by their place in the utterance", columns, rows, names=2)


def parts_table(results: Description) -> Table:
    """The parts of speech that are switched, against their share of all words."""
    rows: list[list[Cell]] = [
        [
            *(part.pos, part.lone, part.mixed, part.longer),
            *map(scaled, (part.share_single, part.share_longer, part.share_all)),
        ]
        for part in results.parts_of_speech.itertuples()
    ]
    columns = (
        *("part of speech", "lone items", "words mixed inside", "words of longer stretches"),
        *("% of lone and mixed words", "% of words of longer stretches", "% of all words"),
    )
    return Table("parts_of_speech", "What is switched, by part of speech", columns, rows)


def word_types(results: Description, name: str) -> DataFrame:
    """Give a list of words with one row for each different word, from the commonest."""
    frame = getattr(results, name)
    if name != "mixed_words":
        return frame
    frame = frame[["word", "uses", "people"]].assign(word=frame["word"].map(str.casefold))
    return frame.drop_duplicates().sort_values("uses", ascending=False, kind="stable")


def words_table(results: Description, name: str, most: int) -> Table:
    """The commonest of the `insertions`, the `shared_words` or the `mixed_words`."""
    frame = word_types(results, name)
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


def codes_table(results: Description) -> Table:
    """How often each value of the user's codes occurs."""
    codes = results.codes.rename(columns={"model_labelled": "model-labelled"})
    return Table("codes", "Codes", list(codes), codes.to_numpy().tolist(), names=2)


def triggers_table(results: Description, most: int | None = None) -> Table:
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
