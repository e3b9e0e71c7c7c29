"""Turn the description of a bilingual corpus into tables for a reader."""

from dataclasses import replace
from typing import NamedTuple

from pandas import DataFrame, crosstab

from sociolect.mixing.description import Description
from sociolect.mixing.findings import speaker_rate_range
from sociolect.mixing.measures import direction_columns
from sociolect.mixing.tagged_words import SWITCH_KINDS
from sociolect.mixing.wording import named_models
from sociolect.results.evidence import language_name
from sociolect.results.model_tables import effects_table, effects_tables, full_model_tables
from sociolect.results.tables import Cell, Table, number_cell, percent_cell
from sociolect.results.wording import p_cell
from sociolect.statistics import SIGNIFICANCE_LEVEL


class _Index(NamedTuple):
    """How to display a code-switching index, such as the M-index: column, heading and format."""

    column: str
    heading: str
    number_format: str


_INDICES = (
    _Index("m_index", "M-index", ".3f"),
    _Index("i_index", "I-index", ".4f"),
    _Index("entropy", "entropy", ".3f"),
    _Index("burstiness", "burstiness", ".2f"),
    _Index("cmi", "CMI", ".2f"),
)
_WORD_LIST_TITLES = {
    "insertions": "Lone items",
    "shared_words": "Words that the languages share",
    "mixed_words": "Words that are mixed inside",
}
_STRETCH_PLACES = ("first", "inner", "last")
_PAPER_WORDS = 20  # rows in a paper's table of words
_NOTEBOOK_TRIGGERS = 10  # rows at most
_MEASURES_NOTE = (
    "An unambiguous word has exactly one of the languages, and only such words count. An utterance "
    "is mixed if it has unambiguous words of two, or a word with parts of both. The M-index runs "
    "from 0, for one language, to 1, for equal shares; entropy measures that balance in bits. "
    "The I-index is the share of steps from word to word that switch. "
    "Burstiness runs from −1, for switches at even distances, "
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
_TRIGGERS_NOTE = (
    "Observed counts the switches out of the host language right after a word. Expected is what it "
    "would be if each utterance's switches fell evenly among its words. q is a p-value that treats "
    "speakers, not words, as independent, and allows for the number of words tested."
)


def main_tables(description: Description) -> list[Table]:
    """Make the tables that a notebook shows for a corpus: measures, effects and trigger words."""
    mixing, choice = named_models(description)
    tables = [corpus_table(description), codes_table(description), *effects_tables(mixing)]
    if not description.has_formula:
        tables += effects_tables(choice)
    n_triggers = min(_count_significant_triggers(description), _NOTEBOOK_TRIGGERS)
    tables.append(triggers_table(description, n_triggers))
    return [table for table in tables if table.rows]


def paper_tables(description: Description) -> list[Table]:
    """Make all the formatted tables of a corpus's code-switching results, for publication."""
    mixing, choice = named_models(description)
    return [
        corpus_table(description),
        mixing_table(description, "conversations"),
        mixing_table(description, "speakers"),
        mixing_table(description, "groups"),
        stretches_table(description),
        parts_of_speech_table(description),
        codes_table(description),
        *(words_table(description, name, _PAPER_WORDS) for name in _WORD_LIST_TITLES),
        effects_table(replace(mixing, name="effects")),
        effects_table(replace(choice, name="language_choice")),
        *full_model_tables(mixing),
        *full_model_tables(choice),
        triggers_table(description, max(_PAPER_WORDS, _count_significant_triggers(description))),
    ]


def _count_significant_triggers(description: Description) -> int:
    return int((description.triggers["q"] < SIGNIFICANCE_LEVEL).sum())


def corpus_table(description: Description) -> Table:
    """Make the table of the whole corpus's code-switching counts and indices, one measure a row."""
    totals = description.corpus.to_dict("records")[0]
    names = [language_name(tag) for tag in description.languages]
    rows: list[tuple[str, Cell]] = [
        ("conversations", totals["conversations"]),
        ("speakers", totals["speakers"]),
        ("bystanders among those", totals["bystanders"]),
        ("utterances", totals["utterances"]),
        ("words", totals["words"]),
    ]
    for name, tag in zip(names, description.languages, strict=True):
        rows.append((f"{name}, % of unambiguous words", percent_cell(totals[f"share_{tag}"])))
    rows += [
        ("lone items", totals["lone_items"]),
        ("different words among those", len(description.insertions)),
        ("of which used only once", int((description.insertions["uses"] == 1).sum())),
        ("longer stretches", totals["longer_stretches"]),
        ("words mixed inside", totals["mixed_words"]),
        ("switches", totals["switches"]),
        ("switches inside an utterance", totals["inside"]),
        ("returns to the host among those", totals["returns"]),
        ("switches between one speaker's utterances", totals["own"]),
        ("switches across speakers", totals["across"]),
        ("switches after another's untranscribed turn", totals["gap"]),
    ]
    for (source, target), column in direction_columns(description.languages).items():
        rows.append((f"switches from {names[source]} to {names[target]}", totals[column]))
    rows.append(("mixed utterances", totals["mixed_utterances"]))
    rows.append(("mixed utterances, %", percent_cell(totals["share_mixed"])))
    for rank, rate in speaker_rate_range(description).items():
        rows.append((f"mixed utterances, %: {rank} speaker", percent_cell(rate)))
    for index in _INDICES:
        rows.append((index.heading, number_cell(totals[index.column], index.number_format)))
    title = f"Mixing in the whole {description.subject}: counts, shares in % and indices"
    return Table("corpus", title, ("measure", "value"), rows, notes=[_MEASURES_NOTE])


def mixing_table(description: Description, name: str, max_rows: int | None = None) -> Table:
    """Make a formatted table of the main code-switching measures.

    `name` says what its rows are: `conversations`, `speakers` or `groups`.
    """
    frame = getattr(description, name)[:max_rows]
    unit = name.removesuffix("s")
    if name == "groups":
        label_columns = ["attribute", "group"]
        count_columns = ["speakers"]
    else:
        label_columns = [unit]
        count_columns = []
    count_columns += ["words", "lone_items", "longer_stretches"]
    count_columns += [kind for kind in SWITCH_KINDS if kind in frame]
    share_headings = {f"share_{tag}": f"% {language_name(tag)}" for tag in description.languages}
    share_headings["share_mixed"] = "% mixed"

    rows = []
    for record in frame.to_dict("records"):
        row: list[Cell] = [record[column] for column in label_columns + count_columns]
        row += [percent_cell(record[column]) for column in share_headings]
        row += [number_cell(record[index.column], index.number_format) for index in _INDICES]
        rows.append(row)
    headings = [column.replace("_", " ") for column in label_columns + count_columns]
    headings += share_headings.values()
    headings += [index.heading for index in _INDICES]
    return Table(
        name=name,
        title=f"Mixing by {unit}: counts, shares in % and indices",
        columns=headings,
        rows=rows,
        names=len(label_columns),
        notes=[_KINDS_NOTE],
        is_personal=name != "groups",
    )


def stretches_table(description: Description) -> Table:
    """Make the table that counts runs of other-language words by language, length and position."""
    stretches = description.stretches
    row_keys = [stretches["host"], stretches["language"], stretches["length"] > 1]
    counts = crosstab(row_keys, stretches["place"]).reindex(columns=_STRETCH_PLACES, fill_value=0)
    rows: list[list[Cell]] = []
    for (host, language, is_longer), counts_by_place in counts.iterrows():
        languages = f"{language_name(language)} in {language_name(host)}"
        cells = counts_by_place.tolist()
        rows.append([languages, "longer" if is_longer else "lone", *cells, sum(cells)])
    columns = ("languages", "length", *_STRETCH_PLACES, "all")
    title = "The number of stretches, by their place in the utterance"
    return Table("stretches", title, columns, rows, names=2, notes=[_STRETCHES_NOTE])


def parts_of_speech_table(description: Description) -> Table:
    """Make the table of the switched words' parts of speech, beside those of all words."""
    rows: list[list[Cell]] = [
        [
            part.pos,
            part.lone,
            part.mixed,
            part.longer,
            percent_cell(part.share_single),
            percent_cell(part.share_longer),
            percent_cell(part.share_all),
        ]
        for part in description.parts_of_speech.itertuples()
    ]
    columns = (
        "part of speech",
        "lone items",
        "words mixed inside",
        "words of longer stretches",
        "% of lone and mixed words",
        "% of words of longer stretches",
        "% of all words",
    )
    title = "What is switched, by part of speech: words and shares in %"
    return Table("parts_of_speech", title, columns, rows)


def word_types(description: Description, name: str) -> DataFrame:
    """Return the word list `name`, with one row for each word type, commonest first.

    `name` is `insertions` (single words of another language), `shared_words` (which belong to both
    languages) or `mixed_words` (which have parts of both).
    """
    if name != "mixed_words":
        return getattr(description, name)
    uses = description.mixed_words  # This table alone has a row for each use.
    words = uses[["word", "uses", "people"]].assign(word=uses["word"].map(str.casefold))
    return words.drop_duplicates().sort_values("uses", ascending=False, kind="stable")


def words_table(description: Description, name: str, max_rows: int) -> Table:
    """Make a formatted table of the `max_rows` commonest words of the word list `name`.

    `name` is `insertions` (single words of another language), `shared_words` (which belong to both
    languages) or `mixed_words` (which have parts of both).
    """
    words = word_types(description, name)
    running_shares = words["uses"].cumsum() / words["uses"].sum()
    words = words[:max_rows]
    if "language" in words:
        words = words.assign(language=words["language"].map(language_name))
    rows = [
        [*cells, percent_cell(share)]
        for cells, share in zip(words.to_numpy().tolist(), running_shares[:max_rows], strict=True)
    ]
    return Table(
        name=name,
        title=f"{_WORD_LIST_TITLES[name]}: the uses of each, and how many people use it",
        columns=[*words, "running % of uses"],
        rows=rows,
        notes=[_LOANS_NOTE] if name == "insertions" else [],
    )


def codes_table(description: Description) -> Table:
    """Make the table of how often each value of the user's own annotations (codes) occurs."""
    codes = description.codes.rename(columns={"model_labelled": "model-labelled"})
    title = "Codes: the switches, stretches, utterances and people with each value"
    return Table("codes", title, list(codes), codes.to_numpy().tolist(), names=2)


def triggers_table(description: Description, max_rows: int) -> Table:
    """Make the table of the words that were tested for coming before a switch, lowest p first."""
    rows: list[list[Cell]] = [
        [
            trigger.word,
            language_name(trigger.language),
            trigger.uses,
            trigger.speakers,
            trigger.observed,
            number_cell(trigger.expected),
            number_cell(trigger.ratio),
            p_cell(trigger.q),
        ]
        for trigger in description.triggers[:max_rows].itertuples()
    ]
    columns = ("word", "language", "uses", "speakers", "observed", "expected", "ratio", "q")
    title = "Words before a switch out of the host language: observed and expected counts"
    return Table("triggers", title, columns, rows, notes=[_TRIGGERS_NOTE])


def concordance_table(switches: DataFrame) -> Table:
    """Make a table of switches and their context that is narrow enough for a terminal."""
    columns = ("speaker", "utterance", "kind", "left", "right")
    rows = list(switches[list(columns)].itertuples(index=False, name=None))
    return Table("switches", "The switch falls between left and right", columns, rows)
