"""Put the differences between several corpora into sentences and tables."""

from sociolect.errors import format_list
from sociolect.mixing.communities import FOLLOWING_TERM, Communities, Difference, compare_effects
from sociolect.mixing.tables import corpus_table
from sociolect.mixing.wording import named_models
from sociolect.results.evidence import language_name
from sociolect.results.model_tables import NamedModel, full_model_tables
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, FormattedNumber, Table, number_cell
from sociolect.results.wording import Wording, effect_size_text, format_effect_and_bounds, p_cell
from sociolect.statistics import SIGNIFICANCE_LEVEL

_CAUTION = (
    "The corpora may differ in how they were recorded and tagged, as well as in their speakers, so "
    "no difference between them shows a cause."
)
_COCHRAN_NOTE = (
    "The chi-square is Cochran's Q, in which each corpus is weighted by the inverse square of its "
    "interval's width in log odds."
)


def summary(communities: Communities) -> Summary:
    """Return a few short lines on how much each corpus mixes, and in which effects they differ."""
    shares = (
        f"{description.corpus['share_mixed'].item():.1%} in {name}"
        for name, description in communities.descriptions.items()
    )
    lines = [f"The share of mixed utterances is {format_list(shares, 4)}."]
    factor = communities.amount_model.factors.get("corpus")
    if factor and factor.effects:
        verb = "differ" if factor.is_significant else "don't differ"
        lines.append(f"With utterance length allowed for, those shares {verb} significantly.")

    wording = shared_wording(communities)
    by_verdict: dict[str, list[str]] = {"differ": [], "don't differ": []}
    for difference in compare_effects(communities.descriptions):
        verb = "differ" if difference.p < SIGNIFICANCE_LEVEL else "don't differ"
        by_verdict[verb].append(difference_label(difference, wording))
    for verb, labels in by_verdict.items():
        if labels:
            lines.append(f"These effects {verb} significantly: {format_list(labels, 3, '; ')}.")
    return Summary("Do the corpora differ in how much people mix, and when?", lines)


def findings(communities: Communities) -> list[str]:
    """Return the differences between the corpora as paragraphs to quote."""
    amounts = []
    for name, description in communities.descriptions.items():
        languages = " and ".join(map(language_name, description.languages))
        share_mixed = description.corpus["share_mixed"].item()
        amounts.append(f"{name} ({languages}) mixes in {share_mixed:.1%} of its utterances")
    paragraphs = [
        [f"Of the corpora, {'; '.join(amounts)}.", *_pooled_model_sentences(communities)],
        _effect_difference_sentences(communities),
        [_CAUTION],
    ]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def main_tables(communities: Communities) -> list[Table]:
    """Make two tables that compare the corpora: code-switching measures, and regression effects."""
    return [_measures_table(communities), _differences_table(communities)]


def paper_tables(communities: Communities) -> list[Table]:
    """Make the publication tables that compare the corpora.

    They give each corpus's measures and effects, and the regression of language mixing on corpus.
    """
    return [*main_tables(communities), *full_model_tables(pooled_model(communities))]


def pooled_model(communities: Communities) -> NamedModel:
    """Return the regression that compares how much the corpora mix, with phrases to report it."""
    wording = Wording(
        noun="mixing",
        verb="mix",
        conditions={"log(clear)": "in longer utterances"},
        heading_suffix=", in all the corpora",
    )
    return NamedModel("amount_model", communities.amount_model, wording)


def shared_wording(communities: Communities) -> Wording:
    """Return the phrases that name the regression terms in a comparison: the first corpus's."""
    first = next(iter(communities.descriptions.values()))
    return named_models(first).mixing.wording


def is_linear(communities: Communities) -> bool:
    """Return whether any corpus's main regression is linear, and not logistic.

    That happens when a user's formula has a numeric outcome in place of language mixing.
    """
    return any(
        description.mixing_model.is_linear for description in communities.descriptions.values()
    )


