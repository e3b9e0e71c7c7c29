"""Write generated replies to a file, and show some in TensorBoard."""

from itertools import groupby, islice
from typing import Any
from zlib import crc32

from lightning import Callback, Trainer

from callbacks.output import log_text, results_folder
from sociolect.corpora.tables import write_table
from sociolect.generation.examples import Answer
from sociolect.generation.vocabulary import tidy

_COLUMNS = ("id", "post", "style", "reply", "human_style", "human_reply")


class ReplyWriter(Callback):
    """After `validate`, `test` or `predict`, writes `predictions.csv` in the trainer's root folder.

    It has a row for each generated reply, in the corpus's order.

    Args:
        shown: How many posts go to TensorBoard with their replies. They are the same each time.
    """

    def __init__(self, shown: int = 8) -> None:
        self.shown = shown

    def on_test_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Log the examples, and write the file."""
        answers = sorted(pl_module.gathered("answers"), key=lambda a: (a.example.id, a.style))
        styles = pl_module.styles
        log_text(trainer, "replies", self._examples(answers, styles))
        if not (folder := results_folder(trainer)):
            return
        codes = [*(style.code for style in styles), ""]  # a bare post's style is -1
        rows = (
            (e.id, tidy(e.post), codes[a.style], a.text, codes[e.style], tidy(e.reply))
            for a in answers
            for e in [a.example]
        )
        write_table(folder / "predictions.csv", _COLUMNS, rows)

    on_validation_end = on_predict_end = on_test_end

    def _examples(self, answers: list[Answer], styles: Any) -> str:
        """Of the posts with the most replies, those whose ids hash lowest."""
        ranked = sorted(
            answers, key=lambda a: (-len(a.example.answer_in), crc32(b"%d" % a.example.id))
        )
        lines = []
        for example, own in islice(groupby(ranked, lambda a: a.example), self.shown):
            lines.append(f"Post: {tidy(example.post)}")
            lines.append(f"  Human, {styles[example.style]}: {tidy(example.reply)}")
            lines += [*(f"  {styles[answer.style]}: {answer.text}" for answer in own), ""]
        return "\n".join(lines)
