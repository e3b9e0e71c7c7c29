"""The DataModule of the generators. A pair is a post and its reply, which has a style."""

import logging
from collections.abc import Callable, Mapping, Sequence
from math import isfinite
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length
from datamodules.sharded import missing_trainer_error
from datamodules.style_data import StyleData
from sociolect.arrays import Ints
from sociolect.corpora.files import read_lines
from sociolect.errors import SociolectError, check_at_least
from sociolect.generation.history import earlier_turns, previous_pair_rows
from sociolect.generation.judge import open_judge
from sociolect.generation.reply_model import Example
from sociolect.packaged import locate
from sociolect.style.kit import StyleKit
from sociolect.style.replies import TEST, TRAIN, VAL, SplitRules
from sociolect.style.schemes import Style
from sociolect.style.settings import PairSettings, SchemeName

log = logging.getLogger(__name__)

_MAX_VOCABULARY_PAIRS = 200_000
_MAX_COUNTED_REPLIES = 500_000
_MAX_STRENGTHS = 20
_MAX_TURNS_IN_LENGTH = 8  # a model would truncate any more earlier turns
_NO_PAIR = -1  # the row of the pair before a conversation's first


class TrainingReplies(NamedTuple):
    """Holds some training replies' texts, with the index of each one's style and conversation."""

    texts: list[str]
    styles: list[int]
    conversations: list[int]


