"""The models of mixing and of the choice of language, and the checks that their claims pass."""

from collections.abc import Collection, Sequence
from math import ceil

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Ints, Mask
from sociolect.errors import format_list
from sociolect.mixing.talk import TaggedTalk
from sociolect.mixing.utterances import (
    SHARED_BEFORE,
    SHARED_FROM_HERE,
    ChoiceColumns,
    all_controls,
)
from sociolect.results.evidence import language_name
from sociolect.statistics.checks import check_against_bias, with_bias_checks, with_checked_model
from sociolect.statistics.defaults import column_terms, random_intercepts
from sociolect.statistics.drift import control_names
from sociolect.statistics.expressions import quoted
from sociolect.statistics.fitting import logistic_steps
from sociolect.statistics.formulas import Formula, read_formula
from sociolect.statistics.model import Model, OutcomeWords
from sociolect.statistics.regression import regress

_PRIMING = ("own_mixed", "heard_mixed")
_SHARING = ("shared", "own_shared", "heard_shared")
_LENGTHS = ("clear", "words")
_OWN_WAY_OF_CONTINUING = "(0 + continues | speaker)"
_PLACEBO_ROWS = 400_000  # which give its log odds to about 0.01


def outcome_words(languages: Sequence[str]) -> dict[str, OutcomeWords]:
    """Give the words for each outcome that the table of utterances has."""
    words = {"mixed": OutcomeWords(noun="mixing", predicate="is mixed")}
    for language in languages:
        name = language_name(language)
        words[ChoiceColumns.of(language).chosen] = OutcomeWords(f"speaking {name}", f"is in {name}")
    return words


class Models:
    """Fits models to a corpus's utterances.

    Args:
        talk: The corpus.
        rows: The table of its utterances, with every control and any codes.

    Attributes:
        notes: What the fits so far have left out by design.
    """

    def __init__(self, talk: TaggedTalk, rows: DataFrame) -> None:
        self._talk = talk
        self._rows = rows
        self.notes: list[str] = []

    def of_mixing(self, attributes: Sequence[str]) -> Model:
        """Fit the default model of a mixed utterance."""
        context = [*_PRIMING, *_SHARING, "continues"]
        constant = [name for name in context if not self._varies(name)]
        if constant:
            self.notes.append(
                f"The default model leaves out what never varies: {format_list(constant)}."
            )

        terms = column_terms(self._rows, attributes)
        terms += filter(self._varies, [*_PRIMING, *_SHARING])
        if self._varies("clear"):
            terms.append("log(clear)")
        controls = ["continues", *control_names("mixed"), *SHARED_BEFORE, *SHARED_FROM_HERE]
        terms += filter(self._varies, controls)
        terms += random_intercepts(self._rows)
        if self._can_differ_in_continuing():
            terms.append(_OWN_WAY_OF_CONTINUING)
        return self._with_placebos(self._fit_with_controls(f"mixed ~ {' + '.join(terms)}"))

    def of_choice(self, attributes: Sequence[str]) -> Model:
        """Fit the default model of answering in the second language."""
        columns = ChoiceColumns.of(self._talk.languages[1])
        controls = filter(self._varies, control_names(columns.chosen))
        names = [columns.partner, columns.last, *attributes, *controls]
        terms = column_terms(self._rows, names) + random_intercepts(self._rows)
        answers = self._rows.dropna(subset=list(columns))
        return self._fit_with_controls(f"{quoted(columns.chosen)} ~ {' + '.join(terms)}", answers)

    def of_formula(self, text: str) -> Model:
        """Fit a user's formula as it is, and again with any controls for drift that it lacks."""
        formula = read_formula(text, list(self._rows))
        drifting, controls = self._drifting_columns(formula)
        additions = [
            quoted(name)
            for name in filter(self._varies, controls)
            if (name,) not in formula.terms and name not in formula.outcome.columns
        ]
        has_slope = any(("continues",) in random.slopes for random in formula.random)
        if "continues" in controls and self._can_differ_in_continuing() and not has_slope:
            additions.append(_OWN_WAY_OF_CONTINUING)

        if drifting and not additions:
            return self._with_placebos(self._fit_with_controls(text))
        model = regress(text, self._rows, outcome_words=outcome_words(self._talk.languages))
        marked = model.factors.keys() & formula.terms_using(drifting)
        if not marked:
            return model
        checked = self._fit_with_controls(" + ".join([formula.text, *additions]))
        return self._with_placebos(with_checked_model(model, checked, marked))

    def _drifting_columns(self, formula: Formula) -> tuple[list[str], list[str]]:
        """List a formula's columns that drift could explain, and the controls that they need."""
        # For each series, the columns that tell of it, and the controls for those.
        series: dict[str, tuple[Sequence[str], Sequence[str]]] = {
            "mixed": ([*_PRIMING, "continues"], ["continues", *control_names("mixed")]),
            "shared": (_SHARING, ["continues", *SHARED_BEFORE]),
        }
        for columns in map(ChoiceColumns.of, self._talk.languages):
            series[columns.chosen] = (
                [columns.partner, columns.last],
                control_names(columns.chosen),
            )

        drifting: list[str] = []
        controls: list[str] = []
        for name, (its_columns, its_controls) in series.items():
            if formula.terms_using(its_columns):
                drifting += its_columns
            if formula.terms_using(its_columns) or name in formula.outcome.columns:
                controls += its_controls
        if formula.terms_using(_SHARING) and "shared" not in formula.outcome.columns:
            controls += SHARED_FROM_HERE  # which hold the row's own shared word
            drifting += _LENGTHS  # a shared word tells less of the topic in a long utterance
        return drifting, list(dict.fromkeys(controls))

    def _fit_with_controls(self, formula: str, rows: DataFrame | None = None) -> Model:
        return regress(
            formula,
            self._rows if rows is None else rows,
            outcome_words=outcome_words(self._talk.languages),
            controls=all_controls(self._talk.languages),
        )

    def _can_differ_in_continuing(self) -> bool:
        return self._varies("continues") and self._rows["speaker"].nunique() > 1

    def _varies(self, column: str) -> bool:
        values = self._rows[column].dropna()
        return len(values) > 0 and bool(values.min() < values.max())

    def _with_placebos(self, model: Model) -> Model:
        """Test the effect of a shared word against what words that are shared at random give."""
        basis = model.basis_for("shared")
        factor = basis.factors.get("shared")
        if model.outcome != "mixed" or not factor or factor.is_in_interaction:
            return model
        if not factor.has_one_effect:
            return model
        sign = -1 if factor.effects[0].reference == "1" else 1
        lengths = [name for name in _LENGTHS if f"log({name})" in basis.factors]
        checks = [
            check_against_bias(factor, [sign * log_odds], name="placebo", source=source)
            for source, log_odds in _placebos(self._talk, lengths).items()
        ]
        return with_bias_checks(model, checks)


