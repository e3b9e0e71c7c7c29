"""Score generated replies, and the people's, as the listener-identity paper does."""

from collections.abc import Sequence
from typing import Any

import torch
from lightning import Trainer
from torch import Tensor
from torchmetrics import Metric

from callbacks.results import ResultsCallback, results_folder
from datamodules import StylePairs
from lightning_modules import (
    ANSWERS,
    ShardedModule,
)
from sociolect.corpora.tables import write_table
from sociolect.folders import write_json
from sociolect.generation.bleu_counts import COUNTS, bleu_counts
from sociolect.generation.examples import Answer
from sociolect.generation.metrics import Bleu, Distinct
from sociolect.style.judge import Judge
from sociolect.style.metrics import PivotUse, StyleAccuracy
from sociolect.style.segmentation import segment, segment_generated

_Row = tuple[list[str], list[str], int]  # a reply's words, the person's, and its style


class ReplyScores(ResultsCallback[StylePairs]):
    """Logs BLEU, DIST, ACC, ACC-2, PWP, PWR and length for three sets of replies.

    Those are the model's in the real styles, the people's to the same posts, and the model's to
    the posts that it answers in every style. After `validate` or `test`, `by_style.json` in the
    trainer's root folder has each style's PWP, and PWR across styles. `bleu_counts.csv` has what
    `compare` needs.
    """

    data_class = StylePairs

    def on_results(
        self, trainer: Trainer, model: ShardedModule[Any, Any], data: StylePairs
    ) -> None:
        """Log the scores. One that is undefined is NaN."""
        if trainer.predicting:
            return
        judge, answers, by_style = data.judge, model.gathered(ANSWERS), {}
        sets = _sets(answers, judge)
        for name, own in sets.items():
            scores, by_style[name] = _score(own, judge)
            if name == "human":
                del scores["bleu"]  # they are the references
            prefix = "" if name == "model" else f"{name}_"
            model.log_scores({prefix + key: score for key, score in scores.items()})
        if folder := results_folder(trainer):
            styles = [style._asdict() for style in judge.styles]
            names = {"styles": styles, "pivots_of": list(judge.sources)}
            write_json(folder / "by_style.json", names | by_style)
            rows = _counts_by_conversation(answers, sets["model"])
            write_table(folder / "bleu_counts.csv", ("conversation", *COUNTS), rows)


def _counts_by_conversation(
    answers: Sequence[Answer], factual: Sequence[_Row]
) -> list[tuple[object, ...]]:
    counts: dict[str, list[tuple[int, ...]]] = {}
    names = (answer.example.conversation for answer in answers if answer.factual)
    for name, (words, human, _) in zip(names, factual, strict=True):
        counts.setdefault(name, []).append(bleu_counts(words, human))
    return [(name, *map(sum, zip(*own, strict=True))) for name, own in sorted(counts.items())]


def _sets(answers: Sequence[Answer], judge: Judge) -> dict[str, list[_Row]]:
    sets: dict[str, list[_Row]] = {"model": [], "human": [], "counterfactual": []}
    way = judge.segmentation, judge.punctuation
    for answer in answers:
        words, human = segment_generated(answer.text, *way), segment(answer.example.reply, *way)
        if answer.factual:
            sets["model"].append((words, human, answer.style))
            sets["human"].append((human, human, answer.style))
        if len(answer.example.answer_in) > 1:
            sets["counterfactual"].append((words, human, answer.style))
    return sets


def _score(rows: Sequence[_Row], judge: Judge) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """One set's scores, and those of each style."""
    replies, styles = [row[0] for row in rows], [row[2] for row in rows]
    pivots = _over(PivotUse(judge.pivots), replies, styles)
    acc_2 = torch.tensor(torch.nan)
    if judge.speaker_classifier:
        accuracy = StyleAccuracy(judge.speaker_classifier, len(set(judge.speakers)), judge.pool)
        acc_2 = _over(accuracy, replies, [judge.speakers[style] for style in styles])
    scores = {
        "bleu": _over(Bleu(), replies, [row[1] for row in rows]),
        "dist_1": _over(Distinct(1), replies),
        "dist_2": _over(Distinct(2), replies),
        "acc": _over(
            StyleAccuracy(judge.classifier, len(judge.styles), judge.pool), replies, styles
        ),
        "acc_2": acc_2,
        "pwp": pivots.precision,
        "pwr": pivots.recall,
        "length": pivots.words.sum() / pivots.replies.sum(),
        "replies": pivots.replies.sum(),
    }
    crossed = _over(PivotUse(list(judge.sources.values())), replies, styles)
    by_style = {
        "replies": pivots.replies.tolist(),
        "pwp": pivots.style_precision.tolist(),
        "length": (pivots.words / pivots.replies).tolist(),
        "cross_pwr": crossed.cross_recall[: len(judge.styles)].tolist(),
    }
    return scores, by_style


def _over(metric: Metric, *everything: Any) -> Any:
    metric.update(*everything)
    return metric.compute()
