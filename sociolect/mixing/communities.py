"""Several corpora side by side, each in its own languages, with tests of whether they differ."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pandas import DataFrame, concat
from scipy.special import chdtrc, ndtri

from sociolect.errors import listed
from sociolect.mixing.description import Description
from sociolect.mixing.tables import corpus_table
from sociolect.mixing.utterances import ChoiceColumns
from sociolect.results.analysis import Analysis, write_frame
from sociolect.results.effects import Wording, is_clear, odds, p_cell, ratio_text
from sociolect.results.evidence import About, language_name
from sociolect.results.tables import Cell, Figure, Table
from sociolect.statistics import LEVEL
from sociolect.statistics.defaults import default_terms
from sociolect.statistics.model import Effect, Model
from sociolect.statistics.regression import regress

if TYPE_CHECKING:
    from sociolect.results.page import Page

_FOLLOWING = "following the partner's language"
_CAUTION = (
    "The corpora may differ in how they were recorded and tagged, as well as in their speakers, so "
    "no difference between them shows a cause."
)


class Found(NamedTuple):
    """One corpus's estimate of an effect, with its model and the words for that."""

    term: Effect
    model: Model
    wording: Wording


class Difference(NamedTuple):
    """An effect in each corpus that has it, by the corpus's name, and a test of their equality."""

    term: str
    label: str
    found: dict[str, Found]
    chi_square: float
    p: float


class Communities(Analysis):
    """Several corpora's descriptions, and whether their effects differ.

    Attributes:
        descriptions: Each corpus's `Description`, by its name.
        warnings, notes: Those of all the descriptions.
    """

    def __init__(self, descriptions: Sequence[Description]) -> None:
        seen, total = Counter[str](), Counter(one.name for one in descriptions)
        self.descriptions: dict[str, Description] = {}
        for one in descriptions:
            seen[one.name] += 1
            clashes = total[one.name] > 1 or one.name == "tables"
            self.descriptions[f"{one.name} {seen[one.name]}" if clashes else one.name] = one
        self.name = "-".join(self.descriptions)[:100]
        each = self.descriptions.items()
        self.warnings = [f"{name}: {text}" for name, one in each for text in one.warnings]
        self.notes = [f"{name}: {text}" for name, one in each for text in one.notes]

    @property
    def corpus(self) -> DataFrame:
        """A row of measures for each corpus."""
        rows = [
            one.corpus.assign(corpus=name, languages=" ".join(one.languages))
            for name, one in self.descriptions.items()
        ]
        return concat(rows).set_index(["corpus", "languages"]).reset_index()

    @property
    def differences(self) -> DataFrame:
        """A row for each effect in each corpus, with the test of whether the corpora differ."""
        rows = [
            (one.term, term.contrast, name, term.odds_ratio, term.low, term.high, *one[3:])
            for one in self._differences
            for name, (term, *_) in one.found.items()
        ]
        columns = ("term", "contrast", "corpus", "odds_ratio", "low", "high", "chi_square", "p")
        return DataFrame(rows, columns=columns)

    @cached_property
    def amount_model(self) -> Model:
        """The model of whether an utterance of some length is likelier to mix in one corpus."""
        keys = ["speaker", "partner", "conversation"]
        rows = concat(
            (
                one.utterances[["mixed", "clear"]].assign(
                    corpus=name,
                    **{key: f"{name}/" + one.utterances[key].astype("string") for key in keys},
                )
                for name, one in self.descriptions.items()
            ),
            ignore_index=True,
        )
        length = ["log(clear)"] * (rows["clear"].nunique() > 1)
        formula = f"mixed ~ {default_terms(rows, ['corpus'], *length)}"
        return regress(formula, rows, about={"mixed": "how much the corpora mix"})

    @property
    def findings(self) -> list[str]:
        """The main results, in paragraphs to quote."""
        amounts = [
            f"{name} ({' and '.join(map(language_name, one.languages))}) mixes in "
            f"{one.corpus['share_mixed'].item():.1%} of its utterances"
            for name, one in self.descriptions.items()
        ]
        clear = [_told(one) for one in self._differences if one.p < LEVEL]
        if rest := [one.label for one in self._differences if one.p >= LEVEL]:
            clear.append(f"They don't clearly differ in these effects: {listed(rest, 20, '; ')}.")
        paragraphs = [
            " ".join([f"Of the corpora, {'; '.join(amounts)}.", *_amount(self.amount_model)]),
            " ".join(clear),
        ]
        return [*filter(None, paragraphs), _CAUTION]

    def main_tables(self) -> list[Table]:
        """The measures, and the effects, with a column for each corpus."""
        names = list(self.descriptions)
        each = [
            {row[0]: row[1] for row in corpus_table(d).rows} for d in self.descriptions.values()
        ]
        places = {name: place for own in each[::-1] for place, name in enumerate(own)}
        measures = sorted(places, key=places.__getitem__)
        rows = [[name, *(own.get(name, Figure("")) for own in each)] for name in measures]
        effects: list[list[Cell]] = [
            [one.label, *(_cell(one.found.get(name)) for name in names), p_cell(one.p)]
            for one in self._differences
        ]
        title = "Odds ratios in each corpus, with 95% intervals, and a test of their difference"
        return [
            Table("corpus", "Mixing in each corpus", ("measure", *names), rows),
            Table("differences", title, ("term", *names, "p"), effects),
        ]

    def paper_tables(self) -> list[Table]:
        """The same tables."""
        return self.main_tables()

    def page(self) -> "Page":
        """The report."""
        from sociolect.mixing.page import DEFINITIONS
        from sociolect.results.charts import forest  # the charts' libraries are slow to import
        from sociolect.results.methods import installed, software
        from sociolect.results.model_blocks import left_out, model_sentence, odds_bar
        from sociolect.results.page import Block, Page

        measures, effects = self.main_tables()
        bars = [
            odds_bar(model, term, f"{name}: {one.label}")
            for one in self._differences
            for name, (term, model, _) in one.found.items()
        ]
        sections: dict[str, list[Block]] = {
            "How much is mixed": [
                measures,
                "Each corpus's own report is in the folder of its name.",
            ],
            "Do the effects differ?": [effects, forest("differences", "Effects by corpus", bars)]
            if bars
            else [],
            "What was left out": left_out(self.notes, Counter()),
        }
        about = About(" and ".join(dict.fromkeys(one.title for one in self.descriptions.values())))
        title = f"Code-switching in {listed(self.descriptions)}"
        each = self.descriptions.values()
        models = model_sentence([*(one.mixing_model for one in each), self.amount_model])
        tests = "The corpora's effects are compared by Cochran's Q."
        methods = f"{DEFINITIONS} {models} {tests} {software(installed('gpboost'))}"
        names = {name for one in each for name in one.conversations["conversation"]}
        return Page(title, about, self.findings, sections, self.warnings, methods, names=names)

    @cached_property
    def _differences(self) -> list[Difference]:
        alike: dict[tuple[str, str, str], dict[str, Found]] = {}
        for name, one in self.descriptions.items():
            for key, found in _comparable(one):
                alike.setdefault(key, {})[name] = found
        return [
            Difference(term, label, found, *_heterogeneity([own.term for own in found.values()]))
            for (_, term, label), found in alike.items()
            if len(found) > 1
        ]

    def _figures(self) -> dict[str, Any]:
        return {
            "corpora": {name: one.metrics for name, one in self.descriptions.items()},
            "amount_model": self.amount_model.summary,
            "differences": self.differences.to_dict("records"),
        }

    def _write_rows(self, folder: Path) -> None:
        write_frame(folder / "corpus.csv", self.corpus)
        write_frame(folder / "differences.csv", self.differences)
        for name, one in self.descriptions.items():
            one.write_into(folder / name)


