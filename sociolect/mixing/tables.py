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
_MEASURES_NOTE = (
    "An unambiguous word has exactly one of the languages, and only such words count. An utterance "
    "is mixed if it has unambiguous words of two, or a word with parts of both. The M-index runs "
    "from 0, for one language, to 1, for equal shares; entropy measures that balance in bits. "
    "The I-index is the share of steps "
    "from word to word that switch. Burstiness runs from −1, for switches at even distances, "
    "towards 1, for switches in clusters. CMI is the percentage of an utterance's words that are "
    "not in its main language, on average."
)
_KINDS_NOTE = (
    "Inside counts switches within an utterance, own those between two utterances of one speaker, "
    "across those from one speaker to the next, and gap those after another's untranscribed turn. "
    "A speaker's or a group's measures leave out the last two kinds."
)
_STRETCHES_NOTE = (
    "A mixed utterance's host is its commonest language, and a stretch is a run of words in "
    "another. A stretch of one word is a lone item. These are facts of form, so they only "
    "approximate Muysken's insertion and alternation. stretches.csv has a row for each."
)
_LOANS_NOTE = (
    "A word that one person uses once may be a nonce borrowing, and one that many use a loan."
)
_BEFORE_NOTE = (
    "Observed counts the switches out of the host language right after a word. Expected is what it "
    "would be if each utterance's switches fell evenly among its words. q is a p-value that treats "
    "speakers, not words, as independent, and allows for the number of words tested."
)


def main_tables(results: Description) -> list[Table]:
    """Make the tables that a notebook shows."""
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
    title = f"Mixing in the whole {results.subject}: counts, shares in % and indices"
    return Table("corpus", title, ("measure", "value"), rows, notes=[_MEASURES_NOTE])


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
    return Table(
        name=name,
        title=f"Mixing by {name.removesuffix('s')}: counts, shares in % and indices",
        columns=columns,
        rows=[row(record) for record in frame.to_dict("records")],
        names=len(labels[:2]),
        notes=[_KINDS_NOTE],
        is_personal=name != "groups",
    )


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
    title = "The number of stretches, by their place in the utterance"
    return Table("stretches", title, columns, rows, names=2, notes=[_STRETCHES_NOTE])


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
    return Table(
        "parts_of_speech",
        "What is switched, by part of speech: words and shares in %",
        columns,
        rows,
    )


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
        f"{_WORDS[name]}: the uses of each, and how many people use it",
        [*frame, "running % of uses"],
        [[*row, share] for row, share in zip(frame.to_numpy().tolist(), running, strict=False)],
        notes=[_LOANS_NOTE] if name == "insertions" else [],
    )


def codes_table(results: Description) -> Table:
    """How often each value of the user's codes occurs."""
    codes = results.codes.rename(columns={"model_labelled": "model-labelled"})
    title = "Codes: the switches, stretches, utterances and people with each value"
    return Table("codes", title, list(codes), codes.to_numpy().tolist(), names=2)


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
    title = "Words before a switch out of the host language: observed and expected counts"
    return Table("triggers", title, columns, rows, notes=[_BEFORE_NOTE])


def concordance_table(switches: DataFrame) -> Table:
    """Some switches, for a terminal."""
    columns = ("speaker", "utterance", "kind", "left", "right")
    rows = list(switches[list(columns)].itertuples(index=False, name=None))
    return Table("switches", "The switch falls between left and right", columns, rows)
