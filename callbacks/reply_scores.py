"""Score generated replies, and the people's, as the listener-identity paper does."""

from collections.abc import Sequence
from typing import Any

import torch
from lightning import Callback, Trainer
from torch import Tensor
from torchmetrics import Metric

from callbacks.output import results_folder
from sociolect.folders import write_json
from sociolect.generation.examples import Answer
from sociolect.generation.metrics import Bleu, Distinct
from sociolect.style.judge import Judge
from sociolect.style.metrics import PivotUse, StyleAccuracy
from sociolect.style.segmentation import segment, segment_generated

_Row = tuple[list[str], list[str], int]  # a reply's words, the person's, and its style


class ReplyScores(Callback):
    """Logs BLEU, DIST, ACC, ACC-2, PWP, PWR and length for three sets of replies.

    Those are the model's in the real styles, the people's to the same posts, and the model's to
    the posts that it answers in every style. After `validate` or `test`, `by_style.json` in the
    trainer's root folder has each style's PWP, and PWR across styles.
    """

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Log the scores. One that is undefined is NaN."""
        judge: Judge = trainer.datamodule.judge  # type: ignore[attr-defined]
        by_style = {}
        for name, rows in _sets(pl_module.gathered("answers"), judge).items():
            scores, by_style[name] = _score(rows, judge)
            if name == "human":
                del scores["bleu"]  # they are the references
            prefix = "" if name == "model" else f"{name}_"
            pl_module.log_scores({prefix + key: score for key, score in scores.items()})
        if folder := results_folder(trainer):
            styles = [style._asdict() for style in judge.styles]
            names = {"styles": styles, "pivots_of": list(judge.sources)}
            write_json(folder / "by_style.json", names | by_style)

    on_validation_epoch_end = on_test_epoch_end


def _sets(answers: Sequence[Answer], judge: Judge) -> dict[str, list[_Row]]:
    sets: dict[str, list[_Row]] = {"model": [], "human": [], "counterfactual": []}
    way = judge.segmentation
    for answer in answers:
        words, human = segment_generated(answer.text, way), segment(answer.example.reply, way)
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
