"""Everything that one evaluation of a label model found, and the file that holds it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from math import isnan, nan
from pathlib import Path
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.corpora.word_table import WordTable, build_role_attributes
from sociolect.errors import SociolectError
from sociolect.folders import read_json
from sociolect.formats import LABEL_RESULTS
from sociolect.labels.explanation import LabelExplanation
from sociolect.labels.predictions import LabelPrediction, label_record, prediction_table
from sociolect.labels.scores import label_scorer, label_scores, main_score_name
from sociolect.labels.task import LabelTask
from sociolect.outputs import write_json
from sociolect.prediction.agreement import ExplainedPrediction, rank_attributes
from sociolect.prediction.explanation import Attribution
from sociolect.prediction.removal import PhraseAblation
from sociolect.prediction.scores import PredictionTable
from sociolect.results.disclosure import PrivateValues, private_names, quarter_limits
from sociolect.results.level_order import in_reading_order
from sociolect.runs.folder import LABELS_FILE
from sociolect.statistics.intervals import Estimate, bootstrap, difference
from sociolect.statistics.ranks import holm

MODEL = "model"
_EXAMPLES, _WRONG = 12, 4  # that a report explains, and how many of those are errors


class Scored(NamedTuple):
    """One score of the model or of a baseline, with its 95% interval."""

    predictor: str
    score: str
    value: float
    low: float
    high: float


class Gap(NamedTuple):
    """How far the model's headline score is above something's, with its interval and Holm's p."""

    name: str
    value: float
    low: float
    high: float
    p: float


class ClassScores(NamedTuple):
    """One class's number of labels, and its scores."""

    name: str
    labels: int
    precision: float
    recall: float
    f1: float


class Confusion(NamedTuple):
    """How many labels of one class were predicted as one."""

    label: str
    predicted: str
    labels: int


class GroupScores(NamedTuple):
    """The scores on the talk of the people with one value of an attribute.

    Attributes:
        low, high: The accuracy's 95% interval.
        commonest: The share of their own commonest class, which is how easy their labels are.
    """

    attribute: str
    group: str
    people: int
    labels: int
    accuracy: float
    low: float
    high: float
    commonest: float
    f1: float


_ROWS = {
    "scores": Scored,
    "gains": Gap,
    "classes": ClassScores,
    "confusion": Confusion,
    "groups": GroupScores,
    "falls": Gap,
}


