"""Answer posts with a trained generator."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from callbacks.checkpoints import read_checkpoint
from sociolect.errors import SociolectError, listed
from sociolect.generation.examples import Example
from sociolect.generation.responder import Responder
from sociolect.generation.sampling import Decoding
from sociolect.inference.runs import Run
from sociolect.style.schemes import Style

__all__ = ["Generator"]

log = logging.getLogger(__name__)


class Generator:
    """Opens a run's best checkpoint. It needs no corpus, kit or download.

    Args:
        run: The run's folder.
        decoding: Settings of `model.decoding` to change, such as `strength=3`.

    Attributes:
        styles: Each has a `code` and a `description`.
    """

    def __init__(self, run: str | Path, **decoding: Any) -> None:
        opened = Run.find(Path(run))
        checkpoint = read_checkpoint(opened.best)
        if "responder" not in checkpoint:
            raise SociolectError(f"{run} is not a generator's run. Fit a configs/generator recipe.")
        self.styles = [Style(*style) for style in checkpoint["styles"]]
        self._decoding = replace(
            Decoding(**opened.settings("model").get("decoding", {})), **decoding
        )
        self._responder = Responder.restore(checkpoint["responder"]).eval()
        self._responder.check(self._decoding)
        weights = checkpoint["state_dict"].items()
        self._responder.load_state_dict({n.removeprefix("responder."): w for n, w in weights})
        self._asked = 0

    def reply(self, post: str, style: str | None = None) -> dict[Style, str]:
        """A reply in one style, given by its code or its description, or in every style.

        Each call draws afresh. The seed fixes the whole series.
        """
        if not post.strip():
            raise SociolectError("the post is empty. Give some text to answer.")
        styles = range(len(self.styles)) if style is None else [self.place(style)]
        self._asked += 1
        answers = self._responder.answer([Example(self._asked, post, styles)], self._decoding)
        if lost := self._responder.lost_text():
            log.warning(lost)
        return {self.styles[answer.style]: answer.text for answer in answers}

    def place(self, style: str) -> int:
        """A style's place in `styles`. Either half of the code `fm/mf` names it too."""
        wanted = " ".join(style.split()).casefold()
        for place, (code, description) in enumerate(self.styles):
            if wanted in (name.casefold() for name in (code, description, *code.split("/"))):
                return place
        raise SociolectError(
            f'this run has no style "{style}". It has: {listed(map(str, self.styles), 20)}.'
        )
