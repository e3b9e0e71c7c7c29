"""The command line. A subcommand's module is imported only when it runs."""

import gc
import io
import os
import sys
from argparse import REMAINDER, Action, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from sociolect.errors import SociolectError, printable
from sociolect.messages import own_messages
from sociolect.packaged import VERSION

__all__ = ["main"]

_CLOSED_PIPE = 141  # the status that a shell gives a program which SIGPIPE ends
_COMMANDS = {
    "demo": ("demo", "Train and test on the bundled sample, with no download"),
    "download": ("download", "Fetch a public corpus"),
    "corpus": ("corpus", "Say what a corpus holds, and what was skipped"),
    "tag": ("tag", "Give each word a language, in a table that you can correct"),
    "describe": ("describe", "Measure who mixes languages, how much, after what, and with whom"),
    "variable": ("variable", "Study any variable, such as um or uh: who uses which, and with whom"),
    "init": ("init", "Write a recipe for each task that your corpus supports"),
    "styles": ("styles", "Find how the listener changes a reply, and write a style kit"),
    "fit": ("trainer", "Train a recipe into a new run folder"),
    "validate": ("trainer", "Score a run on its validation split"),
    "test": ("trainer", "Score a run on its test split"),
    "predict": ("trainer", "Apply a run to new transcripts or posts"),
    "explain": ("explain", "Show where a transcript may switch, and why"),
    "generate": ("generate", "Answer a post in each style"),
    "compare": ("compare", "Test whether two runs differ on the same rows"),
    "export": ("export", "Write a run's weights, settings and model card, to share"),
    "study": ("study", "Run a grid of recipes and seeds, and compare them"),
    "report": ("report", "Write one HTML page about a run, a style kit or a study"),
}


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        print(f"sociolect {VERSION}")
        parser.exit()


def main(args: Sequence[str] | None = None) -> None:
    """Run one command; `args` defaults to the process's own."""
    listing = "\n".join(f"  {name:10}{about}" for name, (_, about) in _COMMANDS.items())
    parser = ArgumentParser(
        "sociolect",
        description="Dialogue models that know who speaks to whom.",
        epilog=f"commands:\n{listing}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.add_argument("command", choices=_COMMANDS, metavar="COMMAND", help="one of those below")
    parser.add_argument("options", nargs=REMAINDER, help="see sociolect COMMAND --help")
    arguments = parser.parse_args((sys.argv[1:] if args is None else list(args)) or ["--help"])

    if isinstance(sys.stdout, io.TextIOWrapper):  # a corpus may have letters that it can't show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with quick_imports():
            module = import_module(f"{__name__}.{_COMMANDS[arguments.command][0]}")
        with own_messages(always=True):
            module.run(arguments.command, arguments.options)
        sys.stdout.flush()  # so that a closed pipe shows here, and not as Python exits
    except BrokenPipeError:  # whoever reads our output has seen enough, as `head` has
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(_CLOSED_PIPE) from None
    except (SociolectError, OSError) as error:
        print(*map(printable, f"error: {_message(error)}".splitlines()), sep="\n", file=sys.stderr)
        raise SystemExit(1) from error
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def _message(error: Exception) -> str:
    """Word an error for a user. The system's own is given without its number."""
    if not (isinstance(error, OSError) and error.strerror):
        return str(error)
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."


@contextmanager
def quick_imports() -> Iterator[None]:
    """Pause the garbage collector, which would spend seconds on objects that are never garbage."""
    if "torch" in sys.modules or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(50_000, 20, 20)  # nor is a corpus's talk, as it is read
        gc.enable()
