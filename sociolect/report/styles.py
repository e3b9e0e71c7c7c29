"""A style kit's results as tables."""

from collections.abc import Iterator

from torch.utils.tensorboard import SummaryWriter

from sociolect.corpora.words import bare
from sociolect.evidence import LEVEL
from sociolect.report.contrasts import contrast_finding, contrast_table, contrast_words
from sociolect.report.labels import CLASSIFIER_WORDS
from sociolect.report.tables import Cell, Table, p_value
from sociolect.style.kit import StyleKit

_WIDEST = 6  # styles in a matrix that fits a terminal
_SHOWN = 5  # pivots of a style


def save_tables(kit: StyleKit) -> None:
    """Write every table into the kit, as CSV and for TensorBoard."""
    with SummaryWriter(str(kit.folder)) as board:
        for table in all_tables(kit):
            table.save(kit.folder / "tables")
            board.add_text(table.name, table.as_code_block())
        for scheme, scores in kit.metrics["f1"].items():
            for classifier, score in scores.items():
                board.add_scalar(f"f1/{scheme}/{classifier}", score)


def all_tables(kit: StyleKit) -> Iterator[Table]:
    """Every table of a kit's results."""
    yield f1(kit)
    yield lengths(kit, *kit.schemes)
    for scheme, scores in kit.metrics["f1"].items():
        yield from (confusion(kit, scheme, classifier) for classifier in scores)
        yield pivots(kit, scheme)
        yield pivot_free(kit, scheme)
    if "listener" in kit.metrics:
        yield listener(kit)
    if "contrast" in kit.metrics:
        yield from (contrast_table(kit), contrast_words(kit))


def main_tables(kit: StyleKit) -> Iterator[Table]:
    """What a terminal shows: the finest scheme that fits it, and then the headline results."""
    narrow = [name for name, styles in kit.schemes.items() if len(styles) <= _WIDEST]
    scheme = narrow[-1] if narrow else next(iter(kit.schemes))
    yield lengths(kit, scheme)
    if any(kit.metrics["pivots"][scheme].values()):
        yield pivots(kit, scheme, _SHOWN)
        if narrow:
            yield pivot_free(kit, scheme)
    if narrow:
        yield confusion(
            kit, scheme, "fasttext" if "fasttext" in kit.metrics["f1"][scheme] else "bow"
        )
    yield f1(kit)
    if "listener" in kit.metrics:
        yield listener(kit)
    if "contrast" in kit.metrics:
        yield from (
            table for table in (contrast_words(kit, _SHOWN), contrast_table(kit)) if table.rows
        )


def finding(kit: StyleKit) -> str:
    """Whether the listener matters: by the contrast or, in a kit without one, by the classifier."""
    if "contrast" in kit.metrics:
        return contrast_finding(kit)
    attribute, p = kit.settings["data"]["attribute"], kit.metrics.get("listener", {}).get("p")
    if p is None:
        return f"Whether the listener's {attribute} matters was not tested."
    if p <= LEVEL:
        return f"Replies differ by the listener's {attribute} (p = {p:.3f})."
    return f"The test finds no sign that the listener's {attribute} changes replies (p = {p:.3f})."


def f1(kit: StyleKit) -> Table:
    """Each classifier's macro F1 in each scheme: the paper's Table 1."""
    support = kit.metrics.get("support", {})
    behind = ("speakers", "conversations") if support else ()
    rows = [
        (
            scheme,
            len(kit.schemes[scheme]),
            name,
            f1,
            *kit.metrics["f1_interval"][scheme][name],
            *(support[scheme][key] for key in behind),
        )
        for scheme, scores in kit.metrics["f1"].items()
        for name, f1 in scores.items()
    ]
    title = (
        f"Macro F1 on test documents of {kit.settings['data']['pool']} replies, and 95% interval"
    )
    return Table(
        "f1", title, ("scheme", "styles", "classifier", "f1", "low", "high", *behind), rows, names=3
    )


