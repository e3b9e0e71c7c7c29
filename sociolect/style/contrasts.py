"""The listener contrast: do the same speakers use other words with other kinds of listener?"""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.sparse import csc_array, csr_array, diags_array

from sociolect.arrays import Floats, Ints, Mask, distinct
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.pairs import pairs
from sociolect.corpora.reading import stream_corpus
from sociolect.corpora.tables import column_name
from sociolect.corpora.values import is_quantity, read_numbers
from sociolect.corpora.words import bare
from sociolect.errors import SociolectError, counted, listed
from sociolect.statistics import FEWEST_PEOPLE, LEVEL
from sociolect.statistics.contrast import Contrast, FixedEffects, contrast
from sociolect.style.replies import Replies, within_budget
from sociolect.style.settings import PairSettings

log = logging.getLogger(__name__)

_MOST_ROWS = 100_000  # for one value of the speaker; a larger corpus gives a sample of speakers
_USED_BY = 0.05  # of the rows, for a word to be a feature
_FEWEST_WORDS, _FEWEST_USES = 100, 20  # if rows are so short that fewer words reach that share
_FEWEST_LISTENERS = 5  # of each of two values
_AT_ONCE = 50_000  # replies
MAX_LEVELS = 2000  # of all the controls together


class _Meetings(NamedTuple):
    """Each speaker's words to one listener in one conversation.

    Attributes:
        pairs: For each row, one of its pairs, which has its people, values and controls.
        words: The words that are features.
        counts: How often each row has each of them.
        lengths: How many words each row has in all.
    """

    pairs: Ints
    words: list[str]
    counts: csr_array
    lengths: Floats


class ContrastWord(TypedDict):
    """A word, the listeners that it goes with, its uses per thousand words, and its tests."""

    word: str
    towards: str
    rates: dict[str, float]
    others: float
    z: float
    q: float
    q_uncontrolled: float


class ListenerContrast(TypedDict):
    """The contrast for one value of the speaker. docs/styles.md defines each key."""

    p: float | None
    p_uncontrolled: float | None
    p_one_direction: float | None
    ratio: float | None
    ratio_uncontrolled: float | None
    ratio_one_direction: float | None
    design: str
    speakers: int
    listeners: int
    conversations: int
    no_power: str | None
    words: list[ContrastWord]


def listener_contrasts(
    replies: Replies, controls: Sequence[Ints | Floats], permutations: int
) -> dict[str, ListenerContrast]:
    """For each value of the speaker's attribute, the results that docs/styles.md lists."""
    usable = replies.evidence.without_copies(replies.rows())
    usable = usable[replies.length[usable] > 0]
    return {
        name: _for_speakers(
            replies, usable[replies.speaker_value[usable] == value], name, controls, permutations
        )
        for value, name in enumerate(replies.values)
    }


def _for_speakers(
    replies: Replies, pairs: Ints, name: str, controls: Sequence[Ints | Floats], permutations: int
) -> ListenerContrast:
    random = replies.random("contrast", name)
    varied = _speakers_who_vary(replies, pairs)
    speakers = len(np.unique(replies.speaker[pairs]))
    within = len(varied) >= min(FEWEST_PEOPLE, max(speakers / 2, 1))
    if not within:
        pairs = _one_listener_each(replies, _one_direction(replies, pairs, random), random)
    rows = _rows(replies, _sampled(replies, pairs, random))
    at = rows.pairs
    cache_rows = replies.cache_row[at]
    speaker, listener, value = replies.speaker[at], replies.listener[at], replies.listener_value[at]
    groups = speaker if within else np.zeros_like(speaker)
    features = csc_array((diags_array(1 / np.maximum(rows.lengths, 1)) @ rows.counts).sqrt())

    def test(held: Sequence[Ints | Floats], keep: Ints) -> Contrast | None:
        if not len(keep):
            return None
        effects = FixedEffects(groups[keep], [column[cache_rows[keep]] for column in held])
        dealer = replies.random("permutations", name)
        return contrast(features[keep], listener[keep], value[keep], effects, permutations, dealer)

    every = np.arange(len(at))
    plain = test((), every)
    found = test(controls, every) if controls else plain
    alone = np.flatnonzero(np.isin(at, _one_direction(replies, at, random)))
    check = test(controls, alone) if len(alone) < len(at) else found
    compared = np.isin(speaker, varied) if within else np.ones(len(at), bool)
    listeners = distinct(value[compared], listener[compared], len(replies.values))
    return {
        "p": found.p if found else None,
        "p_uncontrolled": plain.p if plain else None,
        "p_one_direction": check.p if check else None,
        "ratio": _ratio(found),
        "ratio_uncontrolled": _ratio(plain),
        "ratio_one_direction": _ratio(check),
        "design": "within speakers" if within else "between speakers",
        "speakers": len(np.unique(speaker)),
        "listeners": len(np.unique(listener)),
        "conversations": len(np.unique(replies.conversation[at])),
        "no_power": _lack_of_power(
            len(np.unique(speaker[compared])), listeners, found, plain, permutations
        ),
        "words": _words(rows, value, replies.values, found, plain),
    }


