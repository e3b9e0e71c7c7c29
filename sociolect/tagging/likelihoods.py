"""The tagger's emission model: the likelihood of each word in each state of the HMM.

Each state has a Pitman-Yor estimate. A word's count in the tagged conversations is discounted, and
the mass that this frees goes to words that would be new there. The word frequencies act as a prior,
which counts as a number of further words. The constants were chosen on the training and validation
conversations of the Miami and Siarad corpora.
"""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sociolect.arrays import Floats, Ints
from sociolect.tagging.encoding import WordForm
from sociolect.tagging.frequencies import RARE_SHARE, Frequencies
from sociolect.tagging.scripts import first_script, main_scripts, standard_scripts
from sociolect.tagging.spelling import spelling_log_probabilities


class _Smoothing(NamedTuple):
    """The Pitman-Yor parameters that smooth the word probabilities of one kind of HMM state.

    Attributes:
        discount: What is subtracted from each word's count.
        prior_weight: How many tagged words the prior is worth.
        capital_rate: The share of new words that are capitalised, before any has been seen.
    """

    discount: float
    prior_weight: float
    capital_rate: float


_MATRIX_SMOOTHING = _Smoothing(discount=0.9, prior_weight=3000, capital_rate=0.01)
_INSERTION_SMOOTHING = _Smoothing(discount=0.5, prior_weight=200, capital_rate=0.01)
_SHARED_SMOOTHING = _Smoothing(discount=0.85, prior_weight=300, capital_rate=0.5)
_CAPITAL_RATE_WEIGHT = 10  # how many new words the default `capital_rate` is worth

# A word's prior as a shared word is its probability in its second likeliest language, times these.
_SHARED_LOWER_CASE_FACTOR = 0.02
_SHARED_CAPITALISED_FACTOR = 1.5

_FUNCTION_WORD_SHARE = 1e-3  # commoner words are mostly grammatical, and seldom inserted alone
_WRONG_SCRIPT_FACTOR = 1e-80  # multiplies a word's likelihood in a language with another script
_MIN_SPELLING_PROBABILITY = 1e-60
_MIN_LIKELIHOOD = 1e-150
_UNSEEN = -1  # the row of zero counts, for a form that the tagged conversations lack


class _Priors(NamedTuple):
    """The prior probabilities of some words in a language, before any counts from training.

    Attributes:
        any_word: As the next word of the language.
        new_word: As the next word that the tagged conversations don't have.
    """

    any_word: Floats
    new_word: Floats


