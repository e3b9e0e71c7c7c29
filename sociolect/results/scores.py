"""Define every score's title, unit, bounds, direction and meaning, for whatever prints one."""

from math import inf, isnan
from typing import Literal, NamedTuple

from sociolect.results.tables import Cell, percent_cell

Unit = Literal["share", "count", "number"]
Better = Literal["higher", "lower", None]


class Score(NamedTuple):
    """The definition of one metric, such as accuracy or BLEU.

    Attributes:
        key: Its name in `metrics.json`.
        title: Its name in a table.
        definition: One sentence. A user's own score has none.
        unit: `share` for a proportion, which a study's tables give in %; or `count` or `number`.
        bounds: The lowest and the highest that it can be.
        better: Which way is better, if either is.
        plain_title: A short description, for a reader who doesn't know the title.
    """

    key: str
    title: str
    definition: str = ""
    unit: Unit = "number"
    bounds: tuple[float, float] = (-inf, inf)
    better: Better = None
    plain_title: str = ""

    @property
    def heading(self) -> str:
        """Return the metric's column heading, with ", %" added if the metric is a proportion."""
        return f"{self.title}, %" if self.unit == "share" else self.title

    @property
    def meaning(self) -> str:
        """Return the metric's definition, with its best value or which direction is better."""
        if not self.better:
            return self.definition
        lowest, highest = self.bounds
        best = highest if self.better == "higher" else lowest
        if self.unit == "share" or abs(best) == inf:
            return f"{self.definition} {self.better.capitalize()} is better."
        return f"{self.definition} The best is {best:g}."

    def cell(self, value: float | None) -> Cell:
        """Convert a value of the metric to a table cell, with a proportion as a percentage."""
        return percent_cell(value) if self.unit == "share" else self.int_if_count(value)

    def int_if_count(self, value: float | None) -> float | None:
        """Return a metric's value, as an integer if it is a count, since Lightning logs floats."""
        if self.unit == "count" and value and not isnan(value):
            return int(value)
        return value


def _share(
    key: str, title: str, definition: str, better: Better = "higher", plain: str = ""
) -> Score:
    return Score(key, title, definition, "share", (0, 1), better, plain)


def _count(key: str, title: str, definition: str) -> Score:
    return Score(key, title, definition, "count", (0, inf))


def _perplexity(key: str, title: str, definition: str, better: Better = "lower") -> Score:
    return Score(key, title, definition, "number", (1, inf), better)


def _correlation(key: str, title: str, definition: str) -> Score:
    return Score(key, title, definition, "number", (-1, 1), "higher")


def _distinct_ngrams_score(n: int, ngram_noun: str) -> Score:
    """Define the diversity metric DIST-n: the proportion of n-grams that are distinct.

    `ngram_noun` names the n-grams for a reader, such as `word pairs`.
    """
    definition = f"The share of the {ngram_noun} that are distinct. Higher is more varied."
    return Score(
        f"dist_{n}", f"DIST-{n}", definition, bounds=(0, 1), plain_title=f"distinct {ngram_noun}"
    )


def _agreement_scores(group: str) -> list[Score]:
    """Define the metrics of how often models with different seeds rely on the same phrases.

    `group` is how many phrases are compared at a time: `singles`, `pairs` or `trios`.
    """
    key = f"agreement_{group}"
    title = f"agreement {group}"
    return [
        _share(key, title, "The share of the models that rely on the same phrases."),
        _share(
            f"{key}_chance", f"{title} chance", "The agreement for random phrases.", better=None
        ),
        _count(f"{key}_examples", f"{title} examples", "How many examples the agreement is over."),
    ]


