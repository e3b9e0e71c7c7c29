"""Write one HTML page about a run, a style kit or a study."""

import logging
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from sociolect.errors import SociolectError
from sociolect.folders import write_text
from sociolect.report.page import Page, render
from sociolect.runs.folder import RunFolder
from sociolect.studies.trials import is_study, open_study
from sociolect.workflows.messages import own_messages

if TYPE_CHECKING:
    from sociolect.workflows.describe import Description

log = logging.getLogger(__name__)


@own_messages()
def write_report(
    subject: "str | PathLike[str] | Description", out: str | PathLike[str] | None = None
) -> Path:
    """Write a page that works offline, and return its path.

    A run with no predictions yet is validated first. Its test split is left for you to score.

    Args:
        subject: A run, a style kit or a study, or its folder; or what `describe` returned.
        out: The page's file; by default, `report.html` in that folder.

    Example:
        >>> print(sociolect.write_report(run))
        runs/trees/version_0/report.html
    """
    if not isinstance(subject, str | PathLike):
        from sociolect.report.pages.descriptions import description_page

        return _written(Path(out or subject.folder or ""), render(description_page(subject)))
    scored_in: RunFolder | None = getattr(subject, "scored_in", None)
    folder = scored_in.folder if scored_in else Path(subject).expanduser()
    folder = folder.parent if folder.is_file() else folder
    if (folder / "description.json").exists():  # its page was written with its tables
        return _written(Path(out or folder), (folder / "report.html").read_text("utf-8"))
    return _written(Path(out or folder), render(_page(folder)))


def _written(out: Path, page: str) -> Path:
    path = out.expanduser()
    path = path / "report.html" if path.is_dir() else path
    write_text(path, page)
    return path


def _page(folder: Path) -> Page:
    """The page of whatever a folder holds. Each kind's libraries take a while to import."""
    if is_study(folder):
        from sociolect.report.pages.studies import study_page

        return study_page(open_study(folder))
    if (folder / "kit.json").exists():
        from sociolect.report.pages.kits import kit_page
        from sociolect.style.kit import StyleKit

        return kit_page(StyleKit(folder))
    if not (run := RunFolder.open(folder)):
        latest = RunFolder.latest(folder)
        hint = f" The latest run in it is {latest.folder}." if latest else ""
        raise SociolectError(f"{folder} is not a run, a style kit or a study.{hint}")
    return _run_page(run)


def _run_page(folder: RunFolder) -> Page:
    from sociolect.report.pages.runs import run_page
    from sociolect.runs.saved import Saved
    from sociolect.workflows.run import Run

    run = Run(Saved(folder.best, folder))
    if not run.metrics:
        raise SociolectError(f"{run.folder} has no scores yet. Let its fit finish.")
    if not run.metrics.keys() & {"validate", "test"}:
        log.info("This run has no predictions yet, so it is validated first.")
        try:
            run.validate()
        except SociolectError as error:
            log.warning(f"The report has only the fit's scores: {error}")
    return run_page(folder, run)
