"""A generator's input and output: posts, replies and their losses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(slots=True)
class Example:
    """A post and, where it is known, a person's reply.

    Attributes:
        id: The pair's place in its corpus. With the seed, it fixes the generated replies.
        answer_in: The styles to generate a reply in.
        style: The style of the person's reply.
        other_turns: A random pair's `turns`, to show how much the right ones help.
        conversation: The name of the conversation that the pair is from.
        earlier: The turns before the post, from the oldest.
        strengths: Further strengths at which to reply in the person's style.
    """

    id: int
    post: str
    answer_in: Sequence[int] = ()
    reply: str = ""
    style: int = -1
    other_turns: Sequence[str] = ()
    conversation: str = ""
    earlier: Sequence[str] = ()
    strengths: Sequence[float] = ()

    @property
    def turns(self) -> list[str]:
        """All that the reply follows, with the post last."""
        return [*self.earlier, self.post]

    @property
    def counterfactual(self) -> bool:
        """Whether it is answered in every style."""
        return len(self.answer_in) > 1

    def requests(self) -> Iterator[tuple[int, float | None]]:
        """The style of each reply to generate, and its strength if that isn't the usual one."""
        yield from ((style, None) for style in self.answer_in)
        yield from ((self.style, strength) for strength in self.strengths)


@dataclass(slots=True)
class Answer:
    """A generated reply. It has a `strength` only if that is one of its example's `strengths`."""

    example: Example
    style: int
    text: str
    strength: float | None = None

    @property
    def factual(self) -> bool:
        """Whether the reply is in the style of the person who really replied."""
        return self.style == self.example.style


class HumanLosses(NamedTuple):
    """How well a model foresees the people's replies in one batch.

    These are plain numbers, as a tensor that is kept stops the logits' memory from being reused.

    Attributes:
        loss, shuffled_loss: Summed over the `tokens`, after their own turns and after others.
        gains: For each counterfactual example, the log-likelihood of its reply in its true style,
            less its mean in the other styles.
    """

    loss: float
    shuffled_loss: float
    tokens: int
    gains: list[float]
