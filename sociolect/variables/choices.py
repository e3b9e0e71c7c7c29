"""The rows that a variable's models are fitted to, and what came before each."""

import numpy as np
from pandas import DataFrame, Series, factorize

from sociolect.arrays import Floats, Ints
from sociolect.corpora.word_table import NO_INDEX, WordTable
from sociolect.statistics.drift import Neighbours
from sociolect.variables.tokens import VARIANT, Tokens

FEWEST_FOR_A_HABIT = 10  # tokens, or times that a lone variant would be expected


class Choices:
    """The occasions on which a variant could be chosen.

    With two variants or more, each is a token. With one, each is an utterance and all its words.

    Args:
        talk: The corpus.
        tokens: The variable's tokens.
        ignored_places: The places of words, or of utterances' first words, to leave out.

    Attributes:
        is_rate: Whether there is one variant, whose rate is the outcome.
        index: Each occasion's label in the table of tokens or, for a rate, its utterance.
        utterances: Each one's utterance.
        hits: How often it has each variant, as (occasions, variants).
        totals: How many tokens or words it has in all.
        neighbours: The occasions before it in its conversation.
    """

    def __init__(self, talk: WordTable, tokens: Tokens, ignored_places: Ints | None = None) -> None:
        self._talk = talk
        self.is_rate = len(tokens.variants) == 1
        ignored_places = np.array([], np.int64) if ignored_places is None else ignored_places
        used = tokens.used[~tokens.used["place"].isin(ignored_places)]
        token_utterances = talk.utterance_of_word[used["place"].to_numpy(np.int64)]
        if self.is_rate:
            n_utterances = len(talk.utterances)
            sizes = (
                np.ones(n_utterances) if tokens.of_utterances else np.diff(talk.utterance_starts)
            )
            sizes = sizes - np.bincount(
                talk.utterance_of_word[ignored_places], minlength=n_utterances
            )
            hits = np.bincount(token_utterances, minlength=n_utterances)
            self.utterances = np.flatnonzero(sizes > 0)
            self.index = self.utterances
            self.hits = hits[self.utterances, None].astype(float)
            self.totals = sizes[self.utterances].astype(float)
        else:
            self.utterances = token_utterances
            self.index = used.index.to_numpy()
            self.hits = np.eye(len(tokens.variants))[used[VARIANT].to_numpy(np.int64)]
            self.totals = np.ones(len(used))

        self._said = talk.utterance_table.iloc[self.utterances].reset_index(drop=True)
        opens_conversation = np.diff(self._said["conversation"], prepend=NO_INDEX) != 0
        earlier = np.where(opens_conversation, NO_INDEX, np.arange(len(self._said)) - 1)
        self.neighbours = Neighbours(earlier, self._said["role"].to_numpy())

    def last(self, whose: str) -> Ints:
        """Find the latest earlier occasion of each one's `role` or `partner`, or `NO_INDEX`."""
        size = len(self._said)
        keys = np.sort(self._said["role"].to_numpy() * size + np.arange(size))
        roles = self._said[whose].to_numpy()
        places = keys.searchsorted(roles * size + np.arange(size)) - 1
        exists = (places >= 0) & (keys[places] // size == roles)
        return np.where(exists, keys[places] % size, NO_INDEX)

    def habits(self, variant: int, whose: str = "partner") -> Floats:
        """Compute the log odds of a variant in each partner's conversations without the speaker.

        For `whose="role"`, it is the speaker's, in her conversations without the partner. It is
        NaN where those conversations have too little talk.
        """
        if not self.hits.any():
            return np.full(len(self.totals), np.nan)
        people = np.append(factorize(self._talk.people)[0], NO_INDEX)
        n_roles = len(self._talk.roles)
        roles = DataFrame(
            {
                "person": people[:-1],
                "conversation": factorize(self._talk.roles["conversation"])[0],
                "hits": np.bincount(self._said["role"], self.hits[:, variant], n_roles),
                "totals": np.bincount(self._said["role"], self.totals, n_roles),
            }
        )
        roles = roles[roles["person"] != NO_INDEX]
        roles = roles.groupby(["person", "conversation"], as_index=False).sum()

        other = "role" if whose == "partner" else "partner"
        pairs = DataFrame({"other": people[self._said[other]], "person": people[self._said[whose]]})
        attendance = roles[["person", "conversation"]].rename(columns={"person": "other"})
        meetings = pairs.drop_duplicates().merge(attendance).merge(roles)
        together = meetings.groupby(["other", "person"])[["hits", "totals"]].sum()
        apart = roles.groupby("person")[["hits", "totals"]].sum().sub(together, level="person")

        fewest = FEWEST_FOR_A_HABIT * (self.totals.sum() / self.hits.sum())
        apart = apart[apart["totals"] >= round(fewest, 6)]
        log_odds = np.log((apart["hits"] + 0.5) / (apart["totals"] - apart["hits"] + 0.5))
        return np.asarray(pairs.join(Series(log_odds, name="habit"), on=list(pairs))["habit"])