def scheme_name(kit: StyleKit, scheme: str) -> str:
    """A scheme's name, which says so if it has lost styles."""
    kept, lost = len(kit.schemes[scheme]), len(kit.metrics.get("lost_styles", {}).get(scheme, ()))
    return f"{scheme}, but only {kept} of its {kept + lost} styles" if lost else scheme


def lengths(kit: StyleKit, *schemes: str) -> Table:
    """How long each style's replies are."""
    rows = [
        (scheme, str(style), *kit.metrics["length"][scheme][style.code].values())
        for scheme in schemes
        for style in kit.schemes[scheme]
    ]
    columns = ("scheme", "style", "replies", "mean", "median", "90th percentile")
    return Table("lengths", "Words in a reply", columns, rows, names=2)


def confusion(kit: StyleKit, scheme: str, classifier: str) -> Table:
    """Which styles a classifier mistakes for which."""
    styles, matrix = kit.schemes[scheme], kit.metrics["confusion"][scheme][classifier]
    rows = [
        (str(style), *(count / sum(counts) if any(counts) else None for count in counts))
        for style, counts in zip(styles, matrix, strict=True)
    ]
    title = f"{scheme}, {CLASSIFIER_WORDS[classifier]}: the style given to each style's documents"
    return Table(
        f"confusion-{scheme}-{classifier}", title, ("true", *(s.code for s in styles)), rows
    )


def pivots(kit: StyleKit, scheme: str, most: int | None = None) -> Table:
    """Each style's pivots, or its `most` first. Words come before punctuation."""
    found, use = kit.pivots(scheme), kit.metrics.get("pivot_use", {}).get(scheme)
    more = ("rate", "others", "speakers") if use else ()
    rows: list[tuple[Cell, ...]] = []
    for style in kit.schemes[scheme]:
        ranked = sorted(enumerate(found[style.code], 1), key=lambda own: not bare(own[1].word))
        for rank, (word, count, example) in ranked[:most]:
            rates = (use[style.code][word][key] for key in more)
            rows.append((str(style), rank, word, count, example, *rates))
    title = f"{scheme}: {'top ' if most else ''}pivot words, and how many documents rest on each"
    if use:
        title += "; uses per thousand words in the style and in the others; speakers"
    return Table(
        f"pivots-{scheme}",
        title,
        ("style", "rank", "word", "count", "example", *more),
        rows,
        names=3,
    )


def pivot_free(kit: StyleKit, scheme: str) -> Table:
    """Each style's recall once a style's pivots are removed: the paper's Table 3."""
    results, styles = kit.metrics["pivot_free"][scheme], kit.schemes[scheme]
    names = {style.code: str(style) for each in kit.schemes.values() for style in each}
    rows: list[tuple[Cell, ...]] = [("nothing", *results["recall"].values())]
    rows += [(names[code], *recalls.values()) for code, recalls in results["without"].items()]
    title = f"{scheme}, bag of words: each style's recall once a style's pivots are removed"
    return Table(f"pivot-free-{scheme}", title, ("removed", *(s.code for s in styles)), rows)


def listener(kit: StyleKit) -> Table:
    """The listener test, for each value of the speaker."""
    keys = ("speakers", "conversations", "accuracy", "null_mean")
    tested = kit.metrics["listener"]["speakers"]
    results = tested | {"any, corrected": kit.metrics["listener"]}
    rows = [
        (value, *(own.get(key) if value in tested else None for key in keys), p_value(own.get("p")))
        for value, result in results.items()
        for own in [result or {}]
    ]
    attribute = kit.settings["data"]["attribute"]
    title = f"A classifier's test: telling the listener's {attribute}, for held-out speakers"
    columns = ("speaker", "speakers", "conversations", "accuracy", "permuted", "p")
    return Table("listener", title, columns, rows)
