"""List every switch with the words around it, and filter that list."""

import re
from collections.abc import Callable, Sequence
from itertools import permutations
from unicodedata import normalize

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.corpora.annotations import Annotations
from sociolect.corpora.conversation import TRANSLATION_FIELDS
from sociolect.corpora.languages import language_code
from sociolect.corpora.word_table import RoleAttributes, prefix_reserved_columns
from sociolect.errors import SociolectError, format_list
from sociolect.mixing.codes import FilterValues, as_list
from sociolect.mixing.tagged_words import SWITCH_KINDS, TaggedWordTable


def list_switches(
    word_table: TaggedWordTable, attributes: RoleAttributes, annotations: Annotations
) -> DataFrame:
    """Return a concordance table with a row for each code-switch.

    A row has the words on each side, the user's annotations, and the speaker's attributes.
    """
    words = word_table.unambiguous
    language = words["language"].to_numpy()
    previous_language = words["previous_language"].to_numpy()
    utterance = words["utterance"].to_numpy()
    rows = word_table.switch_rows()
    word_indices = words["word_index"].to_numpy()[rows]
    utterance_indices = utterance[rows]

    # The left context goes back to the start of the utterance with the word before the switch.
    context_starts = word_table.utterance_starts[utterance[rows - 1]]
    context_stops = word_table.utterance_starts[utterance_indices + 1]
    span_edges = np.append(np.flatnonzero(language != previous_language), len(words))
    span_stops = span_edges[span_edges.searchsorted(rows, "right")]
    next_utterance_rows = utterance.searchsorted(utterance_indices + 1)
    source_tags = word_table.language_tags(previous_language[rows])
    target_tags = word_table.language_tags(language[rows])

    table = word_table.word_locations(word_indices).assign(
        kind=np.array(SWITCH_KINDS, object)[words["kind"].to_numpy()[rows]],
        direction=source_tags + ">" + target_tags,
        left=list(map(word_table.left_context, context_starts, word_indices)),
        right=list(map(word_table.right_context, word_indices, context_stops)),
        word_before=[word_table.words[index - 1] for index in word_indices],
        word=[word_table.words[index] for index in word_indices],
        span=span_stops - rows,
        span_in_utterance=np.minimum(span_stops, next_utterance_rows) - rows,
        previous_speaker=word_table.people.to_numpy()[words["role"].to_numpy()[rows - 1]],
        **word_table.times(utterance_indices),
    )
    for field in TRANSLATION_FIELDS:
        texts = (getattr(word_table.utterances[index], field) for index in utterance_indices)
        table[field] = [text or None for text in texts]
    table = annotations.add_to_table(table, annotations.for_words(word_indices))
    attribute_table = attributes.for_utterances(word_table, utterance_indices)
    return concat([table, prefix_reserved_columns(attribute_table, table)], axis=1)


def filter_switches(
    switches: DataFrame,
    *,
    all_speakers: Sequence[str],
    languages: Sequence[str],
    word: FilterValues,
    speaker: FilterValues,
    kind: FilterValues,
    direction: FilterValues,
) -> DataFrame:
    """Return the switches that meet every filter that is given, as in `Description.concordance`.

    Raises:
        SociolectError: If a speaker, a kind or a direction is not one of the corpus's.
    """
    is_match = Series(True, index=switches.index)
    if word:
        words = set(map(_normalize_text, as_list(word)))
        is_match &= switches[["word_before", "word"]].map(_normalize_text).isin(words).any(axis=1)
    if speaker:
        speakers = _resolve_names("speaker", speaker, all_speakers, _is_same_speaker)
        is_match &= switches["speaker"].isin(speakers)
    if kind:
        kinds = _resolve_names("kind", kind, SWITCH_KINDS, _is_same_text)
        is_match &= switches["kind"].isin(kinds)
    if direction:
        all_directions = [f"{source}>{target}" for source, target in permutations(languages, 2)]
        directions = _resolve_names("direction", direction, all_directions, _is_same_direction)
        is_match &= switches["direction"].isin(directions)
    return switches[is_match]


def _resolve_names(
    column: str, names: FilterValues, values: Sequence[str], is_same: Callable[[str, str], bool]
) -> list[str]:
    """Return those of `values` that match a name that the user typed, as judged by `is_same`.

    If a name matches none, raise an error that calls the values by the name `column`.
    """
    resolved = []
    for name in as_list(names):
        matches = [value for value in values if is_same(name, value)]
        if not matches:
            raise SociolectError(f'no {column} is "{name}". There are: {format_list(values)}.')
        resolved += matches
    return resolved


def _is_same_text(name: str, value: str) -> bool:
    return _normalize_text(name) == _normalize_text(value)


def _is_same_speaker(name: str, person: str) -> bool:
    """Return whether a name is a person's id, as `sastre1/MAR`, or their code, as `MAR`."""
    code = person.rpartition("/")[2]
    return _is_same_text(name, person) or _is_same_text(name, code)


def _is_same_direction(name: str, direction: str) -> bool:
    return _direction_languages(name) == _direction_languages(direction)


def _normalize_text(text: str) -> str:
    """Remove differences of letter case, Unicode form, apostrophes and surrounding space."""
    return normalize("NFKC", text).replace("’", "'").strip().casefold()


def _direction_languages(direction: str) -> list[str]:
    """Return the language codes of a direction such as `eng-spa` or `English to Spanish`."""
    parts = re.findall(r"[^\W_]+", direction.casefold())
    if len(parts) > 2:  # In two parts, "to" would be a language's code.
        parts = [part for part in parts if part != "to"]
    return [language_code(part) for part in parts]