class StylePairs(StyleData):
    """Loads posts with their replies and each reply's style, to train and score a reply generator.

    The data split is that of the style kit: a folder with the trained style classifier that judges
    the generated replies, and the pivot words that mark each style.

    Args:
        kit: The folder of the style kit, whose classifier and pivot words judge the generated
            replies. If no kit is there, one is built.
        scheme: The set of styles that the generator learns, such as `4-way`: a style for each
            pairing of the speaker's and the listener's gender or other two-valued attribute.
        batch_size: The number of pairs in a batch.
        max_scored: Score only this many random pairs of the validation or the test split. With
            null, all are scored.
        counterfactual_posts: How many of the scored posts are also answered in every other style.
        posts_while_fitting: How many posts a validation during `fit` answers, each in every style.
        posts: For `predict`: a text file with a post on each line.
        history: How many turns before the post the model also reads.
        scored_while_fitting: How many pairs a validation during `fit` scores. With null, it scores
            as many as `validate` does.
        strengths: The style strengths that `validate` tries, to find the one at which the replies
            are as recognisable in style as people's.
        strength_posts: How many posts `validate` answers at each of those strengths.
        fluency_model: A causal language model that rates the replies' fluency, such as
            openai-community/gpt2. It should know their language, and not be the generator's base.
    """

    corpus_settings: ClassVar[Mapping[str, object]] = {
        **StyleData.corpus_settings,
        "kit": "",
        "posts": None,
    }

    def __init__(
        self,
        kit: str,
        scheme: SchemeName = "4-way",
        batch_size: int = 32,
        max_scored: int | None = None,
        counterfactual_posts: int = 2000,
        posts_while_fitting: int = 200,
        posts: str | None = None,
        history: int = 0,
        scored_while_fitting: int | None = None,
        strengths: Sequence[float] = (0.0, 1.0, 2.0, 3.0, 4.0),
        strength_posts: int = 1000,
        fluency_model: str | None = None,
        **pair_options: Any,
    ) -> None:
        super().__init__(PairSettings(**pair_options), scheme)
        check_at_least("data.batch_size", batch_size, 1)
        if max_scored is not None:
            check_at_least("data.max_scored", max_scored, 1)
        check_at_least("data.counterfactual_posts", counterfactual_posts, 0)
        check_at_least("data.posts_while_fitting", posts_while_fitting, 0)
        check_at_least("data.history", history, 0)
        if scored_while_fitting is not None:
            check_at_least("data.scored_while_fitting", scored_while_fitting, 1)
        check_at_least("data.strength_posts", strength_posts, 0)
        if len(strengths) > _MAX_STRENGTHS or not all(map(isfinite, strengths)):
            raise SociolectError(f"data.strengths may have up to {_MAX_STRENGTHS} finite numbers.")
        self.kit = kit
        self.batch_size = batch_size
        self.max_scored = max_scored
        self.counterfactual_posts = counterfactual_posts
        self.posts_while_fitting = posts_while_fitting
        self.posts = posts
        self.history = history
        self.scored_while_fitting = scored_while_fitting
        self.strengths = sorted({float(strength) for strength in strengths})
        self.strength_posts = strength_posts
        self.fluency_model = fluency_model
        self._posts_by_line: dict[int, str] = {}
        self._stage = ""

    def setup(self, stage: str) -> None:
        """Read the replies and load a style classifier, or for `predict`, read only `data.posts`.

        The classifier, which judges generated replies, is in the folder `data.kit`.
        """
        self._stage = stage
        if stage == "predict":
            self._posts_by_line = self._posts_by_line or self._read_posts()
        elif not self.styles:
            self.read_replies()

    def read_replies(self) -> None:
        """Read and split the replies, and load the style classifier that judges generated replies.

        The classifier is in the folder `data.kit`. Raise if the validation split has no replies.
        """
        super().read_replies()
        if not len(self.scheme.rows(self.replies, VAL)):
            raise SociolectError(
                f"{self.settings.corpus} has no validation replies, which the generator needs. "
                "Add a val part, or set data.split to conversation."
            )
        self.judge = open_judge(locate(self.kit), self.replies, self.scheme)
        self._previous_rows = previous_pair_rows(self.replies) if self.history else None

    def _rules_for_a_new_split(self) -> SplitRules:
        """Return the rules for splitting the replies: those of `data.kit`, or else the defaults.

        The kit is the folder of style classifiers that judge the generator, which must share their
        train, validation and test split.
        """
        folder = locate(self.kit)
        if (folder / "kit.json").exists():
            return StyleKit(folder).split_rules
        return SplitRules()

    def _read_posts(self) -> dict[int, str]:
        """Return the non-empty lines of the file `data.posts`, by line number."""
        if not self.posts:
            raise SociolectError("predict needs --data.posts=FILE, with a post on each line.")
        lines = [line.strip() for line in read_lines(locate(self.posts), self.settings.encoding)]
        if not any(lines):
            raise SociolectError(f"{self.posts} holds no post.")
        empty_lines = lines.count("")
        if empty_lines:
            log.info(f"Reading {self.posts} skipped: {empty_lines:,} × empty line.")
        return {number: line for number, line in enumerate(lines, start=1) if line}

    def vocabulary_texts(self) -> list[str]:
        """Return the texts of the training posts and replies, to learn a vocabulary from.

        Above `_MAX_VOCABULARY_PAIRS` post-reply pairs, a random sample of that size is used.
        """
        rows = self.replies.random("vocabulary").permutation(self.scheme.rows(self.replies, TRAIN))
        rows = rows[:_MAX_VOCABULARY_PAIRS]
        return self.replies.text(rows, "post") + self.replies.text(rows, "reply")

    def training_replies(self) -> TrainingReplies:
        """Return the training replies' texts, style labels and conversations, for token counts.

        Above `_MAX_COUNTED_REPLIES`, a random sample of that size is returned.
        """
        rows = self.replies.random("counts").permutation(self.scheme.rows(self.replies, TRAIN))
        rows = np.sort(rows[:_MAX_COUNTED_REPLIES])
        return TrainingReplies(
            texts=self.replies.text(rows, "reply"),
            styles=self.scheme.label[rows].tolist(),
            conversations=self.replies.family[rows].tolist(),
        )

    def scored_rows(self, stage: str) -> Ints:
        """Return shuffled row numbers of up to `max_scored` validation or test post-reply pairs."""
        random = self.replies.random("held out", VAL if stage == "validate" else TEST)
        return random.permutation(super().scored_rows(stage))[: self.max_scored]

    def train_dataloader(self) -> TrainingBatches[int]:
        """Return batches of every training post-reply pair, without balancing the styles."""
        rows = self.scheme.rows(self.replies, TRAIN).tolist()
        return TrainingBatches(
            self.trainer,
            draw=lambda seed, epoch: rows,
            length=self._input_length_function(),
            size=self.batch_size,
            collate=self._make_examples,
        )

    def val_dataloader(self) -> EvaluationBatches[int]:
        """Return batches of validation post-reply pairs, marked with the replies to generate.

        During a fit, replies are generated for only `posts_while_fitting` of the posts.
        """
        rows = self.scored_rows("validate")
        if self._stage == "fit":
            return self._evaluation_loader(
                rows[: self.scored_while_fitting],
                posts_in_every_style=self.posts_while_fitting,
                answer_other_posts=False,
            )
        return self._evaluation_loader(
            rows,
            posts_in_every_style=self.counterfactual_posts,
            answer_other_posts=True,
            posts_at_every_strength=self.strength_posts,
        )

    def test_dataloader(self) -> EvaluationBatches[int]:
        """Return batches of test post-reply pairs, marked with the styles to generate replies in.

        Each post is answered in its human reply's style, and `counterfactual_posts` of them in
        every style.
        """
        return self._evaluation_loader(
            self.scored_rows("test"),
            posts_in_every_style=self.counterfactual_posts,
            answer_other_posts=True,
        )

    def predict_dataloader(self) -> EvaluationBatches[int]:
        """Return batches of the posts in the file `data.posts`, to be answered in every style."""
        if self.trainer is None:
            raise missing_trainer_error(self)
        styles = cast(list[Style], self.trainer.lightning_module.styles)
        # This is a list because Lightning copies predictions, and fails on a range.
        all_styles = list(range(len(styles)))
        posts = self._posts_by_line

        def collate(line_numbers: list[int]) -> list[Example]:
            return [Example(number, posts[number], all_styles) for number in line_numbers]

        batches = by_length(list(posts), lambda number: len(posts[number]), self.batch_size)
        return EvaluationBatches(self.trainer, batches, collate)

    def transfer_batch_to_device(self, batch: object, *_: object, **__: object) -> object:
        """Return the batch unmoved, since it holds only text."""
        return batch

    def _evaluation_loader(
        self,
        rows: Ints,
        *,
        posts_in_every_style: int,
        answer_other_posts: bool,
        posts_at_every_strength: int = 0,
    ) -> EvaluationBatches[int]:
        """Return batches of held-out post-reply pairs, each marked with the replies to generate.

        Args:
            rows: The pairs' row numbers, in a random order.
            posts_in_every_style: How many of the first pairs are answered in every style.
            answer_other_posts: Whether the rest are answered in their true style, or not at all.
            posts_at_every_strength: How many of the first pairs are also answered at each of
                `self.strengths`, which scale the style's effect on the logits.
        """
        positions = {row: position for position, row in enumerate(rows.tolist())}

        def collate(batch_rows: list[int]) -> list[Example]:
            examples = self._make_examples(batch_rows)
            # The rows are shuffled, so the pair before each is an unrelated one.
            unrelated_rows = rows[[positions[row] - 1 for row in batch_rows]].tolist()
            unrelated_examples = self._make_examples(unrelated_rows)
            for example, unrelated in zip(examples, unrelated_examples, strict=True):
                example.other_turns = unrelated.turns
                position = positions[example.id]
                if position < posts_in_every_style:
                    example.answer_in = range(len(self.styles))
                elif answer_other_posts:
                    example.answer_in = [example.style]
                if position < posts_at_every_strength:
                    example.strengths = self.strengths
            return examples

        # The pairs that are answered in every style get batches of their own, since a model scores
        # each style for a whole batch.
        length = self._input_length_function()
        batches = by_length(rows[:posts_in_every_style].tolist(), length, self.batch_size)
        batches += by_length(rows[posts_in_every_style:].tolist(), length, self.batch_size)
        return EvaluationBatches(self.trainer, batches, collate)

    def _make_examples(self, rows: list[int]) -> list[Example]:
        """Return an `Example` for each row, with its post, reply, style and any earlier turns."""
        row_array = np.array(rows)
        posts = self.replies.text(row_array, "post")
        replies = self.replies.text(row_array, "reply")
        conversation_ids = self.replies.text(row_array, "conversation")
        examples = []
        for row, post, reply, name in zip(rows, posts, replies, conversation_ids, strict=True):
            style = int(self.scheme.label[row])
            examples.append(Example(row, post, reply=reply, style=style, conversation=name))
        if self._previous_rows is not None:
            histories = earlier_turns(self.replies, self._previous_rows, row_array, self.history)
            for example, turns in zip(examples, histories, strict=True):
                example.earlier = turns
        return examples

    def _input_length_function(self) -> Callable[[int], int]:
        """Return a function from a pair's row to the length of its post and earlier turns.

        Batches are not grouped by the reply's length. Every step would then push the model towards
        shorter or longer replies, which drowns out the styles.
        """
        post_lengths = self.replies.post_lengths()
        total_lengths = post_lengths
        if self._previous_rows is not None:
            rows = np.arange(len(post_lengths))
            for _ in range(min(self.history, _MAX_TURNS_IN_LENGTH)):
                rows = np.where(rows < 0, _NO_PAIR, self._previous_rows[rows])
                total_lengths = total_lengths + np.where(rows < 0, 0, post_lengths[rows])
        length: Callable[[int], int] = total_lengths.item
        return length
