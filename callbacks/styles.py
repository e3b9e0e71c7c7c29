"""Callbacks that write a style classifier's predictions, and a generator's replies and scores."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby, islice
from math import isnan
from typing import NamedTuple, cast
from zlib import crc32

from lightning import Trainer

from callbacks.results import ResultsCallback, log_text, results_folder, tensorboard_targets
from datamodules import StyleDocuments, StylePairs
from lightning_modules import ANSWERS, GUESSES, ShardedModule
from lightning_modules.reply_generator import ReplyGenerator
from lightning_modules.sharded import OTHER_STRENGTHS
from sociolect.arrays import Ints
from sociolect.corpora.tables import write_table
from sociolect.errors import SociolectError
from sociolect.generation.judge import Judge
from sociolect.generation.metrics import BLEU_COUNT_COLUMNS, bleu_counts
from sociolect.generation.reply_model import Answer, normalise_spaces
from sociolect.generation.report import REPLY_SET_PREFIXES, ScoresByStyle
from sociolect.generation.scores import Fluency, Reply, natural_strength, score_replies
from sociolect.outputs import write_json
from sociolect.runs.folder import BLEU_FILE, BY_STYLE_FILE, PREDICTIONS_FILE
from sociolect.style.schemes import Style

log = logging.getLogger(__name__)

_DOCUMENT_COLUMNS = ("document", "style", "predicted", "probability")
_PROBABILITY_DECIMALS = 7


class StyleWriter(ResultsCallback[StyleDocuments]):
    """Writes a style classifier's `predictions.csv`, after `validate` or `test`.

    The file has a row for each document of pooled replies.
    """

    data_class = StyleDocuments

    def on_results(self, trainer: Trainer, model: ShardedModule, data: StyleDocuments) -> None:
        """Write each document's true and predicted style to `predictions.csv`, by document number.

        A document is several replies of one style, joined into one text.
        """
        guesses = sorted(model.gathered(GUESSES))
        folder = results_folder(trainer)
        if not folder:
            return
        rows = []
        for guess in guesses:
            true_code = data.styles[guess.style].code
            predicted_code = data.styles[guess.predicted].code
            probability = round(guess.probability, _PROBABILITY_DECIMALS)
            rows.append((guess.document, true_code, predicted_code, probability))
        write_table(folder / PREDICTIONS_FILE, _DOCUMENT_COLUMNS, rows)


class _ReplyRow(NamedTuple):
    """Holds one row of a generator's `predictions.csv`. The fields are the file's columns."""

    id: int
    post: str
    style: str
    reply: str
    human_style: str
    human_reply: str
    conversation: str
    earlier: str


class ReplyWriter(ResultsCallback[StylePairs]):
    """Writes a generator's `predictions.csv`, after `validate`, `test` or `predict`.

    The file has a row for each generated reply, in the corpus's order.

    Args:
        shown: How many posts TensorBoard shows with their replies, at each validation and test.
            They are the same posts each time, so that progress can be seen.
    """

    data_class = StylePairs

    def __init__(self, shown: int = 8) -> None:
        self.shown = shown

    def on_results(self, trainer: Trainer, model: ShardedModule, data: StylePairs) -> None:
        """Log a few posts with their replies to TensorBoard, and write all to `predictions.csv`."""
        answers = model.gathered(ANSWERS)
        answers.sort(key=lambda answer: (answer.example.id, answer.style))
        styles = cast(ReplyGenerator, model).styles
        if not trainer.predicting:
            log_text(trainer, "replies", self._format_examples(answers, styles))
        folder = results_folder(trainer)
        if folder:
            rows = (_reply_row(answer, styles) for answer in answers)
            write_table(folder / PREDICTIONS_FILE, _ReplyRow._fields, rows)

    def _format_examples(self, answers: list[Answer], styles: list[Style]) -> str:
        """Format `shown` posts as text, each with its human reply and its generated replies."""
        answers = sorted(answers, key=_display_order)
        answers_by_example = groupby(answers, key=lambda answer: answer.example)
        lines = []
        for example, example_answers in islice(answers_by_example, self.shown):
            lines.append(f"Post: {normalise_spaces(example.post)}")
            lines.append(f"  Human, {styles[example.style]}: {normalise_spaces(example.reply)}")
            for answer in example_answers:
                lines.append(f"  {styles[answer.style]}: {answer.text}")
            lines.append("")
        return "\n".join(lines)


def _display_order(answer: Answer) -> tuple[int, int]:
    """Return a sort key that puts first the posts that were answered in the most styles.

    Ties are broken by a checksum of the post's id, so that the same sample is shown every time.
    """
    example = answer.example
    return -len(example.answer_in), crc32(str(example.id).encode())


def _reply_row(answer: Answer, styles: Sequence[Style]) -> _ReplyRow:
    example = answer.example
    has_human_reply = example.style >= 0  # a post that is given to `predict` has none
    return _ReplyRow(
        id=example.id,
        post=normalise_spaces(example.post),
        style=styles[answer.style].code,
        reply=answer.text,
        human_style=styles[example.style].code if has_human_reply else "",
        human_reply=normalise_spaces(example.reply),
        conversation=example.conversation,
        earlier=" / ".join(normalise_spaces(turn) for turn in example.earlier),
    )


class ReplyScores(ResultsCallback[StylePairs]):
    """Scores a generator's replies for style and quality, beside people's replies to the posts.

    docs/generation.md defines the scores. Three sets are scored: the model's replies in each post's
    true style, the human replies to the same posts, and the model's replies to the posts that it
    answers in every style. `validate` also finds the natural strength: how strongly the style must
    be applied for generated replies to be as recognisable as people's.

    After `validate` or `test`, `by_style.json` in the trainer's root folder has the scores of each
    style and strength, and `bleu_counts.csv` has the counts that `compare` needs.
    """

    data_class = StylePairs

    def on_results(self, trainer: Trainer, model: ShardedModule, data: StylePairs) -> None:
        """Log the replies' scores (NaN if undefined); write `by_style.json` and BLEU counts."""
        if trainer.predicting:
            return
        judge = data.judge
        answers = model.gathered(ANSWERS)
        is_thorough = not model.fitting  # a fit's validations skip the slow scores
        fluency = _load_fluency_model(model, data.fluency_model) if is_thorough else None
        true_style_answers = [answer for answer in answers if answer.is_in_human_style]
        every_style_answers = [answer for answer in answers if answer.example.counterfactual]
        reply_sets = {
            "model": [Reply.from_generated(answer, judge) for answer in true_style_answers],
            "human": [Reply.from_human(answer, judge) for answer in true_style_answers],
            "counterfactual": [
                Reply.from_generated(answer, judge) for answer in every_style_answers
            ],
        }

        style_scores = {}
        for set_name, prefix in REPLY_SET_PREFIXES.items():
            scores, by_style = score_replies(reply_sets[set_name], judge, fluency, is_thorough)
            if set_name == "human":
                del scores["bleu"]  # the human replies are BLEU's references
            model.log_scores({prefix + name: value for name, value in scores.items()})
            style_scores[set_name] = by_style
        _log_pivot_word_shares(trainer, judge.styles, style_scores["model"]["pwp"])
        details = ScoresByStyle(
            styles=[style._asdict() for style in judge.styles],
            pivots_of=list(judge.pivot_sets),
            model=style_scores["model"],
            human=style_scores["human"],
            counterfactual=style_scores["counterfactual"],
            second_judge=judge.second_name,
        )

        if isinstance(model, ReplyGenerator):
            strength_answers = model.gathered(OTHER_STRENGTHS)
            if strength_answers:
                strength = _add_strength_scores(details, strength_answers, judge, fluency)
                model.log_scores({"natural_strength": strength})

        folder = results_folder(trainer)
        if folder:
            write_json(folder / BY_STYLE_FILE, asdict(details))
            rows = _bleu_count_rows(true_style_answers, reply_sets["model"], data.replies.family)
            write_table(folder / BLEU_FILE, ("conversation", *BLEU_COUNT_COLUMNS), rows)