def _placebos(talk: TaggedTalk, lengths: Collection[str]) -> dict[str, float]:
    """Find the log odds that `shared` gets from words shared at random, at the corpus's rate.

    Args:
        talk: The corpus.
        lengths: The measures of length that the model allows for.
    """
    random = np.random.default_rng(0)
    n_shared_words = len(talk.selected_words(np.flatnonzero(talk.shared)))
    rate = n_shared_words / (n_shared_words + talk.is_chosen_clear.sum())
    is_modelled = (talk.counts.sum(axis=1) >= 2) & talk.is_selected
    n_copies = ceil(_PLACEBO_ROWS / is_modelled.sum())
    counts = np.tile(talk.counts[is_modelled].T, n_copies)
    has_mixed_word = np.tile(talk.has_mixed_word[is_modelled], n_copies)
    drawn = random.binomial(counts, rate)
    n_shared = drawn.sum(axis=0)
    return {
        "random words turned shared": _log_odds_of_shared(
            counts - drawn, n_shared, has_mixed_word, lengths
        ),
        "shared words added at random": _log_odds_of_shared(
            counts, n_shared, has_mixed_word, lengths
        ),
    }


def _log_odds_of_shared(
    counts: Ints, n_shared: Ints, has_mixed_word: Mask, lengths: Collection[str]
) -> float:
    """Regress mixing on having a shared word. `counts` are words, as (languages, utterances)."""
    n_clear = counts.sum(axis=0)
    is_mixed = (counts.max(axis=0) < n_clear) | has_mixed_word
    shape = (2, n_clear.max() + 1, n_shared.max() + 1)
    kinds = np.ravel_multi_index((is_mixed, n_clear, n_shared), shape)[n_clear >= 2]
    distinct_kinds, n_utterances = np.unique(kinds, return_counts=True)
    mixed, clear, shared = np.unravel_index(distinct_kinds, shape)

    sizes = {"clear": clear, "words": clear + shared}
    columns = [shared > 0, np.ones(len(mixed)), *(np.log(sizes[name]) for name in lengths)]
    steps = logistic_steps(
        np.column_stack(columns), mixed.astype(float), n_utterances.astype(float)
    )
    return float(sum(step[0] for step in steps))
