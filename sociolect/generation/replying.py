"""Answer posts one at a time, outside a trainer."""

import logging
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from sociolect.errors import SociolectError, listed
from sociolect.generation.examples import Example
from sociolect.generation.routed.responder import Responder
from sociolect.generation.sampling import Decoding
from sociolect.style.schemes import Style

log = logging.getLogger(__name__)


class Replier:
    """A series of replies from a trained generator. Each draws afresh; the seed fixes them all.

    Attributes:
        styles: The generator's styles, each with a `code` and a `description`.
    """

    def __init__(self, responder: Responder, styles: Sequence[Style], decoding: Decoding) -> None:
        self.styles = list(styles)
        self._responder = responder
        self._decoding = decoding
        self._asked = 0

    def decoding(self, **changes: Any) -> Decoding:
        """The generator's decoding settings with some changes, once it is known to allow them."""
        known = [field.name for field in fields(Decoding)]
        if unknown := changes.keys() - set(known):
            raise SociolectError(f'no decoding setting is "{min(unknown)}". See: {listed(known)}.')
        self._responder.check(decoding := replace(self._decoding, **changes))
        return decoding

    def reply(self, post: str, style: str | None, decoding: Decoding) -> dict[Style, str]:
        """A reply in one style, given by its code or its description, or in every style."""
        if not post.strip():
            raise SociolectError("the post is empty. Give some text to answer.")
        styles = range(len(self.styles)) if style is None else [self.style_index(style)]
        self._asked += 1
        answers = self._responder.answer([Example(self._asked, post, styles)], decoding)
        if lost := self._responder.lost_text():
            log.warning(lost)
        return {self.styles[answer.style]: answer.text for answer in answers}

    def style_index(self, style: str) -> int:
        """A style's index in `styles`. Either half of the code `fm/mf` names it too."""
        wanted = " ".join(style.split()).casefold()
        for index, (code, description) in enumerate(self.styles):
            if wanted in (name.casefold() for name in (code, description, *code.split("/"))):
                return index
        raise SociolectError(
            f'this run has no style "{style}". It has: {listed(map(str, self.styles), 20)}.'
        )
