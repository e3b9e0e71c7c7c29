"""`generate`: answer a post in a style."""

import sys
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count

from sociolect.commands.terminal import add_device_option
from sociolect.errors import printable
from sociolect.inference.generator import Generator
from sociolect.style.schemes import Style


def strength(text: str) -> float | str:
    """A number, or `natural`."""
    return "natural" if text.lower() == "natural" else float(text)


_DECODING: dict[str, tuple[Callable[[str], object], str]] = {
    "strength": (strength, "0 is no style, and above 1 exaggerates it; natural matches the people"),
    "temperature": (float, "0 always takes the likeliest token"),
    "top_k": (int, "draw from only this many tokens"),
    "top_p": (float, "draw from the likeliest tokens that hold this much probability"),
    "repetition_penalty": (float, "above 1, discourages a token that the reply has"),
    "max_tokens": (int, "the longest reply"),
    "seed": (int, "another seed gives other replies"),
    "steering": (float, "for a language model, the weight of the styles' word counts"),
    "min_p": (float, "for a language model, the least probability, as a share of the highest"),
}


def run(command: str, options: Sequence[str]) -> None:
    """Answer `--post`, or else hold a conversation, in which each line of the input is a turn."""
    parser = ArgumentParser(f"sociolect {command}", description="Answer a post in a style.")
    parser.add_argument("run", metavar="RUN", help="a generator's run, checkpoint or export")
    parser.add_argument("--post", metavar="TEXT", help="without it, each line typed is your turn")
    parser.add_argument("--style", metavar="S", help='such as fm or "man to woman"; else all')
    add_device_option(parser)
    group = parser.add_argument_group("decoding", "The defaults are the run's.")
    for name, (kind, about) in _DECODING.items():
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(flag, type=kind, default=SUPPRESS, metavar="N", help=about)
    given = vars(parser.parse_args(options))
    post, style = given.pop("post"), given.pop("style")

    generator = Generator(**given)
    posts = (
        text.encode(errors="replace").decode() for text in (_typed() if post is None else [post])
    )
    for replies in generator.converse(posts, style):
        print(labelled(replies) if style is None else printable(*replies.values()), flush=True)


def labelled(replies: Mapping[Style, str]) -> str:
    """A line for each style."""
    width = max(len(str(style)) for style in replies)
    return "\n".join(printable(f"{style!s:{width}}  {text}") for style, text in replies.items())


def _typed() -> Iterator[str]:
    if terminal := sys.stdin.isatty():
        print("Type your turn and press Enter. Ctrl-D or Ctrl-C ends.")
    with suppress(EOFError, KeyboardInterrupt):
        for number in count(1):
            if (line := input("\nyou> " if terminal else "")).strip():
                yield line
            elif not terminal:
                print(f"Line {number} is empty, and gets no reply.", file=sys.stderr)
