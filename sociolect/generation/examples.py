"""What the generator is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(slots=True)
class Example:
    """A post and, where it is known, a person's reply.

    Attributes:
        id: The pair's place in its corpus. With the seed, it fixes the generated replies.
        answer_in: The styles to generate a reply in.
        style: The style of the person's reply.
        other_post: A random pair's post, to show how much the right one helps.
        conversation: The name of the conversation that the pair is from.
    """

    id: int
    post: str
    answer_in: Sequence[int] = ()
    reply: str = ""
    style: int = -1
    other_post: str = ""
    conversation: str = ""


@dataclass(slots=True)
class Answer:
    """A generated reply."""

    example: Example
    style: int
    text: str

    @property
    def factual(self) -> bool:
        """Whether the reply is in the style of the person who really replied."""
        return self.style == self.example.style
