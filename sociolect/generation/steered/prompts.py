"""Format and tokenize a conversation as a language model's prompt, and a reply to follow it."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from jinja2 import TemplateError

from sociolect.errors import SociolectError
from sociolect.generation.reply_model import normalise_spaces

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_REPLY_PLACEHOLDER = "\N{SNOWMAN}"  # shows what a chat template puts around a reply
_CURRENT_DATE_CALL = re.compile(r"""strftime_now\(\s*(["'])(?P<format>.*?)\1\s*\)""")
_FIXED_DATE = date(2024, 7, 26)
_MAX_CHARACTERS_PER_TOKEN = 50  # so that a very long turn needn't be tokenized whole
_BROKEN_CHARACTER = "\ufffd"  # what part of a character's bytes is decoded as
_NEVER_MATCHES = "(?!)"


class Prompt(NamedTuple):
    """A prompt's token ids, and whether its last turn (the post to answer) was truncated."""

    tokens: list[int]
    is_post_cut: bool


class Overhead(NamedTuple):
    """The number of tokens that formatting, such as a chat template, adds to a prompt.

    Attributes:
        fixed: The tokens added to a prompt of one turn.
        per_turn: The tokens added for each further turn.
    """

    fixed: int
    per_turn: int


class PromptFormatter:
    """Formats turns as lines that start with `A:` and `B:`, or with the tokenizer's chat template.

    Args:
        tokenizer: The language model's tokenizer.
        chat: Whether to use its chat template, if it has one.
    """

    def __init__(self, tokenizer: "PreTrainedTokenizerBase", chat: bool) -> None:
        self.tokenizer = tokenizer
        self.chat = chat and bool(tokenizer.chat_template)
        self._special_token_pattern = _special_token_pattern(tokenizer)
        self._reply_prefix = " "
        self._reply_suffix = self._line_ending()
        self._start_tokens: list[int] = []
        if self.chat:
            self._template = _with_fixed_date(tokenizer.get_chat_template())
            self._reply_prefix, self._reply_suffix = self._template_prefix_and_suffix()
        else:
            first_token = tokenizer.encode("a")[:1]
            if first_token != self._tokenize("a")[:1]:  # the tokenizer adds a start token
                self._start_tokens = first_token

    @cached_property
    def end_tokens(self) -> set[int]:
        """Return the tokens that end a reply: line breaks, and the tokens that end a text."""
        end_tokens = {token for token, text in enumerate(self._token_texts) if "\n" in text}
        end_tokens.add(self._tokenize(self._reply_suffix)[-1])
        if self.tokenizer.eos_token_id is not None:
            end_tokens.add(self.tokenizer.eos_token_id)
        return end_tokens

    @cached_property
    def blank_tokens(self) -> set[int]:
        """Return the tokens that spell nothing but whitespace."""
        return {token for token, text in enumerate(self._token_texts) if not text.strip()}

    @cached_property
    def _token_texts(self) -> list[str]:
        """Return the text of every token in the vocabulary, in the order of their ids."""
        return list(self.tokenizer.decode([[token] for token in range(len(self.tokenizer))]))

    @cached_property
    def formatting_overhead(self) -> Overhead:
        """Measure how many tokens the formatting adds to a prompt, using one-token turns."""
        with_one_turn = len(self._tokenize(self._format_turns(["a"]))) - 1
        with_three_turns = len(self._tokenize(self._format_turns(["a", "a", "a"]))) - 3
        return Overhead(
            fixed=with_one_turn + len(self._start_tokens),
            per_turn=(with_three_turns - with_one_turn + 1) // 2,  # half, rounded up
        )

    def prompt(self, turns: Sequence[str], max_tokens: int) -> Prompt:
        """Format and tokenize a prompt from the last `max_tokens` tokens of some turns."""
        included_turns: list[str] = []
        room = max_tokens
        is_cut = False
        for turn in reversed(turns):
            text = self._escape(turn)
            tokens = self._tokenize(text[-_MAX_CHARACTERS_PER_TOKEN * room :])
            is_cut = len(tokens) > room
            if is_cut:
                text = self._escape(self._decode(tokens[-room:]).lstrip(_BROKEN_CHARACTER))
            included_turns.insert(0, text)
            room -= len(tokens) + self.formatting_overhead.per_turn
            if room <= 0:
                break
        return Prompt(
            tokens=[*self._start_tokens, *self._tokenize(self._format_turns(included_turns))],
            is_post_cut=is_cut and len(included_turns) == 1,
        )

    def encode_replies(self, texts: Sequence[str]) -> list[list[int]]:
        """Tokenize each reply as it would follow a prompt, with the token that ends it."""
        formatted = [self._reply_prefix + self._escape(text) + self._reply_suffix for text in texts]
        return list(self.tokenizer(formatted, add_special_tokens=False)["input_ids"])

    def decode_reply(self, tokens: Sequence[int]) -> str:
        """Decode a generated reply's tokens to text, up to any line break."""
        first_line, _, _ = self._decode(tokens, skip_special_tokens=True).partition("\n")
        return normalise_spaces(first_line.replace(_BROKEN_CHARACTER, ""))

    def _tokenize(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _decode(self, tokens: Sequence[int], skip_special_tokens: bool = False) -> str:
        return str(self.tokenizer.decode(list(tokens), skip_special_tokens=skip_special_tokens))

    def _escape(self, text: str) -> str:
        """Put a text on one line, with a space inside any special token's name so it stays text."""
        return self._special_token_pattern.sub(
            lambda match: f"{match.group()[:1]} {match.group()[1:]}", normalise_spaces(text)
        )

    def _line_ending(self) -> str:
        """Return the text that ends a turn: a line break if it can be encoded, or an end token."""
        if "\n" in self._decode(self._tokenize("a\nb")):
            return "\n"
        end_token: str | None = self.tokenizer.eos_token or self.tokenizer.sep_token
        if not end_token:
            raise SociolectError("model.pretrained: its tokenizer has nothing to end a reply with.")
        return end_token

    def _format_turns(self, turns: Sequence[str]) -> str:
        """Return the text of the prompt for some turns, up to where the reply starts."""
        if not self.chat:
            speakers = _alternating(len(turns), last="A", other="B")
            lines = [f"{speaker}: {turn}" for speaker, turn in zip(speakers, turns, strict=True)]
            return self._reply_suffix.join([*lines, "B:"])
        try:
            before_reply, _ = self._apply_chat_template(turns)
        except TemplateError:  # many refuse a conversation that the assistant starts
            before_reply, _ = self._apply_chat_template(turns[1:])
        return before_reply.removesuffix(self._reply_prefix)

    def _apply_chat_template(self, turns: Sequence[str]) -> tuple[str, str]:
        """Return the text that the chat template puts before a reply to some turns, and after it.

        This formats a finished conversation, because a template's own generation prompt may stop
        short of the reply, or open a block of reasoning.
        """
        contents = [*turns, _REPLY_PLACEHOLDER]
        roles = _alternating(len(contents), last="assistant", other="user")
        messages = [
            {"role": role, "content": content}
            for role, content in zip(roles, contents, strict=True)
        ]
        text = self.tokenizer.apply_chat_template(
            messages, tokenize=False, enable_thinking=False, chat_template=self._template
        )
        before_reply, placeholder, after_reply = str(text).rpartition(_REPLY_PLACEHOLDER)
        if not placeholder:
            raise TemplateError("it leaves the reply out")
        return before_reply, after_reply

    def _template_prefix_and_suffix(self) -> tuple[str, str]:
        """Return the (prefix, suffix) that the chat template puts around a reply's text.

        The prefix is a space or empty. The suffix is the template's end token, or else a line
        ending.
        """
        try:
            before_reply, after_reply = self._apply_chat_template(["a"])
        except TemplateError as error:
            raise SociolectError(
                f"model.pretrained: its chat template fails: {error}. Set model.chat to false."
            ) from error
        prefix = " " if before_reply.endswith(" ") else ""
        end_token = self._special_token_pattern.search(after_reply)
        suffix = end_token.group() if end_token else self._line_ending()
        return prefix, suffix


def _special_token_pattern(tokenizer: "PreTrainedTokenizerBase") -> re.Pattern[str]:
    """Compile a pattern that matches the name of any special token, the longest first."""
    names = {token.content for token in tokenizer.added_tokens_decoder.values() if token.special}
    names.update(tokenizer.all_special_tokens)
    longest_first = sorted(names, key=len, reverse=True)
    return re.compile("|".join(re.escape(name) for name in longest_first) or _NEVER_MATCHES)


def _with_fixed_date(template: str) -> str:
    """Replace today's date in a chat template by a fixed one, so that scores don't change daily."""
    return _CURRENT_DATE_CALL.sub(lambda call: repr(_FIXED_DATE.strftime(call["format"])), template)


def _alternating(length: int, last: str, other: str) -> list[str]:
    """Return a list in which two names alternate, and which ends with `last`."""
    return [other if from_end % 2 else last for from_end in reversed(range(length))]
