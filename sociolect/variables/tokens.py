"""A variable's tokens: found in the talk or in an annotation, and corrected by a user's sheet."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Ints
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.tables import cell_text, column_name
from sociolect.corpora.word_table import CONTEXT_WORDS, NO_INDEX, WordTable
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.variables.patterns import (
    MOST_VARIANTS,
    Variant,
    Variants,
    find_tokens,
    never_occurs,
    read_variants,
)

VARIANT, EXCLUDE = "variant", "exclude"
_KEEP = ("", "no", "n", "0", "false", "keep")  # in a sheet's column of exclusions
_DELETED = "not in your sheet"


@dataclass(frozen=True)
class Tokens:
    """The tokens of a variable, in the order spoken.

    Attributes:
        variants: Their names.
        table: Each token's `place`, `stop`, `variant` as a number, and any reason to `exclude` it.
        of_utterances: Whether a token is a whole utterance, and not a word or a phrase.
        notes, warnings: What a user's sheet changed, and what it may have changed unawares.
    """

    variants: Sequence[str]
    table: DataFrame
    of_utterances: bool = False
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @property
    def used(self) -> DataFrame:
        """The tokens that aren't excluded."""
        return self.table[self.table[EXCLUDE].isna()]


def tokens_of(
    talk: WordTable,
    notes: Annotations,
    given: Variants | None,
    annotation: str | None,
    sheet: Collection[str],
) -> Tokens:
    """Find the tokens of some variants, or of an annotation's values.

    Args:
        talk: The corpus.
        notes: Its annotations, with any codes.
        given: The variants. With an annotation, they are its values, and by default all of them.
        annotation: The name of the annotation, if the variants aren't in the words.
        sheet: The codes' columns, if they are a sheet of tokens. Its corrections then hold.
    """
    if annotation is None:
        if given is None:
            raise SociolectError("name the variants, as --variants um uh, or an --annotation.")
        variants = read_variants(given)
        table, whole = find_tokens(talk, variants), False
    else:
        name = column_name(annotation)
        # A sheet that was written for this annotation has it as its variants.
        name = VARIANT if sheet and name not in notes.names else name
        variants, table = _annotated(talk, notes, name, given)
        whole = name in notes.utterance_columns
    names = [variant.name for variant in variants]
    tokens = Tokens(names, table.assign(**{EXCLUDE: None}), whole)
    if sheet:
        # If the variable is a code of the sheet's, the sheet's variants are another variable's.
        corrects = annotation is None or column_name(annotation) not in {*sheet} - {VARIANT}
        tokens = _corrected(talk, notes, tokens, variants, corrects, are_words=annotation is None)
    for number, variant in enumerate(variants):
        if number not in tokens.table[VARIANT].to_numpy():
            raise never_occurs(talk, variant)
        if number not in tokens.used[VARIANT].to_numpy():
            raise SociolectError(f"codes: every token of “{variant.name}” is excluded.")
    return tokens


def _annotated(
    talk: WordTable, notes: Annotations, name: str, chosen: Variants | None
) -> tuple[list[Variant], DataFrame]:
    """Find the variants among an annotation's values, and their tokens."""
    if name not in notes.names:
        available = format_list(notes.names, 20) or "none. Give your own with --codes"
        raise SociolectError(f'no annotation is named "{name}". The corpus has: {available}.')
    values = notes.values(name).map(cell_text)
    variants, numbers = variants_among(values, name, chosen)
    places = values.index.to_numpy()
    stops = (
        talk.utterance_starts[talk.utterance_of_word[places] + 1]
        if name in notes.utterance_columns
        else places + 1
    )
    table = DataFrame({"place": places, "stop": stops, VARIANT: numbers})
    return variants, table[numbers != NO_INDEX].reset_index(drop=True)


def variants_among(
    values: Series, name: str, chosen: Variants | None
) -> tuple[list[Variant], Ints]:
    """Read the variants of a code, by default from the commonest, and find each value's number."""
    levels = values.value_counts().index
    if chosen is None:
        if len(levels) > MOST_VARIANTS:
            raise SociolectError(
                f"{name} has {len(levels):,} values. Choose up to {MOST_VARIANTS} with --variants: "
                f"{format_list(levels, 20)}."
            )
        chosen = {level: [level] for level in levels}
    variants = _code_variants(chosen)
    numbers = _numbers(values, variants, ignore_case=False)
    for number, variant in enumerate(variants):
        if number not in numbers:
            raise SociolectError(
                f'variants: no {name} is "{variant.name}". There are: {format_list(levels, 20)}.'
            )
    return variants, numbers


def _code_variants(named: Variants) -> list[Variant]:
    """Read the variants of a code. Unlike those of words, two may differ in letter case alone."""
    each: list[Variants]
    if isinstance(named, Mapping):
        each = [{name: forms} for name, forms in named.items()]
    else:
        each = [named] if isinstance(named, str) else [str(text) for text in named]
    variants = [read_variants(text)[0] for text in each]
    names = [variant.name for variant in variants]
    if not 1 <= len(set(names)) == len(names) <= MOST_VARIANTS:
        raise SociolectError(
            f"variants: give 1 to {MOST_VARIANTS} with different names, not "
            f"{format_list(names, 20)}."
        )
    return variants


