"""Define `Description`, which holds all the results for one bilingual corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pandas import DataFrame

from sociolect.mixing.codes import FilterValues, filter_rows
from sociolect.mixing.concordance import filter_switches
from sociolect.results.analysis import CorpusAnalysis
from sociolect.results.frames import write_frame
from sociolect.statistics.model import Model

_CSV_TABLES = (
    "corpus",
    "conversations",
    "speakers",
    "groups",
    "switches",
    "stretches",
    "utterances",
    "insertions",
    "shared_words",
    "mixed_words",
    "parts_of_speech",
    "codes",
    "effects",
    "language_choice",
    "pairs",
    "triggers",
)


@dataclass(repr=False, eq=False, kw_only=True)
class Description(CorpusAnalysis):
    """The code-switching measures, concordance and regressions of one corpus, from `describe`.

    Its tables are DataFrames: see docs/mixing.md. An utterance's host language is its commonest
    one, and a lone item is a single word of another language.

    Attributes:
        name: The corpus's name, for files.
        title: The corpus's name, for a report.
        languages: The tags of the languages that are measured.
        corpus, conversations, speakers, groups: The counts and indices of mixing, for the whole
            corpus and for each conversation, speaker and group.
        attributes: The speakers' attributes, with a row for each row of `speakers`.
        switches: Every switch, with the words on each side.
        stretches: Every run of words outside its utterance's host language.
        insertions, shared_words: Each lone item, and each word that the languages share, with its
            numbers of uses and of people.
        mixed_words: Every use of a word that is mixed inside, with its context and part of speech.
        parts_of_speech: The parts of speech of the switched words, beside those of all words.
        codes: How often each value of your own codes occurs.
        utterances: The rows that the models are fitted to.
        where: The condition that selected the utterances, if only some are counted.
        chosen: With `where`, the `switches`, `stretches` and `utterances` that meet all of it.
        triggers: A test of whether each common word comes before a switch, lowest p-value first.
        mixing_model: The regression of whether an utterance is mixed, or that of your formula.
        has_formula: Whether a formula was given.
        choice_model: The regression of whether an answer is in the second language.
        convergence: Whether partners grow more alike in their use of the second language, over a
            conversation.
        timelines: Who speaks which language when, by conversation.
        quotations, around: For the report, each switch's two sides, and the utterances around it.
        private: The rare values that the tables and the page for sharing must not show.
        warnings: A sentence for each reason to doubt a result, or why one isn't given.
        notes: A sentence for each thing that was left out by design.
        skipped: Counts by reason of what was read but not used as it stood.
    """

    languages: Sequence[str]
    conversations: DataFrame
    groups: DataFrame
    switches: DataFrame
    stretches: DataFrame
    insertions: DataFrame
    shared_words: DataFrame
    mixed_words: DataFrame
    parts_of_speech: DataFrame
    codes: DataFrame
    utterances: DataFrame
    chosen: Mapping[str, DataFrame]
    triggers: DataFrame
    mixing_model: Model
    choice_model: Model
    has_formula: bool

    @property
    def effects(self) -> DataFrame:
        """The odds ratios in the regression of whether an utterance mixes languages.

        If a formula was given, they are that model's effects.
        """
        return self.mixing_model.effects

    @property
    def language_choice(self) -> DataFrame:
        """The odds ratios in the regression of whether a reply is in the second language."""
        return self.choice_model.effects

    def concordance(
        self,
        *,
        word: FilterValues = None,
        speaker: FilterValues = None,
        kind: FilterValues = None,
        direction: FilterValues = None,
        where: Mapping[str, FilterValues] | None = None,
    ) -> DataFrame:
        """Return the rows of `switches` that meet every filter. Each takes one value, or a list.

        Args:
            word: The word just before the switch or just after it, in any letter case.
            speaker: Who makes the switch, as `MAR`, or as `sastre1/MAR` where codes repeat.
            kind: `inside` an utterance, between a speaker's `own` utterances, `across` speakers, or
                after a `gap` (another speaker's untranscribed turn).
            direction: The two languages, as `eng>spa` or `eng-spa`.
            where: Values of your own codes or of attributes, as `{"function": "quotation"}`.

        Example:
            >>> mixing.concordance(word="coffee", kind="inside")[["left", "right"]].head(2)
                             left    right
            11  I saw some coffee  en casa
            25  I saw some coffee   afuera
        """
        return filter_switches(
            filter_rows({"switches": self.switches}, where or {})["switches"],
            all_speakers=self.speakers["speaker"].tolist(),
            languages=self.languages,
            word=word,
            speaker=speaker,
            kind=kind,
            direction=direction,
        )

    def rows_where(self, where: Mapping[str, FilterValues]) -> dict[str, DataFrame]:
        """Filter the tables `switches`, `stretches` and `utterances`, and return them by name.

        `where` maps a column, such as an annotation or a speaker attribute, to the values to keep.
        A table that lacks one of those columns is left out.
        """
        tables = {
            "switches": self.switches,
            "stretches": self.stretches,
            "utterances": self.utterances,
        }
        return filter_rows(tables, where)

    def _counts_and_estimates(self) -> dict[str, Any]:
        return {
            "languages": list(self.languages),
            **super()._counts_and_estimates(),
            "mixing_model": self.mixing_model.summary,
            "choice_model": self.choice_model.summary,
        }

    def _write_data_tables(self, folder: Path) -> None:
        for name in _CSV_TABLES:
            write_frame(folder / f"{name}.csv", getattr(self, name), for_r=name == "utterances")
