"""Every switch with the words around it, and a way to pick some of them."""

import re
from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.corpora.conversation import RENDERINGS
from sociolect.corpora.languages import language_code
from sociolect.errors import SociolectError, listed
from sociolect.mixing.talk import KINDS, NONE, Attributes, Talk, renamed

CONTEXT = 12  # words on each side

Wanted = str | Sequence[str] | None


def switches(talk: Talk, attributes: Attributes) -> DataFrame:
    """A row for each switch, with the attributes of whoever makes it."""
    place, utterance, role, language, previous, kind = talk.clear.to_numpy().T
    starts = np.flatnonzero(language != previous)
    ends = np.append(starts[1:], len(place))
    at, ends = starts[kind[starts] != NONE], ends[kind[starts] != NONE]
    first = np.append(talk.said["first"].to_numpy(), len(talk.words))
    said = [talk.utterances[number] for number in utterance[at]]
    people, names = talk.roles["speaker"].to_numpy(), np.array(talk.languages, object)
    sides = zip(first[utterance[at - 1]], place[at], first[utterance[at] + 1], strict=True)
    left, right = zip(*(_sides(talk, *one) for one in sides), strict=True) if said else ((), ())
    table = DataFrame(
        {
            "conversation": talk.roles["conversation"].to_numpy()[role[at]],
            "utterance": [one.number for one in said],
            "position": place[at] - first[utterance[at]] + 1,
            "speaker": people[role[at]],
            "kind": np.array(KINDS)[kind[at]],
            "direction": names[previous[at]] + ">" + names[language[at]],
            "left": left,
            "right": right,
            "word_before": [talk.words[word - 1] for word in place[at]],
            "word": [talk.words[word] for word in place[at]],
            "span": ends - at,
            "span_in_utterance": np.minimum(ends, utterance.searchsorted(utterance[at] + 1)) - at,
            "previous_speaker": people[role[at - 1]],
            **{name: [getattr(one, name) for one in said] for name in ("start", "end")},
            **{name: [getattr(one, name) or None for one in said] for name in RENDERINGS},
        }
    ).astype({"start": float, "end": float})
    facts = renamed(attributes.table, table).iloc[role[at]]
    return concat([table, facts.reset_index(drop=True)], axis=1)


def _sides(talk: Talk, start: int, switch: int, stop: int) -> tuple[str, str]:
    """The words before a switch and from it. A slash stands where an utterance ends."""
    shown = max(start, switch - CONTEXT)
    left = talk.words[shown:switch]
    if talk.utterance[shown] != talk.utterance[switch]:
        ends = np.diff(talk.utterance[shown : switch + 1])
        left = [f"{word} /" if end else word for word, end in zip(left, ends, strict=True)]
    right = talk.words[switch : min(stop, switch + CONTEXT)]
    if shown > start:
        left.insert(0, "…")
    if switch + CONTEXT < stop:
        right.append("…")
    return " ".join(left), " ".join(right)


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
        words = set(map(_folded, _listed(word)))
        keep &= table[["word_before", "word"]].map(_folded).isin(words).any(axis=1)
    for column, wanted, known, spellings in (
        ("speaker", speaker, speakers, lambda name: (name, name.rpartition("/")[2])),
        ("kind", kind, KINDS, lambda name: (name,)),
        ("direction", direction, directions, lambda name: (name,)),
    ):
        if wanted:
            keep &= table[column].isin(_matches(column, _listed(wanted), known, spellings))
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
            raise SociolectError(f'no {column} is "{name}". There are: {listed(known)}.')
        found += own
    return found


def _listed(wanted: str | Sequence[str]) -> Sequence[str]:
    return [wanted] if isinstance(wanted, str) else wanted


def _folded(text: str) -> str:
    return normalize("NFKC", text).replace("’", "'").strip().casefold()


def _direction(text: str) -> str:
    """One spelling for `eng>spa`, `eng-spa` and `English to Spanish`."""
    parts = re.findall(r"[^\W_]+", text.casefold())
    return " ".join(language_code(part) for part in parts if part != "to" or len(parts) < 3)
