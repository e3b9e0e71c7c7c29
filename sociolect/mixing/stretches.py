"""What is switched: stretches of another language, lone items, and their parts of speech."""

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Ints
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE, POS
from sociolect.corpora.word_table import RoleAttributes, prefix_reserved_columns
from sociolect.mixing.talk import TaggedTalk


def stretches(talk: TaggedTalk, attributes: RoleAttributes, annotations: Annotations) -> DataFrame:
    """A row for each stretch, with its codes and the attributes of whoever says it."""
    runs, names = talk.stretches(), np.array(talk.languages, object)
    places = talk.clear["place"].to_numpy()
    starts, stops = places[runs["start"]], places[runs["start"] + runs["length"] - 1] + 1
    said, notes = talk.utterance_of_word[starts], annotations.for_words(starts)
    tags = (
        annotations.word_columns[POS].fillna("_").tolist()
        if POS in annotations.word_columns
        else []
    )
    spans = list(
        zip(
            talk.utterance_starts[said], starts, stops, talk.utterance_starts[said + 1], strict=True
        )
    )
    table = talk.word_locations(starts)
    table.insert(3, "person", table["speaker"])
    table = table.assign(
        host=names[talk.host[said]],
        language=names[talk.language[starts]],
        length=runs["length"],
        place=np.select([runs["first"], runs["last"]], ["first", "last"], "inner").astype(object),
        left=[talk.left_context(first, start) for first, start, _, _ in spans],
        words=[" ".join(talk.words[start:stop]) for _, start, stop, _ in spans],
        right=[talk.right_context(stop, last) for _, _, stop, last in spans],
        word=[talk.words[start] for start in starts],
        pos=[" ".join(tags[start:stop]) or None for _, start, stop, _ in spans],
        **{
            name: notes[name].eq("yes").astype(int) if name in notes else np.nan
            for name in (AFTER_PAUSE, AFTER_RETRACE)
        },
    )
    table = annotations.add_to_table(concat([table, talk.times(said)], axis=1), notes)
    return concat(
        [table, prefix_reserved_columns(attributes.for_utterances(talk, said), table)], axis=1
    )


def word_counts(talk: TaggedTalk, places: Ints, by_language: bool = False) -> DataFrame:
    """Each word at some places, with its uses and the people who use it, from the commonest."""
    numbers, words = talk.word_types(places)
    uses = DataFrame({"word": words[numbers]})
    if by_language:
        uses["language"] = np.array(talk.languages, object)[talk.language[places]]
    people = talk.people.to_numpy()[
        talk.utterance_table["role"].to_numpy()[talk.utterance_of_word[places]]
    ]
    table = Series(people).groupby([own for _, own in uses.items()]).agg(["size", "nunique"])
    table = table.set_axis(["uses", "people"], axis=1).reset_index()
    return table.sort_values("uses", ascending=False, kind="stable", ignore_index=True)


def mixed_words(talk: TaggedTalk, annotations: Annotations) -> DataFrame:
    """List each use of a word that is mixed inside, with that word's uses and people in all."""
    places = talk.mixed_words()
    utterances = talk.utterance_of_word[places]
    spans = list(
        zip(
            talk.utterance_starts[utterances],
            places,
            talk.utterance_starts[utterances + 1],
            strict=True,
        )
    )
    hosts = talk.host[utterances]
    values = annotations.for_words(places)
    table = talk.word_locations(places).assign(
        host=np.array([*talk.languages, None], object)[hosts],
        left=[talk.left_context(first, place) for first, place, _ in spans],
        word=[talk.words[place] for place in places],
        right=[talk.right_context(place + 1, last) for _, place, last in spans],
        pos=values.get(POS),
    )
    same_word = table["speaker"].groupby(talk.word_types(places)[0])
    table = table.assign(uses=same_word.transform("size"), people=same_word.transform("nunique"))
    return annotations.add_to_table(concat([table, talk.times(utterances)], axis=1), values)


def parts_of_speech(talk: TaggedTalk, annotations: Annotations) -> DataFrame:
    """Count each part of speech among each kind of inserted word, and among all with a language.

    The `single` words are the lone items and the words that are mixed inside, together.
    """
    words = talk.clear[talk.is_chosen_clear]
    clear = words["place"].to_numpy()
    is_outside_host = words["language"].to_numpy() != talk.host[words["utterance"]]
    lone = talk.lone_items()
    mixed = talk.mixed_words()
    kinds = {
        "lone": lone,
        "mixed": mixed,
        "single": np.append(lone, mixed),
        "longer": np.setdiff1d(clear[is_outside_host], lone),
        "all": np.append(clear, mixed),
    }
    tags = annotations.word_columns.get(POS, Series(dtype=object))
    counts = DataFrame(
        {kind: tags.reindex(places).value_counts() for kind, places in kinds.items()}
    )
    counts = counts.fillna(0).astype(int).sort_values(["single", "all"], ascending=False)
    table = concat([counts, (counts / counts.sum()).add_prefix("share_")], axis=1)
    return table.reset_index(names=POS)
