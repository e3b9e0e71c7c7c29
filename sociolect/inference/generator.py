"""Answer posts with a trained generator."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from datamodules import StylePairs
from lightning_modules.reply_generator import ReplyGenerator
from sociolect.errors import SociolectError, format_list
from sociolect.generation.reply_model import Example, Turns, as_turns
from sociolect.generation.sampling import Decoding
from sociolect.inference.restore import require_task, restore
from sociolect.runs.saved import find_saved_model
from sociolect.runs.tasks import GENERATOR
from sociolect.style.schemes import Style

__all__ = ["Generator"]

log = logging.getLogger(__name__)


class Generator:
    """Replies to posts in any style of a trained generator, without the corpus or classifiers.

    Args:
        run: A generator's run, or anything else that `open_run` takes.
        device: Where to run, such as `cpu` or `cuda:1`. `auto` is a GPU if there is one.
        decoding: Settings of `model.decoding` to change, such as `strength=3`.

    Attributes:
        styles: The generator's styles, each with a `code` and a `description`.
        natural_strength: The style strength at which its replies' styles are as recognisable as
            human replies', if `validate` has found one.

    Example:
        >>> from sociolect.inference.generator import Generator
        >>> [style.description for style in Generator(generator).styles]
        ['woman to woman', 'woman to man', 'man to woman', 'man to man']
    """

    def __init__(self, run: str | PathLike[str], device: str = "auto", **decoding: Any) -> None:
        model, data = restore(require_task(find_saved_model(run), GENERATOR), device)
        assert isinstance(model, ReplyGenerator) and isinstance(data, StylePairs)
        self.styles = model.styles
        self.natural_strength = model.natural_strength
        self._responder = model.responder
        self._max_turns = data.history + 1  # the post, and the turns before it
        self._n_calls = 0  # each call's examples get this as their id, and so a new random draw
        self._decoding = self._override_decoding(model.decoding, decoding)

    def reply(
        self, post: str | Sequence[str], style: str | None = None, **decoding: Any
    ) -> dict[Style, str]:
        """Reply to a post in one style, given by its code or its description, or in every style.

        `post` may be a list of turns, and `decoding` changes settings for this reply. Each call
        samples a new reply, and the seed fixes the whole series of them.
        """
        turns_by_style = dict.fromkeys(self._select_styles(style), post)
        return self._next_turns(turns_by_style, self._override_decoding(self._decoding, decoding))

    def converse(
        self, posts: Iterable[str], style: str | None = None
    ) -> Iterator[dict[Style, str]]:
        """Answer each post as the next turn of a conversation. Each style has its own history."""
        histories: dict[Style, list[str]] = {chosen: [] for chosen in self._select_styles(style)}
        for post in posts:
            for turns in histories.values():
                turns.append(post)
            replies = self._next_turns(histories, self._decoding)
            for reply_style, text in replies.items():
                histories[reply_style].append(text)
            yield replies

    def style_index(self, style: str) -> int:
        """Return the index in `styles` of a style, given by its code or its description.

        The style `fm/mf` (a woman and a man, whichever is speaking) may be given as `fm` or `mf`
        too.
        """
        normalised = " ".join(style.split()).casefold()
        for index, (code, description) in enumerate(self.styles):
            names = [code, description, *code.split("/")]
            if any(name.casefold() == normalised for name in names):
                return index
        raise SociolectError(
            f'this run has no style "{style}". It has: {format_list(map(str, self.styles), 20)}.'
        )

    def _select_styles(self, name: str | None) -> list[Style]:
        """Return a list of the one style with this name, or of every style if it is None."""
        return self.styles if name is None else [self.styles[self.style_index(name)]]

    def _override_decoding(self, decoding: Decoding, overrides: Mapping[str, Any]) -> Decoding:
        """Return decoding settings with some overridden; raise if the model can't use them."""
        unknown_names = overrides.keys() - vars(decoding).keys()
        if unknown_names:
            raise SociolectError(
                f'no decoding setting is "{min(unknown_names)}". The settings are: '
                f"{format_list(vars(decoding), 20)}."
            )
        decoding = replace(decoding, **overrides).with_natural_strength(self.natural_strength)
        self._responder.check_decoding(decoding)
        return decoding

    def _next_turns(
        self, turns_by_style: Mapping[Style, Turns], decoding: Decoding
    ) -> dict[Style, str]:
        """Generate the next turn of each style's conversation."""
        # Styles with the same turns share one example, so that the turns are read only once.
        labels_by_turns: dict[tuple[str, ...], list[int]] = {}
        for style, turns in turns_by_style.items():
            labels = labels_by_turns.setdefault(self._recent_turns(turns), [])
            labels.append(self.styles.index(style))
        self._n_calls += 1
        examples = [
            Example(id=self._n_calls, post=turns[-1], answer_in=labels, earlier=turns[:-1])
            for turns, labels in labels_by_turns.items()
        ]
        answers = self._responder.answer(examples, decoding)
        answers.sort(key=lambda answer: answer.style)
        warning = self._responder.truncation_report()
        if warning:
            log.warning(warning)
        return {self.styles[answer.style]: answer.text for answer in answers}

    def _recent_turns(self, turns: Turns) -> tuple[str, ...]:
        """Return the latest turns, as many as the model reads; raise if they can't be answered."""
        recent = tuple(as_turns(turns))[-self._max_turns :]
        if not all(isinstance(turn, str) for turn in recent):
            raise SociolectError('each turn is a text, as in ["Hi.", "Hello.", "Any pets?"].')
        if not recent or not recent[-1].strip():
            raise SociolectError("the post is empty. Give some text to answer.")
        return recent
