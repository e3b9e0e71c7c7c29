"""Answer posts with a trained generator."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any

from sociolect.style.schemes import Style
from sociolect.workflows.run import open_run

__all__ = ["Generator"]


class Generator:
    """Answers posts with fixed decoding settings. It needs no corpus and no kit.

    Args:
        run: A generator's run, or anything else that `open_run` takes.
        decoding: Settings of `model.decoding` to change, such as `strength=3`.

    Attributes:
        styles: The generator's styles, each with a `code` and a `description`.

    Example:
        >>> from sociolect.inference.generator import Generator
        >>> [style.description for style in Generator(generator).styles]
        ['woman to woman', 'woman to man', 'man to woman', 'man to man']
    """

    def __init__(self, run: str | PathLike[str], **decoding: Any) -> None:
        self._replier = open_run(run).replier
        self._decoding = self._replier.decoding(**decoding)
        self.styles: list[Style] = self._replier.styles

    def reply(self, post: str | Sequence[str], style: str | None = None) -> dict[Style, str]:
        """A reply in one style, given by its code or its description, or in every style.

        `post` may be a list of turns. Each call draws afresh. The seed fixes the whole series.
        """
        return self._replier.reply(post, style, self._decoding)

    def converse(
        self, posts: Iterable[str], style: str | None = None
    ) -> Iterator[dict[Style, str]]:
        """Answer each post as the next turn of a conversation. Each style holds its own."""
        talks: dict[Style, list[str]] = {own: [] for own in self._replier.chosen(style)}
        for post in posts:
            talks = {own: [*turns, post] for own, turns in talks.items()}
            replies = self._replier.go_on(talks, self._decoding)
            for own, text in replies.items():
                talks[own].append(text)
            yield replies

    def style_index(self, style: str) -> int:
        """A style's index in `styles`. Either half of the code `fm/mf` names it too."""
        return self._replier.style_index(style)

    place = style_index  # its name in the first release