def _log_pivot_word_shares(
    trainer: Trainer, styles: Sequence[Style], shares: Sequence[float]
) -> None:
    """Log each style's pivot word precision (PWP) to TensorBoard, where it is defined.

    That is the fraction of the words generated in a style that are its pivot words: those that a
    style classifier relies on to recognise it.
    """
    for style, share in zip(styles, shares, strict=True):
        if isnan(share):
            continue
        for writer, tag, step in tensorboard_targets(trainer, f"_pwp/{style.code}"):
            writer.add_scalar(tag, share, step)


def _load_fluency_model(generator: ShardedModule, name: str | None) -> Fluency | None:
    """Load the language model that rates fluency, or log why not and return None."""
    if not name:
        log.info("Fluency isn't scored. Name a data.fluency_model, such as openai-community/gpt2.")
        return None
    if name == generator.hparams.get("pretrained"):
        log.warning(f"Fluency is rated by {name}, which wrote the replies, and so favours them.")
    try:
        return Fluency(name, generator.device)
    except SociolectError as error:
        log.warning(f"Fluency isn't scored: {error}")
        return None


def _add_strength_scores(
    details: ScoresByStyle, answers: Sequence[Answer], judge: Judge, fluency: Fluency | None
) -> float:
    """Add the scores at each style strength to `details`, and return the natural strength.

    The strength scales the style's effect on the generator's logits. The natural one is that at
    which a classifier recognises the style (ACC) as often in the generated replies as in the human
    replies to the same posts. It is NaN if there is none.
    """
    answers_by_strength: dict[float, list[Answer]] = defaultdict(list)
    for answer in answers:
        answers_by_strength[answer.strength or 0.0].append(answer)
    strengths = sorted(answers_by_strength)

    rows = []
    for strength in strengths:
        replies = [Reply.from_generated(answer, judge) for answer in answers_by_strength[strength]]
        scores, _ = score_replies(replies, judge, fluency, thorough=True)
        rows.append({"strength": strength} | scores)
    # The same posts are answered at every strength.
    human_replies = [
        Reply.from_human(answer, judge) for answer in answers_by_strength[strengths[0]]
    ]
    human_scores, _ = score_replies(human_replies, judge, fluency, thorough=True)

    natural = natural_strength(strengths, [row["acc"] for row in rows], human_scores["acc"])
    if isnan(natural):
        if isnan(human_scores["acc"]):
            reason = "too few posts for an ACC"
        else:
            reason = "none of data.strengths gives the human replies' ACC"
        log.warning(f"There is no natural strength: {reason}.")
    details.strengths = rows
    details.people_at_strengths = human_scores
    details.natural_strength = natural
    return natural


def _bleu_count_rows(
    answers: Sequence[Answer], replies: Sequence[Reply], cluster_of_pair: Ints
) -> list[tuple[object, ...]]:
    """Return the rows of `bleu_counts.csv`: each conversation's name and summed BLEU counts.

    Duplicates of a conversation are one cluster, and share a row under the first of their names.
    """
    names: dict[int, str] = {}
    counts: dict[int, list[tuple[int, ...]]] = defaultdict(list)
    for answer, reply in zip(answers, replies, strict=True):
        cluster = cluster_of_pair[answer.example.id]
        name = answer.example.conversation
        names[cluster] = min(name, names.get(cluster, name))
        counts[cluster].append(bleu_counts(reply.words, reply.reference))
    rows: list[tuple[object, ...]] = []
    for cluster in sorted(names, key=lambda cluster: names[cluster]):
        totals = [sum(column) for column in zip(*counts[cluster], strict=True)]
        rows.append((names[cluster], *totals))
    return rows
