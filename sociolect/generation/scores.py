"""Score a set of replies, and find the strength at which their style matches human replies'."""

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
    BLEU_COUNT_COLUMNS,
    bleu_and_length,
    bleu_counts,
    distinct_ngram_ratio,
    expected_recall,
    pivot_scores,
    style_accuracy,
)
from sociolect.generation.pretrained import load_causal_model, logits_only_at
from sociolect.generation.reply_model import Answer, normalise_spaces
from sociolect.generation.report import StyleScores
from sociolect.style.classifiers import Classifier
from sociolect.style.segmentation import segment, segment_generated

_MAX_FLUENCY_TOKENS = 36  # of a reply
_MAX_FLUENCY_REPLIES = 1000
_FLUENCY_BATCH_SIZE = 16
_RECALL_SAMPLE_SIZE = 20  # replies of each style, for `pwr_20`
_PADDING = -1


class Fluency:
    """Measures the fluency of replies as their perplexity under a pretrained language model.

    Each reply is scored alone, as the start of a text.

    Raises:
        SociolectError: If the model can't be loaded.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        model, tokenizer = load_causal_model(name, None, torch.float32, "data.fluency_model")
        self._model = model.to(device).eval()
        self._tokenizer = tokenizer
        self._device = device
        candidates = (tokenizer.bos_token_id, tokenizer.cls_token_id, tokenizer.eos_token_id)
        self._start_tokens = [token for token in candidates if token is not None][:1]
        # The summed loss and the number of tokens of each text that has been scored.
        self._losses: dict[str, float] = {}
        self._token_counts: dict[str, int] = {}

    def perplexity(self, replies: Sequence[str]) -> float:
        """Compute the per-token perplexity of the replies' first 36 tokens; NaN with none."""
        texts = [normalise_spaces(reply) for reply in replies]
        new_texts = sorted(set(texts) - self._losses.keys(), key=lambda text: (len(text), text))
        for batch in in_batches(new_texts, _FLUENCY_BATCH_SIZE):
            self._score_batch(batch)
        loss = sum(self._losses[text] for text in texts)
        n_tokens = sum(self._token_counts[text] for text in texts)
        return exp(loss / n_tokens) if n_tokens else nan

    @torch.inference_mode()
    def _score_batch(self, texts: list[str]) -> None:
        """Run the language model on some texts, and store each one's loss and number of tokens."""
        encoded = self._tokenizer(texts, add_special_tokens=False, split_special_tokens=True)
        # One padding token after each text keeps the tensors from being empty.
        sequences = [
            torch.tensor([*self._start_tokens, *tokens[:_MAX_FLUENCY_TOKENS], _PADDING])
            for tokens in encoded["input_ids"]
        ]
        padded = pad_sequence(sequences, batch_first=True, padding_value=_PADDING).to(self._device)
        inputs = padded[:, :-1].clamp(min=0)  # (batch, length)
        targets = padded[:, 1:]
        mask = targets != _PADDING
        losses = torch.zeros(mask.shape, device=self._device)
        if mask.any():
            with logits_only_at(self._model, mask):
                logits = self._model(inputs, use_cache=False).logits[0]  # (targets, vocabulary)
            losses[mask] = functional.cross_entropy(logits, targets[mask], reduction="none")
        self._losses.update(zip(texts, losses.sum(dim=1).tolist(), strict=True))
        self._token_counts.update(zip(texts, mask.sum(dim=1).tolist(), strict=True))


class Reply(NamedTuple):
    """A reply to score, split into words.

    Attributes:
        id: The id of the example that it answers.
        reference: The words of the human reply to the same post.
        style: The label of the style that it should be in.
    """

    id: int
    text: str
    words: list[str]
    reference: list[str]
    style: int

    @classmethod
    def from_generated(cls, answer: Answer, judge: Judge) -> Self:
        """Prepare a generated reply for scoring, segmented as the style classifiers expect."""
        example = answer.example
        words = segment_generated(answer.text, judge.segmentation, judge.punctuation)
        reference = segment(example.reply, judge.segmentation, judge.punctuation)
        return cls(example.id, answer.text, words, reference, answer.style)

    @classmethod
    def from_human(cls, answer: Answer, judge: Judge) -> Self:
        """Build the record to score for the corpus's human reply to a generated reply's post.

        `answer` is the generated reply, and `judge` gives the settings for splitting text into
        words.
        """
        example = answer.example
        words = segment(example.reply, judge.segmentation, judge.punctuation)
        return cls(example.id, example.reply, words, words, example.style)


