"""How several corpora differ, in sentences and tables."""

from sociolect.errors import format_list
from sociolect.mixing import wording as description_wording
from sociolect.mixing.communities import FOLLOWING, Communities, Difference, compare_effects
from sociolect.mixing.tables import corpus_table
from sociolect.results.evidence import language_name
from sociolect.results.model_tables import NamedModel, whole_tables
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, Figure, Table, figure
from sociolect.results.wording import Wording, effect_figures, p_cell, ratio_text
from sociolect.statistics import LEVEL

_CAUTION = (
    "The corpora may differ in how they were recorded and tagged, as well as in their speakers, so "
    "no difference between them shows a cause."
)
_COCHRAN = (
    "The chi-square is Cochran's Q, in which each corpus is weighted by the inverse square of its "
    "interval's width in log odds."
)


def summary(communities: Communities) -> Summary:
    """Say in a few short lines how much each corpus mixes, and in which effects they differ."""
    shares = (
        f"{description.corpus['share_mixed'].item():.1%} in {name}"
        for name, description in communities.descriptions.items()
    )
    lines = [f"The share of mixed utterances is {format_list(shares, 4)}."]
    corpus = communities.amount_model.factors.get("corpus")
    if corpus and corpus.effects:
        verb = "differ" if corpus.is_significant else "don't differ"
        lines.append(f"In utterances of one length, the corpora {verb} significantly in that.")

    wording = shared_wording(communities)
    by_verdict: dict[str, list[str]] = {"differ": [], "don't differ": []}
    for difference in compare_effects(communities.descriptions):
        verb = "differ" if difference.p < LEVEL else "don't differ"
        by_verdict[verb].append(difference_label(difference, wording))
    for verb, labels in by_verdict.items():
        if labels:
            lines.append(f"These effects {verb} significantly: {format_list(labels, 3, '; ')}.")
    return Summary("Do the corpora differ in how much people mix, and when?", lines)


def findings(communities: Communities) -> list[str]:
    """Put the differences into paragraphs to quote."""
    amounts = [
        f"{name} ({' and '.join(map(language_name, description.languages))}) mixes in "
        f"{description.corpus['share_mixed'].item():.1%} of its utterances"
        for name, description in communities.descriptions.items()
    ]
    paragraphs = [" ".join([f"Of the corpora, {'; '.join(amounts)}.", *_amount(communities)])]

    wording = shared_wording(communities)
    sentences = []
    alike = []
    for difference in compare_effects(communities.descriptions):
        label = difference_label(difference, wording)
        if difference.p < LEVEL:
            ratios = "; ".join(
                f"{ratio_text(model, effect, wording)} in {name}"
                for name, (effect, model) in difference.estimates.items()
            )
            sentences.append(f"The corpora differ in the effect “{label}”: {ratios}.")
        else:
            alike.append(label)
    if alike:
        sentences.append(
            f"They don't differ significantly in these effects: {format_list(alike, 20, '; ')}."
        )
    if sentences:
        paragraphs.append(" ".join(sentences))
    return [*paragraphs, _CAUTION]


def main_tables(communities: Communities) -> list[Table]:
    """Make the tables of measures and of effects, with a column for each corpus."""
    return [_measures_table(communities), _differences_table(communities)]


def paper_tables(communities: Communities) -> list[Table]:
    """Make those tables, and that of the pooled model."""
    (pooled,) = named_models(communities)
    return [*main_tables(communities), *whole_tables(pooled)]


def named_models(communities: Communities) -> list[NamedModel]:
    """List the one model of its own: that of how much each corpus mixes."""
    wording = Wording(
        noun="mixing",
        verb="mix",
        conditions={"log(clear)": "in longer utterances"},
        remark=", in all the corpora",
    )
    return [NamedModel("amount_model", communities.amount_model, wording)]


def shared_wording(communities: Communities) -> Wording:
    """Give the words for the effects that the corpora have in common."""
    first = next(iter(communities.descriptions.values()))
    return description_wording.named_models(first)[0].wording


def is_linear(communities: Communities) -> bool:
    """Tell whether a formula has made a measurement the outcome, in place of mixing."""
    return any(each.mixing_model.is_linear for each in communities.descriptions.values())


def difference_label(difference: Difference, wording: Wording) -> str:
    """Name the effect that a difference is about."""
    if difference.term == FOLLOWING:
        return "following the partner's language"
    effect, _ = next(iter(difference.estimates.values()))
    return wording.label(effect)


def _amount(communities: Communities) -> list[str]:
    """Say whether people mix more in one corpus than in the first."""
    (pooled,) = named_models(communities)
    factor = pooled.model.factors.get("corpus")
    if not factor or not factor.effects:
        return list(pooled.model.warnings)
    if not factor.is_significant:
        return [
            "In utterances of one length, they don't differ significantly in how much people mix."
        ]
    clauses = []
    for effect in factor.effects:
        verb = "mix more" if effect.estimate > 0 else "mix less"
        if not effect.is_significant:
            verb = "show no significant difference"
        clauses.append(
            f"{verb} in {effect.level} ({ratio_text(pooled.model, effect, pooled.wording)})"
        )
    return [
        f"In utterances of one length, and beside those of {factor.effects[0].reference}, people "
        f"{'; '.join(clauses)}."
    ]


def _measures_table(communities: Communities) -> Table:
    columns = [
        {row[0]: row[1] for row in corpus_table(description).rows}
        for description in communities.descriptions.values()
    ]
    places = {name: place for column in columns[::-1] for place, name in enumerate(column)}
    measures = sorted(places, key=places.__getitem__)
    rows = [[name, *(column.get(name, Figure("")) for column in columns)] for name in measures]
    return Table("corpus", "Mixing in each corpus", ("measure", *communities.descriptions), rows)


def _differences_table(communities: Communities) -> Table:
    wording = shared_wording(communities)
    rows = []
    for difference in compare_effects(communities.descriptions):
        ratios = {
            name: "{} ({} to {})".format(*effect_figures(effect))
            for name, (effect, _) in difference.estimates.items()
        }
        row: list[Cell] = [difference_label(difference, wording)]
        row += [Figure(ratios.get(name, "")) for name in communities.descriptions]
        row += [figure(difference.chi_square, ".2f"), len(ratios) - 1, p_cell(difference.p)]
        rows.append(row)
    figures = (
        "Differences, and the odds ratio of following," if is_linear(communities) else "Odds ratios"
    )
    title = f"{figures} in each corpus, with 95% intervals, and a test of their difference"
    columns = ("term", *communities.descriptions, "chi-square", "df", "p")
    return Table("differences", title, columns, rows, notes=[_COCHRAN])
