"""Score generated replies, and the people's, as the listener-identity paper does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn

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

    def on_test_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start afresh."""
        self._judge: Judge = trainer.datamodule.judge  # type: ignore[attr-defined]
        self._sets = {
            name: _Scores(self._judge).to(pl_module.device)
            for name in ("model", "human", "counterfactual")
        }

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        """Add a batch's replies."""
        answers: list[Answer] = outputs["answers"]
        way = self._judge.segmentation
        sets: dict[str, list[_Row]] = {name: [] for name in self._sets}
        for answer in answers:
            words, human = segment_generated(answer.text, way), segment(answer.example.reply, way)
            if answer.factual:
                sets["model"].append((words, human, answer.style))
                sets["human"].append((human, human, answer.style))
            if len(answer.example.answer_in) > 1:
                sets["counterfactual"].append((words, human, answer.style))
        for name, rows in sets.items():
            self._sets[name].update(rows)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log the scores. One that is undefined is NaN."""
        part, by_style = "test" if trainer.testing else "val", {}
        for name, metrics in self._sets.items():
            scores, by_style[name] = metrics.compute()
            if name == "human":
                del scores["bleu"]  # they are the references
            prefix = f"{part}/" if name == "model" else f"{part}/{name}_"
            pl_module.log_dict({prefix + key: float(score) for key, score in scores.items()})
        if trainer.state.fn != "fit" and not trainer.fast_dev_run:  # type: ignore[attr-defined]
            styles = [style._asdict() for style in self._judge.styles]
            path = Path(trainer.default_root_dir, "by_style.json")
            write_json(path, {"styles": styles, **by_style})

    on_validation_epoch_start = on_test_epoch_start
    on_validation_batch_end = on_test_batch_end
    on_validation_epoch_end = on_test_epoch_end


class _Scores(nn.Module):
    """Every metric, for one set of replies."""

    def __init__(self, judge: Judge) -> None:
        super().__init__()
        self.speakers = judge.speakers
        self.bleu, self.dist_1, self.dist_2 = Bleu(), Distinct(1), Distinct(2)
        self.pivots = PivotUse(judge.pivots)
        self.acc = StyleAccuracy(judge.classifier, len(judge.styles), judge.pool)
        speaker, values = judge.speaker_classifier, len(set(judge.speakers))
        self.acc_2 = StyleAccuracy(speaker, values, judge.pool) if speaker else None

    def update(self, rows: Sequence[_Row]) -> None:
        replies, styles = [row[0] for row in rows], [row[2] for row in rows]
        self.bleu.update(replies, [row[1] for row in rows])
        self.dist_1.update(replies)
        self.dist_2.update(replies)
        self.pivots.update(replies, styles)
        self.acc.update(replies, styles)
        if self.acc_2 is not None:
            self.acc_2.update(replies, [self.speakers[style] for style in styles])

    def compute(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        pivots = self.pivots.compute()
        scores = {
            "bleu": self.bleu.compute(),
            "dist_1": self.dist_1.compute(),
            "dist_2": self.dist_2.compute(),
            "acc": self.acc.compute(),
            "acc_2": torch.tensor(torch.nan) if self.acc_2 is None else self.acc_2.compute(),
            "pwp": pivots.precision,
            "pwr": pivots.recall,
            "length": pivots.words.sum() / pivots.replies.sum(),
            "replies": pivots.replies.sum(),
        }
        by_style = {
            "replies": pivots.replies.tolist(),
            "pwp": pivots.style_precision.tolist(),
            "cross_pwr": pivots.cross_recall.tolist(),
        }
        return scores, by_style
