"""Print counts under headings."""

from collections.abc import Mapping

from sociolect.errors import printable


def as_text(sections: Mapping[str, Mapping[str, int]]) -> str:
    """Each section that has counts, with a line for each."""
    return "\n\n".join(
        "\n".join([title, *(f"{count:>11,}  {printable(name)}" for name, count in counts.items())])
        for title, counts in sections.items()
        if counts
    )
