"""All that can be counted and tested in a tagged corpus, with no training."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from pandas import DataFrame

from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.variation.attributes import attributes_of
from sociolect.variation.concordance import switches
from sociolect.variation.coverage import corpus_notes, corpus_warnings, languages_of
from sociolect.variation.defaults import default_formulas
from sociolect.variation.mixing import Mixing
from sociolect.variation.regression import Model, regress
from sociolect.variation.rows import choice_columns, own_columns, utterance_rows
from sociolect.variation.talk import Talk
from sociolect.variation.timelines import Timeline, timelines
from sociolect.variation.triggers import triggers


@dataclass(repr=False, eq=False)
class Results:
    """A bilingual corpus in figures. `docs/mixing.md` defines every column.

    Attributes:
        name: What to call the corpus.
        languages: Those that the measures are about.
        corpus, conversations, speakers, groups: The tables of mixing.
        attributes: The speakers' attributes, with a row for each row of `speakers`.
        switches: Every switch, with the words on each side.
        utterances: What the models are fitted to.
        triggers: Words that a switch may follow, from the likeliest.
        mixing_model: What goes with a mixed utterance, or the model of a formula that was given.
        choice_model: What goes with answering in the second language.
        timelines: Who speaks which language when, by conversation.
        warnings: A sentence for each reason to doubt a result, or why one isn't given.
        notes: A sentence for each thing that was left out by design.
        skipped: Counts by reason of what was read but not used as it stood.
        title: What a report calls the corpus.
    """

    name: str
    languages: Sequence[str]
    corpus: DataFrame
    conversations: DataFrame
    speakers: DataFrame
    groups: DataFrame
    attributes: DataFrame
    switches: DataFrame
    utterances: DataFrame
    triggers: DataFrame
    mixing_model: Model
    choice_model: Model
    timelines: Mapping[str, Timeline]
    warnings: Sequence[str]
    notes: Sequence[str]
    skipped: Counter[str]
    title: str = "a corpus"

    @classmethod
    def of(
        cls,
        name: str,
        conversations: Collection[Conversation],
        languages: Sequence[str] | None,
        formula: str | None,
    ) -> Self:
        """Measure some conversations. None stands for the default languages, or formula."""
        talk = Talk(conversations, languages_of(conversations, languages))
        known = attributes_of(talk, own_columns(talk.languages))
        rows, mixing = utterance_rows(talk, known), Mixing(talk, known)
        nobody = talk.roles.loc[talk.roles["code"] == UNKNOWN, "speaker"]
        rows["speaker"] = rows["speaker"].mask(rows["speaker"].isin(nobody))
        default = default_formulas(rows, known.personal, talk.languages[1])
        replies = rows.dropna(subset=list(choice_columns(talk.languages[1])))
        models = regress(formula or default.mixing, rows), regress(default.choice, replies)
        short = len(talk.utterances) - len(rows)
        notes = [f"The models leave out {short:,} utterances with fewer than two clear words."]
        people = known.table[list(known.personal)].groupby(talk.roles["speaker"], sort=False)
        return cls(
            name=name,
            languages=talk.languages,
            corpus=mixing.corpus(),
            conversations=mixing.conversations(),
            speakers=mixing.speakers(),
            groups=mixing.groups(),
            attributes=people.first().reset_index(drop=True),
            switches=switches(talk, known),
            utterances=rows,
            triggers=triggers(talk),
            mixing_model=models[0],
            choice_model=models[1],
            timelines=timelines(talk),
            warnings=[*corpus_warnings(talk), *models[0].warnings, *models[1].warnings],
            notes=[*corpus_notes(talk), *notes * bool(short), *default.notes],
            skipped=known.skipped,
        )

    @property
    def effects(self) -> DataFrame:
        """The odds ratios of `mixing_model`."""
        return self.mixing_model.effects

    @property
    def language_choice(self) -> DataFrame:
        """The odds ratios of `choice_model`."""
        return self.choice_model.effects
