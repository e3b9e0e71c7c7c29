"""Compute, save and read the results of one evaluation of a label model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from math import isnan, nan
from pathlib import Path
from typing import NamedTuple, Self, TypeVar
from zlib import crc32

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.corpora.word_table import WordTable, build_role_attributes
from sociolect.errors import SociolectError
from sociolect.folders import read_json
from sociolect.formats import LABEL_RESULTS, Stored
from sociolect.labels.explanation import LabelExplanation
from sociolect.labels.predictions import LabelPrediction, label_record, prediction_table
from sociolect.labels.scores import label_metric_functions, label_scorer, main_score_name
from sociolect.labels.task import LabelTask
from sociolect.outputs import write_json
from sociolect.prediction.agreement import ExplainedPrediction, rank_attributes
from sociolect.prediction.explanation import Attribution
from sociolect.prediction.removal import PhraseAblation
from sociolect.prediction.scores import PredictionTable
from sociolect.results.disclosure import PrivateValues, private_names, range_label_limits
from sociolect.results.level_order import in_reading_order
from sociolect.runs.folder import LABELS_FILE
from sociolect.statistics.intervals import Estimate, bootstrap, difference_scorer
from sociolect.statistics.ranks import holm_adjust

_Row = TypeVar("_Row")

MODEL = "model"
_MAX_EXAMPLES = 12  # that a report explains
_MAX_ERROR_EXAMPLES = 4  # among those


class PredictorScore(NamedTuple):
    """One score of the model or of a baseline, with its 95% interval from `low` to `high`.

    `predictor` is "model" or a baseline's name, and `score` is the metric's name, such as "f1".
    """

    predictor: str
    score: str
    value: float
    low: float
    high: float


class ScoreDifference(NamedTuple):
    """A difference in the main score, with its 95% interval and its Holm-corrected p-value.

    It is the model's score minus that of the baseline `name`, or minus its own score when the
    speaker attribute `name` is shuffled.
    """

    name: str
    value: float
    low: float
    high: float
    p: float


class ClassScores(NamedTuple):
    """The precision, recall and F1 of one class, and its number of true examples (`labels`)."""

    name: str
    labels: int
    precision: float
    recall: float
    f1: float


class ConfusionCell(NamedTuple):
    """A confusion matrix cell: a true class (`label`), a predicted one, and a count (`labels`)."""

    label: str
    predicted: str
    labels: int


class GroupScores(NamedTuple):
    """A label model's scores on the speakers who share one value (`group`) of an attribute.

    `people` counts those speakers, and `labels` their labelled examples. `f1` is the macro F1.

    Attributes:
        low, high: The accuracy's 95% interval.
        commonest: The proportion of the group's examples in its commonest class, which shows how
            easy they are to predict.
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


