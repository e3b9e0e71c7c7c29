"""Measure how often a label model's evaluation claims an effect, in made-up corpora.

Usage: python -m benchmarks.labels [CORPORA]

It makes CORPORA corpora of each kind, 200 by default. The split, the shuffling and the tests are
the real ones. The model is a quick stand-in that overfits as an encoder does: it predicts, for each
combination of attribute values, the rate that its training speakers have.
"""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from sociolect import Conversation, Speaker, Utterance
from sociolect.labels.items import Classes, Item
from sociolect.labels.predictions import LabelPrediction, prediction_table
from sociolect.labels.results import LabelResults, ScoreDifference
from sociolect.labels.scores import label_scorer
from sociolect.labels.task import LabelTask
from sociolect.labels.windows import with_shuffled_attribute
from sociolect.prediction.phrases import Passage
from sociolect.prediction.windows import Window
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.intervals import Estimate, bootstrap, difference_scorer

CLASSES = Classes("act", of_words=False, names=["a", "b"])
_ATTRIBUTES = ("gender", "town")

Prompt = frozenset[tuple[str, str]]
"""A speaker's attributes, as pairs of a name and a value."""


class LabelWorld(NamedTuple):
    """The settings from which a labelled corpus is made up.

    Its speakers have habits of their own and say unequal amounts, and its topics affect the labels.

    Attributes:
        people: The number of speakers.
        rounds: The number of conversations that each speaker has, each with another partner.
        gender_effect: What being a man adds to the log odds of the first class.
    """

    people: int = 100
    rounds: int = 4
    gender_effect: float = 0


WORLDS = {
    "callers who recur": LabelWorld(),
    "one conversation each": LabelWorld(rounds=1),
    "30 people": LabelWorld(people=30, rounds=6),
    "gender matters": LabelWorld(gender_effect=2),
}


def make_labelled_corpus(
    world: LabelWorld, seed: int
) -> tuple[dict[str, Conversation], list[Item]]:
    """Make up some conversations, and return them with a labelled item for each utterance."""
    random = np.random.default_rng(seed)
    is_man = random.random(world.people) < 0.5
    habits = random.normal(0, 1.2, world.people)
    utterance_counts = 2 + random.lognormal(2, 0.7, world.people).astype(int)
    speakers = []
    for person in range(world.people):
        attributes = {"gender": "male" if is_man[person] else "female", "town": "xyz"[person % 3]}
        speakers.append(Speaker(f"P{person}", attributes, shared=True))
    order = np.concatenate([random.permutation(world.people) for _ in range(world.rounds)])

    conversations = {}
    items = []
    for conversation_number, partners in enumerate(order.reshape(-1, 2)):
        name = f"talk{conversation_number}"
        topic_effect = random.normal(0, 0.5)
        people = np.repeat(partners, utterance_counts[partners])  # one for each utterance
        log_odds = habits[people] + topic_effect + world.gender_effect * (is_man[people] - 0.5)
        labels = (random.random(len(people)) > expit(log_odds)).astype(int).tolist()
        utterances = []
        for number, (person, label) in enumerate(zip(people, labels, strict=True), start=1):
            speaker_id = speakers[person].id
            word = f"w{conversation_number}x{number}"
            utterances.append(Utterance(number, speaker_id, words=(word,), languages=("",)))
            items.append(
                Item(
                    conversation=name,
                    utterance=number,
                    words=1,
                    speaker=speaker_id,
                    value=CLASSES.names[label],
                    label=label,
                )
            )
        participants = {speakers[person].id: speakers[person] for person in partners}
        conversations[name] = Conversation(name, tuple(utterances), participants)
    return conversations, items


def label_claims(world: LabelWorld, seed: int) -> dict[str, bool]:
    """Evaluate the stand-in model on one made-up corpus, and tell whether each claim is made."""
    conversations, items = make_labelled_corpus(world, seed)
    task = LabelTask(conversations, items, CLASSES)
    test_items = task.required_items_in("test")
    rates = _first_class_rates(task.required_items_in("train"), conversations)

    predictions = _predict(rates, test_items, conversations)
    shuffled_predictions = {
        attribute: _predict(rates, test_items, with_shuffled_attribute(conversations, attribute))
        for attribute in _ATTRIBUTES
    }
    chance_predictions = _predict({}, test_items, conversations)
    model_table = prediction_table(predictions, CLASSES, task.cluster)
    chance_table = prediction_table(chance_predictions, CLASSES, task.cluster)
    results = LabelResults.from_predictions(
        task,
        predictions,
        baselines={"commonest": chance_table},
        shuffled=shuffled_predictions,
        removals=[],
    )
    lead_scorer = difference_scorer(label_scorer(model_table), label_scorer(chance_table))
    auc_lead = bootstrap(lead_scorer, model_table.count())["auc"]

    falls = {fall.name: fall for fall in results.falls}
    return {
        "rests on gender": _is_significant_gain(falls["gender"]),
        "rests on town": _is_significant_gain(falls["town"]),
        "beats a baseline": any(map(_is_significant_gain, results.gains)),
        "compare: prompts help": _is_significant_gain(auc_lead),
    }


def _prompt(item: Item, conversations: Mapping[str, Conversation]) -> Prompt:
    """Return the attributes of an item's speaker, which are all that the stand-in model reads."""
    speaker = conversations[item.conversation].speakers[item.speaker]
    return frozenset(speaker.attributes.items())


def _first_class_rates(
    items: Iterable[Item], conversations: Mapping[str, Conversation]
) -> dict[Prompt, float]:
    """Fit the stand-in model: return the share of the first class among each prompt's items."""
    is_first_class = defaultdict(list)
    for item in items:
        is_first_class[_prompt(item, conversations)].append(item.label == 0)
    return {prompt: fmean(outcomes) for prompt, outcomes in is_first_class.items()}


def _predict(
    rates: Mapping[Prompt, float], items: Iterable[Item], conversations: Mapping[str, Conversation]
) -> list[LabelPrediction]:
    """Predict each item's class from its prompt's rate, or at even odds if it has no rate."""
    predictions = []
    for item in items:
        rate = rates.get(_prompt(item, conversations), 0.5)
        empty_window = Window(item, Passage(), Passage())
        predictions.append(LabelPrediction(empty_window, [rate, 1 - rate]))
    return predictions


def _is_significant_gain(gain: ScoreDifference | Estimate) -> bool:
    """Tell whether a difference in a score is significantly above 0, as the findings require."""
    return gain.p < SIGNIFICANCE_LEVEL and gain.value > 0


def label_claim_rates(name: str, n_corpora: int) -> pd.Series:
    """Return the share of corpora in which each claim is made, in the world with this name."""
    return pd.DataFrame(label_claims(WORLDS[name], seed) for seed in range(n_corpora)).mean()


def main(arguments: Sequence[str]) -> None:
    """Print each claim's rate in %.

    Where gender matters, only the claim about the town is false. Elsewhere, all are.
    """
    logging.disable(logging.WARNING)
    n_corpora = int(arguments[0]) if arguments else 200
    percentages = pd.DataFrame({name: 100 * label_claim_rates(name, n_corpora) for name in WORLDS})
    print(percentages.round(1).to_string())


if __name__ == "__main__":
    main(sys.argv[1:])