def _amount(model: Model) -> Sequence[str]:
    """Say whether people mix more in one corpus than in the first."""
    if "corpus" not in model.factors:
        return model.warnings
    wording = Wording("mixing", "mix")
    each = "; ".join(
        f"{wording.does(term.estimate > 0) if term.is_clear else 'show no clear difference'} in "
        f"{term.level} ({ratio_text(model, term, wording)})"
        for term in model.factors["corpus"]
    )
    if not is_clear(model, "corpus"):
        return ["In utterances of one length, they don't clearly differ in how much people mix."]
    reference = model.factors["corpus"][0].reference
    return [f"In utterances of one length, and beside those of {reference}, people {each}."]


def _comparable(one: Description) -> Iterator[tuple[tuple[str, str, str], Found]]:
    """The effects that mean the same in any pair of languages, by their unit, term and label."""
    model, wording = one.mixing_model, one.wording(one.mixing_model)
    for term in model.terms:
        if term.factor not in wording.allowances:
            yield (model.unit, term.term, wording.label(term)), Found(term, model, wording)
    model = one.choice_model
    if following := model.term(ChoiceColumns.of(one.languages[1]).partner):
        yield ("", "following", _FOLLOWING), Found(following, model, one.wording(model))


def _heterogeneity(terms: Sequence[Effect]) -> tuple[float, float]:
    """Cochran's Q of independent estimates, and its p.

    Each is taken from its interval, which allows for few speakers and for drift.
    """
    low, high = np.log([(term.low, term.high) for term in terms]).T
    middles, weights = (low + high) / 2, (2 * ndtri(1 - LEVEL / 2) / (high - low)) ** 2
    q = float(weights @ (middles - np.average(middles, weights=weights)) ** 2)
    return q, float(chdtrc(len(terms) - 1, q))


def _told(one: Difference) -> str:
    each = (
        f"{ratio_text(m, term, words)} in {name}" for name, (term, m, words) in one.found.items()
    )
    return f"The corpora differ in the effect “{one.label}”: {'; '.join(each)}."


def _cell(found: Found | None) -> Figure:
    return Figure("{} ({} to {})".format(*odds(found.term)) if found else "")
