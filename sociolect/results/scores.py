"""The table of scores. Whatever prints a score asks here for its title, unit and meaning."""

from math import inf, isnan
from typing import Literal, NamedTuple

from sociolect.results.tables import Cell, scaled

Unit = Literal["share", "count", "number"]
Better = Literal["higher", "lower", None]


class Score(NamedTuple):
    """One kind of score.

    Attributes:
        key: Its name in `metrics.json`.
        title: Its name in a table.
        definition: One sentence. A user's own score has none.
        unit: A study gives a share in %, and leaves the others as they are.
        bounds: The lowest and the highest that it can be.
        better: Which way is better, if either is.
        plain: Words for a reader who doesn't know the title.
    """

    key: str
    title: str
    definition: str = ""
    unit: Unit = "number"
    bounds: tuple[float, float] = (-inf, inf)
    better: Better = None
    plain: str = ""

    @property
    def heading(self) -> str:
        """The title, with the unit that `cell` gives."""
        return f"{self.title}, %" if self.unit == "share" else self.title

    @property
    def meaning(self) -> str:
        """The definition, with its best possible value or which way is better."""
        if not self.better:
            return self.definition
        best = self.bounds[self.better == "higher"]
        if self.unit == "share" or abs(best) == inf:
            return f"{self.definition} {self.better.capitalize()} is better."
        return f"{self.definition} The best is {best:g}."

    def cell(self, value: float | None) -> Cell:
        """Put a value into a table, with a share in %."""
        return scaled(value) if self.unit == "share" else self.stored(value)

    def stored(self, value: float | None) -> float | None:
        """A value as it was logged. Lightning makes every count a float, which this undoes."""
        return int(value) if self.unit == "count" and value and not isnan(value) else value


def _share(key: str, title: str, about: str, better: Better = "higher", plain: str = "") -> Score:
    return Score(key, title, about, "share", (0, 1), better, plain)


def _count(key: str, title: str, about: str) -> Score:
    return Score(key, title, about, "count", (0, inf))


def _perplexity(key: str, title: str, about: str, better: Better = "lower") -> Score:
    return Score(key, title, about, "number", (1, inf), better)


def _correlation(key: str, title: str, about: str) -> Score:
    return Score(key, title, about, "number", (-1, 1), "higher")


def _distinct(n: int, things: str) -> Score:
    about = f"The share of the {things} that are distinct. Higher is more varied."
    return Score(f"dist_{n}", f"DIST-{n}", about, bounds=(0, 1), plain=f"distinct {things}")


_EVERY_TASK = (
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
_PHRASES = (
    Score("lil_loss", "LIL loss", "The paper's loss for LIL.", bounds=(0, inf), better="lower"),
    _correlation("lil_correlation", "LIL correlation", "How well LIL ranks real removals."),
    _correlation("distance_correlation", "distance correlation", "How well nearness ranks them."),
    Score("lil_advantage", "LIL advantage", "LIL's correlation less distance's.", better="higher"),
    _share("lil_direction", "LIL direction", "The share of removals whose sign LIL gets right."),
    _count("lil_examples", "LIL examples", "In how many windows phrases were really removed."),
    *(
        score
        for group in ("singles", "pairs", "trios")
        for key, title in [(f"agreement_{group}", f"agreement {group}")]
        for score in (
            _share(key, title, "The share of the models that rest on the same phrases."),
            _share(f"{key}_chance", f"{title} chance", "That share for random phrases.", None),
            _count(f"{key}_examples", f"{title} examples", "How many examples it is over."),
        )
    ),
)
_SWITCH = (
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
    _share("calibration_error", "calibration error", "The mean gap of chance to outcome.", "lower"),
    Score("threshold", "threshold", "The chance from which a switch is predicted.", bounds=(0, 1)),
    Score("best_threshold", "best threshold", "The threshold with the best F1.", bounds=(0, 1)),
    _count("examples", "examples", "How many boundaries were scored."),
    *_PHRASES,
)
_MACRO_F1 = _share("f1", "macro F1", "The mean of each class's F1, so a rare class counts in full.")
_LABEL = (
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
    *_PHRASES,
)
_CLASSIFIER = (
    _ACCURACY,
    _MACRO_F1,
    _count("documents", "documents", "How many documents were scored."),
)
_GENERATOR = (
    Score(
        "bleu",
        "BLEU",
        "How many words and word pairs match the corpus's own reply.",
        bounds=(0, 100),
        better="higher",
        plain="likeness to the corpus's reply",
    ),
    _distinct(1, "words"),
    _distinct(2, "word pairs"),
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
        "lower",
    ),
    Score("length", "words in a reply", "The replies' mean length.", bounds=(0, inf)),
    _count("replies", "replies", "How many replies were scored."),
    _perplexity("perplexity", "perplexity", "How surprised a language model is by some text."),
    _perplexity("shuffled_perplexity", "shuffled perplexity", "That after the wrong posts.", None),
    Score(
        "style_gain",
        "style gain",
        "How much likelier the model finds a reply of the corpus in its true style than in the "
        "others, as a logarithm. Above 0, the model's styles fit the corpus.",
    ),
    Score("natural_strength", "natural strength", "The strength at which ACC meets the corpus's."),
)
SCORES: dict[str | None, dict[str, Score]] = {
    task: {score.key: score for score in (*_EVERY_TASK, *own)}
    for task, own in {
        "switch": _SWITCH,
        "label": _LABEL,
        "classifier": _CLASSIFIER,
        "generator": _GENERATOR,
    }.items()
}
# A prefix names the rows that a score is of.
_PREFIXES = {
    "every": "On running speech.",
    "commonest": "For always guessing the commonest class.",
    "linear": "For a linear model on word counts.",
    "human": "For the corpus's own replies.",
    "counterfactual": "With every post answered in every style.",
}


def find_score(key: str, task: str | None) -> Score:
    """Look up a score of some task. Any other key is a user's own, and stays as it is."""
    known = SCORES.get(task, {})
    prefix, _, rest = key.partition("_")
    if key in known:
        return known[key]
    if prefix in _PREFIXES and (whole := known.get(rest)):
        about = f"{whole.definition} {_PREFIXES[prefix]}"
        return whole._replace(key=key, title=f"{prefix} {whole.title}", definition=about)
    if whole := known.get(key.removesuffix("_error")):
        return Score(key, f"{whole.title} error", f"The standard error of {whole.title}.")
    if key.startswith("pwr_of_") and "pwr" in known:
        return known["pwr"]._replace(key=key, title=f"PWR of {key.removeprefix('pwr_of_')}")
    return Score(key, key)
