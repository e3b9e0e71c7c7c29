"""Collect the functions that turn a description, or a comparison, into text and a page."""

from typing import TYPE_CHECKING

from sociolect.mixing import comparison, findings, tables
from sociolect.mixing.communities import Communities
from sociolect.mixing.description import Description
from sociolect.mixing.wording import named_models
from sociolect.results.renderer import Renderer

if TYPE_CHECKING:
    from sociolect.results.page import Page


def _description_page(description: Description) -> "Page":
    """Build one corpus's HTML report, importing the slow chart libraries only when called."""
    from sociolect.mixing.page import description_page

    return description_page(description)


def _communities_page(communities: Communities) -> "Page":
    """Build the HTML report that compares corpora, importing the slow chart libraries late."""
    from sociolect.mixing.page import communities_page

    return communities_page(communities)


DESCRIPTION_RENDERER = Renderer(
    summary=findings.summary,
    findings=findings.findings,
    main_tables=tables.main_tables,
    paper_tables=tables.paper_tables,
    models=lambda description: list(named_models(description)),
    page=_description_page,
)
COMMUNITIES_RENDERER = Renderer(
    summary=comparison.summary,
    findings=comparison.findings,
    main_tables=comparison.main_tables,
    paper_tables=comparison.paper_tables,
    models=lambda communities: [comparison.pooled_model(communities)],
    page=_communities_page,
)
