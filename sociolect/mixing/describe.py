"""Describe a bilingual corpus, or several side by side."""

from collections.abc import Collection, Sequence
from os import PathLike
from typing import Any, overload

import numpy as np
from pandas import DataFrame

from sociolect.corpora import Reading
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.privacy import without_identifiers
from sociolect.corpora.reading import read_spoken, source_stem
from sociolect.corpora.snapshots import Source
from sociolect.corpora.talk import attributes_of
from sociolect.errors import SociolectError, listed
from sociolect.messages import own_messages
from sociolect.mixing.coded import code_counts
from sociolect.mixing.communities import Communities
from sociolect.mixing.concordance import switches
from sociolect.mixing.coverage import corpus_notes, corpus_warnings, languages_of
from sociolect.mixing.description import Description
from sociolect.mixing.loans import Loans, leave_out_loans
from sociolect.mixing.measures import Mixing
from sociolect.mixing.models import Models
from sociolect.mixing.stretches import parts_of_speech, stretches, word_counts
from sociolect.mixing.talk import TaggedTalk
from sociolect.mixing.triggers import triggers
from sociolect.mixing.utterances import Utterances, own_columns
from sociolect.results.concordance import talk_around
from sociolect.results.evidence import corpus_title
from sociolect.results.timelines import timelines
from sociolect.statistics.convergence import convergence
from sociolect.statistics.defaults import left_out_notes, usable_attributes
from sociolect.statistics.formulas import names_in
from sociolect.statistics.model import Model
from sociolect.statistics.regression import regress
from sociolect.tagging.owners import without_false_tags

MOST_CORPORA = 20
Several = list[Source] | tuple[Source, ...]


