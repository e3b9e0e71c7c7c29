"""Lay out a table in LaTeX so that it fits the line of an A4 article, and breaks over pages.

Each column gets a width from its words. A table that is still too wide is cut into panels, each of
which repeats the columns that name its rows.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import normalize

_INDENT = "\u2003"  # before a level
ESCAPES = {
    _INDENT: r"\hangindent=1em\hspace*{1em}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # or \\ would read them as options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "†": r"$\dagger$",
    "→": r"$\rightarrow$",
    "χ": r"$\chi$",
    "²": "$^2$",
}
_ESCAPE_TABLE = str.maketrans(ESCAPES)
_PACKAGES = r"% Needs \usepackage{array,booktabs,longtable}"
_LINE_WIDTH = 345  # points, of LaTeX's article class at 10 pt. Its other sizes have longer lines
_FONT_SIZE = 8  # points
_COLUMN_GAP = 6  # points
_MAX_UNBROKEN_LENGTH = 18  # characters; a longer word, such as an address, may break anywhere
_FORCED_BREAK_LENGTH = (
    4  # characters between the breaks of such a word, where it has no punctuation
)
_MAX_UNBROKEN_FIGURE_WIDTH = 100  # points; a wider cell of figures may break at its spaces
_MIN_TEXT_COLUMN_WIDTH = 60  # points, for a column whose cells are wider than that
# These columns qualify the figure before them, so no panel starts with one.
_DEPENDENT_HEADING = re.compile(r"(.* )?(low|high|SE|df|p|F)")
# Widths in em, a little over those of Computer Modern at that size.
_CHARACTER_WIDTHS = {
    **dict.fromkeys("il.,:;'’!|j[]", 0.33),
    **dict.fromkeys("frst()- ", 0.43),
    **dict.fromkeys('0123456789acegovxyzk/_*“”"?$', 0.57),
    **dict.fromkeys("bdhnpqu", 0.6),
    **dict.fromkeys("MW…—" + _INDENT, 1.4),
}
_OTHER_WIDTH = 0.9
_KNOWN_TO_PDFLATEX = "ßæÆœŒøØłŁ¡¿“”‘’–—…"
_LATIN_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_END_OF_LATIN = "\u0180"


class Panel(NamedTuple):
    """The LaTeX source of one `longtable`, which holds a whole table or some of its columns.

    `head` is what comes before its rows, and `tail` what follows them.
    """

    head: str
    rows: list[str]
    tail: str

    def __str__(self) -> str:
        return self.head + "".join(self.rows) + self.tail


class Column(NamedTuple):
    """One column of a table, with its cells formatted as text."""

    heading: str
    cells: Sequence[str]
    is_numeric: bool


def lay_out(
    title: str, columns: Sequence[Column], n_label_columns: int, notes: Sequence[str]
) -> list[Panel]:
    """Lay out a table in LaTeX, split into sub-tables (panels) if it is too wide for the page.

    The first `n_label_columns` columns label the rows, and are repeated in each panel.
    """
    if n_label_columns == 2 and _has_levels_under_factors(columns[0], columns[1]):
        columns = [_levels_under_factors(columns[0], columns[1]), *columns[2:]]
        n_label_columns = 1
    min_widths = [_min_width(column) for column in columns]
    panels = []
    indices_by_panel = _divide_columns(columns, min_widths, n_label_columns)
    for number, indices in enumerate(indices_by_panel):
        panel_columns = [columns[index] for index in indices]
        widths = _column_widths(panel_columns, [min_widths[index] for index in indices])
        head = _panel_head(title, panel_columns, widths, is_continued=number > 0)
        if number == 0:
            head = _requirements_comment([title, *notes], columns) + head
        is_last = number == len(indices_by_panel) - 1
        tail = _panel_tail(notes if is_last else ())
        cells = (_escaped_cells(column) for column in panel_columns)
        panels.append(Panel(head, [_row(row) for row in zip(*cells, strict=True)], tail))
    return panels


def _has_levels_under_factors(first: Column, second: Column) -> bool:
    """Tell whether a regression table's factor and level columns can be merged into one.

    They can if no row has text in both.
    """
    pairs = zip(first.cells, second.cells, strict=True)
    return bool(first.cells) and not any(factor and level for factor, level in pairs)


def _levels_under_factors(factors: Column, levels: Column) -> Column:
    """Merge two label columns into one, with each level indented under its factor."""
    pairs = zip(factors.cells, levels.cells, strict=True)
    cells = [factor or _INDENT + level for factor, level in pairs]
    return Column(f"{factors.heading} and {levels.heading}", cells, is_numeric=False)


def escape_latex(text: str) -> str:
    """Escape text for LaTeX, and allow line breaks inside its longest words."""
    words = []
    for word in text.split(" "):
        pieces = [piece.translate(_ESCAPE_TABLE) for piece in _split_at_break_points(word)]
        words.append(r"\allowbreak{}".join(pieces))
    return " ".join(words)


def _split_at_break_points(word: str) -> list[str]:
    """Split a long word where a line may break: after punctuation, or else anywhere."""
    if len(word) <= _MAX_UNBROKEN_LENGTH:
        return [word]
    pieces = []
    for part in re.split(r"(?<=[_/:@=,-])", word):
        size = _MAX_UNBROKEN_LENGTH if len(part) <= _MAX_UNBROKEN_LENGTH else _FORCED_BREAK_LENGTH
        pieces += [part[start : start + size] for start in range(0, len(part), size)]
    return pieces


def _with_minus_signs(figures: str) -> str:
    """Replace the hyphen of each negative number with a minus sign."""
    return re.sub(r"(?<![\w.])-(?=\d)", "−", figures)


def _escaped_cells(column: Column) -> list[str]:
    cells = map(_with_minus_signs, column.cells) if column.is_numeric else column.cells
    return [escape_latex(cell) for cell in cells]


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + " \\\\\n"


def _text_width_in_points(text: str) -> float:
    """Estimate the width of one line of text in points, erring on the wide side."""
    characters = _with_minus_signs(text)
    return _FONT_SIZE * sum(
        _CHARACTER_WIDTHS.get(character, _OTHER_WIDTH) for character in characters
    )


def _min_width(column: Column) -> float:
    """Return a column's narrowest width, in points, at which no word or number is broken."""
    cells = set(column.cells)
    words = {word for text in (column.heading, *cells) for word in text.split(" ")}
    widest_word = max(
        _text_width_in_points(piece) for word in words for piece in _split_at_break_points(word)
    )
    if any(cell.startswith(_INDENT) for cell in cells):  # a level's later lines are indented too
        widest_word += _text_width_in_points(_INDENT)
    widest_cell = max(map(_text_width_in_points, cells), default=0)
    unbroken = _MAX_UNBROKEN_FIGURE_WIDTH if column.is_numeric else _MIN_TEXT_COLUMN_WIDTH
    return max(widest_word, min(widest_cell, unbroken), 1)


