"""Collect a variable's tokens from words or an annotation, and apply a user's coded sheet."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Ints
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.tables import cell_text, column_name
from sociolect.corpora.word_table import CONTEXT_WORDS, NO_INDEX, WordTable
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.variables.patterns import (
    MAX_VARIANTS,
    Variant,
    Variants,
    find_tokens,
    missing_variant_error,
    names_and_forms,
    parse_variant,
    parse_variants,
)

VARIANT = "variant"
EXCLUDE = "exclude"
_NOT_EXCLUDED = ("", "no", "n", "0", "false", "keep")  # as values of a sheet's `exclude` column
_DELETED_ROW_REASON = "not in your sheet"
_MAX_VALUES_LISTED = 20  # in an error


@dataclass(frozen=True)
class Tokens:
    """The tokens of a variable, in the order spoken.

    Attributes:
        variants: The variants' names.
        table: A row for each token. `place` and `stop` are the indices of its first word and of
            the word after it, `variant` is an index, and `exclude` is any reason to exclude it.
        are_utterances: Whether each token is a whole utterance, and not a word or a phrase.
        notes: Sentences on what the user's corrected spreadsheet of tokens changed.
        warnings: Sentences on what that spreadsheet may have changed by accident.
    """

    variants: Sequence[str]
    table: DataFrame
    are_utterances: bool = False
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @property
    def included_rows(self) -> DataFrame:
        """The rows of `table` for the tokens that the user hasn't excluded from the analysis."""
        return self.table[self.table[EXCLUDE].isna()]


def collect_variable_tokens(
    word_table: WordTable,
    annotations: Annotations,
    requested_variants: Variants | None,
    annotation: str | None,
    sheet: Collection[str],
) -> Tokens:
    """Find a variable's tokens, by searching for words or by reading an annotation's values.

    If the user has corrected the spreadsheet of tokens, its changes and exclusions are applied.

    Args:
        word_table: The corpus.
        annotations: Its annotations, including the user's codes.
        requested_variants: The variants. With an annotation, they are its values, and None means
            all of them.
        annotation: The name of the annotation, if the variants aren't words.
        sheet: The columns of the user's coded sheet of tokens; empty if there is none.
    """
    if annotation is None:
        if requested_variants is None:
            raise SociolectError("name the variants, as --variants um uh, or an --annotation.")
        variants = parse_variants(requested_variants)
        table = find_tokens(word_table, variants)
        are_utterances = False
    else:
        column = column_name(annotation)
        if sheet and column not in annotations.names:
            column = VARIANT  # where a sheet that was written for this annotation has its values
        variants, table = _annotated_tokens(word_table, annotations, column, requested_variants)
        are_utterances = column in annotations.utterance_columns
    names = [variant.name for variant in variants]
    tokens = Tokens(names, table.assign(**{EXCLUDE: None}), are_utterances)
    if sheet:
        # If the variable is a column that the user added, `variant` is about another variable.
        is_added_column = annotation is not None and (
            column_name(annotation) in set(sheet) - {VARIANT}
        )
        tokens = _apply_sheet(
            word_table,
            annotations,
            tokens,
            variants,
            use_sheet_variants=not is_added_column,
            ignore_case=annotation is None,
        )

    for index, variant in enumerate(variants):
        if index not in tokens.table[VARIANT].to_numpy():
            raise missing_variant_error(word_table, variant)
        if index not in tokens.included_rows[VARIANT].to_numpy():
            raise SociolectError(f"codes: every token of “{variant.name}” is excluded.")
    return tokens


def _annotated_tokens(
    word_table: WordTable,
    annotations: Annotations,
    column: str,
    requested_variants: Variants | None,
) -> tuple[list[Variant], DataFrame]:
    """Return the variants, and a table of their tokens, from the values of an annotation column.

    The table has each token's first word index (`place`), the index after its last word (`stop`),
    and its variant's index. If no variants are requested, every distinct value is one.
    """
    if column not in annotations.names:
        available = format_list(annotations.names, _MAX_VALUES_LISTED)
        if not available:
            available = "none. Give your own with --codes"
        raise SociolectError(f'no annotation is named "{column}". The corpus has: {available}.')
    values = annotations.values(column).map(cell_text)
    variants, variant_indices = variants_in_column(values, column, requested_variants)
    starts = values.index.to_numpy()
    if column in annotations.utterance_columns:
        stops = word_table.utterance_starts[word_table.utterance_of_word[starts] + 1]
    else:
        stops = starts + 1
    table = DataFrame({"place": starts, "stop": stops, VARIANT: variant_indices})
    return variants, table[variant_indices != NO_INDEX].reset_index(drop=True)