@dataclass(frozen=True)
class LabelResults:
    """The scores of one part, broken down, and what the predictions rest on.

    Attributes:
        label, unit: The annotation's name, and whether an `utterance` or a `word` has it.
        headline: The key of the score that the gains and the falls are in.
        scores: The model's and each baseline's.
        gains: The model's lead over each baseline.
        falls: Its lead over itself when an attribute is shuffled among the people.
        lil_tops: The share of the prompts in which LIL ranks each attribute first.
        rare_classes: Those that under three people of the corpus have.
    """

    label: str
    unit: str
    headline: str
    scores: Sequence[Scored]
    gains: Sequence[Gap]
    classes: Sequence[ClassScores]
    confusion: Sequence[Confusion]
    groups: Sequence[GroupScores]
    falls: Sequence[Gap]
    lil_tops: Mapping[str, float]
    examples: Sequence[LabelExplanation]
    rare_classes: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        task: LabelTask,
        predictions: Sequence[LabelPrediction],
        baselines: Mapping[str, PredictionTable],
        shuffled: Mapping[str, Sequence[LabelPrediction]],
        removals: Sequence[PhraseAblation],
        monitor: str | None = None,
    ) -> Self:
        """Score some predictions. `shuffled` has those of a sample, for each attribute.

        `monitor` names the headline score, if the model has chosen one.
        """
        classes = task.classes
        model = prediction_table(predictions, classes, task.cluster)
        main_score = monitor or main_score_name(label_scores(model))
        scores = []
        for predictor, table in {**baselines, MODEL: model}.items():
            estimates = bootstrap(label_scorer(table), table.count(), shares=True)
            for score, estimate in estimates.items():
                scores.append(Scored(predictor, score, estimate.value, estimate.low, estimate.high))
        gains = {name: _lead(model, baseline) for name, baseline in baselines.items()}

        prediction_of = {prediction.item: prediction for prediction in predictions}
        falls = {}
        for attribute, after in shuffled.items():
            before = [prediction_of[prediction.item] for prediction in after]
            falls[attribute] = _lead(
                prediction_table(before, classes, task.cluster),
                prediction_table(after, classes, task.cluster),
            )
        pairs = list(zip(model.label.tolist(), model.predicted.tolist(), strict=True))
        records = [label_record(classes, prediction) for prediction in predictions]
        ranks = rank_attributes([ExplainedPrediction.of(record) for record in records])
        return cls(
            label=classes.label,
            unit=classes.unit,
            headline=main_score,
            scores=scores,
            gains=_gaps(gains, main_score),
            classes=_by_class(pairs, classes.names),
            confusion=[Confusion(*pair, count) for pair, count in Counter(pairs).most_common()],
            groups=list(_by_group(task, predictions)),
            falls=sorted(_gaps(falls, main_score), key=lambda gap: -np.nan_to_num(gap.value)),
            lil_tops={name: top for name, (top, _) in ranks.items()},
            examples=_examples([LabelExplanation.of(removed, classes) for removed in removals]),
            rare_classes=_rare_classes(task),
        )

    @property
    def private(self) -> PrivateValues:
        """The rare classes, and each quantity's lowest and highest value, which may be as rare."""
        limits: dict[str, list[float]] = defaultdict(list)
        for group in self.groups:
            limits[group.attribute] += quarter_limits(group.group)
        extremes = {name: (min(ends), max(ends)) for name, ends in limits.items() if ends}
        return replace(private_names(self.rare_classes), extremes=extremes)

    def score(self, predictor: str, key: str) -> Scored:
        """One predictor's score."""
        return next(one for one in self.scores if one[:2] == (predictor, key))

    def save(self, folder: Path) -> None:
        """Write the file into an evaluation's folder."""
        write_json(folder / LABELS_FILE, LABEL_RESULTS.stamped(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Read what `save` wrote, if it did."""
        if not (path := folder / LABELS_FILE).exists():
            return None
        stored = LABEL_RESULTS.up_to_date(read_json(path), path)

        def rows(kind: Any, name: str) -> list[Any]:
            return [kind(*(nan if cell is None else cell for cell in row)) for row in stored[name]]

        try:
            examples = [
                LabelExplanation(**own | {"grounds": [Attribution(*row) for row in own["grounds"]]})
                for own in stored["examples"]
            ]
            tables: dict[str, Any] = {name: rows(kind, name) for name, kind in _ROWS.items()}
            names = ("label", "unit", "headline", "lil_tops", "rare_classes")
            rest = {name: stored[name] for name in names}
            return cls(**tables, **rest, examples=examples)
        except (KeyError, TypeError) as error:
            raise SociolectError(f"{path} is damaged: {error}. Score the run again.") from error


def _rare_classes(task: LabelTask) -> list[str]:
    people = defaultdict(set)
    for item in task.items:
        person = task.conversations[item.conversation].person(item.speaker)
        people[task.classes.name(item)].add(person)
    return sorted(name for name in people if len(people[name]) < FEWEST_IN_A_GROUP)


def _lead(first: PredictionTable, second: PredictionTable) -> dict[str, Estimate]:
    """Estimate how far each score of some predictions is above that of others for the same rows."""
    return bootstrap(difference(label_scorer(first), label_scorer(second)), first.count())


def _gaps(differences: Mapping[str, Mapping[str, Estimate]], score: str) -> list[Gap]:
    """Each difference in one score, with Holm's correction over them all."""
    gaps = [Gap(name, *estimates[score][:4]) for name, estimates in differences.items()]
    corrected = iter(holm([gap.p for gap in gaps if not isnan(gap.p)]))
    return [gap if isnan(gap.p) else gap._replace(p=next(corrected)) for gap in gaps]


def _by_class(pairs: Sequence[tuple[str, str]], order: Sequence[str]) -> list[ClassScores]:
    met = {name for pair in pairs for name in pair}
    names = [name for name in dict.fromkeys([*order, *sorted(met)]) if name in met]
    label, predicted = zip(*pairs, strict=True)
    *scores, counts = precision_recall_fscore_support(
        label, predicted, labels=names, zero_division=np.nan
    )
    return list(map(ClassScores, names, counts.tolist(), *(own.tolist() for own in scores)))


def _by_group(task: LabelTask, predictions: Sequence[LabelPrediction]) -> Iterator[GroupScores]:
    """Score each value of each attribute that enough of the scored people have."""
    talk = WordTable(
        task.conversations[n] for n in sorted({p.item.conversation for p in predictions})
    )
    attributes, roles = build_role_attributes(talk, ()), talk.roles
    places = {
        own: n for n, own in enumerate(zip(roles["conversation"], roles["code"], strict=True))
    }
    role = [places[one.item.conversation, one.item.speaker] for one in predictions]
    people = roles["speaker"].to_numpy()[role]
    for name in attributes.speaker_columns:
        values = attributes.groups(name).iloc[role].reset_index(drop=True)
        rows_by_value = values.groupby(values).indices
        for value in in_reading_order(rows_by_value):
            rows = rows_by_value[value]
            if (count := len(set(people[rows]))) < FEWEST_IN_A_GROUP:
                continue
            group = [predictions[row] for row in rows]
            table = prediction_table(group, task.classes, task.cluster)
            estimates = bootstrap(label_scorer(table), table.count(), shares=True)
            class_counts = Counter(prediction.item.label for prediction in group)
            yield GroupScores(
                attribute=name,
                group=str(value),
                people=count,
                labels=len(group),
                accuracy=estimates["accuracy"].value,
                low=estimates["accuracy"].low,
                high=estimates["accuracy"].high,
                commonest=max(class_counts.values()) / len(group),
                f1=estimates["f1"].value,
            )


def _examples(explained: Sequence[LabelExplanation]) -> list[LabelExplanation]:
    """Draw some right predictions and some errors, of as many classes as there is room for."""
    seen: dict[tuple[str, bool], int] = defaultdict(int)
    turns: dict[bool, list[tuple[int, LabelExplanation]]] = {True: [], False: []}
    for one in sorted(explained, key=lambda one: crc32(one.place.encode())):
        right = one.predicted == one.label
        seen[one.predicted, right] += 1
        turns[right].append((seen[one.predicted, right], one))
    hits, errors = ([one for _, one in sorted(own, key=lambda n: n[0])] for own in turns.values())
    return hits[: _EXAMPLES - len(errors[:_WRONG])] + errors[:_WRONG]
