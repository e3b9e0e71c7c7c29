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
from sociolect.errors import SociolectError, format_count, format_list, plural
from sociolect.messages import show_sociolect_logs
from sociolect.mixing.codes import count_annotation_values
from sociolect.mixing.communities import Communities, by_distinct_name
from sociolect.mixing.concordance import list_switches
from sociolect.mixing.coverage import choose_languages, corpus_notes, corpus_warnings
from sociolect.mixing.description import Description
from sociolect.mixing.loans import Loans, leave_out_loans
from sociolect.mixing.measures import MixingMeasures
from sociolect.mixing.models import UtteranceModels
from sociolect.mixing.rendering import COMMUNITIES_RENDERER, DESCRIPTION_RENDERER
from sociolect.mixing.selection import Selection, select_utterances
from sociolect.mixing.stretches import (
    count_parts_of_speech,
    count_word_types,
    list_mixed_words,
    list_stretches,
)
from sociolect.mixing.tagged_words import TaggedWordTable
from sociolect.mixing.triggers import find_trigger_words
from sociolect.mixing.utterances import UtteranceTable, reserved_columns
from sociolect.results.concordance import utterance_contexts
from sociolect.results.disclosure import PrivateValues, find_private_values, join_private_values
from sociolect.results.evidence import corpus_title
from sociolect.results.timelines import Timeline, build_timelines
from sociolect.statistics.convergence import Convergence, measure_convergence
from sociolect.statistics.defaults import choose_attributes
from sociolect.statistics.formulas import names_in_formula
from sociolect.statistics.model import Model
from sociolect.statistics.regression import regress
from sociolect.tagging.tag_origins import without_false_header_tags

_MAX_CORPORA = 20
_MAX_NAME_LENGTH = 100  # characters in the name of a comparison's folder
Sources = list[Source] | tuple[Source, ...]