def _speakers_who_vary(replies: Replies, pairs: Ints) -> Ints:
    """The speakers who have listeners of more than one value."""
    return np.flatnonzero(distinct(replies.speaker[pairs], replies.listener_value[pairs]) > 1)


def _one_direction(replies: Replies, pairs: Ints, random: np.random.Generator) -> Ints:
    """The pairs of one speaker in each conversation. Two would share what they talk about."""
    return _of_one(replies.conversation, replies.speaker, pairs, random)


def _one_listener_each(replies: Replies, pairs: Ints, random: np.random.Generator) -> Ints:
    """Each speaker's pairs with one listener, so that her habits are permuted with that one."""
    return _of_one(replies.speaker, replies.listener, pairs, random)


def _of_one(group: Ints, member: Ints, pairs: Ints, random: np.random.Generator) -> Ints:
    """In each group, the pairs of one member, who is chosen at random."""
    shuffled = random.permutation(pairs)
    chosen = np.zeros(group.max() + 1, member.dtype)
    chosen[group[shuffled]] = member[shuffled]
    kept: Ints = pairs[member[pairs] == chosen[group[pairs]]]
    return kept


def _row_numbers(replies: Replies, pairs: Ints) -> tuple[Ints, Ints]:
    """The place of each row's first pair, and each pair's row."""
    keys = replies.speaker[pairs].astype(np.int64) << 32 | replies.listener[pairs]
    keys = np.unique(keys, return_inverse=True)[1] << 32 | replies.conversation[pairs]
    _, first, row = np.unique(keys, return_index=True, return_inverse=True)
    return first, row


def _sampled(replies: Replies, pairs: Ints, random: np.random.Generator) -> Ints:
    first, row = _row_numbers(replies, pairs)
    kept: Ints = pairs[within_budget(replies.speaker[pairs[first]], _MOST_ROWS, random)[row]]
    return kept


def _rows(replies: Replies, pairs: Ints) -> _Meetings:
    first, row = _row_numbers(replies, pairs)
    places: dict[str, int] = {}
    parts = []
    for start in range(0, len(pairs), _AT_ONCE):
        texts = [text.split() for text in replies.text(pairs[start : start + _AT_ONCE])]
        columns = [places.setdefault(word, len(places)) for text in texts for word in text]
        rows = np.repeat(row[start : start + _AT_ONCE], list(map(len, texts)))
        parts.append(csr_array((np.ones(len(rows)), (rows, columns)), (len(first), len(places))))
    counts = csr_array((len(first), len(places)))
    for part in parts:
        part.resize(counts.shape)
        counts += part
    posted = bool(len(pairs)) and replies.digest[pairs[0]] != 0
    punctuation = posted if replies.settings.punctuation is None else replies.settings.punctuation
    is_word = np.array([punctuation or bool(bare(word)) for word in places], bool)
    uses = (counts > 0).sum(axis=0) * is_word
    commonest = np.sort(uses)[::-1][:_FEWEST_WORDS].min(initial=len(first))
    least = max(min(_USED_BY * len(first), max(commonest, _FEWEST_USES)), 1)
    chosen = np.flatnonzero(uses >= least)
    words = list(places)
    return _Meetings(
        pairs[first],
        [words[n] for n in chosen.tolist()],
        counts[:, chosen],
        counts @ is_word.astype(float),
    )


def _ratio(found: Contrast | None) -> float | None:
    return found.statistic / found.null_mean if found and found.null_mean else None


