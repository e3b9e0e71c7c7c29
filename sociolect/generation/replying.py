"""Answer posts one at a time, outside a trainer."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import torch

from sociolect.errors import SociolectError, listed
from sociolect.generation.examples import Example
from sociolect.generation.reply_model import ReplyModel, Turns, as_turns
from sociolect.generation.sampling import Decoding
from sociolect.style.schemes import Style

log = logging.getLogger(__name__)


class Replier:
    """A series of replies from a trained generator. Each draws afresh; the seed fixes them all.

    It moves the model to a GPU, if there is one.

    Args:
        history: How many turns before the post the model reads.
        natural: The natural strength, if it is known.

    Attributes:
        styles: The generator's styles, each with a `code` and a `description`.
    """

    def __init__(
        self,
        responder: ReplyModel,
        styles: Sequence[Style],
        decoding: Decoding,
        history: int = 0,
        natural: float | None = None,
    ) -> None:
        self.styles = list(styles)
        self._responder = responder.cuda() if torch.cuda.is_available() else responder
        self._decoding = decoding
        self._history = history
        self.natural = natural
        self._asked = 0

    def decoding(self, **changes: Any) -> Decoding:
        """The generator's decoding settings with some changes, once it is known to allow them."""
        known = [field.name for field in fields(Decoding)]
        if unknown := changes.keys() - set(known):
            raise SociolectError(
                f'no decoding setting is "{min(unknown)}". See: {listed(known, 20)}.'
            )
        decoding = replace(self._decoding, **changes).with_natural(self.natural)
        self._responder.check(decoding)
        return decoding

    def reply(self, turns: Turns, style: str | None, decoding: Decoding) -> dict[Style, str]:
        """A reply in one style, given by its code or its description, or in every style."""
        return self.go_on(dict.fromkeys(self.chosen(style), turns), decoding)

    def go_on(self, talks: Mapping[Style, Turns], decoding: Decoding) -> dict[Style, str]:
        """The next turn of a conversation for each of some styles."""
        styles: dict[tuple[str, ...], list[int]] = {}
        for style, turns in talks.items():
            styles.setdefault(self._latest(turns), []).append(self.styles.index(style))
        self._asked += 1
        examples = [Example(self._asked, t[-1], own, earlier=t[:-1]) for t, own in styles.items()]
        answers = sorted(self._responder.answer(examples, decoding), key=lambda one: one.style)
        if lost := self._responder.lost_text():
            log.warning(lost)
        return {self.styles[answer.style]: answer.text for answer in answers}

    def chosen(self, style: str | None) -> list[Style]:
        """The style of some name, or every style for None."""
        return self.styles if style is None else [self.styles[self.style_index(style)]]

    def style_index(self, style: str) -> int:
        """A style's index in `styles`. Either half of the code `fm/mf` names it too."""
        wanted = " ".join(style.split()).casefold()
        for index, (code, description) in enumerate(self.styles):
            if wanted in (name.casefold() for name in (code, description, *code.split("/"))):
                return index
        raise SociolectError(
            f'this run has no style "{style}". It has: {listed(map(str, self.styles), 20)}.'
        )

    def _latest(self, turns: Turns) -> tuple[str, ...]:
        latest = tuple(as_turns(turns))[-1 - self._history :]
        if not all(isinstance(turn, str) for turn in latest):
            raise SociolectError('each turn is a text, as in ["Hi.", "Hello.", "Any pets?"].')
        if not (latest and latest[-1].strip()):
            raise SociolectError("the post is empty. Give some text to answer.")
        return latest
