"""Write some turns as the text that a language model continues, and a reply as its continuation."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from sociolect.errors import SociolectError
from sociolect.generation.reply_model import tidy

_MARK = "\N{SNOWMAN}"  # stands for a reply, to see what a chat template puts around one
_NOW = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_TODAY = date(2024, 7, 26)  # for a template that asks


class Prompts:
    """Turns as lines that start with `A:` and `B:`, or in the tokenizer's chat template.

    Args:
        tokenizer: The model's.
        chat: Whether to use its chat template, if it has one.
    """

    def __init__(self, tokenizer: Any, chat: bool) -> None:
        self.tokenizer = tokenizer
        self.chat = chat and bool(tokenizer.chat_template)
        added = (
            token.content for token in tokenizer.added_tokens_decoder.values() if token.special
        )
        specials = sorted({*added, *tokenizer.all_special_tokens}, key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, specials)) or "(?!)")
        closing = tokenizer.eos_token or tokenizer.sep_token
        breaks_lines = "\n" in tokenizer.decode(self._tokens("a\nb"))
        if not (breaks_lines or closing):
            raise SociolectError("model.pretrained: its tokenizer has nothing to end a reply with.")
        self._lead, self._end = " ", "\n" if breaks_lines else closing
        if self.chat:
            # With today's date in its prompts, a run's scores would change from day to day.
            self._template = _NOW.sub(
                lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template()
            )
            self._lead, self._end = self._lead_and_end()
        first = tokenizer.encode("a")[:1]
        opens = not self.chat and first != self._tokens("a")[:1]
        self._start: list[int] = first * opens

    @cached_property
    def ends(self) -> set[int]:
        """The tokens that end a reply: those with a line break, and those that end a text."""
        found = {token for token, text in enumerate(self._spellings) if "\n" in text}
        return found | {self._tokens(self._end)[-1], self.tokenizer.eos_token_id} - {None}

    @cached_property
    def blanks(self) -> set[int]:
        """The tokens that spell nothing but space."""
        return {token for token, text in enumerate(self._spellings) if not text.strip()}

    @cached_property
    def _spellings(self) -> list[str]:
        return list(self.tokenizer.decode([[token] for token in range(len(self.tokenizer))]))

    @cached_property
    def overhead(self) -> tuple[int, int]:
        """The tokens that a prompt has besides its turns' own: once, and for each further turn."""
        one, three = (len(self._tokens(self._written(["a"] * n))) - n for n in (1, 3))
        return one + len(self._start), (three - one + 1) // 2

    def prompt(self, turns: Sequence[str], most: int) -> tuple[list[int], bool]:
        """The prompt of the last `most` tokens of some turns, and whether the post is cut."""
        kept: list[str] = []
        for turn in map(self._clean, reversed(turns)):
            tokens = self._tokens(turn[-50 * most :])
            if cut := len(tokens) > most:
                turn = self._clean(self.tokenizer.decode(tokens[-most:]).lstrip("\ufffd"))
            kept.insert(0, turn)
            if (most := most - len(tokens) - self.overhead[1]) <= 0:
                break
        return [*self._start, *self._tokens(self._written(kept))], cut and len(kept) == 1

    def replies(self, texts: Sequence[str]) -> list[list[int]]:
        """Each reply's tokens, with its end."""
        written = [f"{self._lead}{self._clean(text)}{self._end}" for text in texts]
        return list(self.tokenizer(written, add_special_tokens=False)["input_ids"])

    def text(self, tokens: Sequence[int]) -> str:
        """The reply that some tokens spell, up to any line break."""
        written = self.tokenizer.decode(list(tokens), skip_special_tokens=True)
        return tidy(written.partition("\n")[0].replace("\ufffd", ""))

    def _tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _clean(self, text: str) -> str:
        """One line, in which the name of a special token is broken up, and so stays text."""
        return self._special.sub(lambda found: f"{found[0][:1]} {found[0][1:]}", tidy(text))

    def _written(self, turns: Sequence[str]) -> str:
        if not self.chat:
            lines = (f"{'BA'[(len(turns) - n) % 2]}: {turn}" for n, turn in enumerate(turns))
            return self._end.join([*lines, "B:"])
        try:
            return self._around_a_reply(turns)[0].removesuffix(self._lead)
        except TemplateError:  # many refuse a conversation that the assistant starts
            return self._around_a_reply(turns[1:])[0].removesuffix(self._lead)

    def _around_a_reply(self, turns: Sequence[str]) -> tuple[str, str]:
        """The text that the chat template puts before a finished reply to some turns, and after it.

        Its prompt for generating may stop short of the reply, or open some reasoning.
        """
        roles = ("user", "assistant")
        said = [
            {"role": roles[(len(turns) - n + 1) % 2], "content": t}
            for n, t in enumerate([*turns, _MARK])
        ]
        options = {"enable_thinking": False, "chat_template": self._template}
        written = str(self.tokenizer.apply_chat_template(said, tokenize=False, **options))
        before, mark, after = written.rpartition(_MARK)
        if not mark:
            raise TemplateError("it leaves the reply out")
        return before, after

    def _lead_and_end(self) -> tuple[str, str]:
        """The space, if any, that starts a reply's first token, and the text that ends a reply."""
        try:
            before, after = self._around_a_reply(["a"])
        except TemplateError as error:
            raise SociolectError(
                f"model.pretrained: its chat template fails: {error}. Set model.chat to false."
            ) from error
        special = self._special.search(after)
        return " " * before.endswith(" "), special[0] if special else self._end
