"""Describe a bilingual corpus, or several side by side."""

from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from typing import Any, overload

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.corpora import Reading
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.privacy import without_identifiers
from sociolect.corpora.quotations import with_unintelligible_speech, with_untranscribed_turns
from sociolect.corpora.reading import read_unpunctuated, source_stem
from sociolect.corpora.snapshots import Source
from sociolect.corpora.word_table import build_role_attributes
from sociolect.errors import SociolectError, format_list, plural
from sociolect.messages import show_sociolect_logs
from sociolect.mixing.coded import code_counts
from sociolect.mixing.communities import Communities, by_distinct_name
from sociolect.mixing.concordance import switches
from sociolect.mixing.coverage import corpus_notes, corpus_warnings, languages_of
from sociolect.mixing.description import Description
from sociolect.mixing.loans import Loans, leave_out_loans
from sociolect.mixing.measures import Mixing
from sociolect.mixing.models import Models
from sociolect.mixing.rendering import COMMUNITIES_RENDERER, DESCRIPTION_RENDERER
from sociolect.mixing.selection import Selection, select
from sociolect.mixing.stretches import mixed_words, parts_of_speech, stretches, word_counts
from sociolect.mixing.talk import TaggedTalk
from sociolect.mixing.triggers import triggers
from sociolect.mixing.utterances import Utterances, reserved_columns
from sociolect.results.concordance import talk_around
from sociolect.results.disclosure import PrivateValues, find_private_values, join_private_values
from sociolect.results.evidence import corpus_title
from sociolect.results.timelines import timelines
from sociolect.statistics.convergence import convergence
from sociolect.statistics.defaults import choose_attributes
from sociolect.statistics.formulas import names_in
from sociolect.statistics.model import Model
from sociolect.statistics.regression import regress
from sociolect.tagging.tag_origins import without_false_header_tags

MOST_CORPORA = 20
Several = list[Source] | tuple[Source, ...]


