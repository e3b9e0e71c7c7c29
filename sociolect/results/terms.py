"""Define the glossary of reports. A page defines each term where it first appears."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sociolect.results.scores import SCORES


class Term(NamedTuple):
    """A glossary entry, with a regular expression for its uses if the name won't find them."""

    name: str
    meaning: str
    pattern: str = ""

    def occurs_in(self, text: str) -> bool:
        """Tell whether a text uses this glossary term. Its pattern's ^ and $ match at each line."""
        pattern = self.pattern or f"(?i:{re.escape(self.name)}s?)"
        return bool(re.search(rf"(?<![\w-])(?:{pattern})(?!\w|-\d)", text, re.MULTILINE))


_SCORES_TO_DEFINE = {
    "switch": "precision recall f1 average_precision threshold",
    "label": "f1 weighted_f1 auc",
    "generator": "pwp pwr acc acc_2 bleu dist_1 dist_2 perplexity fluency unseen style_gain",
}


def _score_terms() -> list[Term]:
    """Make a glossary entry for each evaluation metric whose name a reader may not know."""
    terms = []
    for task, keys in _SCORES_TO_DEFINE.items():
        for key in keys.split():
            score = SCORES[task][key]
            name = score.title[0].upper() + score.title[1:]
            terms.append(Term(name, score.meaning))
    return terms


TERMS = (
    *_score_terms(),
    Term(
        "Boundary",
        "The point after a word. It is a switch if the next word is in the other language.",
        "(?i:boundar(?:y|ies))",
    ),
    Term(
        "Validation (val), test",
        "Data held out from training. Validation guides choices; the test gives the final score.",
        "(?i:validation)|^val",
    ),
    Term("Running speech", "All the boundaries of a conversation, unsampled. Few are switches."),
    Term("Baseline", "A simpler predictor or setting, which a model should beat."),
    Term(
        "History",
        "Counts from the speech before a boundary, such as how often each person has switched.",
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
        "A word that a style's classifier relies on: removing it often changes the prediction.",
    ),
    Term("Strength", "How strongly replies are steered towards their style. 0 means no steering."),
    Term(
        "Seed",
        "The number that fixes a run's random choices. Runs with other seeds differ by chance.",
    ),
    Term(
        "p",
        "The chance of a result at least this strong, if there were no real effect.",
        "p(?= [=<])|^p$|p-value",
    ),
    Term(
        "q",
        "A p-value adjusted for the number of words tested (Benjamini and Hochberg): of the "
        "words with a q under 0.05, about 5% at most are there by chance.",
        "q(?= [=<]| under)|^q$",
    ),
    Term(
        "Holm's correction",
        "An adjustment that raises each p-value, since several tests were made.",
        "Holm",
    ),
    Term("z", "How many standard deviations a word lies from what is expected by chance.", "^z$"),
    Term("Mann-Whitney U", "A test of whether one set of runs tends to score above another."),
)


class Glossary:
    """Tracks which terms a report has defined, so that each is defined once, at its first use."""

    def __init__(self) -> None:
        self._undefined = list(TERMS)

    def take_new_terms(self, texts: Iterable[str]) -> list[Term]:
        """Return the glossary terms that some texts use for the first time, and mark them defined.

        That includes any new terms that those terms' own definitions use.
        """
        text = "\n".join(set(texts))
        new_terms = [term for term in self._undefined if term.occurs_in(text)]
        if not new_terms:
            return []
        self._undefined = [term for term in self._undefined if term not in new_terms]
        return new_terms + self.take_new_terms(term.meaning for term in new_terms)
