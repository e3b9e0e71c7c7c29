"""A switch model's scores beside the baselines', as tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from sociolect.folders import read_json
from sociolect.report.tables import Table

_MODELS = ("majority", "trees", "model")


def report_switches(folder: Path, show: bool) -> None:
    """Save an evaluation's tables in its folder, and print them."""
    if not (path := folder / "breakdown.json").exists():  # no example was scored
        return
    for table in switch_tables(read_json(path)):
        table.save(folder / "tables")
        if show:
            table.show(Console())


def switch_tables(results: Mapping[str, Any]) -> Iterator[Table]:
    """From `breakdown.json`."""
    whole = results["all"]
    models = {name: whole[name] for name in _MODELS if name in whole}
    rows = [(n, s["accuracy"][0], *s["f1"], *s["average_precision"]) for n, s in models.items()]
    title = f"{whole['examples']:,} examples; 95% intervals from resampling conversations"
    columns = ("predictor", "accuracy", "F1", "F1 low", "F1 high", "AP", "AP low", "AP high")
    yield Table("baselines", title, columns, rows)

    rows = []
    for kind, found in results.items():
        trees = found["trees"]["f1"][0] if "trees" in found else None
        rows.append((kind, found["switches"], *found["model"]["f1"], trees))
    title = "F1 by kind of boundary"
    yield Table("breakdown", title, ("boundaries", "switches", "F1", "low", "high", "trees"), rows)
