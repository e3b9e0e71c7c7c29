"""Print what several commands share: counts under headings, and warnings."""

from collections.abc import Iterable, Mapping

from sociolect.errors import printable


def as_text(sections: Mapping[str, Mapping[str, int]]) -> str:
    """Each section that has counts, with a line for each."""
    return "\n\n".join(
        "\n".join([title, *(f"{count:>11,}  {printable(name)}" for name, count in counts.items())])
        for title, counts in sections.items()
        if counts
    )


def print_warnings(warnings: Iterable[str]) -> None:
    """Print each reason to doubt the results above, with a blank line after it."""
    for warning in warnings:
        print(printable(f"Warning: {warning}"), end="\n\n")
