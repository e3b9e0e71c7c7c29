"""Describe a bilingual corpus: who mixes, how much, after what, and with whom."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from pandas import DataFrame

from sociolect.corpora import Reading
from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.files import corpus_name
from sociolect.corpora.privacy import Census, say_left_out, without_attributes
from sociolect.corpora.reading import read_spoken
from sociolect.corpora.snapshots import Source
from sociolect.corpora.tables import write_table
from sociolect.formats import DESCRIPTION
from sociolect.messages import own_messages
from sociolect.mixing import report
from sociolect.mixing.concordance import Wanted, choose, switches
from sociolect.mixing.coverage import corpus_notes, corpus_warnings, languages_of
from sociolect.mixing.measures import Mixing
from sociolect.mixing.models import choice_columns, default_formulas, own_columns, utterance_rows
from sociolect.mixing.talk import Talk, attributes_of
from sociolect.mixing.timelines import Timeline, timelines
from sociolect.mixing.triggers import triggers
from sociolect.outputs import build_folder, write_json, write_text
from sociolect.results.evidence import corpus_title
from sociolect.results.tables import as_html
from sociolect.statistics.regression import Model, regress
from sociolect.tagging.owners import without_false_tags

MARKER = "description.json"
_TABLES = (
    *("corpus", "conversations", "speakers", "groups", "switches", "utterances"),
    *("effects", "language_choice", "triggers"),
)
_AT_ONCE = 20_000  # rows


@dataclass(repr=False, eq=False)
class Description:
    """A bilingual corpus in figures. Its tables are DataFrames: see docs/mixing.md.

    Attributes:
        name: The corpus's name, for files.
        languages: Those that the measures are about.
        corpus, conversations, speakers, groups: The tables of mixing.
        attributes: The speakers' attributes, with a row for each row of `speakers`.
        switches: Every switch, with the words on each side.
        utterances: What the models are fitted to.
        triggers: Words that a switch may follow, from the likeliest.
        mixing_model: What goes with a mixed utterance, or the model of a formula that was given.
        choice_model: What goes with answering in the second language.
        timelines: Who speaks which language when, by conversation.
        warnings: A sentence for each reason to doubt a result, or why one isn't given.
        notes: A sentence for each thing that was left out by design.
        skipped: Counts by reason of what was read but not used as it stood.
        title: The corpus's name, for a report.
        folder: Where it was last saved, if it was.
    """

    name: str
    languages: Sequence[str]
    corpus: DataFrame
    conversations: DataFrame
    speakers: DataFrame
    groups: DataFrame
    attributes: DataFrame
    switches: DataFrame
    utterances: DataFrame
    triggers: DataFrame
    mixing_model: Model
    choice_model: Model
    timelines: Mapping[str, Timeline]
    warnings: Sequence[str]
    notes: Sequence[str]
    skipped: Counter[str]
    title: str
    folder: Path | None = None

    @property
    def effects(self) -> DataFrame:
        """The odds ratios of `mixing_model`."""
        return self.mixing_model.effects

    @property
    def language_choice(self) -> DataFrame:
        """The odds ratios of `choice_model`."""
        return self.choice_model.effects

    @property
    def findings(self) -> list[str]:
        """The main results, in paragraphs to quote."""
        return report.findings(self)

    def concordance(
        self,
        *,
        word: Wanted = None,
        speaker: Wanted = None,
        kind: Wanted = None,
        direction: Wanted = None,
    ) -> DataFrame:
        """The rows of `switches` that meet every filter. Each takes one value, or a list.

        Args:
            word: The word just before the switch or just after it, in any letter case.
            speaker: Who makes the switch, as `MAR`, or as `sastre1/MAR` where codes repeat.
            kind: `inside`, `own` or `across`.
            direction: As `eng>spa` or `eng-spa`.

        Example:
            >>> mixing.concordance(word="coffee", kind="inside")[["left", "right"]].head(2)
                             left    right
            11  I saw some coffee  en casa
            25  I saw some coffee   afuera
        """
        speakers = self.speakers["speaker"].tolist()
        return choose(self.switches, speakers, self.languages, word, speaker, kind, direction)

    @own_messages()
    def save(self, folder: str | PathLike[str], chosen: DataFrame | None = None) -> Path:
        """Write the tables and the report into a folder, and return the report's path.

        An earlier description there, in which someone may have coded switches, is moved aside.

        Args:
            folder: A new or empty folder, or an earlier description's.
            chosen: Rows from `concordance`, to write as `chosen_switches.csv`.
        """
        from sociolect.mixing.page import description_page
        from sociolect.results.page import render  # the charts' libraries are slow to import

        def fill(draft: Path) -> None:
            for name in _TABLES:
                _write(draft / f"{name}.csv", getattr(self, name), for_r=name == "utterances")
            if chosen is not None:
                _write(draft / "chosen_switches.csv", chosen, for_r=False)
            (draft / "tables").mkdir()
            for table in report.all_tables(self):
                table.save(draft / "tables")
            write_json(draft / "metrics.json", self.metrics)
            write_json(draft / MARKER, DESCRIPTION.stamped({"name": self.name}))
            write_text(draft / "report.html", render(description_page(self)))

        path = Path(folder).expanduser()
        refusal = f"{path} holds other files. Name a new or empty folder for the description."
        build_folder(path, fill, marker=MARKER, keep=False, refusal=refusal)
        self.folder = path
        return path / "report.html"

    @property
    def metrics(self) -> dict[str, Any]:
        """The corpus's measures, the models and the sentences, as `metrics.json` holds them."""
        models = {"mixing_model": self.mixing_model, "choice_model": self.choice_model}
        return {
            "languages": list(self.languages),
            **self.corpus.to_dict("records")[0],
            **{n: asdict(m) | {"effects": m.effects.to_dict("records")} for n, m in models.items()},
            **{name: getattr(self, name) for name in ("findings", "warnings", "notes")},
            "skipped": dict(self.skipped),
        }

    def __repr__(self) -> str:
        text = " Warning: ".join([" ".join(self.findings), *self.warnings])
        return f"<Description of {self.name}. {text}>"

    def _repr_html_(self) -> str:
        return as_html([*self.findings, *report.main_tables(self), *self.notes], self.warnings)


