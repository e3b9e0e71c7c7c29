"""The terms that a report uses, and what they mean. A page defines each where it first appears."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sociolect.results.scores import SCORES


class Term(NamedTuple):
    """A name, its definition, and the pattern of its uses if the name alone won't find them."""

    name: str
    meaning: str
    pattern: str = ""

    def is_in(self, lines: str) -> bool:
        """Whether one of some texts, each on its own line, uses the term."""
        pattern = self.pattern or f"(?i:{re.escape(self.name)}s?)"
        return bool(re.search(rf"(?<![\w-])(?:{pattern})(?!\w|-\d)", lines, re.MULTILINE))


_SCORES_TO_DEFINE = {
    "switch": "precision recall f1 average_precision threshold",
    "label": "f1 weighted_f1 auc",
    "generator": "pwp pwr acc acc_2 bleu dist_1 dist_2 perplexity fluency unseen style_gain",
}
TERMS = (
    *(
        Term(score.title[0].upper() + score.title[1:], score.meaning)
        for task, keys in _SCORES_TO_DEFINE.items()
        for score in (SCORES[task][key] for key in keys.split())
    ),
    Term(
        "Boundary",
        "The point after a word. It is a switch if the next word is in the other language.",
        "(?i:boundar(?:y|ies))",
    ),
    Term(
        "Validation (val), test",
        "Talk that training never saw. Validation guides choices; the test is for the final score.",
        "(?i:validation)|^val",
    ),
    Term("Running speech", "Every boundary, as a listener meets them. Few are switches."),
    Term("Baseline", "A simpler predictor or setting, which a model should beat."),
    Term(
        "History",
        "Counts from the talk before a boundary, such as how often each person has switched.",
    ),
    Term("Trees", "A quick model that adds up the answers to many yes-or-no questions."),
    Term("Prompt", "A description of the speakers, which a model reads with their words."),
    Term("Calibration", "Whether, of the boundaries given a chance of 30%, 30% are switches."),
    Term(
        "95% interval",
        "The range in which the figure would likely lie for other data of this kind.",
        "95% (?:intervals?|low)",
    ),
    Term(
        "LIL",
        "The locally interpretable layer: a part of the model that estimates what the prediction "
        "would be without each phrase.",
        "LIL",
    ),
    Term(
        "Rank correlation",
        "How alike two orderings are: 1 if they are the same, and 0 if they are unrelated.",
    ),
    Term(
        "Style",
        "The way that one kind of speaker replies, such as a woman to a man. It describes a group "
        "in this corpus, and no person.",
    ),
    Term(
        "2-way, 3-way, 4-way",
        "Ways to divide replies into styles: by who speaks; by the pair, in either order; and by "
        "who speaks to whom.",
        "[234]-way",
    ),
    Term("Post", "The turn that a reply answers."),
    Term(
        "Document, or pooled replies",
        "Some replies in one style, joined together, since one reply shows too little.",
        "(?i:documents?|pooled replies)",
    ),
    Term(
        "Bag of words",
        "A classifier that counts words, and ignores their order.",
        "[Bb]ag of words|bow",
    ),
    Term("fastText", "A classifier that averages a learnt vector for each word."),
    Term("TextCNN", "A neural classifier that reads runs of a few words."),
    Term("LSTM", "A neural classifier that reads the words in order."),
    Term(
        "Pivot",
        "A word that a style's classifier rests on: removing it often changes the verdict.",
    ),
    Term("Strength", "How hard replies are pushed towards their style. At 0, they aren't."),
    Term(
        "Seed",
        "The number that fixes a run's random choices. Runs with other seeds differ by luck.",
    ),
    Term(
        "p",
        "The chance of a result at least this strong, if there were no real effect.",
        "p(?= [=<])|^p$|p-value",
    ),
    Term(
        "q",
        "A p that allows for how many words were tested, by Benjamini and Hochberg's rule: of the "
        "words with a q under 0.05, about 5% at most are there by chance.",
        "q(?= [=<]| under)|^q$",
    ),
    Term(
        "Holm's correction", "A way to raise each p, to allow for how many tests were made.", "Holm"
    ),
    Term("z", "How many standard deviations a word lies from what chance gives.", "^z$"),
    Term("Mann-Whitney U", "A test of whether one set of runs tends to score above another."),
)


class Glossary:
    """Hands out each term once, in the order in which a page's texts are shown to it."""

    def __init__(self) -> None:
        self._left = list(TERMS)

    def new_in(self, texts: Iterable[str]) -> list[Term]:
        """The terms that some texts are the first to use, and any that their meanings use."""
        lines = "\n".join(set(texts))
        used = [term for term in self._left if term.is_in(lines)]
        self._left = [term for term in self._left if term not in used]
        return used + (self.new_in(term.meaning for term in used) if used else [])
