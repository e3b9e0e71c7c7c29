"""Connect a `VariableAnalysis` to the functions that render its sentences, tables and report."""

from typing import TYPE_CHECKING

from sociolect.results.renderer import Renderer
from sociolect.variables import findings, tables
from sociolect.variables.results import VariableAnalysis

if TYPE_CHECKING:
    from sociolect.results.page import Page


def _build_page(analysis: VariableAnalysis) -> "Page":
    from sociolect.variables.page import variable_page  # the charts' libraries are slow to import

    return variable_page(analysis)


RENDERER = Renderer(
    summary=findings.summary,
    findings=findings.findings,
    main_tables=tables.main_tables,
    paper_tables=tables.paper_tables,
    models=tables.all_models,
    page=_build_page,
)