@overload
def describe(
    corpus: Several, speakers: Source | Several | None = None, **options: Any
) -> Communities: ...
@overload
def describe(corpus: Source, speakers: Source | None = None, **options: Any) -> Description: ...
@own_messages()
def describe(
    corpus: Source | Several,
    speakers: Source | Several | None = None,
    *,
    languages: Sequence[str] | None = None,
    formula: str | None = None,
    loans: Loans | None = None,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> Description | Communities:
    """Measure the mixing in a tagged corpus, list its switches, and test what goes with them.

    Args:
        corpus: As for `read_corpus`, and so is `speakers`. A list of corpora gives `Communities`;
            `speakers`, `conversations` and `codes` are then one table for all, or a list.
        languages: Two or more. By default, the two most used and any other with 5% of the words.
        formula: A model in the notation of R, such as `mixed ~ age * gender + (1 | speaker)`. It is
            about `utterances`, or about `stretches` or `switches` if only they have its columns.
        loans: What to leave out of every measure and model: `"lone"` for all lone items, or some
            words, or a file of them.
        out: A folder to save the tables and the report in.
        options: The other arguments of `read_corpus`, such as `conversations` and `codes`.

    Raises:
        SociolectError: If the corpus has no two languages, or the formula can't be read.

    Example:
        >>> mixing = sociolect.describe(tagged)
        >>> mixing.effects[["term", "odds_ratio", "low", "high"]].head(2).round(2)
             term  odds_ratio   low  high
        0     age        0.95  0.94  0.96
        1  gender        1.00  0.71  1.41
    """
    several = isinstance(corpus, list | tuple)
    corpora: Sequence[Any] = corpus if isinstance(corpus, list | tuple) else [corpus]
    if several and not 2 <= len(corpora) <= MOST_CORPORA:
        raise SociolectError(f"give 2 to {MOST_CORPORA} corpora to compare, not {len(corpora)}.")
    tables = {name: options.pop(name, None) for name in ("conversations", "codes")}
    tables["speakers"] = speakers
    each = {name: _one_each(name, own, len(corpora)) for name, own in tables.items()}
    for_all = several and any(not isinstance(t, list | tuple | None) for t in tables.values())

    counted = []
    for place, source in enumerate(corpora):
        own = {name: given[place] for name, given in each.items()}
        people, reading = own.pop("speakers"), Reading(**own, **options)
        counted.append(_Counted(source, people, reading, for_all, languages, formula, loans))
    common = set.intersection(*({*one.usable} for one in counted))
    descriptions = [one.described(formula, common) for one in counted]
    found = Communities(descriptions) if several else descriptions[0]
    if out is not None:
        found.save(out)
    return found


def _one_each(name: str, tables: Any, corpora: int) -> Sequence[Any]:
    """A table for each corpus, from one for all or from a list."""
    if not isinstance(tables, list | tuple):
        return [tables] * corpora
    if len(tables) != corpora:
        raise SociolectError(
            f"{name}: give one table for all the corpora, or one for each of the {corpora}."
        )
    return tables


class _Counted:
    """A corpus that has been read, and whose models' rows are ready."""

    def __init__(
        self,
        corpus: Source,
        speakers: Source | None,
        reading: Reading,
        partial: bool,
        languages: Sequence[str] | None,
        formula: str | None,
        loans: Loans | None,
    ) -> None:
        self.corpus, self.reading = corpus, reading
        talks = read_spoken(corpus, speakers, reading, partial)
        talks, self.notes = without_identifiers(talks, names_in(formula or ""))
        used = languages_of(talks.values(), languages)
        self.talk = talk = TaggedTalk(without_false_tags(talks, used).values(), used)
        if loans is not None:
            self.notes.append(leave_out_loans(talk, loans, reading))
        self.attributes = attributes_of(talk, own_columns(talk.languages))
        self.annotations = Annotations(talk, reading.skipped)
        self.utterances = Utterances(talk, self.attributes)
        codes = self.annotations.of_utterances.iloc[self.utterances.kept]
        self.rows = self.annotations.beside(self.utterances.table, codes)
        self.usable, self.left_out = usable_attributes(self.rows, self.attributes.personal)

    def described(self, formula: str | None, common: Collection[str]) -> Description:
        """Make every table, and fit the models with the attributes that all the corpora share."""
        talk, known, notes = self.talk, self.attributes, self.annotations
        measures, models = Mixing(talk, known), Models(talk, self.utterances, self.rows)
        chosen = [name for name in self.usable if name in common]
        if others := [name for name in self.usable if name not in common]:
            self.left_out["not every corpus can support it"] = others
        rows = {"stretch": stretches(talk, known, notes), "switch": switches(talk, known, notes)}
        mixing = self._fit(formula, models, rows) if formula else models.of_mixing(chosen)
        choice = models.of_choice(chosen)
        if short := len(talk.utterances) - len(self.rows):
            self.notes.append(
                f"The models leave out {short:,} utterances with fewer than two clear words."
            )
        people = known.table[list(known.personal)].groupby(talk.people, sort=False)
        clear, spoken = talk.clear["place"].to_numpy(), self.utterances.kept
        return Description(
            name=source_stem(self.corpus),
            title=corpus_title(self.corpus),
            languages=talk.languages,
            corpus=measures.corpus(),
            conversations=measures.conversations(),
            speakers=measures.speakers(),
            groups=measures.groups(),
            attributes=people.first().reset_index(drop=True),
            switches=rows["switch"],
            stretches=rows["stretch"],
            insertions=word_counts(talk, talk.lone_items(), by_language=True),
            shared_words=word_counts(talk, np.flatnonzero(talk.shared)),
            mixed_words=word_counts(talk, np.flatnonzero(talk.mixed)),
            parts_of_speech=parts_of_speech(talk, notes),
            codes=code_counts(talk, notes),
            utterances=self.rows,
            triggers=triggers(talk),
            mixing_model=mixing,
            choice_model=choice,
            convergence=convergence(
                talk, spoken, 1.0 * (talk.main[spoken] == 1), np.ones(len(spoken))
            ),
            timelines=timelines(talk, clear, talk.language[clear], len(talk.languages)),
            around=talk_around(talk, rows["switch"]),
            warnings=[*corpus_warnings(talk), *mixing.warnings, *choice.warnings],
            notes=[*corpus_notes(talk), *self.notes, *left_out_notes(self.left_out), *models.notes],
            skipped=known.skipped + self.reading.skipped,
        )

    def _fit(self, formula: str, models: Models, others: dict[str, DataFrame]) -> Model:
        """Fit a user's formula to the utterances, or else to the rows that have its columns."""
        names = names_in(formula) & {name for rows in others.values() for name in rows}
        if not (beyond := names - {*self.rows}):
            return models.fit(formula)
        names |= names_in(formula) & {*self.rows}
        if not (able := [unit for unit, rows in others.items() if names <= {*rows}]):
            raise SociolectError(
                f"formula: {listed(sorted(beyond))} is about switches or stretches, and no one "
                "table has all the formula's columns. See utterances.csv, stretches.csv and "
                "switches.csv."
            )
        unit = max(able, key=lambda own: len(others[own][list(beyond)].dropna()))
        return regress(formula, others[unit], unit)
