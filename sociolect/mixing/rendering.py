"""The functions that show a description, and a comparison of several."""

from typing import TYPE_CHECKING

from sociolect.mixing import comparison, findings, tables
from sociolect.mixing.communities import Communities
from sociolect.mixing.description import Description
from sociolect.mixing.wording import named_models
from sociolect.results.renderer import Renderer

if TYPE_CHECKING:
    from sociolect.results.page import Page


def _description_page(description: Description) -> "Page":
    from sociolect.mixing.page import description_page  # the charts' libraries are slow to import

    return description_page(description)


def _communities_page(communities: Communities) -> "Page":
    from sociolect.mixing.page import communities_page

    return communities_page(communities)


DESCRIPTION_RENDERER = Renderer(
    summary=findings.summary,
    findings=findings.findings,
    main_tables=tables.main_tables,
    paper_tables=tables.paper_tables,
    models=named_models,
    page=_description_page,
)
COMMUNITIES_RENDERER = Renderer(
    summary=comparison.summary,
    findings=comparison.findings,
    main_tables=comparison.main_tables,
    paper_tables=comparison.paper_tables,
    models=comparison.named_models,
    page=_communities_page,
)
