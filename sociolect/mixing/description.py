"""The description of one bilingual corpus: who mixes, how much, after what, and with whom."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pandas import DataFrame

from sociolect.mixing import findings, tables
from sociolect.mixing.coded import Wanted, rows_where
from sociolect.mixing.concordance import choose
from sociolect.mixing.wording import wording_of
from sociolect.results.analysis import Analysis, write_frame
from sociolect.results.concordance import Around
from sociolect.results.effects import Wording
from sociolect.results.tables import Table
from sociolect.results.timelines import Timeline
from sociolect.statistics.convergence import Convergence
from sociolect.statistics.model import Model

if TYPE_CHECKING:
    from sociolect.results.page import Page

_TABLES = (
    *("corpus", "conversations", "speakers", "groups", "switches", "stretches", "utterances"),
    *("insertions", "shared_words", "mixed_words", "parts_of_speech", "codes"),
    *("effects", "language_choice", "pairs", "triggers"),
)


@dataclass(repr=False, eq=False)
class Description(Analysis):
    """A bilingual corpus in figures. Its tables are DataFrames: see docs/mixing.md.

    Attributes:
        name: The corpus's name, for files.
        languages: Those that the measures are about.
        corpus, conversations, speakers, groups: The tables of mixing.
        attributes: The speakers' attributes, with a row for each row of `speakers`.
        switches: Every switch, with the words on each side.
        stretches: Every run of words outside its utterance's host language.
        insertions, shared_words, mixed_words: Each lone item, each word that the languages share,
            and each word that is mixed inside, with its uses and its people.
        parts_of_speech: Those of the stretches, beside those of all words.
        codes: How often each value of your own codes occurs.
        utterances: What the models are fitted to.
        triggers: Words before a switch, from the likeliest.
        mixing_model: What goes with a mixed utterance, or the model of a formula that was given.
        choice_model: What goes with answering in the second language.
        convergence: Whether partners grow more alike in that, over a conversation.
        timelines: Who speaks which language when, by conversation.
        around: The talk around each switch, for the report.
        warnings: A sentence for each reason to doubt a result, or why one isn't given.
        notes: A sentence for each thing that was left out by design.
        skipped: Counts by reason of what was read but not used as it stood.
        title: The corpus's name, for a report.
    """

    name: str
    languages: Sequence[str]
    corpus: DataFrame
    conversations: DataFrame
    speakers: DataFrame
    groups: DataFrame
    attributes: DataFrame
    switches: DataFrame
    stretches: DataFrame
    insertions: DataFrame
    shared_words: DataFrame
    mixed_words: DataFrame
    parts_of_speech: DataFrame
    codes: DataFrame
    utterances: DataFrame
    triggers: DataFrame
    mixing_model: Model
    choice_model: Model
    convergence: Convergence
    timelines: Mapping[str, Timeline]
    around: Around
    warnings: Sequence[str]
    notes: Sequence[str]
    skipped: Counter[str]
    title: str

    @property
    def effects(self) -> DataFrame:
        """The odds ratios of `mixing_model`."""
        return self.mixing_model.effects

    @property
    def language_choice(self) -> DataFrame:
        """The odds ratios of `choice_model`."""
        return self.choice_model.effects

    @property
    def pairs(self) -> DataFrame:
        """Each pair's use of the second language, in each half of their conversation."""
        return self.convergence.pairs

    @property
    def findings(self) -> list[str]:
        """The main results, in paragraphs to quote."""
        return findings.findings(self)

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

    def save(
        self,
        folder: str | PathLike[str],
        chosen: DataFrame | Mapping[str, DataFrame] | None = None,
    ) -> Path:
        """Write the tables and the report into a folder, and return the report's path.

        An earlier description there, in which someone may have coded switches, is moved aside.

        Args:
            folder: A new or empty folder, or an earlier description's.
            chosen: Rows from `concordance`, to write as `chosen_switches.csv`; or `rows_where`'s.
        """
        more = {"switches": chosen} if isinstance(chosen, DataFrame) else chosen
        return super().save(folder, more)

    def wording(self, model: Model) -> Wording:
        """How to speak of one of its models."""
        return wording_of(model, self.languages, list(self.attributes))

    def main_tables(self) -> list[Table]:
        """The tables that a terminal or a notebook shows."""
        return tables.main_tables(self)

    def paper_tables(self) -> list[Table]:
        """The tables for a paper."""
        return tables.paper_tables(self)

    def page(self) -> "Page":
        """The report."""
        from sociolect.mixing.page import description_page  # its libraries are slow to import

        return description_page(self)

    def _figures(self) -> dict[str, Any]:
        return {
            "languages": list(self.languages),
            **self.corpus.to_dict("records")[0],
            "mixing_model": self.mixing_model.summary,
            "choice_model": self.choice_model.summary,
            "convergence": self.convergence.closing._asdict(),
            "skipped": dict(self.skipped),
        }

    def _write_rows(self, folder: Path) -> None:
        for name in _TABLES:
            write_frame(folder / f"{name}.csv", getattr(self, name), for_r=name == "utterances")