@own_messages()
def describe(
    corpus: Source,
    speakers: Source | None = None,
    *,
    languages: Sequence[str] | None = None,
    formula: str | None = None,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> Description:
    """Measure the mixing in a tagged corpus, list its switches, and test what goes with them.

    Args:
        corpus: As for `read_corpus`, and so is `speakers`.
        languages: Two or more. By default, the two most used and any other with 5% of the words.
        formula: A model in the notation of R, over the columns of `utterances`, such as
            `mixed ~ age * gender + log(clear) + (1 | speaker)`.
        out: A folder to save the tables and the report in.
        options: The other arguments of `read_corpus`, such as `conversations`.

    Raises:
        SociolectError: If the corpus has no two languages, or the formula can't be read.

    Example:
        >>> mixing = sociolect.describe(tagged)
        >>> mixing.effects[["term", "odds_ratio", "low", "high"]].head(2).round(2)
             term  odds_ratio   low  high
        0     age        0.95  0.94  0.96
        1  gender        1.00  0.72  1.38
    """
    reading = Reading(**options)
    talks = read_spoken(corpus, speakers, reading, partial=False)
    asked = re.findall(r"\w+", (formula or "").replace("partner_", "").lower())
    private = Census(talks.values()).identifying(asked)
    left_out = say_left_out(private, "To use one, name it in a formula.")
    talks = without_attributes(talks, private)
    used = languages_of(talks.values(), languages)
    talk = Talk(without_false_tags(talks, used).values(), used)
    known = attributes_of(talk, own_columns(talk.languages))
    rows, measures = utterance_rows(talk, known), Mixing(talk, known)
    nobody = talk.roles.loc[talk.roles["code"] == UNKNOWN, "speaker"]
    rows["speaker"] = rows["speaker"].mask(rows["speaker"].isin(nobody))
    default = default_formulas(rows, known.personal, talk.languages[1])
    replies = rows.dropna(subset=list(choice_columns(talk.languages[1])))
    models = regress(formula or default.mixing, rows), regress(default.choice, replies)
    notes = [*corpus_notes(talk), *filter(None, [left_out])]
    if short := len(talk.utterances) - len(rows):
        notes.append(f"The models leave out {short:,} utterances with fewer than two clear words.")
    people = known.table[list(known.personal)].groupby(talk.roles["speaker"], sort=False)
    description = Description(
        name=corpus_name(Path(corpus)) if isinstance(corpus, str | PathLike) else "the corpus",
        title=corpus_title(corpus),
        languages=talk.languages,
        corpus=measures.corpus(),
        conversations=measures.conversations(),
        speakers=measures.speakers(),
        groups=measures.groups(),
        attributes=people.first().reset_index(drop=True),
        switches=switches(talk, known),
        utterances=rows,
        triggers=triggers(talk),
        mixing_model=models[0],
        choice_model=models[1],
        timelines=timelines(talk),
        warnings=[*corpus_warnings(talk), *models[0].warnings, *models[1].warnings],
        notes=notes + default.notes,
        skipped=known.skipped + reading.skipped,
    )
    if out is not None:
        description.save(out)
    return description


def _write(path: Path, table: DataFrame, for_r: bool) -> None:
    """Write CSV. For R, a missing value is NA, so the text NA gets an apostrophe."""

    def cell(value: object) -> object:
        if value is None:
            return "NA" if for_r else ""
        if type(value) is float and value.is_integer():
            return int(value)
        return "'NA" if for_r and value == "NA" else value

    def rows() -> Iterator[Iterator[object]]:
        for start in range(0, len(table), _AT_ONCE):
            some = table[start : start + _AT_ONCE]
            yield from (map(cell, row) for row in some.to_numpy(object, na_value=None).tolist())

    write_table(path, list(table), rows())
