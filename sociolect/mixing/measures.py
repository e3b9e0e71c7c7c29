"""How much is mixed: in a corpus, a conversation, a speaker's talk, or a group's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Floats, Ints
from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.corpora.word_table import NO_INDEX, RoleAttributes, prefix_reserved_columns
from sociolect.mixing.talk import KINDS, TaggedTalk
from sociolect.results.level_order import in_reading_order

_MOST_GROUPS = 100  # an attribute with more values, such as a name, has no table


def m_index(shares: Floats) -> Floats:
    """0 for one language, to 1 for equal shares of all. `shares` is (rows, languages)."""
    squares = (shares**2).sum(axis=1)
    return np.asarray((1 - squares) / ((shares.shape[1] - 1) * squares))


def entropy(shares: Floats) -> Floats:
    """The bits that it takes to name a word's language. `shares` is (rows, languages)."""
    return np.asarray((shares * np.log2(1 / np.where(shares > 0, shares, 1))).sum(axis=1))


def burstiness(spans: Floats, words: Floats, squares: Floats) -> Floats:
    """-1 for spans of one length, towards 1 for switches in bursts.

    The arguments are the number of spans, the sum of their lengths, and the sum of their squares.
    """
    deviation = np.sqrt(spans * squares - words**2)
    return np.asarray((deviation - words) / (deviation + words))


class Mixing:
    """The tables of mixing. Each adds up counts that are kept for every role.

    A speaker's and a group's measures leave out the switches between two speakers.
    """

    def __init__(self, talk: TaggedTalk, attributes: RoleAttributes) -> None:
        self._talk = talk
        self._attributes = replace(attributes, table=attributes.table[talk.has_selected_utterance])
        self._everyone, self._own = _counts(talk, own=False), _counts(talk, own=True)

    def corpus(self) -> DataFrame:
        """One row, for the whole corpus."""
        whole = Series(0, index=self._talk.roles.index)
        table = self._table(self._everyone, whole).reset_index(drop=True)
        return table.assign(bystanders=self._talk.bystander_count)

    def conversations(self) -> DataFrame:
        """A row for each conversation, with its attributes."""
        key, known = self._talk.roles["conversation"], self._attributes
        facts = (
            known.table.drop(columns=list(known.speaker_columns)).groupby(key, sort=False).first()
        )
        table = self._table(self._everyone, key).drop(columns="conversations")
        return concat([prefix_reserved_columns(facts, table), table], axis=1).reset_index(
            names="conversation"
        )

    def speakers(self) -> DataFrame:
        """A row for each person, with her attributes, and her conversation if she has only one."""
        roles, known = self._talk.roles, self._attributes
        table = self._table(self._own, self._talk.people).drop(columns="speakers")
        facts = concat([roles[["conversation"]], known.table[list(known.speaker_columns)]], axis=1)
        facts = (
            facts[self._talk.has_selected_utterance].groupby(self._talk.people, sort=False).first()
        )
        facts["conversation"] = facts["conversation"].where(table["conversations"] == 1)
        return concat([prefix_reserved_columns(facts, table), table], axis=1).reset_index(
            names="speaker"
        )

    def groups(self) -> DataFrame:
        """A row for each group of each attribute, with its talk pooled, if it has three people."""
        tables = []
        for name in self._attributes.table:
            if 0 < (groups := self._attributes.groups(name)).nunique() <= _MOST_GROUPS:
                order = in_reading_order(groups.dropna())
                table = self._table(self._own, groups).loc[order].reset_index(names="group")
                table.insert(0, "attribute", name)
                tables.append(table[table["speakers"] >= FEWEST_IN_A_GROUP])
        if not tables:
            return DataFrame(columns=["attribute", "group"])
        return concat(tables, ignore_index=True)

    def _table(self, counts: DataFrame, key: Series) -> DataFrame:
        is_counted = self._talk.has_selected_utterance
        key = key.rename(None)
        counts = counts[is_counted]
        behind = self._talk.roles[["conversation"]].assign(speaker=self._talk.people)[is_counted]
        behind = behind.groupby(key, sort=False).nunique()
        sums = counts.groupby(key, sort=False).sum()
        return concat([behind.add_suffix("s"), _measures(sums, self._talk.languages)], axis=1)