def variants_in_column(
    values: Series, column: str, requested_variants: Variants | None
) -> tuple[list[Variant], Ints]:
    """Return the variants among a column's values, and the index of each value's variant.

    The index is `NO_INDEX` for a value that is no variant. If no variants are requested, every
    distinct value is one, with the most frequent first. `column` names the column in errors.
    """
    levels = values.value_counts().index
    listed_levels = format_list(levels, _MAX_VALUES_LISTED)
    if requested_variants is None:
        if len(levels) > MAX_VARIANTS:
            raise SociolectError(
                f'"{column}" has {len(levels):,} values. Choose up to {MAX_VARIANTS} with '
                f"--variants: {listed_levels}."
            )
        for level in map(cell_text, levels):
            if '"' in level:
                raise SociolectError(
                    f"\"{column}\" has the value “{level}”, and a variant's name can't have a "
                    "quotation mark. Give it another name with --variants, as NAME=VALUE."
                )
        requested_variants = {level: [level] for level in levels}
    variants = _read_coded_variants(requested_variants)
    variant_indices = _variant_indices(values, variants, ignore_case=False)
    for index, variant in enumerate(variants):
        if index not in variant_indices:
            raise SociolectError(
                f'variants: "{column}" has no value "{variant.name}". Its values are: '
                f"{listed_levels}."
            )
    return variants, variant_indices


def _read_coded_variants(specification: Variants) -> list[Variant]:
    """Parse the variants that a user names among an annotation column's values.

    Unlike variants that are words, two of these may differ only in letter case.
    """
    variants = [parse_variant(name, forms) for name, forms in names_and_forms(specification)]
    names = [variant.name for variant in variants]
    if len(set(names)) < len(names) or not 1 <= len(names) <= MAX_VARIANTS:
        raise SociolectError(
            f"variants: give 1 to {MAX_VARIANTS} with different names, not "
            f"{format_list(names, _MAX_VALUES_LISTED)}."
        )
    return variants


def _variant_indices(values: Series, variants: Sequence[Variant], ignore_case: bool) -> Ints:
    """Return each value's index in `variants`, by name or form, or `NO_INDEX` if none matches."""

    def normalise(value: object) -> str:
        text = " ".join(cell_text(value).replace("’", "'").split())
        return text.casefold() if ignore_case else text

    index_of = {}
    for index, variant in enumerate(variants):
        for form in variant.forms:
            index_of[normalise(form)] = index
    for index, variant in enumerate(variants):  # a name wins over another variant's form
        index_of[normalise(variant.name)] = index
    return np.array([index_of.get(normalise(value), NO_INDEX) for value in values], np.int64)


def exclusion_reasons(annotations: Annotations) -> Series:
    """Return the reasons that the user gave for excluding tokens, from the `exclude` annotation.

    The result is indexed by the position in the corpus of each excluded token's first word.
    """
    if EXCLUDE not in annotations.names:
        return Series(dtype=object)
    reasons = annotations.values(EXCLUDE).map(cell_text)
    return reasons[[reason.casefold() not in _NOT_EXCLUDED for reason in reasons]]