def _fits_line_width(widths: Iterable[float], line_width: float = _LINE_WIDTH) -> bool:
    """Tell whether columns of these widths in points, plus their gaps, fit the page's width."""
    return sum(width + _COLUMN_GAP for width in widths) - _COLUMN_GAP <= line_width


def _divide_columns(
    columns: Sequence[Column], widths: Sequence[float], n_label_columns: int
) -> list[list[int]]:
    """Divide a table that is too wide for the page into sub-tables (panels) of columns.

    It returns each panel's column indices. The panels are as few as fit, and of about equal width.
    """
    if _fits_line_width(widths):
        return [list(range(len(widths)))]
    # Repeat only as many label columns as leave room for the widest of the other columns.
    while n_label_columns and not _fits_line_width(
        [*widths[:n_label_columns], max(widths[n_label_columns:], default=0)]
    ):
        n_label_columns -= 1
    label_indices = list(range(n_label_columns))

    def fits(indices: Sequence[int], line_width: float = _LINE_WIDTH) -> bool:
        return _fits_line_width([widths[index] for index in (*label_indices, *indices)], line_width)

    column_groups: list[list[int]] = []  # the columns of a group stay in one panel
    for index in range(n_label_columns, len(widths)):
        is_dependent = _DEPENDENT_HEADING.fullmatch(columns[index].heading)
        if column_groups and is_dependent and fits([*column_groups[-1], index]):
            column_groups[-1].append(index)
        else:
            column_groups.append([index])

    def pack(line_width: float) -> list[list[int]]:
        panels: list[list[int]] = [[]]
        for group in column_groups:
            if panels[-1] and not fits(panels[-1] + group, line_width):
                panels.append([])
            panels[-1] += group
        return [label_indices + indices for indices in panels]

    # The narrowest line that needs no more panels gives the most even ones.
    n_panels = len(pack(_LINE_WIDTH))
    line_widths = range(_LINE_WIDTH % 10, _LINE_WIDTH + 1, 10)
    return next(panels for panels in map(pack, line_widths) if len(panels) == n_panels)


