"""The models of mixing and of the choice of language, and the checks that their claims pass."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Floats, Ints
from sociolect.errors import listed
from sociolect.mixing.talk import TaggedTalk
from sociolect.mixing.utterances import ChoiceColumns, Utterances
from sociolect.mixing.wording import outcome_names, wording_of
from sociolect.statistics.defaults import default_terms
from sociolect.statistics.design import newton
from sociolect.statistics.drift import FAR, NEAR, stricter
from sociolect.statistics.formulas import quoted
from sociolect.statistics.model import Model
from sociolect.statistics.regression import regress

_PRIMING = ("own_mixed", "heard_mixed")
_SHARING = ("shared", "own_shared", "heard_shared")
_ALLOWANCES = ("continues", "own_recent_mixed", "heard_recent_mixed")
_HABITS = "(0 + continues | speaker)"
_PLACEBO_ROWS = 400_000  # which give its log odds to about 0.01


class Models:
    """Fits formulas to a corpus's utterances.

    Attributes:
        notes: What the fits so far have left out by design, and what their placebos gave.
    """

    def __init__(self, talk: TaggedTalk, utterances: Utterances, rows: DataFrame) -> None:
        """`rows` is the utterances' table, with any codes."""
        self._talk, self._utterances, self._rows = talk, utterances, rows
        self.notes: list[str] = []

    def of_mixing(self, attributes: Sequence[str]) -> Model:
        """Fit the default model of a mixed utterance."""
        rows, usual = self._rows, (*_PRIMING, *_SHARING, *_ALLOWANCES)
        context = [name for name in usual if rows[name].nunique() > 1]
        if constant := [name for name in usual if name not in context]:
            self.notes.append(
                f"The default model leaves out what never varies: {listed(constant)}."
            )
        terms = [name for name in context if name not in _ALLOWANCES]
        terms += ["log(clear)"] * (rows["clear"].nunique() > 1)
        terms += [name for name in context if name in _ALLOWANCES]
        return self.fit(f"mixed ~ {default_terms(rows, attributes, *terms)}")

    def of_choice(self, attributes: Sequence[str]) -> Model:
        """Fit the default model of answering in the second language."""
        names = ChoiceColumns.of(self._talk.languages[1])
        terms = [names.partner, names.last, *attributes, names.own_recent, names.heard_recent]
        answers = self._rows.dropna(subset=list(names))
        return self.fit(f"{quoted(names.chosen)} ~ {default_terms(self._rows, terms)}", answers)

    def fit(self, formula: str, rows: DataFrame | None = None) -> Model:
        """Fit a formula to the utterances, or to some, and check what drift could explain."""
        rows = self._rows if rows is None else rows
        model = regress(formula, rows, about=outcome_names(self._talk.languages))
        series: dict[str, Sequence[str]] = {"mixed": (*_PRIMING, "continues"), "shared": _SHARING}
        series |= {
            n.chosen: (n.partner, n.last) for n in map(ChoiceColumns.of, self._talk.languages)
        }
        terms = [name for own in series.values() for name in own if model.term(name)]
        if not terms:
            return model

        places = self._utterances.kept[rows.index]
        drifting = [
            name for name, own in series.items() if {*own} & {*terms} or name == model.outcome
        ]
        sums = [own[places] for name in drifting for own in self._neighbours(name)]
        habits = "continues" in terms and "continues | speaker" not in model.deviations
        strict = stricter(model, rows, sums, _HABITS * habits)
        wording = wording_of(model, self._talk.languages, ())
        checked = model.checked_by(strict, {name: wording.title(name) for name in terms})
        if model.outcome != "mixed" or not checked.term("shared"):
            return checked
        return self._with_placebos(checked, strict, rows)

    def _with_placebos(self, model: Model, strict: Model, rows: DataFrame) -> Model:
        """Check the effect of shared words against random ones, and that of length without them."""
        lengths = [name for name in ("clear", "words") if model.term(f"log({name})")]
        placebos = _placebos(self._talk, lengths)
        self.notes.append(
            "As a placebo for the shared words, random words give an odds ratio of {:.2f} where "
            "they replace others, and {:.2f} where they are added.".format(*np.exp(placebos))
        )
        found = [term for fit in (model, strict) if (term := fit.term("shared"))]
        rivals = [term.less(placebo) for term in found for placebo in placebos]
        model = model.allowing_for("placebo", {"shared": rivals})
        if not (length := model.term("log(clear)")):
            return model
        # A shared word tells less of the topic in a long utterance, which could pass for an effect.
        slope = np.polyfit(np.log(rows["clear"]), rows["shared"].astype(float), 1)[0]
        return model.allowing_for("drift", {length.term: [length.less(-slope * found[0].estimate)]})

    def _neighbours(self, series: str) -> list[Floats]:
        """The weighted sums of one series around each utterance."""
        neighbours, values = self._utterances.neighbours, self._utterances.series[series]
        if series != "shared":
            return neighbours.fading(values, NEAR, FAR)
        own, heard = neighbours.fading(values, NEAR)
        return [own + heard, neighbours.coming(values, NEAR)]


def _placebos(talk: TaggedTalk, lengths: Sequence[str]) -> list[float]:
    """The log odds that `shared` gets from words that are shared at random, at the corpus's rate.

    In the first they take the place of clear words, and in the second they are added to them.
    `lengths` are the measures of length that the model allows for.
    """
    random = np.random.default_rng(0)
    rate = talk.shared.sum() / (talk.shared.sum() + len(talk.clear))
    counts = talk.counts[talk.counts.sum(axis=1) >= 2]
    counts = np.tile(counts, (ceil(_PLACEBO_ROWS / len(counts)), 1))
    drawn = random.binomial(counts, rate)
    return [_shared_odds(own, drawn.sum(axis=1), lengths) for own in (counts - drawn, counts)]


def _shared_odds(counts: Ints, shared: Ints, lengths: Sequence[str]) -> float:
    """Regress mixing on having a shared word, from each utterance's clear and shared words."""
    clear = counts.sum(axis=1)
    columns = {"mixed": counts.max(axis=1) < clear, "clear": clear, "words": clear + shared}
    cells = DataFrame(columns)[clear >= 2].value_counts(sort=False).reset_index().astype(float)
    logs = (np.log(cells[name]) for name in lengths)
    x = np.column_stack([cells["words"] > cells["clear"], np.ones(len(cells)), *logs])
    return float(np.sum(list(newton(x, *cells[["mixed", "count"]].to_numpy().T)), axis=0)[0])
