"""Answer posts with a trained generator."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from datamodules import StylePairs
from lightning_modules.reply_generator import ReplyGenerator
from sociolect.errors import SociolectError, listed
from sociolect.generation.reply_model import Example, Turns, as_turns
from sociolect.generation.sampling import Decoding
from sociolect.inference.restore import require, restore
from sociolect.runs.saved import find_saved
from sociolect.runs.tasks import GENERATOR
from sociolect.style.schemes import Style

__all__ = ["Generator"]

log = logging.getLogger(__name__)


class Generator:
    """Answers posts in each style. It needs no corpus and no kit.

    Args:
        run: A generator's run, or anything else that `open_run` takes.
        device: Such as `cpu` or `cuda:1`; `auto` is a GPU if there is one.
        decoding: Settings of `model.decoding` to change, such as `strength=3`.

    Attributes:
        styles: The generator's styles, each with a `code` and a `description`.
        natural_strength: The one that the run's latest `validate` found, if any.

    Example:
        >>> from sociolect.inference.generator import Generator
        >>> [style.description for style in Generator(generator).styles]
        ['woman to woman', 'woman to man', 'man to woman', 'man to man']
    """

    def __init__(self, run: str | PathLike[str], device: str = "auto", **decoding: Any) -> None:
        model, data = restore(require(find_saved(run), GENERATOR), device)
        assert isinstance(model, ReplyGenerator) and isinstance(data, StylePairs)
        self.styles, self.natural_strength = model.styles, model.natural_strength
        self._responder = model.responder
        self._history, self._asked = data.history, 0
        self._decoding = self._changed(model.decoding, decoding)

    def reply(
        self, post: str | Sequence[str], style: str | None = None, **decoding: Any
    ) -> dict[Style, str]:
        """Reply in one style, given by its code or its description, or in every style.

        `post` may be a list of turns, and `decoding` changes settings for this reply. Each call
        draws afresh. The seed fixes the whole series.
        """
        talks = dict.fromkeys(self._chosen(style), post)
        return self._go_on(talks, self._changed(self._decoding, decoding))

    def converse(
        self, posts: Iterable[str], style: str | None = None
    ) -> Iterator[dict[Style, str]]:
        """Answer each post as the next turn of a conversation. Each style holds its own."""
        talks: dict[Style, list[str]] = {own: [] for own in self._chosen(style)}
        for post in posts:
            talks = {own: [*turns, post] for own, turns in talks.items()}
            replies = self._go_on(talks, self._decoding)
            for own, text in replies.items():
                talks[own].append(text)
            yield replies

    def style_index(self, style: str) -> int:
        """A style's index in `styles`. Either half of the code `fm/mf` names it too."""
        wanted = " ".join(style.split()).casefold()
        for index, (code, description) in enumerate(self.styles):
            if wanted in (name.casefold() for name in (code, description, *code.split("/"))):
                return index
        raise SociolectError(
            f'this run has no style "{style}". It has: {listed(map(str, self.styles), 20)}.'
        )

    def _chosen(self, style: str | None) -> list[Style]:
        return self.styles if style is None else [self.styles[self.style_index(style)]]

    def _changed(self, decoding: Decoding, changes: Mapping[str, Any]) -> Decoding:
        """Change some decoding settings, once the model is known to allow them."""
        if unknown := changes.keys() - vars(decoding).keys():
            known = listed(vars(decoding), 20)
            raise SociolectError(f'no decoding setting is "{min(unknown)}". See: {known}.')
        decoding = replace(decoding, **changes).with_natural(self.natural_strength)
        self._responder.check(decoding)
        return decoding

    def _go_on(self, talks: Mapping[Style, Turns], decoding: Decoding) -> dict[Style, str]:
        """Generate the next turn of a conversation for each of some styles."""
        styles: dict[tuple[str, ...], list[int]] = {}
        for style, turns in talks.items():
            styles.setdefault(self._latest(turns), []).append(self.styles.index(style))
        self._asked += 1
        examples = [Example(self._asked, t[-1], own, earlier=t[:-1]) for t, own in styles.items()]
        answers = sorted(self._responder.answer(examples, decoding), key=lambda one: one.style)
        if lost := self._responder.lost_text():
            log.warning(lost)
        return {self.styles[answer.style]: answer.text for answer in answers}

    def _latest(self, turns: Turns) -> tuple[str, ...]:
        latest = tuple(as_turns(turns))[-1 - self._history :]
        if not all(isinstance(turn, str) for turn in latest):
            raise SociolectError('each turn is a text, as in ["Hi.", "Hello.", "Any pets?"].')
        if not (latest and latest[-1].strip()):
            raise SociolectError("the post is empty. Give some text to answer.")
        return latest
