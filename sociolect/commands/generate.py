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
    """Parse `--strength`, how strongly a reply is styled: a number, or `natural`.

    argparse quotes this function's name in its error message.
    """
    return "natural" if text.lower() == "natural" else float(text)


# Each decoding setting's parser and help.
_DECODING_OPTIONS: dict[str, tuple[Callable[[str], object], str]] = {
    "strength": (strength, "0 is no style, and above 1 exaggerates it; natural matches the people"),
    "temperature": (float, "the sampling temperature; 0 always takes the likeliest token"),
    "top_k": (int, "sample from only this many of the likeliest tokens"),
    "top_p": (float, "sample from the likeliest tokens that hold this much probability"),
    "repetition_penalty": (float, "above 1, discourages a token that the reply already has"),
    "max_tokens": (int, "the most tokens in a reply"),
    "seed": (int, "the random seed; another gives other replies"),
    "steering": (float, "for a language model, the weight of the styles' word counts"),
    "min_p": (float, "for a language model, the lowest probability, as a share of the highest"),
}


def run(command: str, options: Sequence[str]) -> None:
    """Run `sociolect generate`, which prints a trained model's replies to a message.

    The message is `--post`. Without that, each line of standard input is a turn of a conversation.
    """
    arguments = _build_parser(command).parse_args(options)
    decoding = {name: value for name, value in vars(arguments).items() if name in _DECODING_OPTIONS}
    generator = Generator(arguments.run, arguments.device, **decoding)

    typed_posts = _read_turns() if arguments.post is None else [arguments.post]
    # Bytes that aren't valid in the terminal's encoding become question marks.
    posts = (text.encode(errors="replace").decode() for text in typed_posts)
    for replies in generator.converse(posts, arguments.style):
        if arguments.style is None:
            print(format_styled_replies(replies), flush=True)
        else:
            (reply,) = replies.values()
            print(printable(reply), flush=True)


def _build_parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(f"sociolect {command}", description="Answer a post in a style.")
    parser.add_argument("run", metavar="RUN", help="a generator's run, checkpoint or export")
    parser.add_argument(
        "--post", metavar="TEXT", help="the post to answer; without it, each line typed is a turn"
    )
    parser.add_argument(
        "--style", metavar="STYLE", help='such as fm or "man to woman" (default: every style)'
    )
    add_device_option(parser)
    group = parser.add_argument_group("decoding", "The defaults are the run's.")
    for name, (parse, help_text) in _DECODING_OPTIONS.items():
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(flag, type=parse, default=SUPPRESS, metavar="N", help=help_text)
    return parser


def format_styled_replies(replies: Mapping[Style, str]) -> str:
    """Format each reply on a line of its own, after the name of its style."""
    width = max(len(str(style)) for style in replies)
    return "\n".join(printable(f"{style!s:{width}}  {text}") for style, text in replies.items())


def _read_turns() -> Iterator[str]:
    """Yield each line of standard input that isn't blank, with a prompt if it is a terminal."""
    is_terminal = sys.stdin.isatty()
    if is_terminal:
        print("Type your turn and press Enter. Ctrl-D or Ctrl-C ends.")
    with suppress(EOFError, KeyboardInterrupt):
        for line_number in count(1):
            line = input("\nyou> " if is_terminal else "")
            if line.strip():
                yield line
            elif not is_terminal:
                print(f"Line {line_number} is empty, and gets no reply.", file=sys.stderr)
