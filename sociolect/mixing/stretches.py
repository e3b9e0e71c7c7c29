"""Tabulate what is switched: stretches of another language, single words, and parts of speech."""

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Ints
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE, POS
from sociolect.corpora.word_table import RoleAttributes, prefix_reserved_columns
from sociolect.mixing.tagged_words import TaggedWordTable


def list_stretches(
    word_table: TaggedWordTable, attributes: RoleAttributes, annotations: Annotations
) -> DataFrame:
    """Return a row for each stretch: a run of words outside its utterance's main language.

    A row has the stretch's context, the user's annotations, and the speaker's attributes.
    """
    stretches = word_table.find_stretches()
    word_indices = word_table.unambiguous["word_index"].to_numpy()
    starts = word_indices[stretches["first_row"]]
    stops = word_indices[stretches["first_row"] + stretches["length"] - 1] + 1
    bounds = list(zip(starts, stops, strict=True))
    utterance_indices = word_table.utterance_of_word[starts]
    utterance_starts = word_table.utterance_starts[utterance_indices]
    utterance_stops = word_table.utterance_starts[utterance_indices + 1]
    edges = [stretches["opens_utterance"], stretches["closes_utterance"]]
    pos_tags = []
    if POS in annotations.word_columns:
        pos_tags = annotations.word_columns[POS].fillna("_").tolist()

    table = word_table.word_locations(starts)
    table.insert(table.columns.get_loc("speaker"), "person", table["speaker"])
    table = table.assign(
        host=word_table.language_tags(word_table.host_language[utterance_indices]),
        language=word_table.language_tags(word_table.word_language[starts]),
        length=stretches["length"],
        place=np.select(edges, ["first", "last"], "inner").astype(object),
        left=list(map(word_table.left_context, utterance_starts, starts)),
        words=[" ".join(word_table.words[start:stop]) for start, stop in bounds],
        right=list(map(word_table.right_context, stops, utterance_stops)),
        word=[word_table.words[start] for start in starts],
        pos=[" ".join(pos_tags[start:stop]) or None for start, stop in bounds],
    )
    first_word_annotations = annotations.for_words(starts)
    for column in (AFTER_PAUSE, AFTER_RETRACE):
        if column in first_word_annotations:
            table[column] = first_word_annotations[column].eq("yes").astype(int)
        else:
            table[column] = np.nan
    table = concat([table, word_table.times(utterance_indices)], axis=1)
    table = annotations.add_to_table(table, first_word_annotations)
    attribute_table = attributes.for_utterances(word_table, utterance_indices)
    return concat([table, prefix_reserved_columns(attribute_table, table)], axis=1)


def count_word_types(
    word_table: TaggedWordTable, word_indices: Ints, by_language: bool = False
) -> DataFrame:
    """Return a frequency table of the word types at `word_indices`, commonest first.

    `uses` counts a type's tokens, and `people` its speakers. With `by_language`, a spelling has a
    row for each language that it is tagged with.
    """
    type_ids, types = word_table.word_types(word_indices)
    keys = [Series(types[type_ids], name="word")]
    if by_language:
        languages = word_table.language_tags(word_table.word_language[word_indices])
        keys.append(Series(languages, name="language"))
    roles = word_table.utterance_roles(word_table.utterance_of_word[word_indices])
    people = Series(word_table.people.to_numpy()[roles])
    table = people.groupby(keys).agg(uses="size", people="nunique").reset_index()
    return table.sort_values("uses", ascending=False, kind="stable", ignore_index=True)


def list_mixed_words(word_table: TaggedWordTable, annotations: Annotations) -> DataFrame:
    """Return a row for each use of a word with parts in two languages, with that word's totals."""
    word_indices = word_table.mixed_word_indices()
    utterance_indices = word_table.utterance_of_word[word_indices]
    utterance_starts = word_table.utterance_starts[utterance_indices]
    utterance_stops = word_table.utterance_starts[utterance_indices + 1]
    word_annotations = annotations.for_words(word_indices)
    table = word_table.word_locations(word_indices).assign(
        host=word_table.language_tags(word_table.host_language[utterance_indices]),
        left=list(map(word_table.left_context, utterance_starts, word_indices)),
        word=[word_table.words[index] for index in word_indices],
        right=list(map(word_table.right_context, word_indices + 1, utterance_stops)),
        pos=word_annotations.get(POS),
    )
    type_ids, _ = word_table.word_types(word_indices)
    speakers_by_type = table["speaker"].groupby(type_ids)
    table = table.assign(
        uses=speakers_by_type.transform("size"), people=speakers_by_type.transform("nunique")
    )
    table = concat([table, word_table.times(utterance_indices)], axis=1)
    return annotations.add_to_table(table, word_annotations)


def count_parts_of_speech(word_table: TaggedWordTable, annotations: Annotations) -> DataFrame:
    """Return a table of each part of speech's count and share among switched words, and overall.

    Its columns are `lone` (single words of another language), `mixed` (words with parts in two),
    `single` (those two together), `longer` (words of longer switched runs), and `all` words that
    have a language.
    """
    words = word_table.unambiguous[word_table.is_selected_unambiguous]
    unambiguous_words = words["word_index"].to_numpy()
    is_outside_host = words["language"].to_numpy() != word_table.host_language[words["utterance"]]
    lone_items = word_table.lone_item_indices()
    mixed_words = word_table.mixed_word_indices()
    indices_by_kind = {
        "lone": lone_items,
        "mixed": mixed_words,
        "single": np.append(lone_items, mixed_words),
        "longer": np.setdiff1d(unambiguous_words[is_outside_host], lone_items),
        "all": np.append(unambiguous_words, mixed_words),
    }
    tags = annotations.word_columns.get(POS, Series(dtype=object))
    counts = DataFrame(
        {kind: tags.reindex(indices).value_counts() for kind, indices in indices_by_kind.items()}
    )
    counts = counts.fillna(0).astype(int).sort_values(["single", "all"], ascending=False)
    shares = (counts / counts.sum()).add_prefix("share_")
    return concat([counts, shares], axis=1).reset_index(names=POS)