@overload
def describe(
    corpus: Several, speakers: Source | Several | None = None, **options: Any
) -> Communities: ...
@overload
def describe(corpus: Source, speakers: Source | None = None, **options: Any) -> Description: ...
@show_sociolect_logs()
def describe(
    corpus: Source | Several,
    speakers: Source | Several | None = None,
    *,
    languages: Sequence[str] | None = None,
    formula: str | None = None,
    where: str | None = None,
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
        where: A condition in the notation of R, such as `speaker == "CHI" & age < 3`. Only the
            utterances that meet it are counted and modelled.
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
        0     age        0.95  0.93  0.97
        1  gender        0.99  0.69  1.41
    """
    is_several = isinstance(corpus, list | tuple)
    corpora: Sequence[Any] = corpus if isinstance(corpus, list | tuple) else [corpus]
    if is_several and not 2 <= len(corpora) <= MOST_CORPORA:
        raise SociolectError(f"give 2 to {MOST_CORPORA} corpora to compare, not {len(corpora)}.")
    tables = {name: options.pop(name, None) for name in ("conversations", "codes")}
    tables["speakers"] = speakers
    has_a_common_table = any(
        not isinstance(table, list | tuple | None) for table in tables.values()
    )
    tables = {name: _one_each(name, table, len(corpora)) for name, table in tables.items()}

    prepared = [
        _PreparedCorpus(
            corpus=source,
            speakers=tables["speakers"][place],
            reading=Reading(
                conversations=tables["conversations"][place],
                codes=tables["codes"][place],
                **options,
            ),
            partial=is_several and has_a_common_table,
            languages=languages,
            formula=formula,
            where=where,
            loans=loans,
        )
        for place, source in enumerate(corpora)
    ]
    common_attributes = set.intersection(
        *(set(each.default_attributes.columns) for each in prepared)
    )
    descriptions = [each.describe(common_attributes) for each in prepared]
    result = side_by_side(descriptions) if is_several else descriptions[0]
    if out is not None:
        result.save(out, result.chosen if isinstance(result, Description) else None)
    return result


def side_by_side(descriptions: Sequence[Description]) -> Communities:
    """Set the descriptions of several corpora beside each other."""
    named = by_distinct_name(descriptions)
    return Communities(
        name="-".join(named)[:100],
        descriptions=named,
        warnings=[f"{name}: {text}" for name in named for text in named[name].warnings],
        notes=[f"{name}: {text}" for name in named for text in named[name].notes],
        renderer=COMMUNITIES_RENDERER,
        private=join_private_values(description.private for description in descriptions),
    )


def _one_each(name: str, tables: Any, n_corpora: int) -> Sequence[Any]:
    """List a table for each corpus, from one for all or from a list."""
    if not isinstance(tables, list | tuple):
        return [tables] * n_corpora
    if len(tables) != n_corpora:
        raise SociolectError(
            f"{name}: give one table for all the corpora, or one for each of the {n_corpora}."
        )
    return tables


class _PreparedCorpus:
    """A corpus that has been read, and whose models' rows are ready.

    Attributes:
        default_attributes: Those that its default models can support.
    """

    def __init__(
        self,
        *,
        corpus: Source,
        speakers: Source | None,
        reading: Reading,
        partial: bool,
        languages: Sequence[str] | None,
        formula: str | None,
        where: str | None,
        loans: Loans | None,
    ) -> None:
        self._corpus = corpus
        self._reading = reading
        self._formula = formula
        self._where = where
        talks = read_unpunctuated(corpus, speakers, reading, partial)
        asked = names_in(formula or "") | names_in(where or "")
        talks, self._notes = without_identifiers(talks, asked)
        languages = languages_of(talks.values(), languages)
        talk = TaggedTalk(without_false_header_tags(talks, languages).values(), languages)
        if loans is not None:
            self._notes.append(leave_out_loans(talk, loans, reading))
        self._talk = talk
        self._attributes = build_role_attributes(talk, reserved_columns(talk.languages))
        self._annotations = Annotations(talk, reading.skipped)
        self._annotations.drop_placeholder_pos()

        self._utterances = Utterances(talk, self._attributes)
        kept = self._utterances.kept
        table = concat([self._utterances.table, self._utterances.weighted_sums], axis=1)
        rows = self._annotations.add_to_table(table, self._annotations.utterance_columns.iloc[kept])
        self._selection = Selection(talk)
        if where is not None:
            model_rows = rows.set_axis(kept)
            self._selection = select(where, talk, self._attributes, self._annotations, model_rows)
        self._rows = rows[talk.is_selected[kept]].reset_index(drop=True)

        n_short = talk.is_selected.sum() - len(self._rows)
        if n_short:
            self._notes.append(
                f"The models leave out {n_short:,} utterances with under two unambiguous words."
            )
        self.default_attributes = choose_attributes(self._rows, self._attributes.speaker_columns)

    def describe(self, common_attributes: Collection[str]) -> Description:
        """Make every table, and fit the models with the attributes that all the corpora share."""
        talk = self._talk
        attributes = self._attributes
        chosen = self.default_attributes.only(common_attributes, "not every corpus can support it")
        switch_table = switches(talk, attributes, self._annotations)
        stretch_table = stretches(talk, attributes, self._annotations)

        utterance_table = self._rows.drop(columns=list(self._utterances.weighted_sums))
        tables = {
            "switches": switch_table,
            "stretches": stretch_table,
            "utterances": utterance_table,
        }

        models = Models(talk, chosen.rows)
        if self._formula:
            other_tables = {"stretch": stretch_table, "switch": switch_table}
            mixing_model = self._fit_formula(self._formula, other_tables)
        else:
            mixing_model = models.of_mixing(chosen.columns)
        choice_model = models.of_choice(chosen.columns)

        measures = Mixing(talk, attributes)
        personal = attributes.table.loc[
            talk.has_selected_utterance, list(attributes.speaker_columns)
        ]
        people = personal.groupby(talk.people, sort=False)
        places = talk.selected_words(talk.clear["place"].to_numpy())
        kept = self._utterances.kept[talk.is_selected[self._utterances.kept]]
        in_second_language = (talk.main[kept] == 1).astype(float)
        quoted = with_unintelligible_speech(talk, self._corpus, self._reading.encoding)
        quotations = switches(with_untranscribed_turns(quoted), attributes, self._annotations)
        return Description(
            name=source_stem(self._corpus),
            title=corpus_title(self._corpus),
            languages=talk.languages,
            corpus=measures.corpus(),
            conversations=measures.conversations(),
            speakers=measures.speakers(),
            groups=measures.groups(),
            attributes=people.first().reset_index(drop=True),
            switches=switch_table,
            stretches=stretch_table,
            insertions=word_counts(talk, talk.lone_items(), by_language=True),
            shared_words=word_counts(talk, talk.selected_words(np.flatnonzero(talk.shared))),
            mixed_words=mixed_words(talk, self._annotations),
            parts_of_speech=parts_of_speech(talk, self._annotations),
            codes=code_counts(talk, self._annotations),
            utterances=utterance_table,
            chosen=self._selection.among(tables) if self._where else {},
            where=None if talk.is_selected.all() else self._where,
            triggers=triggers(talk),
            mixing_model=mixing_model,
            choice_model=choice_model,
            has_formula=bool(self._formula),
            convergence=convergence(talk, kept, in_second_language, np.ones(len(kept))),
            timelines=timelines(talk, places, talk.language[places], len(talk.languages)),
            quotations=quotations[["left", "right"]],
            around=talk_around(quoted, switch_table),
            private=self._private_values(mixing_model, tables),
            warnings=[*corpus_warnings(talk), *mixing_model.warnings, *choice_model.warnings],
            notes=[
                *self._selection.notes,
                *corpus_notes(talk),
                *self._notes,
                *chosen.notes,
                *models.notes,
            ],
            skipped=attributes.skipped + self._reading.skipped,
            renderer=DESCRIPTION_RENDERER,
        )

    def _private_values(self, model: Model, tables: Mapping[str, DataFrame]) -> PrivateValues:
        """Find the rare values of the attributes, the codes, and the columns of a formula."""
        talk = self._talk
        attributes = self._attributes
        personal = attributes.speaker_columns
        everyone = talk.roles[["conversation"]].assign(speaker=talk.people)
        roles = concat([everyone, attributes.table], axis=1)
        is_counted = Series(talk.has_selected_utterance)
        of_roles = find_private_values(roles, attributes.table, personal, is_counted)

        of_codes = []
        for code in self._annotations.codes:
            values = self._annotations.values(code)
            utterances = talk.utterance_of_word[values.index]
            coded = talk.utterance_locations(utterances).assign(**{code: values.to_numpy()})
            is_chosen = Series(talk.is_selected[utterances])
            of_codes.append(find_private_values(coded, [code], personal, is_chosen))

        rows = tables[plural(model.unit)]
        names = names_in(self._formula or "")
        columns = [name for name in rows if name in names]
        of_model = find_private_values(rows, columns, personal)
        return join_private_values([of_roles, *of_codes, of_model])

    def _fit_formula(self, formula: str, other_tables: dict[str, DataFrame]) -> Model:
        """Fit a user's formula to the utterances, or else to the rows that have its columns."""
        in_other_tables = {name for table in other_tables.values() for name in table}
        names = names_in(formula) & (in_other_tables | set(self._rows))
        not_of_utterances = names - set(self._rows)
        if not not_of_utterances:
            return Models(self._talk, self._rows).of_formula(formula)
        other_tables = self._selection.among(other_tables)
        units = [unit for unit, table in other_tables.items() if names <= set(table)]
        if not units:
            raise SociolectError(
                f"formula: {format_list(sorted(not_of_utterances))} is about switches or "
                "stretches, and no one table has all the formula's columns. See utterances.csv, "
                "stretches.csv and "
                "switches.csv."
            )
        unit = max(
            units, key=lambda unit: len(other_tables[unit][list(not_of_utterances)].dropna())
        )
        return regress(formula, other_tables[unit], unit)
