"""Every switch with the words around it, and a way to pick some of them."""

import re
from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.corpora.annotations import Annotations
from sociolect.corpora.conversation import TRANSLATION_FIELDS
from sociolect.corpora.languages import language_code
from sociolect.corpora.word_table import RoleAttributes, prefix_reserved_columns
from sociolect.errors import SociolectError, format_list
from sociolect.mixing.coded import Wanted, as_list
from sociolect.mixing.talk import KINDS, TaggedTalk


def switches(talk: TaggedTalk, attributes: RoleAttributes, annotations: Annotations) -> DataFrame:
    """A row for each switch, with its codes and the attributes of whoever makes it."""
    place, utterance, role, language, previous, kind = talk.clear.to_numpy().T
    at, names = talk.switches(), np.array(talk.languages, object)
    changes = np.append(np.flatnonzero(language != previous), len(place))
    ends = changes[changes.searchsorted(at, "right")]
    places, said = place[at], utterance[at]
    sides = list(
        zip(
            talk.utterance_starts[utterance[at - 1]],
            places,
            talk.utterance_starts[said + 1],
            strict=True,
        )
    )
    table = talk.word_locations(places).assign(
        kind=np.array(KINDS, object)[kind[at]],
        direction=names[previous[at]] + ">" + names[language[at]],
        left=[talk.left_context(start, switch) for start, switch, _ in sides],
        right=[talk.right_context(switch, stop) for _, switch, stop in sides],
        word_before=[talk.words[word - 1] for word in places],
        word=[talk.words[word] for word in places],
        span=ends - at,
        span_in_utterance=np.minimum(ends, utterance.searchsorted(said + 1)) - at,
        previous_speaker=talk.people.to_numpy()[role[at - 1]],
        **talk.times(said),
        **{
            name: [getattr(talk.utterances[n], name) or None for n in said]
            for name in TRANSLATION_FIELDS
        },
    )
    table = annotations.add_to_table(table, annotations.for_words(places))
    return concat(
        [table, prefix_reserved_columns(attributes.for_utterances(talk, said), table)], axis=1
    )


def choose(
    table: DataFrame,
    speakers: Sequence[str],
    languages: Sequence[str],
    word: Wanted,
    speaker: Wanted,
    kind: Wanted,
    direction: Wanted,
) -> DataFrame:
    """The switches that meet every filter. A name that the corpus can't have is an error."""
    directions = [f"{a}>{b}" for a in languages for b in languages if a != b]
    keep = Series(True, index=table.index)
    if word:
        words = set(map(_folded, as_list(word)))
        keep &= table[["word_before", "word"]].map(_folded).isin(words).any(axis=1)
    for column, wanted, known, spellings in (
        ("speaker", speaker, speakers, lambda name: (name, name.rpartition("/")[2])),
        ("kind", kind, KINDS, lambda name: (name,)),
        ("direction", direction, directions, lambda name: (name,)),
    ):
        if wanted:
            keep &= table[column].isin(_matches(column, as_list(wanted), known, spellings))
    return table[keep]


def _matches(
    column: str,
    wanted: Sequence[str],
    known: Sequence[str],
    spellings: Callable[[str], Sequence[str]],
) -> list[str]:
    key = _direction if column == "direction" else _folded
    found = []
    for name in wanted:
        if not (own := [one for one in known if key(name) in map(key, spellings(one))]):
            raise SociolectError(f'no {column} is "{name}". There are: {format_list(known)}.')
        found += own
    return found


def _folded(text: str) -> str:
    return normalize("NFKC", text).replace("’", "'").strip().casefold()


def _direction(text: str) -> str:
    """One spelling for `eng>spa`, `eng-spa` and `English to Spanish`."""
    parts = re.findall(r"[^\W_]+", text.casefold())
    return " ".join(language_code(part) for part in parts if part != "to" or len(parts) < 3)
