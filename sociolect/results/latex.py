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
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a row's end, they would be its options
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
_PACKAGES = r"% Needs \usepackage{array,booktabs,longtable}"
_LINE_WIDTH = 345  # points, of LaTeX's article class at 10 pt. Its other sizes have longer lines
_FONT_SIZE = 8  # points
_COLUMN_GAP = 6  # points
_LONGEST_PIECE = 18  # characters; a longer word, such as an address, may break anywhere
_CUT_PIECE = 4  # characters between the breaks of such a word, where it has no punctuation
_WIDEST_FIGURE = 100  # points; a wider cell of figures may break at its spaces
_LEAST_PROSE_WIDTH = 60  # points, for a column whose cells are wider than that
# A panel doesn't start with one of these, which qualify the figure before them.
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
    """The source of one `longtable`: what comes before its rows, each row, and what follows."""

    head: str
    rows: list[str]
    tail: str

    def __str__(self) -> str:
        return self.head + "".join(self.rows) + self.tail


class Column(NamedTuple):
    """One column of a table, as people read it."""

    heading: str
    cells: Sequence[str]
    is_numeric: bool


def lay_out(
    title: str, columns: Sequence[Column], n_names: int, notes: Sequence[str]
) -> list[Panel]:
    """Write a table as one panel or more. Its first `n_names` columns say what a row is."""
    if n_names == 2 and _has_levels_under_factors(columns[0], columns[1]):
        columns = [_levels_under_factors(columns[0], columns[1]), *columns[2:]]
        n_names = 1
    least_widths = [_least_width(column) for column in columns]
    panels = []
    groups = _divide_columns(columns, least_widths, n_names)
    for number, places in enumerate(groups):
        chosen = [columns[place] for place in places]
        widths = _share_the_line(chosen, [least_widths[place] for place in places])
        head = _head(title, chosen, widths, is_continued=number > 0)
        if number == 0:
            head = _requirements([title, *notes], columns) + head
        tail = _tail(notes if places is groups[-1] else ())
        cells = (_escaped_cells(column) for column in chosen)
        panels.append(Panel(head, [_row(row) for row in zip(*cells, strict=True)], tail))
    return panels


def _has_levels_under_factors(first: Column, second: Column) -> bool:
    """Tell whether each row names either a factor or a level, so that one column can hold both."""
    pairs = zip(first.cells, second.cells, strict=True)
    return bool(first.cells) and not any(factor and level for factor, level in pairs)


def _levels_under_factors(factors: Column, levels: Column) -> Column:
    pairs = zip(factors.cells, levels.cells, strict=True)
    cells = [factor or _INDENT + level for factor, level in pairs]
    return Column(f"{factors.heading} and {levels.heading}", cells, is_numeric=False)


def escaped(text: str) -> str:
    """Write some text so that LaTeX prints it as it is, and may break its longest words."""
    words = []
    for word in text.split(" "):
        pieces = ("".join(ESCAPES.get(sign, sign) for sign in piece) for piece in _pieces(word))
        words.append(r"\allowbreak{}".join(pieces))
    return " ".join(words)


def _pieces(word: str) -> list[str]:
    """Cut a word where it may break: a long one after its punctuation, or else anywhere."""
    if len(word) <= _LONGEST_PIECE:
        return [word]
    pieces = []
    for part in re.split(r"(?<=[_/:@=,-])", word):
        size = _LONGEST_PIECE if len(part) <= _LONGEST_PIECE else _CUT_PIECE
        pieces += [part[at : at + size] for at in range(0, len(part), size)]
    return pieces


def _with_minus_signs(figures: str) -> str:
    return re.sub(r"(?<![\w.])-(?=\d)", "−", figures)


def _escaped_cells(column: Column) -> list[str]:
    cells = map(_with_minus_signs, column.cells) if column.is_numeric else column.cells
    return [escaped(cell) for cell in cells]


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + " \\\\\n"


def _text_width(text: str) -> float:
    """Estimate the points that some text takes in one line, erring on the wide side."""
    signs = _with_minus_signs(text)
    return _FONT_SIZE * sum(_CHARACTER_WIDTHS.get(sign, _OTHER_WIDTH) for sign in signs)


def _least_width(column: Column) -> float:
    """Find the narrowest that a column can be, with no word cut and no figure parted."""
    cells = set(column.cells)
    words = {word for text in (column.heading, *cells) for word in text.split(" ")}
    widest_word = max(_text_width(piece) for word in words for piece in _pieces(word))
    if any(cell.startswith(_INDENT) for cell in cells):  # a level's later lines are indented too
        widest_word += _text_width(_INDENT)
    widest_cell = max(map(_text_width, cells), default=0)
    unbroken = _WIDEST_FIGURE if column.is_numeric else _LEAST_PROSE_WIDTH
    return max(widest_word, min(widest_cell, unbroken), 1)


