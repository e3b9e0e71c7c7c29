"""How often a label's run claims an effect, on made-up talk whose truth is known.

python -m benchmarks.labels [CORPORA] makes 200 corpora of each kind, or as many as are given.

The split, the shuffling, the tests and the sentences are the real ones. The model is a stand-in
that is quick, and that overfits as an encoder does: it gives each pair of attribute values the rate
that its training speakers have.
"""

import logging
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from sociolect import Conversation, Speaker, Utterance
from sociolect.labels.items import Classes, Item
from sociolect.labels.predictions import LabelPrediction, prediction_table
from sociolect.labels.report import label_findings
from sociolect.labels.results import LabelResults
from sociolect.labels.scores import label_scorer
from sociolect.labels.task import LabelTask
from sociolect.labels.windows import with_shuffled
from sociolect.prediction.phrases import Passage
from sociolect.prediction.windows import Window
from sociolect.statistics import LEVEL
from sociolect.statistics.intervals import bootstrap, difference

CLASSES = Classes("act", False, ["a", "b"])


class World(NamedTuple):
    """People with habits of their own and unequal shares of the talk, on topics that matter.

    Attributes:
        rounds: How many conversations each person has, each with another partner.
        gender: What being a man adds to the log odds of the first class.
    """

    people: int = 100
    rounds: int = 4
    gender: float = 0


WORLDS = {
    "callers who recur": World(),
    "one talk each": World(rounds=1),
    "30 people": World(people=30, rounds=6),
    "gender matters": World(gender=2),
}


def corpus(world: World, seed: int) -> tuple[dict[str, Conversation], list[Item]]:
    """Some talk, and its labelled items."""
    random = np.random.default_rng(seed)
    men, habits = random.random(world.people) < 0.5, random.normal(0, 1.2, world.people)
    amounts = 2 + random.lognormal(2, 0.7, world.people).astype(int)
    speakers = [
        Speaker(f"P{n}", {"gender": "male" if man else "female", "town": "xyz"[n % 3]}, shared=True)
        for n, man in enumerate(men)
    ]
    order = np.concatenate([random.permutation(world.people) for _ in range(world.rounds)])
    talks, items = {}, []
    for number, two in enumerate(order.reshape(-1, 2)):
        name, topic, turns = f"talk{number}", random.normal(0, 0.5), np.repeat(two, amounts[two])
        odds = habits[turns] + topic + world.gender * (men[turns] - 0.5)
        labels = (random.random(len(turns)) > expit(odds)).astype(int).tolist()
        said = [
            Utterance(n, f"P{who}", (f"w{number}x{n}",), ("",)) for n, who in enumerate(turns, 1)
        ]
        talks[name] = Conversation(name, tuple(said), {f"P{who}": speakers[who] for who in two})
        items += [
            Item(name, one.number, 1, one.speaker, CLASSES.names[label], label)
            for one, label in zip(said, labels, strict=True)
        ]
    return talks, items


def claims(world: World, seed: int) -> dict[str, bool]:
    """For each kind of claim, whether one run makes it."""
    talks, items = corpus(world, seed)
    task = LabelTask(talks, items, CLASSES)

    def prompt(item: Item, told: Mapping[str, Conversation]) -> frozenset[tuple[str, str]]:
        return frozenset(told[item.conversation].speakers[item.speaker].attributes.items())

    learnt = defaultdict(list)
    for item in task.part("train"):
        learnt[prompt(item, talks)].append(item.label == 0)
    rates = {own: fmean(labels) for own, labels in learnt.items()}

    def predictions(told: Mapping[str, Conversation] | None) -> list[LabelPrediction]:
        test = task.part("test")
        firsts = [rates.get(prompt(item, told), 0.5) if told else 0.5 for item in test]
        return [
            LabelPrediction(Window(item, Passage(), Passage()), [p, 1 - p])
            for item, p in zip(test, firsts, strict=True)
        ]

    own, shuffled = (
        predictions(talks),
        {n: predictions(with_shuffled(talks, n)) for n in ("gender", "town")},
    )
    prompted = prediction_table(own, CLASSES, task.cluster)
    plain = prediction_table(predictions(None), CLASSES, task.cluster)
    said = " ".join(
        label_findings(LabelResults.of(task, own, {"commonest": plain}, shuffled, []), {})
    )
    lead = difference(label_scorer(prompted), label_scorer(plain))
    gain = bootstrap(lead, prompted.count())["auc"]
    return {
        "rests on gender": "rests on gender" in said,
        "rests on town": "rests on town" in said,
        "beats a baseline": "is better than" in said,
        "compare: prompts help": gain.p < LEVEL and gain.value > 0,
    }


def rates_of(name: str, corpora: int) -> pd.Series:
    """The share of one world's corpora in which each claim is made."""
    return pd.DataFrame(claims(WORLDS[name], seed) for seed in range(corpora)).mean()


def main(arguments: Sequence[str]) -> None:
    """Print each claim's rate in %. Only in the last world is any true, and there all but one."""
    logging.disable(logging.WARNING)
    corpora = int(arguments[0]) if arguments else 200
    print(
        pd.DataFrame({name: 100 * rates_of(name, corpora) for name in WORLDS}).round(1).to_string()
    )


if __name__ == "__main__":
    main(sys.argv[1:])