def score_replies(
    replies: Sequence[Reply], judge: Judge, fluency: Fluency | None, thorough: bool
) -> tuple[dict[str, float], StyleScores]:
    """Compute BLEU, diversity, style accuracy, pivot word use and fluency for a set of replies.

    Return the overall scores by name, and the scores by style; docs/generation.md defines them.
    `judge` holds the style classifiers. A second classifier's accuracy (`acc_second`) is computed
    only if `thorough`, and `fluency` only with a model. Otherwise they are NaN.
    """
    word_lists = [reply.words for reply in replies]
    labels = [reply.style for reply in replies]
    n_styles = len(judge.styles)

    def accuracy(classifier: Classifier | None, class_of_style: Sequence[int]) -> float:
        if classifier is None:
            return nan
        classes = [class_of_style[label] for label in labels]
        n_classes = len(set(class_of_style))
        return style_accuracy(
            classifier, word_lists, classes, n_classes, judge.replies_per_document
        )

    counts = np.array([bleu_counts(reply.words, reply.reference) for reply in replies])
    is_in_style = np.arange(n_styles)[:, None] == np.array(labels)  # (styles, replies)
    # The first row of weights selects all the replies, and the others each style's.
    weights = np.vstack([np.ones(len(replies)), is_in_style])
    bleu_scores = bleu_and_length(counts.reshape(-1, len(BLEU_COUNT_COLUMNS)), weights)
    mean_length, *style_lengths = bleu_scores["length"].tolist()

    pivot_sets = list(judge.pivot_sets.values())
    pivots = pivot_scores(word_lists, labels, n_styles, pivot_sets)
    sample_recall = expected_recall(word_lists, labels, n_styles, pivot_sets, _RECALL_SAMPLE_SIZE)
    n_pivots = np.array([len(words) for words in pivot_sets[:n_styles]])
    n_recalled = (sample_recall.diagonal() * n_pivots)[n_pivots > 0].sum()
    has_unseen_word = [not judge.training_words.issuperset(words) for words in word_lists]

    scores = {
        "bleu": bleu_scores["bleu"][0],
        "dist_1": distinct_ngram_ratio(word_lists, 1),
        "dist_2": distinct_ngram_ratio(word_lists, 2),
        "acc": accuracy(judge.classifier, range(n_styles)),
        "acc_2": accuracy(judge.speaker_classifier, judge.speaker_labels),
        "acc_second": accuracy(judge.second_classifier, range(n_styles)) if thorough else nan,
        "pwp": pivots.precision,
        "pwr": pivots.recall,
        "pwr_20": n_recalled / n_pivots.sum() if n_pivots.any() else nan,
        "fluency": fluency.perplexity(_sample_for_fluency(replies)) if fluency else nan,
        "unseen": np.mean(has_unseen_word) if replies else nan,
        "length": mean_length,
        "replies": len(replies),
    }
    by_style: StyleScores = {
        "replies": is_in_style.sum(axis=1).tolist(),
        "pwp": pivots.style_precision.tolist(),
        "length": style_lengths,
        "cross_pwr": pivots.cross_recall.tolist(),
        "cross_pwr_20": sample_recall.tolist(),
    }
    return {name: float(value) for name, value in scores.items()}, by_style


def _sample_for_fluency(replies: Sequence[Reply]) -> list[str]:
    """Return the texts of up to 1,000 replies, chosen by a hash of their ids and not by order."""
    shuffled = sorted(replies, key=lambda reply: (crc32(b"%d" % reply.id), reply.id, reply.style))
    return [reply.text for reply in shuffled[:_MAX_FLUENCY_REPLIES]]


def natural_strength(
    strengths: Sequence[float], accuracies: Sequence[float], human_accuracy: float
) -> float:
    """Interpolate the style strength at which generated replies are as recognisable as human ones.

    `strengths` must be in rising order. Their accuracies are first smoothed by isotonic regression.
    The result is NaN if the human accuracy is outside their range, except that strength 0 is
    returned if even that exceeds it. Accuracy is that of a style classifier. Strength scales the
    style's effect on the logits: 0 is no style, and 1 is as trained.
    """
    if not strengths or isnan(human_accuracy + sum(accuracies)):
        return nan
    smoothed = isotonic_regression(np.array(accuracies))
    if smoothed[-1] < human_accuracy or (smoothed[0] > human_accuracy and strengths[0] > 0):
        return nan
    first_above = int(np.argmax(smoothed >= human_accuracy))
    if first_above == 0:
        return strengths[0]
    neighbours = slice(first_above - 1, first_above + 1)
    return float(np.interp(human_accuracy, smoothed[neighbours], strengths[neighbours]))