def _fits(widths: Iterable[float], line_width: float = _LINE_WIDTH) -> bool:
    return sum(width + _COLUMN_GAP for width in widths) - _COLUMN_GAP <= line_width


def _divide_columns(
    columns: Sequence[Column], widths: Sequence[float], n_names: int
) -> list[list[int]]:
    """Divide the columns into as few panels as fit the line, of about the same width."""
    if _fits(widths):
        return [list(range(len(widths)))]
    while n_names and not _fits([*widths[:n_names], max(widths[n_names:], default=0)]):
        n_names -= 1
    names = list(range(n_names))

    def fits(places: Sequence[int], line_width: float = _LINE_WIDTH) -> bool:
        return _fits([widths[place] for place in (*names, *places)], line_width)

    runs: list[list[int]] = []  # of columns that stay together
    for place in range(n_names, len(widths)):
        is_dependent = _DEPENDENT_HEADING.fullmatch(columns[place].heading)
        if runs and is_dependent and fits([*runs[-1], place]):
            runs[-1].append(place)
        else:
            runs.append([place])

    def divided(line_width: float) -> list[list[int]]:
        panels: list[list[int]] = [[]]
        for run in runs:
            if panels[-1] and not fits(panels[-1] + run, line_width):
                panels.append([])
            panels[-1] += run
        return [names + places for places in panels]

    n_panels = len(divided(_LINE_WIDTH))
    line_widths = range(_LINE_WIDTH % 10, _LINE_WIDTH + 1, 10)
    return next(panels for panels in map(divided, line_widths) if len(panels) == n_panels)


def _share_the_line(columns: Sequence[Column], least_widths: Sequence[float]) -> list[float]:
    """Give the line's spare width to the columns whose text would otherwise wrap."""
    spare = _LINE_WIDTH - sum(least_widths) - _COLUMN_GAP * (len(columns) - 1)
    wanted = []
    for column, least in zip(columns, least_widths, strict=True):
        widest = max(map(_text_width, {column.heading, *column.cells}))
        wanted.append(max(widest - least, 0))
    share = min(1, spare / (sum(wanted) or 1))
    return [least + share * more for least, more in zip(least_widths, wanted, strict=True)]


def _requirements(prose: Sequence[str], columns: Sequence[Column]) -> str:
    """Write the comment that names the packages, and the engine if pdfLaTeX lacks a letter."""
    signs = set("".join(prose))
    for column in columns:
        signs.update(column.heading, *column.cells)
    unknown = sorted(sign for sign in signs if not _is_known_to_pdflatex(sign))
    if not unknown:
        return f"{_PACKAGES}\n"
    return (
        f"{_PACKAGES}\n% Compile it with XeLaTeX or LuaLaTeX, and a font that has "
        f"{' '.join(unknown[:10])}\n"
    )


def _is_known_to_pdflatex(sign: str) -> bool:
    if sign.isascii() or sign in ESCAPES or sign in _KNOWN_TO_PDFLATEX:
        return True
    letter, *accents = list(normalize("NFD", sign))
    has_latin_accents = all(accent in _LATIN_ACCENTS for accent in accents)
    return sign < _END_OF_LATIN and letter.isascii() and has_latin_accents


def _head(
    title: str, columns: Sequence[Column], widths: Sequence[float], is_continued: bool
) -> str:
    alignments = []
    for column, width in zip(columns, widths, strict=True):
        ragged = "raggedleft" if column.is_numeric else "raggedright"
        alignments.append(rf">{{\{ragged}\arraybackslash}}p{{{int(10 * width) / 10}pt}}")
    headings = "\\toprule\n" + _row(escaped(column.heading) for column in columns) + "\\midrule"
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
        continued if is_continued else rf"\caption{{{escaped(title)}}} \\",
        headings,
        r"\endfirsthead",
        continued,
        headings,
        r"\endhead",
        r"\bottomrule",
        r"\endfoot",
    ]
    return "\n".join(lines) + "\n"


def _tail(notes: Sequence[str]) -> str:
    lines = [r"\end{longtable}"]
    lines += [rf"{{\raggedright\noindent {escaped(note)}\par}}" for note in notes]
    return "\n".join([*lines, r"\endgroup\medskip", ""])