def _lack_of_power(
    speakers: int,
    listeners: Ints,
    found: Contrast | None,
    plain: Contrast | None,
    permutations: int,
) -> str | None:
    """Why the test could hardly have found an effect; None if it could."""
    if (fewer := int(np.sort(listeners)[-2])) < _FEWEST_LISTENERS:
        few = counted(fewer, "listener")
        return f"it can compare only {few} of one kind, where it takes {_FEWEST_LISTENERS}"
    if speakers < FEWEST_PEOPLE:
        return f"it can compare only {counted(speakers, 'speaker')}, where it takes {FEWEST_PEOPLE}"
    if not found:
        return "the controls leave nothing to compare" if plain else "no common word varies"
    if (1 + permutations) * LEVEL < len(listeners):
        return f"{permutations} permutations are too few"
    return None


def _words(
    rows: _Meetings,
    value: Ints,
    names: Sequence[str],
    found: Contrast | None,
    plain: Contrast | None,
) -> list[ContrastWord]:
    """Each word's direction, its rates per thousand words, and its z and q; the clearest first."""
    if not (found and plain):
        return []

    def rate(heard: Mask) -> Floats:
        uses: Floats = rows.counts.T @ heard
        return 1000 * uses / max(float(rows.lengths[heard].sum()), 1)

    rates = {own: rate(value == own) for own in np.unique(value).tolist()}
    others = {own: rate(value != own) for own in rates}
    return [
        {
            "word": rows.words[n],
            "towards": names[found.towards[n]],
            "rates": {names[own]: float(each[n]) for own, each in rates.items()},
            "others": float(others[int(found.towards[n])][n]),
            "z": float(found.z[n]),
            "q": float(found.q[n]),
            "q_uncontrolled": float(plain.q[n]),
        }
        for n in np.argsort(-found.z, kind="stable").tolist()
    ]


def read_controls(
    settings: PairSettings, given: Sequence[str]
) -> tuple[list[Ints | Floats], list[str]]:
    """Columns for `FixedEffects`, with an entry for each pair in the cache, and any warnings.

    A quantity has a linear effect, and any other control has one for each value. An unknown value
    counts as one more.
    """
    names = list(dict.fromkeys(map(_name, given)))
    if settings.attribute in (name.removeprefix("listener_") for name in names):
        raise SociolectError(
            f"controls: {settings.attribute} is what the contrast tests. Remove it."
        )
    columns: list[Ints | Floats] = []
    warnings, levels = [], 0
    for name, (written, places) in (_read(settings, names) if names else {}).items():
        if (unknown := places == 0).mean() > 0.05:
            warnings.append(
                f"The control {name} is unknown for {unknown.mean():.0%} of the replies, so it is "
                "held fixed only in part."
            )
        read = read_numbers(name, written) if is_quantity(name, written) else {}
        numbers = np.array([read.get(value, np.nan) for value in written])[places]
        if read and np.isnan(numbers).mean() - unknown.mean() < 0.5:
            columns.append(np.nan_to_num(numbers, nan=float(np.nanmean(numbers))))
            columns.append(np.where(np.isnan(numbers), places, -1))
        else:
            columns.append(places)
        if (levels := levels + len(np.unique(columns[-1]))) > MAX_LEVELS:
            problem = f"with {name}, they have {levels:,} values, and the most is {MAX_LEVELS:,}"
            raise SociolectError(f"controls: {problem}. Group its values.")
    return columns, warnings


def _name(written: str) -> str:
    name = column_name(written.replace(".", "_"))
    return {"sex": "gender", "listener_sex": "listener_gender"}.get(name, name)


def _read(settings: PairSettings, names: Sequence[str]) -> dict[str, tuple[list[str], Ints]]:
    """For each control, its values from the unknown one, and each pair's place among them."""
    values = {name: defaultdict(count(1).__next__, {"": 0}) for name in names}
    places: dict[str, list[int]] = {name: [] for name in names}
    known: set[str] = set()
    for talk in stream_corpus(settings.corpus, settings.speakers, settings.afresh()):
        for pair in pairs(talk, settings.attribute, settings.turns, Counter()):
            known.update(talk.attributes, pair.listener.attributes)
            for name in names:
                places[name].append(values[name][_value(name, talk, pair.listener).casefold()])
    if absent := [name for name in names if len(values[name]) == 1]:
        raise SociolectError(
            f'controls: no conversation or listener has "{absent[0]}". They have: '
            f"{listed(sorted(known), 20)}. A table in data.conversations adds more."
        )
    return {name: (list(values[name]), np.array(places[name])) for name in names}


def _value(name: str, talk: Conversation, listener: Speaker) -> str:
    theirs: Mapping[str, str] = listener.attributes
    return (
        talk.attributes.get(name)
        or theirs.get(name)
        or theirs.get(name.removeprefix("listener_"), "")
    )
