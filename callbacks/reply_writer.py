"""Write generated replies to a file, and show some in TensorBoard."""

from itertools import groupby, islice
from typing import Any, cast
from zlib import crc32

from lightning import Trainer

from callbacks.results import ResultsCallback, log_text, results_folder
from datamodules import StylePairs
from lightning_modules import (
    ANSWERS,
    ShardedModule,
)
from lightning_modules.reply_generator import ReplyGenerator
from sociolect.corpora.tables import write_table
from sociolect.generation.examples import Answer
from sociolect.generation.reply_model import tidy
from sociolect.runs.predictions import PREDICTIONS_FILE
from sociolect.style.schemes import Style

_COLUMNS = ("id", "post", "style", "reply", "human_style", "human_reply", "conversation", "earlier")


class ReplyWriter(ResultsCallback[StylePairs]):
    """After `validate`, `test` or `predict`, writes `predictions.csv` in the trainer's root folder.

    It has a row for each generated reply, in the corpus's order.

    Args:
        shown: How many posts go to TensorBoard with their replies. They are the same each time.
    """

    data_class = StylePairs

    def __init__(self, shown: int = 8) -> None:
        self.shown = shown

    def on_results(
        self, trainer: Trainer, model: ShardedModule[Any, Any], data: StylePairs
    ) -> None:
        """Log the examples, and write the file."""
        answers = sorted(model.gathered(ANSWERS), key=lambda a: (a.example.id, a.style))
        styles = cast(ReplyGenerator, model).styles
        if not trainer.predicting:
            log_text(trainer, "replies", self._examples(answers, styles))
        if not (folder := results_folder(trainer)):
            return
        codes = [*(style.code for style in styles), ""]  # a bare post's style is -1
        rows = (_row(answer, codes) for answer in answers)
        write_table(folder / PREDICTIONS_FILE, _COLUMNS, rows)

    def _examples(self, answers: list[Answer], styles: list[Style]) -> str:
        """Text that shows the posts with the most replies whose ids hash lowest."""
        ranked = sorted(
            answers, key=lambda a: (-len(a.example.answer_in), crc32(b"%d" % a.example.id))
        )
        lines = []
        for example, own in islice(groupby(ranked, lambda a: a.example), self.shown):
            lines.append(f"Post: {tidy(example.post)}")
            lines.append(f"  Human, {styles[example.style]}: {tidy(example.reply)}")
            lines += [*(f"  {styles[answer.style]}: {answer.text}" for answer in own), ""]
        return "\n".join(lines)


def _row(answer: Answer, codes: list[str]) -> tuple[object, ...]:
    example = answer.example
    human = codes[example.style], tidy(example.reply)
    return (
        example.id,
        tidy(example.post),
        codes[answer.style],
        answer.text,
        *human,
        example.conversation,
        " / ".join(map(tidy, example.earlier)),
    )
