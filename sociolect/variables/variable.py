"""The public `variable` function, which studies one linguistic variable."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import Any

from sociolect.corpora import Reading
from sociolect.corpora.snapshots import Source
from sociolect.errors import SociolectError
from sociolect.messages import show_sociolect_logs
from sociolect.variables.collapsing import Collapse
from sociolect.variables.patterns import Variants
from sociolect.variables.results import VariableAnalysis
from sociolect.variables.table_study import study_table
from sociolect.variables.transcript_study import study_transcripts


@show_sociolect_logs()
def variable(
    corpus: Source,
    speakers: Source | None = None,
    *,
    variants: Variants | None = None,
    annotation: str | None = None,
    outcome: str | None = None,
    formula: str | Sequence[str] | None = None,
    where: str | None = None,
    collapse: Collapse | None = None,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> VariableAnalysis:
    """Find a linguistic variable's tokens, and test who uses each variant, and with whom.

    Args:
        corpus: Transcripts, as for `read_corpus`, or a token table. It needs no language tags.
        speakers: A table of speakers' attributes, as for `read_corpus`.
        variants: Words, phrases or regular expressions. Several forms count as one under a name, as
            `"yes=yes,yep"` or `{"yes": ["yes", "yep"]}`. The first is the outcome. With more than
            two, each is set against the rest; with one, the outcome is its rate among all words.
        annotation: An annotation or a code whose values are the variants, in place of words.
            `switch` asks of each word inside an utterance whether the language changes there.
        outcome: For a table with a row for each token, the column that varies. `variants` then
            chooses and orders its values. A column of measurements gets a linear model.
        formula: A model in the notation of R, over the columns of `tokens`, such as
            `variant ~ gender + clause + (1 | speaker) + (1 | word)`. Several are compared.
        where: A condition in the notation of R, such as `speaker != "INT" & age < 30`. Only the
            tokens that meet it are counted and modelled.
        collapse: Levels to join, as `{"following": {"other": ["pause", "vowel"]}}`.
        out: A folder to save the tables and the report in.
        options: The other arguments of `read_corpus`. `codes` takes your copy of `tokens.xlsx`.

    Raises:
        SociolectError: If a variant never occurs, or a pattern or the formula can't be read.

    Example:
        >>> fillers = sociolect.variable("sample/fillers.csv", variants=["um", "uh"])
        >>> fillers.matching[["term", "odds_ratio", "low", "high"]].tail(1).round(1)
                    term  odds_ratio  low  high
        4  partner_habit         1.6  1.4   1.7
    """
    if outcome is not None and annotation is not None:
        raise SociolectError("give --outcome for a token table, or --annotation, but not both.")
    if outcome is None:
        study = partial(study_transcripts, annotation=annotation)
    else:
        study = partial(study_table, outcome=outcome)
    formulas: list[str] = []
    if formula:
        formulas = [formula] if isinstance(formula, str) else list(formula)
    analysis = study(
        corpus,
        speakers,
        Reading(**options),
        variants=variants,
        formulas=formulas,
        where=where,
        collapse=collapse or {},
    )
    if out is not None:
        analysis.save(out)
    return analysis
