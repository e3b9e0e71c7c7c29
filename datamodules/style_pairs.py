"""Posts with their replies and styles, for the generator."""

import logging
from collections.abc import Callable, Mapping, Sequence
from math import isfinite
from typing import Any, ClassVar, cast

import numpy as np

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length
from datamodules.sharded import without_a_trainer
from datamodules.style_data import StyleData
from sociolect.arrays import Ints
from sociolect.corpora.files import read_lines
from sociolect.errors import SociolectError, check_at_least
from sociolect.generation.history import earlier_pairs, earlier_turns
from sociolect.generation.judge import open_judge
from sociolect.generation.reply_model import Example
from sociolect.packaged import locate
from sociolect.style.kit import StyleKit
from sociolect.style.replies import TEST, TRAIN, VAL, SplitRules
from sociolect.style.schemes import Style
from sociolect.style.settings import PairSettings, SchemeName

log = logging.getLogger(__name__)

_VOCABULARY_PAIRS, _COUNTED_PAIRS = 200_000, 500_000
_MOST_STRENGTHS = 20
_LENGTH_TURNS = 8  # more would be cut anyway


class StylePairs(StyleData):
    """Pairs, grouped by the post's length, and split as in the kit that judges the replies.

    Args:
        kit: The style kit's folder. If no kit is there, one is built.
        scheme: The styles to learn.
        batch_size: Pairs in a batch.
        max_scored: Score only this many random pairs of the validation or the test part.
        counterfactual_posts: How many of those posts are also answered in every other style.
        posts_while_fitting: How many posts a validation during `fit` answers, in every style.
        posts: For `predict`: a text file with a post on each line.
        history: How many turns before the post a model reads too.
        scored_while_fitting: How many pairs a validation during `fit` scores; null is as many as
            `validate` does.
        strengths: Those that `validate` tries, to find the natural one.
        strength_posts: How many posts it answers at each of them.
        fluency_model: A causal language model that rates the replies, such as
            openai-community/gpt2. It should know their language, and not be the generator's own.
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
        **pairs: Any,
    ) -> None:
        super().__init__(PairSettings(**pairs), scheme)
        check_at_least("data.batch_size", batch_size, 1)
        check_at_least("data.max_scored", 1 if max_scored is None else max_scored, 1)
        check_at_least("data.counterfactual_posts", counterfactual_posts, 0)
        check_at_least("data.posts_while_fitting", posts_while_fitting, 0)
        check_at_least("data.history", history, 0)
        few = 1 if scored_while_fitting is None else scored_while_fitting
        check_at_least("data.scored_while_fitting", few, 1)
        check_at_least("data.strength_posts", strength_posts, 0)
        if len(strengths) > _MOST_STRENGTHS or not all(map(isfinite, strengths)):
            raise SociolectError(f"data.strengths may have up to {_MOST_STRENGTHS} numbers.")
        self.kit = kit
        self.batch_size = batch_size
        self.max_scored = max_scored
        self.counterfactual_posts = counterfactual_posts
        self.posts_while_fitting = posts_while_fitting
        self.posts = posts
        self.history = history
        self.scored_while_fitting = scored_while_fitting
        self.strengths = sorted(set(map(float, strengths)))
        self.strength_posts = strength_posts
        self.fluency_model = fluency_model
        self._lines: dict[int, str] = {}
        self._stage = ""

    def setup(self, stage: str) -> None:
        """Read the corpus, or its cache, and open the kit. `predict` needs neither."""
        self._stage = stage
        if stage == "predict":
            self._lines = self._lines or self._read_posts()
        elif not self.styles:
            self.read_replies()

    def read_replies(self) -> None:
        """Read the replies, and open the kit that judges them."""
        super().read_replies()
        if not len(self.scheme.rows(self.replies, VAL)):
            raise SociolectError(
                f"{self.settings.corpus} has no validation replies, which the generator needs. "
                "Add a val part, or set data.split to conversation."
            )
        self.judge = open_judge(locate(self.kit), self.replies, self.scheme)
        self._earlier = earlier_pairs(self.replies) if self.history else None

    def _rules_for_a_new_split(self) -> SplitRules:
        """Those of the kit, if it is there, since the generator shares its split."""
        folder = locate(self.kit)
        return StyleKit(folder).split_rules if (folder / "kit.json").exists() else SplitRules()

    def _read_posts(self) -> dict[int, str]:
        if not self.posts:
            raise SociolectError("predict needs --data.posts=FILE, with a post on each line.")
        lines = [line.strip() for line in read_lines(locate(self.posts), self.settings.encoding)]
        if not any(lines):
            raise SociolectError(f"{self.posts} holds no post.")
        if empty := lines.count(""):
            log.info(f"Reading {self.posts} skipped: {empty:,} × empty line.")
        return {number: line for number, line in enumerate(lines, start=1) if line}

    def training_text(self) -> list[str]:
        """Posts and replies to learn a vocabulary from; of a large corpus, a sample."""
        rows = self.replies.random("vocabulary").permutation(self.scheme.rows(self.replies, TRAIN))
        return [
            t for c in ("post", "reply") for t in self.replies.text(rows[:_VOCABULARY_PAIRS], c)
        ]

    def training_replies(self) -> tuple[list[str], list[int], list[int]]:
        """Replies to count words in, each with its style and conversation; of many, a sample."""
        rows = self.replies.random("counts").permutation(self.scheme.rows(self.replies, TRAIN))
        rows = np.sort(rows[:_COUNTED_PAIRS])
        styles, talks = self.scheme.label[rows], self.replies.family[rows]
        return self.replies.text(rows, "reply"), styles.tolist(), talks.tolist()

    def scored_rows(self, stage: str) -> Ints:
        """Up to `max_scored` pairs of the stage's part, in a random order."""
        random = self.replies.random("held out", VAL if stage == "validate" else TEST)
        return random.permutation(super().scored_rows(stage))[: self.max_scored]

    def train_dataloader(self) -> TrainingBatches[int]:
        """Every training pair, in the corpus's own proportions of styles."""
        rows = self.scheme.rows(self.replies, TRAIN).tolist()
        return TrainingBatches(
            self.trainer, lambda *_: rows, self._length, self.batch_size, self._examples
        )

    def val_dataloader(self) -> EvaluationBatches[int]:
        """While fitting, only some of the posts are answered."""
        if self._stage == "fit":
            rows = self.scored_rows("validate")[: self.scored_while_fitting]
            return self._held_out(rows, self.posts_while_fitting, answer_rest=False)
        rows = self.scored_rows("validate")
        return self._held_out(rows, self.counterfactual_posts, True, self.strength_posts)

    def test_dataloader(self) -> EvaluationBatches[int]:
        """Each post is answered in its reply's style, and some in every style."""
        return self._held_out(self.scored_rows("test"), self.counterfactual_posts, answer_rest=True)

    def predict_dataloader(self) -> EvaluationBatches[int]:
        """The lines of `posts`, each to be answered in every style of the checkpoint."""
        if self.trainer is None:
            raise without_a_trainer(self)
        styles = cast(list[Style], self.trainer.lightning_module.styles)
        every = list(range(len(styles)))  # Lightning copies predictions, and fails on a range
        return EvaluationBatches(
            self.trainer,
            by_length(list(self._lines), lambda line: len(self._lines[line]), self.batch_size),
            lambda lines: [Example(line, self._lines[line], every) for line in lines],
        )

    def transfer_batch_to_device(self, batch: Any, *_: object, **__: object) -> Any:
        """Leave a batch where it is, since it is text."""
        return batch

    def _held_out(
        self, rows: Ints, in_every_style: int, answer_rest: bool, at_every_strength: int = 0
    ) -> EvaluationBatches[int]:
        ranks = {row: rank for rank, row in enumerate(rows.tolist())}

        def examples(chosen: list[int]) -> list[Example]:
            found = self._examples(chosen)
            others = self._examples(rows[[ranks[row] - 1 for row in chosen]].tolist())
            for example, other in zip(found, others, strict=True):
                example.other_turns = other.turns
                if ranks[example.id] < in_every_style:
                    example.answer_in = range(len(self.styles))
                elif answer_rest:
                    example.answer_in = [example.style]
                if ranks[example.id] < at_every_strength:
                    example.strengths = self.strengths
            return found

        # Those in every style go together, since a model scores each style for a whole batch.
        parts = rows[:in_every_style].tolist(), rows[in_every_style:].tolist()
        batches = [one for own in parts for one in by_length(own, self._length, self.batch_size)]
        return EvaluationBatches(self.trainer, batches, examples)

    def _examples(self, rows: list[int]) -> list[Example]:
        places = np.array(rows)
        texts = (self.replies.text(places, c) for c in ("post", "reply", "conversation"))
        found = [
            Example(row, post, reply=reply, style=int(self.scheme.label[row]), conversation=name)
            for row, post, reply, name in zip(rows, *texts, strict=True)
        ]
        if self._earlier is not None:
            turns = earlier_turns(self.replies, self._earlier, places, self.history)
            for example, own in zip(found, turns, strict=True):
                example.earlier = own
        return found

    @property
    def _length(self) -> Callable[[int], int]:
        """The function that gives the length of a pair's post, with the turns before it.

        Grouping by the reply's length would make every step a push for shorter or for longer
        replies, which drowns out the styles.
        """
        posts = self.replies.post_lengths()
        total, current = posts, np.arange(len(posts))
        for _ in range(min(self.history, _LENGTH_TURNS)):
            assert self._earlier is not None
            current = np.where(current < 0, -1, self._earlier[current])
            total = total + np.where(current < 0, 0, posts[current])
        length: Callable[[int], int] = total.item
        return length
