"""The occasions on which a variant could be used, which are the rows of a variable's models."""

from typing import Literal

import numpy as np
from pandas import DataFrame, Series, factorize

from sociolect.arrays import Floats, Ints
from sociolect.corpora.word_table import NO_INDEX, WordTable
from sociolect.statistics.drift import Neighbours
from sociolect.variables.tokens import VARIANT, Tokens

MIN_TOKENS_FOR_HABIT = 10  # with a single variant, this is its expected count
_PSEUDOCOUNT = 0.5  # keeps the log odds finite for someone who never uses a variant

RoleColumn = Literal["role", "partner"]
"""The column of `WordTable.utterance_table` that holds the speaker's role, or the partner's."""


class Occasions:
    """The occasions on which a speaker could have used a variant, in the order spoken.

    With two variants or more, each token is an occasion. With a single variant, the outcome is
    its rate, and each utterance is an occasion with a binomial trial for each word.

    Args:
        word_table: The corpus.
        tokens: The variable's tokens.
        ignored_words: The indices of words, or of utterances' first words, to leave out.

    Attributes:
        is_rate: Whether there is a single variant, whose rate is the outcome.
        index: Each occasion's row in the table of tokens or, for a rate, its utterance's index.
        utterances: The index of each occasion's utterance.
        counts: The count of each variant on each occasion, with shape (occasions, variants).
        totals: The number of tokens or words in each occasion.
        neighbours: The occasions that come before each occasion in its conversation.
    """

    def __init__(
        self, word_table: WordTable, tokens: Tokens, ignored_words: Ints | None = None
    ) -> None:
        self._word_table = word_table
        self.is_rate = len(tokens.variants) == 1
        if ignored_words is None:
            ignored_words = np.array([], np.int64)
        used_tokens = tokens.included_rows[~tokens.included_rows["place"].isin(ignored_words)]
        token_utterances = word_table.utterance_of_word[used_tokens["place"].to_numpy(np.int64)]
        if self.is_rate:
            n_trials = _trials_per_utterance(word_table, tokens, ignored_words)
            n_tokens = np.bincount(token_utterances, minlength=len(word_table.utterances))
            self.utterances = np.flatnonzero(n_trials > 0)
            self.index = self.utterances
            self.counts = n_tokens[self.utterances, None].astype(float)
            self.totals = n_trials[self.utterances].astype(float)
        else:
            self.utterances = token_utterances
            self.index = used_tokens.index.to_numpy()
            self.counts = np.eye(len(tokens.variants))[used_tokens[VARIANT].to_numpy(np.int64)]
            self.totals = np.ones(len(used_tokens))

        self._rows = word_table.utterance_table.iloc[self.utterances].reset_index(drop=True)
        starts_conversation = np.diff(self._rows["conversation"], prepend=NO_INDEX) != 0
        previous = np.where(starts_conversation, NO_INDEX, np.arange(len(self._rows)) - 1)
        self.neighbours = Neighbours(previous, self._rows["role"].to_numpy())

    def previous_occasions(self, role_column: RoleColumn) -> Ints:
        """Return, for each token, the index of the speaker's or the partner's previous token.

        `role_column` is "role" for the speaker, or "partner". If the outcome is a rate, utterances
        take the place of tokens. It is `NO_INDEX` where that person has had none yet in the
        conversation.
        """
        n_occasions = len(self._rows)
        positions = np.arange(n_occasions)
        # A key sorts by role and then by position, so one binary search finds every predecessor.
        keys = np.sort(self._rows["role"].to_numpy() * n_occasions + positions)
        roles = self._rows[role_column].to_numpy()
        predecessors = keys.searchsorted(roles * n_occasions + positions) - 1
        has_previous = (predecessors >= 0) & (keys[predecessors] // n_occasions == roles)
        return np.where(has_previous, keys[predecessors] % n_occasions, NO_INDEX)

    def log_odds_with_other_people(
        self, variant_index: int, role_column: RoleColumn = "partner"
    ) -> Floats:
        """Return the partner's log odds of using a variant in conversations without the speaker.

        There is a value for each token or, for a rate, each utterance. With `role_column="role"`,
        it is the speaker's log odds in conversations without the partner. It is NaN where those
        conversations have too few tokens.
        """
        if not self.counts.any():
            return np.full(len(self.totals), np.nan)
        # The extra entry maps a missing partner, whose role is NO_INDEX, to no person.
        person_of_role = np.append(factorize(self._word_table.people)[0], NO_INDEX)
        by_conversation = self._count_by_person_and_conversation(variant_index, person_of_role[:-1])

        other_column = "role" if role_column == "partner" else "partner"
        pairs = DataFrame(
            {
                "other": person_of_role[self._rows[other_column]],
                "person": person_of_role[self._rows[role_column]],
            }
        )
        attendance = by_conversation[["person", "conversation"]].rename(columns={"person": "other"})
        shared_conversations = pairs.drop_duplicates().merge(attendance).merge(by_conversation)
        together = shared_conversations.groupby(["other", "person"])[["count", "total"]].sum()
        overall = by_conversation.groupby("person")[["count", "total"]].sum()
        apart = overall.sub(together, level="person")

        trials_per_token = self.totals.sum() / self.counts.sum()
        apart = apart[apart["total"] >= round(MIN_TOKENS_FOR_HABIT * trials_per_token, 6)]
        odds = (apart["count"] + _PSEUDOCOUNT) / (apart["total"] - apart["count"] + _PSEUDOCOUNT)
        habits = Series(np.log(odds), name="habit")
        return np.asarray(pairs.join(habits, on=["other", "person"])["habit"])

    def _count_by_person_and_conversation(
        self, variant_index: int, person_of_role: Ints
    ) -> DataFrame:
        """Return a table of how often each person uses a variant in each conversation.

        `count` is the variant's tokens, and `total` all the tokens or, for a rate, the words or
        utterances. `person_of_role` has a person's index for each role, which is one speaker in one
        conversation.
        """
        roles = self._word_table.roles
        by_role = DataFrame(
            {
                "person": person_of_role,
                "conversation": factorize(roles["conversation"])[0],
                "count": np.bincount(self._rows["role"], self.counts[:, variant_index], len(roles)),
                "total": np.bincount(self._rows["role"], self.totals, len(roles)),
            }
        )
        identified = by_role[by_role["person"] != NO_INDEX]
        return identified.groupby(["person", "conversation"], as_index=False).sum()


def _trials_per_utterance(word_table: WordTable, tokens: Tokens, ignored_words: Ints) -> Ints:
    """Return each utterance's number of binomial trials, for modelling a variant's rate.

    That is its number of words, or 1 if tokens are whole utterances, less any `ignored_words`.
    """
    n_utterances = len(word_table.utterances)
    n_ignored = np.bincount(word_table.utterance_of_word[ignored_words], minlength=n_utterances)
    if tokens.are_utterances:
        return 1 - n_ignored
    return np.diff(word_table.utterance_starts) - n_ignored
