"""The rows that a variable's models are fitted to, and what came before each."""

import numpy as np
from pandas import DataFrame, Series, factorize

from sociolect.arrays import Floats, Ints
from sociolect.corpora.talk import NONE, Talk
from sociolect.statistics.drift import Neighbours
from sociolect.variables.tokens import VARIANT, Tokens

FEWEST_FOR_A_HABIT = 10  # tokens, or times that a lone variant would be expected


class Choices:
    """The occasions on which a variant could be chosen.

    With two variants or more, each is a token. With one, each is an utterance and all its words.

    Attributes:
        utterances: Each one's utterance.
        hits: How often it has each variant, as (occasions, variants).
        totals: How many tokens or words it has in all.
        neighbours: The occasions before it in its conversation.
    """

    def __init__(self, talk: Talk, tokens: Tokens) -> None:
        self._talk, self.is_rate = talk, len(tokens.variants) == 1
        said = talk.utterance[tokens.used["place"]]
        if self.is_rate:
            self.utterances = np.arange(len(talk.utterances))
            self.hits = np.bincount(said, minlength=len(talk.utterances))[:, None].astype(float)
            sizes = np.ones(len(self.hits)) if tokens.of_utterances else np.diff(talk.edges)
            self.totals = sizes.astype(float)
        else:
            self.utterances = said
            self.hits = np.eye(len(tokens.variants))[tokens.used[VARIANT]]
            self.totals = np.ones(len(said))
        self._said = talk.said.iloc[self.utterances].reset_index(drop=True)
        fresh = np.diff(self._said["conversation"], prepend=NONE) != 0
        earlier = np.where(fresh, NONE, np.arange(len(fresh)) - 1)
        self.neighbours = Neighbours(earlier, self._said["role"].to_numpy())

    def last(self, whose: str) -> Ints:
        """The latest earlier occasion of each one's `role`, or of its `partner`; or `NONE`."""
        size = len(self._said)
        keys = np.sort(self._said["role"].to_numpy() * size + np.arange(size))
        wanted = self._said[whose].to_numpy()
        found = keys.searchsorted(wanted * size + np.arange(size)) - 1
        return np.where((found >= 0) & (keys[found] // size == wanted), keys[found] % size, NONE)

    def habits(self, variant: int, whose: str = "partner") -> Floats:
        """The log odds of a variant in each partner's conversations without the speaker, or NaN.

        For `whose="role"`, it is the speaker's, in her conversations without the partner.
        """
        people = np.append(factorize(self._talk.people)[0], NONE)
        roles = DataFrame(
            {"person": people[:-1], "talk": factorize(self._talk.roles["conversation"])[0]}
        )
        counts = {"hits": self.hits[:, variant], "totals": self.totals}
        for name, own in counts.items():
            roles[name] = np.bincount(self._said["role"], own, len(roles))
        roles = roles[roles["person"] != NONE].groupby(["person", "talk"], as_index=False).sum()

        other = "role" if whose == "partner" else "partner"
        sides = {"other": people[self._said[other]], "person": people[self._said[whose]]}
        pairs = DataFrame(sides).drop_duplicates()
        present = roles[["person", "talk"]].rename(columns={"person": "other"})
        together = pairs.merge(present).merge(roles).groupby([*sides])[[*counts]].sum()
        apart = roles.groupby("person")[[*counts]].sum().sub(together, level="person")
        fewest = FEWEST_FOR_A_HABIT * (self.totals.sum() / self.hits.sum())
        apart = apart[apart["totals"] >= round(fewest, 6)]
        odds = np.log((apart["hits"] + 0.5) / (apart["totals"] - apart["hits"] + 0.5))
        return np.asarray(DataFrame(sides).join(Series(odds, name="odds"), on=[*sides])["odds"])