def difference_label(difference: Difference, wording: Wording) -> str:
    """Return a readable label for the regression effect that is compared across corpora."""
    if difference.term == FOLLOWING_TERM:
        return "following the partner's language"
    effect, _ = next(iter(difference.estimates.values()))
    return wording.label(effect)


def _pooled_model_sentences(communities: Communities) -> list[str]:
    """Say whether people mix languages more in each corpus than in the reference corpus.

    If the regression couldn't estimate that, its warnings are returned instead.
    """
    pooled = pooled_model(communities)
    factor = pooled.model.factors.get("corpus")
    if not factor or not factor.effects:
        return list(pooled.model.warnings)
    if not factor.is_significant:
        return [
            "With utterance length allowed for, they don't differ significantly in how much "
            "people mix."
        ]
    clauses = []
    for effect in factor.effects:
        if not effect.is_significant:
            verb = "show no significant difference"
        elif effect.estimate > 0:
            verb = "mix more"
        else:
            verb = "mix less"
        ratio = effect_size_text(pooled.model, effect, pooled.wording)
        clauses.append(f"{verb} in {effect.level} ({ratio})")
    return [
        f"With utterance length allowed for, and compared with {factor.effects[0].reference}, "
        f"people {'; '.join(clauses)}."
    ]


def _effect_difference_sentences(communities: Communities) -> list[str]:
    """Return a sentence for each effect in which the corpora differ, and one for all the rest."""
    wording = shared_wording(communities)
    sentences = []
    similar_effects = []
    for difference in compare_effects(communities.descriptions):
        label = difference_label(difference, wording)
        if difference.p < SIGNIFICANCE_LEVEL:
            ratios = "; ".join(
                f"{effect_size_text(model, effect, wording)} in {name}"
                for name, (effect, model) in difference.estimates.items()
            )
            sentences.append(f"The corpora differ in the effect “{label}”: {ratios}.")
        else:
            similar_effects.append(label)
    if similar_effects:
        labels = format_list(similar_effects, limit=20, separator="; ")
        sentences.append(f"They don't differ significantly in these effects: {labels}.")
    return sentences


def _measures_table(communities: Communities) -> Table:
    """Make the table of code-switching counts and indices, with a column for each corpus."""
    columns = []
    for description in communities.descriptions.values():
        rows = corpus_table(description).rows  # Each is a measure and its value.
        columns.append({row[0]: row[1] for row in rows})
    # A measure keeps its position in the first corpus that has it, so that the rows about
    # different languages stand together.
    positions = {}
    for column in reversed(columns):
        for position, measure in enumerate(column):
            positions[measure] = position
    rows = [
        [measure, *(column.get(measure, FormattedNumber("")) for column in columns)]
        for measure in sorted(positions, key=positions.__getitem__)
    ]
    return Table("corpus", "Mixing in each corpus", ("measure", *communities.descriptions), rows)


def _differences_table(communities: Communities) -> Table:
    """Make the table of each effect in each corpus, with the test of whether they differ."""
    wording = shared_wording(communities)
    rows = []
    for difference in compare_effects(communities.descriptions):
        estimates = {}
        for name, (effect, _) in difference.estimates.items():
            estimate, low, high = format_effect_and_bounds(effect)
            estimates[name] = f"{estimate} ({low} to {high})"
        degrees_of_freedom = len(estimates) - 1
        row: list[Cell] = [difference_label(difference, wording)]
        row += [FormattedNumber(estimates.get(name, "")) for name in communities.descriptions]
        row += [number_cell(difference.chi_square, ".2f"), degrees_of_freedom, p_cell(difference.p)]
        rows.append(row)
    contents = "Odds ratios"
    if is_linear(communities):
        contents = "Differences, and the odds ratio of following,"
    title = f"{contents} in each corpus, with 95% intervals, and a test of their difference"
    columns = ("term", *communities.descriptions, "chi-square", "df", "p")
    return Table("differences", title, columns, rows, notes=[_COCHRAN_NOTE])