def _apply_sheet(
    word_table: WordTable,
    annotations: Annotations,
    tokens: Tokens,
    variants: Sequence[Variant],
    *,
    use_sheet_variants: bool,
    ignore_case: bool,
) -> Tokens:
    """Return the tokens with the corrections from the user's spreadsheet of tokens applied.

    Its exclusions always apply, and with `use_sheet_variants` so does its `variant` column. A token
    whose row was deleted from the spreadsheet is excluded, with a warning.
    """
    sheet_values = Series(dtype=object)
    if VARIANT in annotations.names:
        sheet_values = annotations.values(VARIANT)
    reasons = exclusion_reasons(annotations)
    table = tokens.table.set_index("place")
    changes = []

    if use_sheet_variants:
        indices = Series(_variant_indices(sheet_values, variants, ignore_case), sheet_values.index)
        unrecognised = indices.index[indices == NO_INDEX].difference(reasons.index)
        if len(unrecognised):
            location = word_table.word_locations(unrecognised[:1].to_numpy()).iloc[0]
            raise SociolectError(
                f'codes: the variant "{sheet_values[unrecognised[0]]}" in utterance '
                f'{location["utterance"]} of "{location["conversation"]}" is none of '
                f"{format_list(tokens.variants)}. Correct it, exclude the row, or add it to the "
                "variants."
            )
        indices = indices[indices != NO_INDEX]
        n_changed = int((indices != table[VARIANT].reindex(indices.index)).sum())
        if n_changed:
            changes.append(f"corrects or adds {format_count(n_changed, 'token')}")
        sheet_tokens = DataFrame({"stop": indices.index + 1, VARIANT: indices})
        added_tokens = sheet_tokens[~sheet_tokens.index.isin(table.index)]
        table = concat([table, added_tokens]).sort_index()
        table.loc[indices.index, VARIANT] = indices

    table[EXCLUDE] = reasons.reindex(table.index).astype(object)
    n_excluded = int(table[EXCLUDE].count())
    if n_excluded:
        changes.append(f"excludes {format_count(n_excluded, 'token')}")

    warnings = []
    deleted = table.index.difference(sheet_values.index.union(reasons.index))
    if len(deleted):
        table.loc[deleted, EXCLUDE] = _DELETED_ROW_REASON
        warnings.append(
            f"Your sheet has no variant for {len(deleted):,} of the {len(table):,} tokens, so they "
            f"are excluded. To count one, empty its “{EXCLUDE}” cell in the new sheet."
        )
    return Tokens(
        variants=tokens.variants,
        table=table.reset_index(names="place"),
        are_utterances=tokens.are_utterances,
        notes=[f"Your sheet {' and '.join(changes)}."] if changes else [],
        warnings=warnings,
    )


def build_token_rows(word_table: WordTable, tokens: Tokens) -> DataFrame:
    """Return a row for each token, with its location, its context on each side and its variant."""
    words = word_table.words
    starts = tokens.table["place"].to_numpy()
    stops = tokens.table["stop"].to_numpy()
    utterances = word_table.utterance_of_word[starts]
    starts_utterance = starts == word_table.utterance_starts[utterances]
    ends_utterance = stops == word_table.utterance_starts[utterances + 1]

    conversation_of_utterance = word_table.utterance_table["conversation"].to_numpy()
    conversations = conversation_of_utterance[utterances]
    first_utterances = conversation_of_utterance.searchsorted(conversations)
    stop_utterances = conversation_of_utterance.searchsorted(conversations, side="right")
    conversation_starts = word_table.utterance_starts[first_utterances].tolist()
    conversation_stops = word_table.utterance_starts[stop_utterances].tolist()

    left_contexts = []
    texts = []
    right_contexts = []
    for row, (start, stop) in enumerate(zip(starts.tolist(), stops.tolist(), strict=True)):
        left_contexts.append(word_table.left_context(conversation_starts[row], start))
        texts.append(" ".join(words[start : min(stop, start + CONTEXT_WORDS)]).lower())
        right_context = word_table.right_context(stop, conversation_stops[row])
        right_contexts.append(f"/ {right_context}" if ends_utterance[row] else right_context)

    next_indices = np.minimum(stops, len(words) - 1)
    words_before = Series([words[start - 1].lower() for start in starts], dtype=object)
    words_after = Series([words[index].lower() for index in next_indices], dtype=object)
    locations = concat([word_table.word_locations(starts), word_table.times(utterances)], axis=1)
    return locations.assign(
        left=left_contexts,
        word=texts,
        right=right_contexts,
        variant=np.array(tokens.variants, object)[tokens.table[VARIANT]],
        exclude=tokens.table[EXCLUDE],
        word_before=words_before.mask(starts_utterance),
        word_after=words_after.mask(ends_utterance),
    )