def _column_widths(columns: Sequence[Column], min_widths: Sequence[float]) -> list[float]:
    """Return each column's width, sharing the spare room among those that would wrap."""
    spare_width = _LINE_WIDTH - sum(min_widths) - _COLUMN_GAP * (len(columns) - 1)
    shortfalls = []
    for column, min_width in zip(columns, min_widths, strict=True):
        widest = max(map(_text_width_in_points, {column.heading, *column.cells}))
        shortfalls.append(max(widest - min_width, 0))
    share = min(1, spare_width / (sum(shortfalls) or 1))
    return [
        min_width + share * shortfall
        for min_width, shortfall in zip(min_widths, shortfalls, strict=True)
    ]


def _requirements_comment(prose: Sequence[str], columns: Sequence[Column]) -> str:
    """Return a LaTeX comment that names the packages that a table needs.

    If pdfLaTeX can't print one of its characters, the comment also names engines that can.
    `prose` is the table's title and notes.
    """
    characters = set("".join(prose))
    for column in columns:
        characters.update(column.heading, *column.cells)
    unknown = sorted(character for character in characters if not _is_known_to_pdflatex(character))
    if not unknown:
        return f"{_PACKAGES}\n"
    return (
        f"{_PACKAGES}\n% Compile it with XeLaTeX or LuaLaTeX, and a font that has "
        f"{' '.join(unknown[:10])}\n"
    )


def _is_known_to_pdflatex(character: str) -> bool:
    """Tell whether pdfLaTeX can print a character without extra packages."""
    if character.isascii() or character in ESCAPES or character in _KNOWN_TO_PDFLATEX:
        return True
    letter, *accents = list(normalize("NFD", character))
    has_latin_accents = all(accent in _LATIN_ACCENTS for accent in accents)
    return character < _END_OF_LATIN and letter.isascii() and has_latin_accents


def _panel_head(
    title: str, columns: Sequence[Column], widths: Sequence[float], is_continued: bool
) -> str:
    """Return a `longtable`'s LaTeX up to its first row: settings, caption and headings.

    `is_continued` says that it holds further columns of a wide table, so it keeps that table's
    number and is captioned "(continued)".
    """
    alignments = []
    for column, width in zip(columns, widths, strict=True):
        ragged = "raggedleft" if column.is_numeric else "raggedright"
        alignments.append(rf">{{\{ragged}\arraybackslash}}p{{{int(10 * width) / 10}pt}}")
    headings = (
        "\\toprule\n" + _row(escape_latex(column.heading) for column in columns) + "\\midrule"
    )
    continued = r"\caption[]{(continued)} \\"
    lines = [
        rf"\begingroup\fontsize{{{_FONT_SIZE}}}{{{_FONT_SIZE + 2}}}\selectfont",
        rf"\setlength{{\tabcolsep}}{{{_COLUMN_GAP / 2:g}pt}}",
        r"\setlength{\LTcapwidth}{\linewidth}\setlength{\LTpost}{\smallskipamount}",
    ]
    if is_continued:
        lines.append(r"\addtocounter{table}{-1}")
    lines += [
        r"\begin{longtable}{@{}",
        *alignments,
        "@{}}",
        continued if is_continued else rf"\caption{{{escape_latex(title)}}} \\",
        headings,
        r"\endfirsthead",
        continued,
        headings,
        r"\endhead",
        r"\bottomrule",
        r"\endfoot",
    ]
    return "\n".join(lines) + "\n"


def _panel_tail(notes: Sequence[str]) -> str:
    """Return the LaTeX that follows a `longtable`'s last row, including the table's notes."""
    lines = [r"\end{longtable}"]
    lines += [rf"{{\raggedright\noindent {escape_latex(note)}\par}}" for note in notes]
    return "\n".join([*lines, r"\endgroup\medskip", ""])