class EmissionModel:
    """The language tagger's HMM emission model, which gives each word's likelihood in each state.

    A word may be in the matrix language, be inserted from another, or be shared by the languages.
    Its label is the index of its language or, last, "shared".

    Args:
        languages: The languages' tags.
        frequencies: For each language, its word frequencies from any number of sources.
        training_forms: The distinct word forms of the tagged conversations.
        counts: Their expected counts in each state, as [form, matrix language, label].

    Attributes:
        scripts: For each language, the scripts of its sources and tagged words. With neither, they
            are its standard scripts.
    """

    def __init__(
        self,
        languages: Sequence[str],
        frequencies: Sequence[Sequence[Frequencies]],
        training_forms: Sequence[WordForm],
        counts: Floats,
    ) -> None:
        self._n_languages = len(languages)
        self._shared_label = len(languages)
        self._frequencies = frequencies
        self._training_forms = training_forms
        self._row_by_form = {form: row for row, form in enumerate(training_forms)}
        # These arrays have one more row at the end, `_UNSEEN`.
        self._counts = np.concatenate([counts, np.zeros((1, *counts.shape[1:]))])
        self._counts_by_label = self._counts.sum(axis=1)
        self._is_capitalised = np.array([form.is_capitalised for form in training_forms] + [False])
        self.scripts = [
            self._observed_scripts(label) or standard_scripts(language)
            for label, language in enumerate(languages)
        ]

    def likelihoods(self, forms: Sequence[WordForm]) -> Floats:
        """Return each word form's likelihood in each HMM state, as [form, matrix language, label].

        The label axis has an entry for each language that the word may be in, and a last entry for
        words that the languages share, such as names.
        """
        texts = [form.text for form in forms]
        rows = np.array([self._row_by_form.get(form, _UNSEEN) for form in forms])
        is_capitalised = np.array([form.is_capitalised for form in forms])
        priors = self._priors(texts)
        likelihoods = np.zeros((len(forms), self._n_languages, self._n_languages + 1))

        for label in range(self._n_languages):
            language_priors = _Priors(priors.any_word[:, label], priors.new_word[:, label])
            as_matrix, as_insertion = self._language_likelihoods(
                label, language_priors, rows, is_capitalised
            )
            likelihoods[:, :, label] = as_insertion[:, None]
            likelihoods[:, label, label] = as_matrix

        second_highest = np.sort(priors.any_word, axis=1)[:, -2]
        factor = np.where(is_capitalised, _SHARED_CAPITALISED_FACTOR, _SHARED_LOWER_CASE_FACTOR)
        as_shared = self._pitman_yor(
            counts=self._counts_by_label[:, self._shared_label],
            smoothing=_SHARED_SMOOTHING,
            priors=_Priors(second_highest * factor, self._new_shared_prior(forms, priors.new_word)),
            rows=rows,
            is_capitalised=is_capitalised,
        )
        likelihoods[:, :, self._shared_label] = as_shared[:, None]
        return likelihoods.clip(min=_MIN_LIKELIHOOD)

    def listed_shares(self, texts: Sequence[str]) -> Floats:
        """Return each word's highest relative frequency in each language's sources.

        The result is indexed as [word, language]. It is almost 0 in a language with another script.
        """
        shares = np.zeros((len(texts), self._n_languages))
        for label, sources in enumerate(self._frequencies):
            for source in sources:
                source_shares = [source.share(text) for text in texts]
                shares[:, label] = np.maximum(shares[:, label], source_shares)
        return shares * self._script_factors(texts)

    def only_language_in(self, script: str) -> int | None:
        """Return the index of the language written in a script, or None unless exactly one is."""
        labels = [label for label, scripts in enumerate(self.scripts) if script in scripts]
        return labels[0] if len(labels) == 1 else None

    def is_training_word(self, text: str) -> bool:
        """Return whether a word occurs in the training conversations, with or without a capital."""
        return any(WordForm(text, capital) in self._row_by_form for capital in (False, True))

    def _language_likelihoods(
        self, label: int, priors: _Priors, rows: Ints, is_capitalised: NDArray[np.bool_]
    ) -> tuple[Floats, Floats]:
        """Return word forms' likelihoods in the language `label`: as matrix language, and inserted.

        `rows` gives each form's row in the training counts.
        """
        smoothing = _MATRIX_SMOOTHING
        if not self._frequencies[label]:  # the prior comes from spelling alone, and is worth little
            smoothing = smoothing._replace(prior_weight=1)
        case_probability = _case_probabilities(is_capitalised, smoothing.capital_rate)
        counts = self._counts_by_label[:, label]
        as_matrix = self._pitman_yor(
            counts=counts,
            smoothing=smoothing,
            priors=_Priors(priors.any_word * case_probability, priors.new_word),
            rows=rows,
            is_capitalised=is_capitalised,
        )

        # Insertions come from the same vocabulary, with weight moved from function words to others.
        insertion_prior = 1.3 * as_matrix * np.maximum(1, as_matrix / _FUNCTION_WORD_SHARE) ** -0.2
        new_insertion_prior = (priors.new_word + insertion_prior / case_probability) / 2
        as_insertion = self._pitman_yor(
            counts=counts - self._counts[:, label, label],
            smoothing=_INSERTION_SMOOTHING,
            priors=_Priors(insertion_prior, new_insertion_prior),
            rows=rows,
            is_capitalised=is_capitalised,
        )
        return as_matrix, as_insertion

    def _pitman_yor(
        self,
        counts: Floats,
        smoothing: _Smoothing,
        priors: _Priors,
        rows: Ints,
        is_capitalised: NDArray[np.bool_],
    ) -> Floats:
        """Return some word forms' probabilities in one HMM state, with Pitman-Yor smoothing.

        Args:
            counts: The count of every training form in that state.
            smoothing: The state's parameters.
            priors: Each form's priors in that state.
            rows: Each form's row in `counts`.
            is_capitalised: Whether each form is capitalised.
        """
        discounts = smoothing.discount * np.minimum(counts, 1)
        freed_mass = discounts.sum()
        capitalised_mass = discounts[self._is_capitalised].sum()
        capital_rate = (capitalised_mass + _CAPITAL_RATE_WEIGHT * smoothing.capital_rate) / (
            freed_mass + _CAPITAL_RATE_WEIGHT
        )
        case_probability = _case_probabilities(is_capitalised, capital_rate)

        discounted_counts = counts[rows] - discounts[rows]
        prior_counts = smoothing.prior_weight * priors.any_word
        new_word_counts = freed_mass * priors.new_word * case_probability
        smoothed_counts: Floats = discounted_counts + prior_counts + new_word_counts
        return smoothed_counts / float(counts.sum() + smoothing.prior_weight)

    def _priors(self, texts: Sequence[str]) -> _Priors:
        """Return some words' prior probabilities in every language, each as [word, language]."""
        by_language = [self._language_priors(label, texts) for label in range(self._n_languages)]
        script_factors = self._script_factors(texts)
        return _Priors(
            any_word=np.column_stack([priors.any_word for priors in by_language]) * script_factors,
            new_word=np.column_stack([priors.new_word for priors in by_language]) * script_factors,
        )

    def _language_priors(self, label: int, texts: Sequence[str]) -> _Priors:
        """Return some words' prior probabilities in a language, by its frequencies and spelling."""
        sources = self._frequencies[label]
        by_spelling = self._spelling_probabilities(label, texts)
        if not sources:
            return _Priors(any_word=by_spelling, new_word=by_spelling)
        any_word = []
        new_word = []
        for source in sources:
            shares = np.array([source.share(text) for text in texts])
            unlisted = source.unlisted_probability
            any_word.append((1 - unlisted) * shares + unlisted * by_spelling)
            capped_shares = shares.clip(max=RARE_SHARE)
            new_word.append(0.9 * capped_shares / source.capped_total + 0.1 * by_spelling)
        return _Priors(np.mean(any_word, axis=0), np.mean(new_word, axis=0))

    def _spelling_probabilities(self, label: int, texts: Sequence[str]) -> Floats:
        """Return each word's probability under a model of how one language's words are spelt."""
        sources = self._frequencies[label]
        listed_words = [word for source in sources for word in source.commonest_words()]
        tagged_words = self._training_words(label)
        if sources:
            tagged_words = [sources[0].respell(word) for word in tagged_words]
            texts = [sources[0].respell(text) for text in texts]
        log_probabilities = spelling_log_probabilities(texts, examples=listed_words + tagged_words)
        return np.exp(log_probabilities).clip(min=_MIN_SPELLING_PROBABILITY)

    def _new_shared_prior(self, forms: Sequence[WordForm], new_word_priors: Floats) -> Floats:
        """Return each form's prior probability as a word, unseen in training, that languages share.

        Corpora tag some kinds of word as shared more than others, such as nouns with no ending. So
        a language's word gains if it is spelt more like the shared words than like that language's.

        Args:
            forms: The forms to score.
            new_word_priors: Their probabilities as a new word, as [form, language].
        """
        shared_words = self._training_words(self._shared_label)
        if not shared_words:
            return np.zeros(len(forms))
        texts = [form.text for form in forms]
        is_lower_case = [not form.is_capitalised for form in forms]

        *by_language, as_shared = (
            spelling_log_probabilities(texts, self._training_words(label, lower_case_only=True))
            for label in range(self._n_languages + 1)
        )
        log_ratios = np.clip(as_shared - np.array(by_language), -8, 8) * is_lower_case
        has_no_tagged_words = self._counts_by_label[:, : self._n_languages].sum(axis=0) == 0
        log_ratios[has_no_tagged_words] = 0

        as_borrowing = (new_word_priors * np.exp(0.35 * log_ratios.T)).mean(axis=1)
        by_spelling = np.exp(spelling_log_probabilities(texts, shared_words))
        prior: Floats = 0.7 * as_borrowing + 0.3 * by_spelling
        return prior

    def _script_factors(self, texts: Sequence[str]) -> Floats:
        """Return a [word, language] multiplier: almost 0 if the language lacks the word's script.

        It is otherwise 1. A word in a script that none of the languages uses gets 1 for all of
        them.
        """
        word_scripts = [first_script(text) for text in texts]
        is_possible = {}
        for script in set(word_scripts):
            uses_script = [script in scripts for scripts in self.scripts]
            is_possible[script] = uses_script if any(uses_script) else [True] * self._n_languages
        return np.where([is_possible[script] for script in word_scripts], 1, _WRONG_SCRIPT_FACTOR)

    def _observed_scripts(self, label: int) -> Set[str]:
        """Return the scripts of a language's tagged words and of its frequency sources."""
        scripts = main_scripts(dict.fromkeys(self._training_words(label), 1))
        for source in self._frequencies[label]:
            scripts.update(source.scripts)
        return scripts

    def _training_words(self, label: int, lower_case_only: bool = False) -> list[str]:
        """Return the training words that are tagged with the language whose index is `label`.

        The index after the last language's gives the words that the languages share.
        """
        rows = np.flatnonzero(self._counts_by_label[:, label]).tolist()
        forms = [self._training_forms[row] for row in rows]
        if lower_case_only:
            forms = [form for form in forms if not form.is_capitalised]
        return [form.text for form in forms]


def _case_probabilities(is_capitalised: NDArray[np.bool_], capital_rate: float) -> Floats:
    """Return `capital_rate` for each capitalised word, and 1 minus it for each of the others."""
    return np.where(is_capitalised, capital_rate, 1 - capital_rate)
