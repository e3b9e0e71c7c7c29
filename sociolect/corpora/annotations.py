"""The annotations of a `Talk` as columns: those of its source, and a user's own codes."""

from collections import Counter, defaultdict

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Ints
from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE, GAP, POS
from sociolect.corpora.corpus import headings
from sociolect.corpora.model_labels import labels_by_model
from sociolect.corpora.talk import Talk, typed

_OF_TRANSCRIPTS = (GAP, POS, AFTER_PAUSE, AFTER_RETRACE, "lemma", "csid")


class Annotations:
    """A column for each annotation. What has no value is missing.

    Attributes:
        of_utterances, of_words: A row for each of those. What is given word by word, but never
            varies within an utterance, is the utterance's.
        codes: The names of those that say more than a transcript does.
    """

    def __init__(self, talk: Talk, skipped: Counter[str]) -> None:
        self._talk, size = talk, len(talk.utterances)
        whole: dict[str, np.ndarray] = defaultdict(lambda: np.full(size, None))
        words: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(talk.words), None))
        for number, said in enumerate(talk.utterances):
            for name, value in said.annotations.items():
                whole[name][number] = value or None
            for name, values in said.word_annotations.items():
                words[name][talk.edges[number] : talk.edges[number + 1]] = [
                    value or None for value in values
                ]
        self.codes = [name for name in {**whole, **words} if name not in _OF_TRANSCRIPTS]
        for name, own in list(words.items()):
            if name in whole:
                words[name] = own = np.where(own.astype(bool), own, whole.pop(name)[talk.utterance])
            firsts = own[talk.edges[:-1]]
            if name in self.codes and (own == firsts[talk.utterance]).all():
                whole[name] = firsts
                del words[name]
        self.of_utterances, self.of_words = (
            DataFrame({name: typed(name, own, skipped) for name, own in part.items()}, range(rows))
            for part, rows in ((whole, size), (words, len(talk.words)))
        )

    @property
    def names(self) -> list[str]:
        """The names of all the annotations."""
        return [*self.of_words, *self.of_utterances]

    def values(self, name: str) -> Series:
        """An annotation's values by their words' places. An utterance's is at its first word."""
        if name in self.of_words:
            return self.of_words[name].dropna()
        return self.of_utterances[name].set_axis(self._talk.edges[:-1]).dropna()

    def drop(self, *names: str) -> None:
        """Forget some annotations, if there are such."""
        self.codes = [name for name in self.codes if name not in names]
        self.of_words, self.of_utterances = (
            table.drop(columns=list(names), errors="ignore")
            for table in (self.of_words, self.of_utterances)
        )

    def at(self, places: Ints) -> DataFrame:
        """Each annotation of some words, and of their utterances."""
        parts = self.of_words.iloc[places], self.of_utterances.iloc[self._talk.utterance[places]]
        return concat([part.reset_index(drop=True) for part in parts], axis=1)

    def beside(
        self, table: DataFrame, values: DataFrame, transcripts_too: bool = False
    ) -> DataFrame:
        """A table with the codes among some `values`. One whose name is taken gets another."""
        names = [n for n in values if n in self.codes or (transcripts_too and n != GAP)]
        codes = values[names].reset_index(drop=True)
        if transcripts_too:  # a word with no mark of a pause before it had none
            codes = codes.fillna(dict.fromkeys((AFTER_PAUSE, AFTER_RETRACE), "no"))
        return concat([table, codes.set_axis(headings(codes, table), axis=1)], axis=1)


def places_by_model(talk: Talk, name: str) -> set[int]:
    """The places, as `Annotations.values` gives them, of the labels that a model gave."""
    return {
        int(start) + place
        for start, said in zip(talk.edges, talk.utterances, strict=False)
        for own, place in labels_by_model(said)
        if own == name
    }
