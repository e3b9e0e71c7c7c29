"""Write one HTML page about a run, a style kit or a study."""

from os import PathLike
from pathlib import Path

from sociolect.errors import SociolectError
from sociolect.folders import REPORT, REPORT_WITHOUT_TEXT
from sociolect.messages import show_sociolect_logs
from sociolect.outputs import check_safe_to_write, write_text
from sociolect.results.analysis import DESCRIPTION_FILE, Analysis
from sociolect.results.page import Page, render
from sociolect.runs.folder import RunFolder
from sociolect.studies.trials import is_study, open_study


@show_sociolect_logs()
def write_report(
    subject: str | PathLike[str] | Analysis,
    out: str | PathLike[str] | None = None,
    *,
    no_talk: bool = False,
    device: str = "auto",
) -> Path:
    """Write a page that works offline, and return its path.

    A run with no predictions yet is validated first. Its test split is left for you to score.

    Args:
        subject: A run, a style kit or a study, or its folder; or a description or a variable.
        out: The page's file; by default, `report.html` in that folder.
        no_talk: Leave out every transcript, and every name or attribute of any one person. The
            file is then `report-no-talk.html`.
        device: Where a run's model explains its examples; `auto` is a GPU if there is one.

    Example:
        >>> print(sociolect.write_report(run))
        runs/trees/version_0/report.html
    """
    out = _checked(Path(out).expanduser()) if out else None
    name = REPORT_WITHOUT_TEXT if no_talk else REPORT
    if isinstance(subject, str | PathLike):
        scored_in: RunFolder | None = getattr(subject, "scored_in", None)
        folder = scored_in.folder if scored_in else Path(subject).expanduser()
        folder = folder.parent if folder.is_file() else folder
        if (folder / DESCRIPTION_FILE).exists():
            return _written(out or folder, name, _stored(folder / name))
        page = _page(folder, device)
    else:
        folder, page = subject.folder or Path(), subject.page()
    return _written(out or folder, name, render(page.without_talk() if no_talk else page))


def _stored(page: Path) -> str:
    """A description's or a variable's page, which was written with its tables."""
    if not page.exists():
        raise SociolectError(f"{page.parent} has no {page.name}. Run describe or variable again.")
    return page.read_text("utf-8")


def _checked(out: Path) -> Path:
    if not out.is_dir():
        check_safe_to_write(out)
        if out.suffix.lower() not in (".html", ".htm"):
            raise SociolectError(f"{out}: a report's file ends in .html.")
    return out


def _written(out: Path, name: str, page: str) -> Path:
    path = out / name if out.is_dir() else out
    write_text(path, page)
    return path


def _page(folder: Path, device: str) -> Page:
    """The page of whatever a folder holds. Each kind's libraries take a while to import."""
    if is_study(folder):
        from sociolect.studies.page import study_page

        return study_page(open_study(folder))
    if (folder / "kit.json").exists():
        from sociolect.style.kit import StyleKit
        from sociolect.style.page import kit_page

        return kit_page(StyleKit(folder))
    if not (run := RunFolder.open(folder)):
        latest = RunFolder.latest(folder)
        hint = f" The latest run in it is {latest.folder}." if latest else ""
        raise SociolectError(f"{folder} is not a run, a style kit or a study.{hint}")
    from sociolect.training.page import run_page

    return run_page(run, device)