@dataclass(frozen=True)
class LabelResults:
    """A label model's scores on validation or test data, with breakdowns and explanations.

    Attributes:
        label: The name of the annotation that is predicted.
        unit: What has a label: `utterance` or `word`.
        headline: The name of the main metric, such as `auc`, which `gains` and `falls` are measured
            in.
        scores: Every score of the model and of each baseline.
        gains: The model's score minus each baseline's.
        falls: The drop in its score when each attribute is shuffled among the speakers.
        lil_tops: The share of the prompts (speaker descriptions) in which the phrase-relevance
            head, LIL, ranks each attribute first.
        rare_classes: The classes that fewer than three people in the corpus have.
    """

    label: str
    unit: str
    headline: str
    scores: Sequence[PredictorScore]
    gains: Sequence[ScoreDifference]
    classes: Sequence[ClassScores]
    confusion: Sequence[ConfusionCell]
    groups: Sequence[GroupScores]
    falls: Sequence[ScoreDifference]
    lil_tops: Mapping[str, float]
    examples: Sequence[LabelExplanation]
    rare_classes: Sequence[str] = ()

    @classmethod
    def from_predictions(
        cls,
        task: LabelTask,
        predictions: Sequence[LabelPrediction],
        baselines: Mapping[str, PredictionTable],
        shuffled: Mapping[str, Sequence[LabelPrediction]],
        removals: Sequence[PhraseAblation],
        monitor: str | None = None,
    ) -> Self:
        """Score a model's predictions, and compare them with the baselines'.

        Args:
            task: The labels, their conversations and their classes.
            predictions: The model's predictions.
            baselines: Each baseline's predictions for the same rows.
            shuffled: For each attribute, a sample's predictions with that attribute shuffled.
            removals: Some inputs' probabilities with each phrase removed, from which the report's
                explained examples are drawn.
            monitor: The name of the main metric. By default it is the AUC of two classes, or else
                the accuracy.
        """
        classes = task.classes
        model = prediction_table(predictions, classes, task.cluster)
        main_score = monitor or main_score_name(label_metric_functions(model))
        scores = []
        for predictor, table in {**baselines, MODEL: model}.items():
            estimates = bootstrap(label_scorer(table), table.count(), shares=True)
            for key, estimate in estimates.items():
                row = PredictorScore(predictor, key, estimate.value, estimate.low, estimate.high)
                scores.append(row)
        gains = {name: _score_differences(model, table) for name, table in baselines.items()}
        falls = _holm_corrected_differences(
            _shuffling_differences(task, predictions, shuffled), main_score
        )
        falls.sort(key=lambda fall: -np.nan_to_num(fall.value))

        pairs = list(zip(model.label.tolist(), model.predicted.tolist(), strict=True))
        confusion = [
            ConfusionCell(label, predicted, count)
            for (label, predicted), count in Counter(pairs).most_common()
        ]
        records = [label_record(classes, prediction) for prediction in predictions]
        ranks = rank_attributes([ExplainedPrediction.of(record) for record in records])
        explanations = [LabelExplanation.of(ablation, classes) for ablation in removals]
        return cls(
            label=classes.label,
            unit=classes.unit,
            headline=main_score,
            scores=scores,
            gains=_holm_corrected_differences(gains, main_score),
            classes=_scores_by_class(pairs, classes.names),
            confusion=confusion,
            groups=list(_scores_by_group(task, predictions)),
            falls=falls,
            lil_tops={name: top_share for name, (top_share, _) in ranks.items()},
            examples=_choose_examples(explanations),
            rare_classes=_rare_classes(task),
        )

    @property
    def private(self) -> PrivateValues:
        """Return the values that a shared report must hide, because they could identify a speaker.

        They are the names of rare classes, and the lowest and highest value of each numeric
        attribute.
        """
        limits: dict[str, list[float]] = defaultdict(list)
        for group in self.groups:
            limits[group.attribute] += range_label_limits(group.group)
        extremes = {name: (min(ends), max(ends)) for name, ends in limits.items() if ends}
        return replace(private_names(self.rare_classes), extremes=extremes)

    def score(self, predictor: str, key: str) -> PredictorScore:
        """Return the metric `key`, with its interval, for `predictor`: "model" or a baseline."""
        return next(row for row in self.scores if row.predictor == predictor and row.score == key)

    def save(self, folder: Path) -> None:
        """Write the results into an evaluation's folder, as `labels.json`."""
        write_json(folder / LABELS_FILE, LABEL_RESULTS.stamped(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Read `labels.json` from an evaluation's folder, or return None if it has none."""
        path = folder / LABELS_FILE
        if not path.exists():
            return None
        stored = LABEL_RESULTS.up_to_date(read_json(path), path)
        try:
            return cls(
                label=stored["label"],
                unit=stored["unit"],
                headline=stored["headline"],
                scores=_parse_rows(PredictorScore, stored["scores"]),
                gains=_parse_rows(ScoreDifference, stored["gains"]),
                classes=_parse_rows(ClassScores, stored["classes"]),
                confusion=_parse_rows(ConfusionCell, stored["confusion"]),
                groups=_parse_rows(GroupScores, stored["groups"]),
                falls=_parse_rows(ScoreDifference, stored["falls"]),
                lil_tops=stored["lil_tops"],
                examples=[_parse_example(example) for example in stored["examples"]],
                rare_classes=stored["rare_classes"],
            )
        except (KeyError, TypeError) as error:
            raise SociolectError(f"{path} is damaged: {error}. Score the run again.") from error


def _parse_rows(row_type: Callable[..., _Row], rows: Sequence[Sequence[object]]) -> list[_Row]:
    """Convert JSON lists into named tuples. JSON stores NaN as null."""
    parsed = []
    for row in rows:
        cells = [nan if cell is None else cell for cell in row]
        parsed.append(row_type(*cells))
    return parsed


def _parse_example(stored: Stored) -> LabelExplanation:
    """Convert a JSON object into an explained prediction."""
    fields = dict(stored)
    fields["grounds"] = [Attribution(*row) for row in stored["grounds"]]
    return LabelExplanation(**fields)


def _rare_classes(task: LabelTask) -> list[str]:
    """List the classes that fewer than three people have, which a shared report must not name."""
    people = defaultdict(set)
    for item in task.items:
        person = task.conversations[item.conversation].person(item.speaker)
        people[task.classes.name(item)].add(person)
    return sorted(name for name in people if len(people[name]) < MIN_PEOPLE_PER_VALUE)


def _score_differences(first: PredictionTable, second: PredictionTable) -> dict[str, Estimate]:
    """Estimate each metric on the `first` predictions minus the `second`, by paired bootstrap."""
    return bootstrap(difference_scorer(label_scorer(first), label_scorer(second)), first.count())


def _shuffling_differences(
    task: LabelTask,
    predictions: Sequence[LabelPrediction],
    shuffled: Mapping[str, Sequence[LabelPrediction]],
) -> dict[str, dict[str, Estimate]]:
    """Estimate the drop in each score when each speaker attribute is shuffled among people.

    The scores before and after are of the same rows. The result is by attribute, and then by score.
    """
    prediction_by_item = {prediction.item: prediction for prediction in predictions}
    differences = {}
    for attribute, after in shuffled.items():
        before = [prediction_by_item[prediction.item] for prediction in after]
        differences[attribute] = _score_differences(
            prediction_table(before, task.classes, task.cluster),
            prediction_table(after, task.classes, task.cluster),
        )
    return differences


def _holm_corrected_differences(
    differences: Mapping[str, Mapping[str, Estimate]], key: str
) -> list[ScoreDifference]:
    """Return each comparison's difference in the score `key`, with Holm-corrected p-values.

    `differences` is by comparison (a baseline or a shuffled attribute), and then by score.
    """
    estimates = {name: by_score[key] for name, by_score in differences.items()}
    tested = [name for name, estimate in estimates.items() if not isnan(estimate.p)]
    corrected = dict(zip(tested, holm_adjust([estimates[name].p for name in tested]), strict=True))
    return [
        ScoreDifference(
            name, estimate.value, estimate.low, estimate.high, p=corrected.get(name, nan)
        )
        for name, estimate in estimates.items()
    ]


def _scores_by_class(pairs: Sequence[tuple[str, str]], order: Sequence[str]) -> list[ClassScores]:
    """Compute precision, recall and F1 for each class in some (true, predicted) pairs.

    The classes in `order` come first, in that order, and any others follow alphabetically.
    """
    labels, predicted = zip(*pairs, strict=True)
    occurring = {*labels, *predicted}
    names = [name for name in order if name in occurring]
    names += sorted(occurring - set(order))
    precision, recall, f1, counts = precision_recall_fscore_support(
        labels, predicted, labels=names, zero_division=np.nan
    )
    return [
        ClassScores(
            name=name,
            labels=int(counts[index]),
            precision=float(precision[index]),
            recall=float(recall[index]),
            f1=float(f1[index]),
        )
        for index, name in enumerate(names)
    ]


def _scores_by_group(
    task: LabelTask, predictions: Sequence[LabelPrediction]
) -> Iterator[GroupScores]:
    """Score each group of speakers who share an attribute's value, if it has enough people."""
    items = [prediction.item for prediction in predictions]
    conversation_ids = sorted({item.conversation for item in items})
    word_table = WordTable(task.conversations[name] for name in conversation_ids)
    attributes = build_role_attributes(word_table, ())
    roles = word_table.roles  # a row for each speaker in each conversation
    role_keys = zip(roles["conversation"], roles["code"], strict=True)
    role_indices = {key: index for index, key in enumerate(role_keys)}
    item_roles = [role_indices[item.conversation, item.speaker] for item in items]
    people = roles["speaker"].to_numpy()[item_roles]
    for name in attributes.speaker_columns:
        values = attributes.groups(name).iloc[item_roles].reset_index(drop=True)
        rows_by_value = values.groupby(values).indices
        for value in in_reading_order(rows_by_value):
            rows = rows_by_value[value]
            n_people = len(set(people[rows]))
            if n_people < MIN_PEOPLE_PER_VALUE:
                continue
            group = [predictions[row] for row in rows]
            table = prediction_table(group, task.classes, task.cluster)
            estimates = bootstrap(label_scorer(table), table.count(), shares=True)
            class_counts = Counter(prediction.item.label for prediction in group)
            yield GroupScores(
                attribute=name,
                group=str(value),
                people=n_people,
                labels=len(group),
                accuracy=estimates["accuracy"].value,
                low=estimates["accuracy"].low,
                high=estimates["accuracy"].high,
                commonest=max(class_counts.values()) / len(group),
                f1=estimates["f1"].value,
            )


def _choose_examples(explanations: Sequence[LabelExplanation]) -> list[LabelExplanation]:
    """Choose up to 12 explained predictions for the report, of which up to 4 are errors.

    They cover as many predicted classes as possible.
    """
    # Sorting by a hash gives a random order that is the same in every run.
    shuffled = sorted(explanations, key=lambda example: crc32(example.place.encode()))
    correct = [example for example in shuffled if example.predicted == example.label]
    errors = [example for example in shuffled if example.predicted != example.label]
    errors = _interleave_classes(errors)[:_MAX_ERROR_EXAMPLES]
    correct = _interleave_classes(correct)[: _MAX_EXAMPLES - len(errors)]
    return correct + errors


def _interleave_classes(examples: Sequence[LabelExplanation]) -> list[LabelExplanation]:
    """Put the first example of each predicted class first, then the second of each, and so on."""
    counts: Counter[str] = Counter()
    ranked = []
    for example in examples:
        counts[example.predicted] += 1
        ranked.append((counts[example.predicted], example))
    ranked.sort(key=lambda pair: pair[0])
    return [example for _, example in ranked]