def directions(languages: Sequence[str]) -> dict[tuple[int, int], str]:
    """The column of each direction's switches, by its two languages' numbers."""
    pairs = permutations(range(len(languages)), 2)
    return {(a, b): f"{languages[a]}_to_{languages[b]}" for a, b in pairs}


def _counts(talk: TaggedTalk, own: bool) -> DataFrame:
    """Count each role's words and switches. A switch is counted for whoever says the new word."""
    by_language = talk.counts[talk.is_selected]
    every_role = talk.utterance_table["role"].to_numpy()
    of_utterance = every_role[talk.is_selected]
    words = talk.clear[talk.is_chosen_clear]
    role, language, previous, kind, utterance = (
        words[name].to_numpy() for name in ("role", "language", "previous", "kind", "utterance")
    )

    def count(roles: Ints, weights: Floats | None = None) -> Ints:
        return np.bincount(roles, weights, minlength=len(talk.roles))

    clear = by_language.sum(axis=1)
    kinds = KINDS[:2] if own else KINDS
    paired = (kind != NO_INDEX) & (kind < len(kinds))
    at = np.flatnonzero(paired & (language != previous))
    stretches = talk.stretches()
    returns = (kind[at] == 0) & (language[at] == talk.host[utterance[at]])
    stretch_roles = talk.clear["role"].to_numpy()[stretches["start"]]
    columns = {
        "utterances": count(of_utterance),
        "words": count(
            every_role[talk.utterance_of_word[talk.is_selected[talk.utterance_of_word]]]
        ),
        "clear": count(role),
        **{f"words_{name}": count(role[language == n]) for n, name in enumerate(talk.languages)},
        "switches": count(role[at]),
        **{name: count(role[at][kind[at] == n]) for n, name in enumerate(kinds)},
        **{
            name: count(role[at][(previous[at] == a) & (language[at] == b)])
            for (a, b), name in directions(talk.languages).items()
        },
        "returns": count(role[at][returns]),
        "lone_items": count(stretch_roles[stretches["length"] == 1]),
        "longer_stretches": count(stretch_roles[stretches["length"] > 1]),
        "mixed_words": count(every_role[talk.utterance_of_word[talk.mixed_words()]]),
        "mixed_utterances": count(every_role[talk.mixed_utterances & talk.is_selected]),
        "_pairs": count(role[paired]),
        "_with_clear": count(of_utterance[clear > 0]),
        "_cmi": count(of_utterance, 100 * (clear - by_language.max(axis=1)) / np.maximum(clear, 1)),
    }
    if own:  # her words, one after another, without what others said between them
        order = np.argsort(role, kind="stable")
        role, language = role[order], language[order]
        fresh = role != np.roll(role, 1)
        fresh[:1] = True
    else:
        openings = np.cumsum(talk.clear["kind"].to_numpy() == NO_INDEX)[talk.is_chosen_clear]
        fresh = np.diff(openings, prepend=NO_INDEX) != 0
    starts = np.flatnonzero(fresh | (language != np.roll(language, 1)))
    lengths = np.diff(starts, append=len(role)).astype(float)
    spans = {"_spans": count(role[starts]), "_squares": count(role[starts], lengths**2)}
    return DataFrame(columns | spans | {"_runs": count(role[fresh])})


def _measures(sums: DataFrame, languages: Sequence[str]) -> DataFrame:
    """Summed counts with the measures that follow from them, which are empty where undefined."""
    clear = sums["clear"].where(sums["clear"] > 0)
    shares = sums[[f"words_{name}" for name in languages]].div(clear, axis=0).to_numpy()
    spans = sums["_spans"].where(sums["_spans"] > sums["_runs"])  # one span has no rhythm
    measures = {
        **{f"share_{name}": shares[:, n] for n, name in enumerate(languages)},
        "share_mixed": sums["mixed_utterances"] / sums["utterances"],
        "m_index": m_index(shares),
        "i_index": sums["switches"] / sums["_pairs"],
        "entropy": entropy(shares),
        "burstiness": burstiness(spans.to_numpy(), clear.to_numpy(), sums["_squares"].to_numpy()),
        "cmi": sums["_cmi"] / sums["_with_clear"],
    }
    return sums[[name for name in sums if not name.startswith("_")]].assign(**measures)