def _numbers(values: Series, variants: Sequence[Variant], ignore_case: bool) -> Ints:
    """Find which variant each value names, by its name or by one of its forms; or `NO_INDEX`."""

    def spelling(value: object) -> str:
        text = " ".join(cell_text(value).replace("’", "'").split())
        return text.casefold() if ignore_case else text

    number_of = {}
    for number, variant in enumerate(variants):
        number_of.update(dict.fromkeys(map(spelling, variant.forms), number))
    for number, variant in enumerate(variants):
        number_of[spelling(variant.name)] = number
    return np.array([number_of.get(spelling(value), NO_INDEX) for value in values], np.int64)


def exclusions(notes: Annotations) -> Series:
    """The reason for each token that a sheet excludes, by its place."""
    reasons = (
        notes.values(EXCLUDE).map(cell_text) if EXCLUDE in notes.names else Series(dtype=object)
    )
    return reasons[[reason.casefold() not in _KEEP for reason in reasons]]


def _corrected(
    talk: WordTable,
    notes: Annotations,
    tokens: Tokens,
    variants: Sequence[Variant],
    corrects: bool,
    are_words: bool,
) -> Tokens:
    """Apply a sheet. Its variants win, if it `corrects` them; a row that it lacks is excluded.

    Variants that `are_words` may be written in any letter case.
    """
    written = notes.values(VARIANT) if VARIANT in notes.names else Series(dtype=object)
    reasons = exclusions(notes)
    table, changes, warnings = tokens.table.set_index("place"), [], []
    if corrects:
        numbers = Series(_numbers(written, variants, ignore_case=are_words), written.index)
        if len(unknown := numbers.index[numbers == NO_INDEX].difference(reasons.index)):
            at = talk.word_locations(unknown[:1].to_numpy()).iloc[0]
            raise SociolectError(
                f'codes: the variant "{written[unknown[0]]}" in utterance {at["utterance"]} of '
                f'"{at["conversation"]}" is none of {format_list(tokens.variants)}. Correct it, '
                "exclude the row, or add it to the variants."
            )
        numbers = numbers[numbers != NO_INDEX]
        if changed := int((numbers != table[VARIANT].reindex(numbers.index)).sum()):
            changes.append(f"corrects or adds {format_count(changed, 'token')}")
        coded = DataFrame({"stop": numbers.index + 1, VARIANT: numbers})
        table = concat([table, coded[~coded.index.isin(table.index)]]).sort_index()
        table.loc[numbers.index, VARIANT] = numbers
    table[EXCLUDE] = reasons.reindex(table.index).astype(object)
    if excluded := int(table[EXCLUDE].count()):
        changes.append(f"excludes {format_count(excluded, 'token')}")
    if deleted := len(absent := table.index.difference(written.index.union(reasons.index))):
        table.loc[absent, EXCLUDE] = _DELETED
        warnings.append(
            f"Your sheet has no variant for {deleted:,} of the {len(table):,} tokens, so they are "
            f"excluded. To count one, empty its cell under {EXCLUDE} in the new sheet."
        )
    said = [f"Your sheet {' and '.join(changes)}."] if changes else []
    table = table.reset_index(names="place")
    return Tokens(tokens.variants, table, tokens.of_utterances, said, warnings)


def token_rows(talk: WordTable, tokens: Tokens) -> DataFrame:
    """A row for each token: where it is, the talk on each side, and its variant."""
    places, stops = (tokens.table[name].to_numpy() for name in ("place", "stop"))
    said = talk.utterance_of_word[places]
    conversation = talk.utterance_table["conversation"].to_numpy()
    firsts = talk.utterance_starts[conversation.searchsorted(conversation[said])].tolist()
    lasts = talk.utterance_starts[conversation.searchsorted(conversation[said], "right")].tolist()
    spans = list(zip(firsts, places.tolist(), stops.tolist(), lasts, strict=True))
    starts, ends = places == talk.utterance_starts[said], stops == talk.utterance_starts[said + 1]
    after = np.minimum(stops, len(talk.words) - 1)
    around = {
        "left": [talk.left_context(first, place) for first, place, _, _ in spans],
        "word": [
            " ".join(talk.words[a : min(b, a + CONTEXT_WORDS)]).lower() for _, a, b, _ in spans
        ],
        "right": [talk.right_context(stop, last) for _, _, stop, last in spans],
    }
    around["right"] = [
        f"/ {own}" if end else own for own, end in zip(around["right"], ends, strict=True)
    ]
    neighbours = {
        "word_before": Series([talk.words[n - 1].lower() for n in places], dtype=object).mask(
            starts
        ),
        "word_after": Series([talk.words[n].lower() for n in after], dtype=object).mask(ends),
    }
    return concat([talk.word_locations(places), talk.times(said)], axis=1).assign(
        **around,
        variant=np.array(tokens.variants, object)[tokens.table[VARIANT]],
        exclude=tokens.table[EXCLUDE],
        **neighbours,
    )
