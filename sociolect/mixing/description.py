"""The description of one bilingual corpus: who mixes, how much, after what, and with whom."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pandas import DataFrame

from sociolect.mixing.coded import Wanted, rows_where
from sociolect.mixing.concordance import choose
from sociolect.results.analysis import CorpusAnalysis
from sociolect.results.frames import write_frame
from sociolect.statistics.model import Model

_TABLES = (
    *("corpus", "conversations", "speakers", "groups", "switches", "stretches", "utterances"),
    *("insertions", "shared_words", "mixed_words", "parts_of_speech", "codes"),
    *("effects", "language_choice", "pairs", "triggers"),
)


@dataclass(repr=False, eq=False, kw_only=True)
class Description(CorpusAnalysis):
    """A bilingual corpus in figures. Its tables are DataFrames: see docs/mixing.md.

    Attributes:
        name: The corpus's name, for files.
        languages: Those that the measures are about.
        corpus, conversations, speakers, groups: The tables of mixing.
        attributes: The speakers' attributes, with a row for each row of `speakers`.
        switches: Every switch, with the words on each side.
        stretches: Every run of words outside its utterance's host language.
        insertions, shared_words: Each lone item, and each word that the languages share, with its
            uses and its people.
        mixed_words: Every use of a word that is mixed inside, with its context and part of speech.
        parts_of_speech: Those of the stretches, beside those of all words.
        codes: How often each value of your own codes occurs.
        utterances: What the models are fitted to.
        where: The condition that chose the utterances, if only some are counted.
        chosen: With `where`, the `switches`, `stretches` and `utterances` that meet all of it.
        triggers: Words before a switch, from the likeliest.
        mixing_model: What goes with a mixed utterance, or the model of a formula that was given.
        has_formula: Whether a formula was given.
        choice_model: What goes with answering in the second language.
        convergence: Whether partners grow more alike in that, over a conversation.
        timelines: Who speaks which language when, by conversation.
        quotations, around: For the report, each switch's two sides, and the talk around it.
        private: The values that the shared tables and page must not show.
        warnings: A sentence for each reason to doubt a result, or why one isn't given.
        notes: A sentence for each thing that was left out by design.
        skipped: Counts by reason of what was read but not used as it stood.
        title: The corpus's name, for a report.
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
        """The odds ratios of `mixing_model`."""
        return self.mixing_model.effects

    @property
    def language_choice(self) -> DataFrame:
        """The odds ratios of `choice_model`."""
        return self.choice_model.effects

    def concordance(
        self,
        *,
        word: Wanted = None,
        speaker: Wanted = None,
        kind: Wanted = None,
        direction: Wanted = None,
        where: Mapping[str, Wanted] | None = None,
    ) -> DataFrame:
        """The rows of `switches` that meet every filter. Each takes one value, or a list.

        Args:
            word: The word just before the switch or just after it, in any letter case.
            speaker: Who makes the switch, as `MAR`, or as `sastre1/MAR` where codes repeat.
            kind: `inside`, `own` or `across`.
            direction: As `eng>spa` or `eng-spa`.
            where: Values of your own codes or of attributes, as `{"function": "quotation"}`.

        Example:
            >>> mixing.concordance(word="coffee", kind="inside")[["left", "right"]].head(2)
                             left    right
            11  I saw some coffee  en casa
            25  I saw some coffee   afuera
        """
        rows = rows_where({"switches": self.switches}, where or {})["switches"]
        speakers = self.speakers["speaker"].tolist()
        return choose(rows, speakers, self.languages, word, speaker, kind, direction)

    def rows_where(self, where: Mapping[str, Wanted]) -> dict[str, DataFrame]:
        """The `switches`, `stretches` and `utterances` with some values of codes or attributes."""
        names = ("switches", "stretches", "utterances")
        return rows_where({name: getattr(self, name) for name in names}, where)

    def _figures(self) -> dict[str, Any]:
        return {
            "languages": list(self.languages),
            **super()._figures(),
            "mixing_model": self.mixing_model.summary,
            "choice_model": self.choice_model.summary,
        }

    def _write_rows(self, folder: Path) -> None:
        for name in _TABLES:
            write_frame(folder / f"{name}.csv", getattr(self, name), for_r=name == "utterances")