_COMMON_SCORES = (
    Score("score", "score", "The figure that chose the best checkpoint."),
    Score(
        "majority_p",
        "p against the commonest class",
        "The one-sided p of a test against always guessing the commonest class. From 0.01 up, "
        "the fit has failed.",
        bounds=(0, 1),
    ),
    Score(
        "loss",
        "loss",
        "The cross-entropy of an example, or of a reply's token.",
        bounds=(0, inf),
        better="lower",
    ),
    _count("speakers", "speakers", "How many speakers were scored."),
    _count("listeners", "listeners", "How many listeners were scored."),
    _count("conversations", "conversations", "How many conversations were scored."),
)
_ACCURACY = _share("accuracy", "accuracy", "The share of the predictions that are right.")
_PHRASE_SCORES = (
    Score("lil_loss", "LIL loss", "The paper's loss for LIL.", bounds=(0, inf), better="lower"),
    _correlation("lil_correlation", "LIL correlation", "How well LIL ranks real removals."),
    _correlation(
        "distance_correlation",
        "distance correlation",
        "How well a phrase's distance ranks real removals.",
    ),
    Score(
        "lil_advantage",
        "LIL advantage",
        "LIL correlation minus distance correlation.",
        better="higher",
    ),
    _share("lil_direction", "LIL direction", "The share of removals whose sign LIL gets right."),
    _count("lil_examples", "LIL examples", "In how many windows phrases were really removed."),
    *_agreement_scores("singles"),
    *_agreement_scores("pairs"),
    *_agreement_scores("trios"),
)
_SWITCH_SCORES = (
    _ACCURACY,
    _share("precision", "precision", "The share of the predicted cases that are real."),
    _share("recall", "recall", "The share of the real cases that are found."),
    _share("f1", "F1", "High only if most real cases are found, and most predicted ones are real."),
    _share("f1_no_shortcut", "F1 no shortcut", "F1 where the utterance has one language so far."),
    _share(
        "average_precision",
        "average precision",
        "How well switches are ranked above other boundaries, whatever the threshold. Guessing "
        "scores the share of switches.",
    ),
    _share(
        "calibration_error",
        "calibration error",
        "The mean gap between the predicted probability and the observed rate.",
        better="lower",
    ),
    Score(
        "threshold",
        "threshold",
        "The lowest probability at which a switch is predicted.",
        bounds=(0, 1),
    ),
    Score("best_threshold", "best threshold", "The threshold with the best F1.", bounds=(0, 1)),
    _count("examples", "examples", "How many boundaries were scored."),
    *_PHRASE_SCORES,
)
_MACRO_F1 = _share("f1", "macro F1", "The mean of each class's F1, so a rare class counts in full.")
_LABEL_SCORES = (
    _ACCURACY,
    _MACRO_F1,
    _share("weighted_f1", "weighted F1", "The mean of each class's F1, weighted by its size."),
    _share(
        "auc",
        "AUC",
        "Given one case of each of two classes, the chance that the model puts them in the right "
        "order. Guessing scores 0.5.",
    ),
    _count("examples", "examples", "How many labels were scored."),
    *_PHRASE_SCORES,
)
_CLASSIFIER_SCORES = (
    _ACCURACY,
    _MACRO_F1,
    _count("documents", "documents", "How many documents were scored."),
)
_GENERATOR_SCORES = (
    Score(
        "bleu",
        "BLEU",
        "How many words and word pairs match the corpus's own reply.",
        bounds=(0, 100),
        better="higher",
        plain_title="likeness to the corpus's reply",
    ),
    _distinct_ngrams_score(1, "words"),
    _distinct_ngrams_score(2, "word pairs"),
    _share(
        "acc",
        "ACC",
        "How often a classifier recognises the style of some pooled replies.",
        plain="style recognised",
    ),
    _share(
        "acc_2",
        "ACC-2",
        "How often a classifier recognises the kind of speaker, whoever listens.",
        plain="speaker recognised",
    ),
    _share("acc_second", "ACC by a second classifier", "ACC by another kind of classifier."),
    _share(
        "pwp",
        "PWP",
        "Pivot word precision: the share of the words that are their style's pivots.",
        plain="words that are pivots",
    ),
    _share(
        "pwr",
        "PWR",
        "Pivot word recall: the share of a style's pivots that are used at least once.",
        plain="pivots used",
    ),
    _share("pwr_20", "PWR in 20 replies a style", "The mean PWR of 20 replies in each style."),
    _perplexity("fluency", "fluency", "The replies' perplexity to another language model."),
    _share(
        "unseen",
        "replies with an unseen word",
        "The share of the replies with a word that no training reply has.",
        better="lower",
    ),
    Score("length", "words in a reply", "The replies' mean length.", bounds=(0, inf)),
    _count("replies", "replies", "How many replies were scored."),
    _perplexity("perplexity", "perplexity", "How surprised a language model is by some text."),
    _perplexity(
        "shuffled_perplexity",
        "shuffled perplexity",
        "The perplexity of replies after the wrong posts.",
        better=None,
    ),
    Score(
        "style_gain",
        "style gain",
        "How much likelier the model finds a reply of the corpus in its true style than in the "
        "others, as a logarithm. Above 0, the model's styles fit the corpus.",
    ),
    Score("natural_strength", "natural strength", "The strength at which ACC meets the corpus's."),
)
SCORES: dict[str | None, dict[str, Score]] = {
    task: {score.key: score for score in (*_COMMON_SCORES, *task_scores)}
    for task, task_scores in {
        "switch": _SWITCH_SCORES,
        "label": _LABEL_SCORES,
        "classifier": _CLASSIFIER_SCORES,
        "generator": _GENERATOR_SCORES,
    }.items()
}
# A key's prefix says which rows, or which baseline, the score is for.
_PREFIXES = {
    "every": "On running speech.",
    "commonest": "For always guessing the commonest class.",
    "linear": "For a linear model on word counts.",
    "human": "For the corpus's own replies.",
    "counterfactual": "With every post answered in every style.",
}


def find_score(key: str, task: str | None) -> Score:
    """Return the definition of a task's metric, given its key in `metrics.json`.

    An unknown key is taken to be a user's own metric, with the key as its title.
    """
    scores = SCORES.get(task, {})
    if key in scores:
        return scores[key]

    prefix, _, unprefixed_key = key.partition("_")
    if prefix in _PREFIXES and unprefixed_key in scores:
        base = scores[unprefixed_key]
        definition = f"{base.definition} {_PREFIXES[prefix]}"
        return base._replace(key=key, title=f"{prefix} {base.title}", definition=definition)
    if key.removesuffix("_error") in scores:
        base = scores[key.removesuffix("_error")]
        return Score(key, f"{base.title} error", f"The standard error of {base.title}.")
    if key.startswith("pwr_of_") and "pwr" in scores:
        return scores["pwr"]._replace(key=key, title=f"PWR of {key.removeprefix('pwr_of_')}")
    return Score(key, key)
