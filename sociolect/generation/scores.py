"""Every score of one set of replies, and the strength at which they match the people's."""

from collections.abc import Sequence
from math import exp, isnan, nan
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
import torch
from sklearn.isotonic import isotonic_regression
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from sociolect.arrays import in_batches
from sociolect.generation.judge import Judge
from sociolect.generation.metrics import (
    COUNTS,
    bleu_and_length,
    bleu_counts,
    distinct_share,
    expected_recall,
    pivot_scores,
    style_accuracy,
)
from sociolect.generation.pretrained import load_causal, logits_only_at
from sociolect.generation.reply_model import Answer, tidy
from sociolect.generation.report import StyleScores
from sociolect.style.classifiers import Classifier
from sociolect.style.segmentation import segment, segment_generated

MOST_TOKENS = 36  # of a reply
_BATCH = 16
FIXED_REPLIES = 20  # of each style, for `pwr_20`
FLUENCY_REPLIES = 1000


class Fluency:
    """A pretrained model that rates each reply alone, from the start of a text.

    Raises:
        SociolectError: If the model can't be loaded.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        model, self._tokenizer = load_causal(name, None, torch.float32, "data.fluency_model")
        self._model, self._device = model.to(device).eval(), device
        starts = (
            self._tokenizer.bos_token_id,
            self._tokenizer.cls_token_id,
            self._tokenizer.eos_token_id,
        )
        self._start = [token for token in starts if token is not None][:1]
        self._rated: dict[str, tuple[float, int]] = {}

    def perplexity(self, replies: Sequence[str]) -> float:
        """Compute the perplexity of a token, over the replies' first `MOST_TOKENS`; or NaN."""
        texts = list(map(tidy, replies))
        new = sorted(set(texts) - self._rated.keys(), key=lambda text: (len(text), text))
        for batch in in_batches(new, _BATCH):
            self._rate(batch)
        loss, tokens = (sum(self._rated[text][n] for text in texts) for n in (0, 1))
        return exp(loss / tokens) if tokens else nan

    @torch.inference_mode()
    def _rate(self, texts: Sequence[str]) -> None:
        options = {"add_special_tokens": False, "split_special_tokens": True}
        encoded = self._tokenizer(list(texts), **options)["input_ids"]
        rows = [torch.tensor([*self._start, *own[:MOST_TOKENS], -1]) for own in encoded]
        tokens = pad_sequence(rows, batch_first=True, padding_value=-1).to(self._device)
        wanted = tokens[:, 1:] >= 0
        losses = torch.zeros(wanted.shape, device=self._device)
        if wanted.any():
            with logits_only_at(self._model, wanted):
                logits = self._model(tokens[:, :-1].clamp(min=0), use_cache=False).logits[0]
            losses[wanted] = functional.cross_entropy(
                logits, tokens[:, 1:][wanted], reduction="none"
            )
        sums = zip(losses.sum(dim=1).tolist(), wanted.sum(dim=1).tolist(), strict=True)
        self._rated |= dict(zip(texts, sums, strict=True))


class Reply(NamedTuple):
    """A reply to score, with the words of the person's reply to the same post."""

    id: int
    text: str
    words: list[str]
    reference: list[str]
    style: int

    @classmethod
    def of(cls, answer: Answer, judge: Judge) -> Self:
        """A generated reply."""
        way, example = (judge.segmentation, judge.punctuation), answer.example
        words, reference = segment_generated(answer.text, *way), segment(example.reply, *way)
        return cls(example.id, answer.text, words, reference, answer.style)

    @classmethod
    def human(cls, answer: Answer, judge: Judge) -> Self:
        """The person's reply to the post that was answered."""
        example = answer.example
        words = segment(example.reply, judge.segmentation, judge.punctuation)
        return cls(example.id, example.reply, words, words, example.style)


def score(
    replies: Sequence[Reply], judge: Judge, fluency: Fluency | None, thorough: bool
) -> tuple[dict[str, float], StyleScores]:
    """One set's scores, and those of each style. Only a `thorough` one asks the second judge."""
    words, styles = [reply.words for reply in replies], [reply.style for reply in replies]
    count, sources = len(judge.styles), list(judge.sources.values())

    def accuracy(classifier: Classifier | None, labels: Sequence[int]) -> float:
        if classifier is None:
            return nan
        true = [labels[style] for style in styles]
        return style_accuracy(classifier, words, true, len(set(labels)), judge.pool)

    counts = np.array([bleu_counts(r.words, r.reference) for r in replies]).reshape(-1, len(COUNTS))
    in_style = np.arange(count)[:, None] == np.array(styles)
    # The first row is of all the replies, and the others of each style's.
    found = bleu_and_length(counts, np.vstack([np.ones(len(replies)), in_style]))
    pivots = pivot_scores(words, styles, count, sources)
    fixed = expected_recall(words, styles, count, sources, FIXED_REPLIES)
    sizes = np.array(list(map(len, sources[:count])))
    recalled = (fixed.diagonal() * sizes)[sizes > 0].sum()
    rated = sorted(replies, key=lambda r: (crc32(b"%d" % r.id), r.id, r.style))[:FLUENCY_REPLIES]
    scores = {
        "bleu": found["bleu"][0],
        "dist_1": distinct_share(words, 1),
        "dist_2": distinct_share(words, 2),
        "acc": accuracy(judge.classifier, range(count)),
        "acc_2": accuracy(judge.speaker_classifier, judge.speakers),
        "acc_second": accuracy(judge.second if thorough else None, range(count)),
        "pwp": pivots.precision,
        "pwr": pivots.recall,
        "pwr_20": recalled / sizes.sum() if sizes.any() else nan,
        "fluency": fluency.perplexity([reply.text for reply in rated]) if fluency else nan,
        "unseen": np.mean([not judge.known.issuperset(own) for own in words]) if words else nan,
        "length": found["length"][0],
        "replies": len(replies),
    }
    by_style: StyleScores = {
        "replies": in_style.sum(axis=1).tolist(),
        "pwp": pivots.style_precision.tolist(),
        "length": found["length"][1:].tolist(),
        "cross_pwr": pivots.cross_recall.tolist(),
        "cross_pwr_20": fixed.tolist(),
    }
    return {name: float(value) for name, value in scores.items()}, by_style


def natural_strength(
    strengths: Sequence[float], accuracies: Sequence[float], people: float
) -> float:
    """Where ACC meets the people's, on the rising line that fits it best; NaN if it never does."""
    if not strengths or isnan(people + sum(accuracies)):
        return nan
    rising = isotonic_regression(np.array(accuracies))
    if rising[-1] < people or (rising[0] > people and strengths[0] > 0):
        return nan
    if not (above := int(np.argmax(rising >= people))):
        return strengths[0]
    around = slice(above - 1, above + 1)
    return float(np.interp(people, rising[around], strengths[around]))
