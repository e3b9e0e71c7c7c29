"""A switch model's scores beside the baselines', as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from sociolect.report.tables import Table

_MODELS = ("majority", "trees", "model")


def switch_tables(results: Mapping[str, Any]) -> Iterator[Table]:
    """The baselines' table and the table by kind of boundary, from `breakdown.json`."""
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