@overload
def describe(
    corpus: Sources, speakers: Source | Sources | None = None, **options: Any
) -> Communities: ...
@overload
def describe(corpus: Source, speakers: Source | None = None, **options: Any) -> Description: ...
@show_sociolect_logs()
def describe(
    corpus: Source | Sources,
    speakers: Source | Sources | None = None,
    *,
    languages: Sequence[str] | None = None,
    formula: str | None = None,
    where: str | None = None,
    loans: Loans | None = None,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> Description | Communities:
    """Measure code-switching in a language-tagged corpus, list the switches, and fit regressions.

    The regressions test which speakers and contexts predict mixed utterances and language choice.

    Args:
        corpus: A corpus, as for `read_corpus`. A list of corpora gives `Communities`, and
            `speakers`, `conversations` and `codes` are then one table for all, or a list.
        speakers: A table of the speakers' attributes, as for `read_corpus`.
        languages: The tags of two languages or more. By default, they are the two most used and
            any other with 5% of the words.
        formula: A model in the notation of R, such as `mixed ~ age * gender + (1 | speaker)`. It is
            about `utterances`, or about `stretches` or `switches` if only they have its columns.
        where: A condition in the notation of R, such as `speaker == "CHI" & age < 3`. Only the
            utterances that meet it are counted and modelled.
        loans: What to leave out of every measure and model: `"lone"` for all lone items (single
            words of another language), or some words, or a file of them.
        out: A folder to save the tables and the report in.
        options: The other arguments of `read_corpus`, such as `conversations` and `codes`.

    Raises:
        SociolectError: If the corpus has fewer than two languages, or the formula can't be read.

    Example:
        >>> mixing = sociolect.describe(tagged)
        >>> mixing.effects[["term", "odds_ratio", "low", "high"]].head(2).round(2)
             term  odds_ratio   low  high
        0     age        0.95  0.93  0.97
        1  gender        0.99  0.69  1.41
    """
    is_comparison = isinstance(corpus, list | tuple)
    corpora = list(corpus) if isinstance(corpus, list | tuple) else [corpus]
    if is_comparison and not 2 <= len(corpora) <= _MAX_CORPORA:
        raise SociolectError(f"give 2 to {_MAX_CORPORA} corpora to compare, not {len(corpora)}.")
    tables = {
        "conversations": options.pop("conversations", None),
        "codes": options.pop("codes", None),
        "speakers": speakers,
    }
    has_common_table = any(not isinstance(table, list | tuple | None) for table in tables.values())
    tables = {name: _table_per_corpus(name, table, len(corpora)) for name, table in tables.items()}

    prepared_corpora = []
    for index, source in enumerate(corpora):
        reading = Reading(
            conversations=tables["conversations"][index], codes=tables["codes"][index], **options
        )
        prepared_corpora.append(
            _PreparedCorpus(
                corpus=source,
                speakers=tables["speakers"][index],
                reading=reading,
                shares_tables=is_comparison and has_common_table,
                languages=languages,
                formula=formula,
                where=where,
                loans=loans,
            )
        )
    attribute_sets = [set(prepared.default_attributes.columns) for prepared in prepared_corpora]
    common_attributes = set.intersection(*attribute_sets)
    descriptions = [prepared.describe(common_attributes) for prepared in prepared_corpora]

    result = compare_descriptions(descriptions) if is_comparison else descriptions[0]
    if out is not None:
        result.save(out, result.chosen if isinstance(result, Description) else None)
    return result


def compare_descriptions(descriptions: Sequence[Description]) -> Communities:
    """Combine the descriptions of several corpora into one result that compares them."""
    by_name = by_distinct_name(descriptions)
    warnings = []
    notes = []
    for name, description in by_name.items():
        warnings += [f"{name}: {warning}" for warning in description.warnings]
        notes += [f"{name}: {note}" for note in description.notes]
    return Communities(
        name="-".join(by_name)[:_MAX_NAME_LENGTH],
        descriptions=by_name,
        warnings=warnings,
        notes=notes,
        renderer=COMMUNITIES_RENDERER,
        private=join_private_values(description.private for description in descriptions),
    )


def _table_per_corpus(
    option: str, tables: Source | Sources | None, n_corpora: int
) -> Sequence[Source | None]:
    """Return a list with a metadata table for each corpus, repeating `tables` if it is just one.

    Raise an error that names `option` if `tables` is a list of the wrong length.
    """
    if not isinstance(tables, list | tuple):
        return [tables] * n_corpora
    if len(tables) != n_corpora:
        raise SociolectError(
            f"{option}: give one table for all the corpora, or one for each of the {n_corpora}."
        )
    return tables


class _PreparedCorpus:
    """A corpus that has been read, and is ready for its models to be fitted.

    Every corpus of a comparison is prepared before any is described, because their default models
    must have the same attributes. The arguments are those of `describe`, and `shares_tables` says
    whether a table may also have rows about other corpora.

    Attributes:
        default_attributes: The attributes that this corpus's default models can support.
    """

    def __init__(
        self,
        *,
        corpus: Source,
        speakers: Source | None,
        reading: Reading,
        shares_tables: bool,
        languages: Sequence[str] | None,
        formula: str | None,
        where: str | None,
        loans: Loans | None,
    ) -> None:
        self._corpus = corpus
        self._reading = reading
        self._formula = formula
        self._where = where

        conversations = read_unpunctuated(corpus, speakers, reading, partial=shares_tables)
        requested_columns = names_in_formula(formula or "") | names_in_formula(where or "")
        conversations, self._notes = without_identifiers(conversations, requested_columns)
        languages = choose_languages(conversations.values(), languages)
        conversations = without_false_header_tags(conversations, languages)
        word_table = TaggedWordTable(conversations.values(), languages)
        if loans is not None:
            self._notes.append(leave_out_loans(word_table, loans, reading))
        self._word_table = word_table
        self._attributes = build_role_attributes(word_table, reserved_columns(word_table.languages))
        self._annotations = Annotations(word_table, reading.skipped)
        self._annotations.drop_placeholder_pos()

        self._utterances = UtteranceTable(word_table, self._attributes)
        indices = self._utterances.indices
        rows = concat([self._utterances.table, self._utterances.weighted_sums], axis=1)
        utterance_annotations = self._annotations.utterance_columns.iloc[indices]
        rows = self._annotations.add_to_table(rows, utterance_annotations)
        self._selection = Selection(word_table)
        if where is not None:
            self._selection = select_utterances(
                where=where,
                word_table=word_table,
                attributes=self._attributes,
                annotations=self._annotations,
                model_rows=rows.set_axis(indices),
            )
        self._rows = rows[word_table.is_selected[indices]].reset_index(drop=True)

        n_short = word_table.is_selected.sum() - len(self._rows)
        if n_short:
            self._notes.append(
                f"The models leave out {format_count(n_short, 'utterance')} with fewer than two "
                "unambiguous words."
            )
        self.default_attributes = choose_attributes(self._rows, self._attributes.speaker_columns)

    def describe(self, common_attributes: Collection[str]) -> Description:
        """Compute the corpus's code-switching tables and regressions, as a `Description`.

        The default regressions use only `common_attributes`: the speaker attributes that every
        corpus in the comparison can support.
        """
        word_table = self._word_table
        attributes = self._attributes
        annotations = self._annotations
        switches = list_switches(word_table, attributes, annotations)
        stretches = list_stretches(word_table, attributes, annotations)
        utterances = self._rows.drop(columns=list(self._utterances.weighted_sums))
        tables = {"switches": switches, "stretches": stretches, "utterances": utterances}

        predictors = self.default_attributes.restricted_to(
            common_attributes, "not every corpus can support it"
        )
        models = UtteranceModels(word_table, predictors.rows)
        if self._formula:
            tables_by_unit = {"stretch": stretches, "switch": switches}
            mixing_model = self._fit_formula(self._formula, tables_by_unit)
        else:
            mixing_model = models.fit_mixing(predictors.columns)
        choice_model = models.fit_language_choice(predictors.columns)

        measures = MixingMeasures(word_table, attributes)
        # The report's quotations also show what is unintelligible or untranscribed.
        verbatim = with_unintelligible_speech(word_table, self._corpus, self._reading.encoding)
        quotations = list_switches(with_untranscribed_turns(verbatim), attributes, annotations)
        notes = [
            *self._selection.notes,
            *corpus_notes(word_table),
            *self._notes,
            *predictors.notes,
            *models.notes,
        ]
        return Description(
            name=source_stem(self._corpus),
            title=corpus_title(self._corpus),
            languages=word_table.languages,
            corpus=measures.corpus(),
            conversations=measures.conversations(),
            speakers=measures.speakers(),
            groups=measures.groups(),
            attributes=self._speaker_attributes(),
            switches=switches,
            stretches=stretches,
            insertions=count_word_types(
                word_table, word_table.lone_item_indices(), by_language=True
            ),
            shared_words=count_word_types(word_table, word_table.shared_word_indices()),
            mixed_words=list_mixed_words(word_table, annotations),
            parts_of_speech=count_parts_of_speech(word_table, annotations),
            codes=count_annotation_values(word_table, annotations),
            utterances=utterances,
            chosen=self._selection.filter_tables(tables) if self._where else {},
            where=None if word_table.is_selected.all() else self._where,
            triggers=find_trigger_words(word_table),
            mixing_model=mixing_model,
            choice_model=choice_model,
            has_formula=bool(self._formula),
            convergence=self._test_convergence(),
            timelines=self._language_timelines(),
            quotations=quotations[["left", "right"]],
            around=utterance_contexts(verbatim, switches),
            private=self._private_values(tables[plural(mixing_model.unit)]),
            warnings=[*corpus_warnings(word_table), *mixing_model.warnings, *choice_model.warnings],
            notes=notes,
            skipped=attributes.skipped + self._reading.skipped,
            renderer=DESCRIPTION_RENDERER,
        )

    def _speaker_attributes(self) -> DataFrame:
        """Return the attributes of each person with an utterance that passes the user's filter."""
        columns = list(self._attributes.speaker_columns)
        by_role = self._attributes.table.loc[self._word_table.has_selected_utterance, columns]
        return by_role.groupby(self._word_table.people, sort=False).first().reset_index(drop=True)

    def _test_convergence(self) -> Convergence:
        """Test whether partners grow more alike in how often they use the second language."""
        word_table = self._word_table
        indices = self._utterances.indices[word_table.is_selected[self._utterances.indices]]
        in_second_language = (word_table.main_language[indices] == 1).astype(float)
        return measure_convergence(word_table, indices, in_second_language, np.ones(len(indices)))

    def _language_timelines(self) -> Mapping[str, Timeline]:
        """Return who speaks which language when, for each conversation."""
        word_table = self._word_table
        word_indices = word_table.selected_words(word_table.unambiguous["word_index"].to_numpy())
        languages = word_table.word_language[word_indices]
        return build_timelines(word_table, word_indices, languages, len(word_table.languages))

    def _private_values(self, model_rows: DataFrame) -> PrivateValues:
        """Find the values so rare that they could identify someone, which shared reports hide.

        They are looked for in speaker attributes, the user's annotations, and a formula's columns.

        Args:
            model_rows: The table that the model of mixing was fitted to.
        """
        word_table = self._word_table
        attribute_table = self._attributes.table
        speaker_columns = self._attributes.speaker_columns
        roles = word_table.roles[["conversation"]].assign(speaker=word_table.people)
        roles = concat([roles, attribute_table], axis=1)
        is_counted = Series(word_table.has_selected_utterance)
        private_values = [find_private_values(roles, attribute_table, speaker_columns, is_counted)]

        for code in self._annotations.codes:
            values = self._annotations.values(code)
            utterance_indices = word_table.utterance_of_word[values.index]
            rows = word_table.utterance_locations(utterance_indices)
            rows[code] = values.to_numpy()
            is_selected = Series(word_table.is_selected[utterance_indices])
            private_values.append(find_private_values(rows, [code], speaker_columns, is_selected))

        formula_names = names_in_formula(self._formula or "")
        formula_columns = [column for column in model_rows if column in formula_names]
        private_values.append(find_private_values(model_rows, formula_columns, speaker_columns))
        return join_private_values(private_values)

    def _fit_formula(self, formula: str, tables_by_unit: Mapping[str, DataFrame]) -> Model:
        """Fit a user's formula to the utterances, or else to the table that has its columns.

        That is the table of switches, or of stretches (runs of words in another language).

        Args:
            formula: The formula, in the notation of R.
            tables_by_unit: The other tables, by what a row is: `stretch` or `switch`.
        """
        other_columns = {column for table in tables_by_unit.values() for column in table}
        columns = names_in_formula(formula) & (other_columns | set(self._rows))
        non_utterance_columns = sorted(columns - set(self._rows))
        if not non_utterance_columns:
            return UtteranceModels(self._word_table, self._rows).fit_formula(formula)

        tables_by_unit = self._selection.filter_tables(tables_by_unit)
        n_complete_rows = {
            unit: len(table[non_utterance_columns].dropna())
            for unit, table in tables_by_unit.items()
            if columns <= set(table)
        }
        if not n_complete_rows:
            names = format_list(f'"{column}"' for column in non_utterance_columns)
            raise SociolectError(
                f"formula: {names} is about switches or stretches, and no one table has all the "
                "formula's columns. Use the columns of just one of utterances.csv, stretches.csv "
                "and switches.csv."
            )
        unit = max(n_complete_rows, key=n_complete_rows.__getitem__)
        return regress(formula, tables_by_unit[unit], unit)
