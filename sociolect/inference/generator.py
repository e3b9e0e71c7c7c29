"""Answer posts with a trained generator."""

from os import PathLike
from typing import Any

from sociolect.runs.tasks import GENERATOR
from sociolect.style.schemes import Style
from sociolect.workflows.run import open_run

__all__ = ["Generator"]


class Generator:
    """Answers posts with fixed decoding settings. It needs no corpus, kit or download.

    Args:
        run: A generator's run, or anything else that `open_run` takes.
        decoding: Settings of `model.decoding` to change, such as `strength=3`.

    Attributes:
        styles: The generator's styles, each with a `code` and a `description`.
    """

    def __init__(self, run: str | PathLike[str], **decoding: Any) -> None:
        self._replier = open_run(run).require(GENERATOR).model.replier()
        self._decoding = self._replier.decoding(**decoding)
        self.styles: list[Style] = self._replier.styles

    def reply(self, post: str, style: str | None = None) -> dict[Style, str]:
        """A reply in one style, given by its code or its description, or in every style.

        Each call draws afresh. The seed fixes the whole series.
        """
        return dict(self._replier.reply(post, style, self._decoding))

    def style_index(self, style: str) -> int:
        """A style's index in `styles`. Either half of the code `fm/mf` names it too."""
        return int(self._replier.style_index(style))

    place = style_index  # its name in the first release
