"""Report how well the phrase-relevance head (LIL) matches real removals of phrases."""

from collections.abc import Iterator, Mapping

from sociolect.results.tables import Table


def faithfulness_finding(scores: Mapping[str, float]) -> Iterator[str]:
    """Yield a sentence on how well estimated phrase relevance matches really removing phrases.

    The estimates are those of the locally interpretable layer (LIL). Nothing is yielded if they
    weren't checked.
    """
    correlation = scores.get("lil_correlation")
    if correlation is not None:
        yield (
            f"The model's phrase scores (LIL) have a rank correlation of {correlation:.2f} with "
            "what really removing the phrases does. A baseline that knows only how near a phrase "
            f"is has {scores['distance_correlation']:.2f}."
        )


def faithfulness_table(scores: Mapping[str, float], example_noun: str) -> Table:
    """Tabulate how well two rankings of phrases match the real effects of removing them.

    One is by the phrase-relevance head (LIL), and the other by nearness to the prediction alone.

    Args:
        scores: An evaluation's scores.
        example_noun: What its examples are called, such as "boundaries".
    """
    rankings = {
        "LIL": "lil_correlation",
        "baseline: the nearest first": "distance_correlation",
        "LIL less the baseline": "lil_advantage",
    }
    rows = [(name, scores[key], scores[f"{key}_error"]) for name, key in rankings.items()]
    title = f"Phrase scores against real removal, at {scores['lil_examples']:,.0f} {example_noun}"
    return Table("faithfulness", title, ("ranking", "rank correlation", "standard error"), rows)
