"""Find the utterances or words that have a label, and make classes of the labels."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from pandas import Series

from sociolect.corpora import Conversation, Utterance
from sociolect.corpora.annotations import Annotations, model_labelled_indices
from sociolect.corpora.attributes import loose_spelling
from sociolect.corpora.model_labels import is_prediction_annotation
from sociolect.corpora.tables import cell_text
from sociolect.corpora.word_table import WordTable
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.variables.patterns import find_tokens, parse_variants
from sociolect.variables.tokens import VARIANT, collect_variable_tokens, exclusion_reasons

log = logging.getLogger(__name__)

OTHER = "(other)"  # the class that pools all the rare values
_MAX_FORMS = 100  # a label that is on more different words than this is taken to be for any word
_MAX_LISTED_ANNOTATIONS = 20  # in an error


class Item(NamedTuple):
    """An item is an utterance or a word that a label model classifies.

    Attributes:
        conversation: The conversation's id.
        utterance: The utterance's number.
        words: How many of the utterance's words the model reads: all, or those before the word.
        speaker: Who said it.
        value: Its label as the corpus has it; empty if it has none.
        label: The index of that label's class, if it is in one.
        omitted_attribute: An attribute that its prompt leaves out, in training.
    """

    conversation: str
    utterance: int
    words: int
    speaker: str
    value: str = ""
    label: int | None = None
    omitted_attribute: str = ""

    @property
    def place(self) -> tuple[str, int, int]:
        """Return (conversation id, utterance number, number of its words that the model reads).

        This key identifies the utterance or word to classify, and sorts in the corpus's order.
        """
        return self.conversation, self.utterance, self.words


@dataclass(frozen=True)
class Classes:
    """Hold the classes that a label model predicts. Training fixes them, and checkpoints keep them.

    Attributes:
        label: The name of the annotation that is predicted.
        of_words: Whether words have the label, and not utterances.
        names: The classes, from the commonest, or for a linguistic variable in the order of its
            variants. The last may be `OTHER`, which pools the rare values.
        forms: The words that had the label, in lower case, unless there were many different ones.
        case_matters: Whether any two of the label's values differed only in letter case.
    """

    label: str
    of_words: bool
    names: Sequence[str]
    forms: Sequence[str] = ()
    case_matters: bool = False

    @property
    def unit(self) -> str:
        """Return what the model classifies: "word" or "utterance"."""
        return "word" if self.of_words else "utterance"

    def class_index(self, value: str) -> int | None:
        """Return the index of a value's class, or None if it is empty or has no class.

        A value that matches no class exactly is looked up in any letter case. Failing that, it
        falls into `OTHER`, the class of pooled rare values, if there is one.
        """
        if not value:
            return None
        if value in self._index_of:
            return self._index_of[value]
        return self._caseless_index_of.get(value.casefold(), self._index_of.get(OTHER))

    def name(self, item: Item) -> str:
        """Return the name of an utterance's or word's true class, or else its raw label."""
        return item.value if item.label is None else self.names[item.label]

    @cached_property
    def _index_of(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _caseless_index_of(self) -> dict[str, int]:
        """Map each case-folded class name to its index, for look-ups that ignore letter case.

        The result is empty if case tells labels apart, as with T and t.
        """
        if self.case_matters:
            return {}
        return {name.casefold(): index for index, name in enumerate(self.names)}


@dataclass(frozen=True)
class Labels:
    """Hold the values of the annotation to predict, for a corpus's utterances or words.

    Attributes:
        word_table: The corpus as spoken, without punctuation.
        name: The label's name.
        of_words: Whether words have the label, and not utterances.
        values: Each value, indexed by the row in `word_table` of its word, or of its utterance's
            first word.
        model_labelled_rows: The rows whose value is an earlier model's prediction.
        variants: The names of the variants, if each labelled word is one of those.
    """

    word_table: WordTable
    name: str
    of_words: bool
    values: Series
    model_labelled_rows: Collection[int] = ()
    variants: Sequence[str] = ()

    @classmethod
    def find(
        cls,
        word_table: WordTable,
        name: str,
        variants: Sequence[str] | None,
        sheet_columns: Collection[str],
    ) -> Self:
        """Collect a corpus's labels: an annotation's values, or which variant each token is.

        Args:
            word_table: The corpus.
            name: The annotation's name.
            variants: The words to choose between, if the label is `variant`.
            sheet_columns: The columns of the user's spreadsheet of coded tokens, if there is one.
        """
        annotations = Annotations(word_table, Counter())
        if variants:
            tokens = collect_variable_tokens(word_table, annotations, variants, None, sheet_columns)
            for warning in tokens.warnings:
                log.warning(warning)
            variant_names = np.array(tokens.variants, object)[tokens.included_rows[VARIANT]]
            values = Series(variant_names, index=tokens.included_rows["place"])
            return cls(word_table, name, of_words=True, values=values, variants=tokens.variants)

        if name not in annotations.names:
            raise _unknown_label_error(word_table, name, annotations)
        values = annotations.values(name).map(cell_text)
        of_words = name in annotations.word_columns
        if sheet_columns and name == VARIANT:
            values = values.drop(exclusion_reasons(annotations).index, errors="ignore")
            of_words = True  # a token may be all of its utterance, and is still a word
        model_labelled_rows = model_labelled_indices(word_table, name) & set(values.index)
        return cls(word_table, name, of_words, values, model_labelled_rows=model_labelled_rows)

    @classmethod
    def for_prediction(
        cls, word_table: WordTable, classes: Classes, variants: Sequence[str] | None
    ) -> Self:
        """Collect every utterance or word that a trained model could label, with any human label.

        Those that no person has labelled have an empty value. If the model chooses between the
        forms of a linguistic variable, `variants` lists those, and only their tokens are collected.
        """
        if variants:
            patterns = parse_variants(variants)
            tokens = find_tokens(word_table, patterns)
            variant_names = [patterns[index].name for index in tokens[VARIANT]]
            values = Series(variant_names, index=tokens["place"], dtype=object)
            return cls(word_table, classes.label, of_words=True, values=values)

        human_labels = Series(dtype=object)
        if _has_annotation(word_table, classes.label):
            human_labels = (
                cls.find(word_table, classes.label, None, ()).without_model_labels().values
            )
        if classes.of_words:
            forms = set(classes.forms)
            word_rows = [
                row
                for row, word in enumerate(word_table.words)
                if not forms or word.lower() in forms
            ]
            values = human_labels.reindex(human_labels.index.union(word_rows))
        else:
            utterance_starts = word_table.utterance_starts[:-1].tolist()
            values = human_labels.reindex(utterance_starts)
        return cls(word_table, classes.label, classes.of_words, values.fillna(""))

    def without_model_labels(self) -> Self:
        """Return a copy without the labels that an earlier model predicted."""
        return replace(
            self, values=self.values.drop(list(self.model_labelled_rows)), model_labelled_rows=()
        )

    def build_classes(self, min_count: int) -> Classes:
        """Make a class of each value with at least `min_count` labels, and pool all the others."""
        counts = Counter(self.values)
        ordered_values = self.variants or sorted(counts, key=lambda value: (-counts[value], value))
        names = [value for value in ordered_values if counts[value] >= min_count and value != OTHER]
        if len(names) < len(counts):
            names.append(OTHER)
        if len(names) < 2:
            values = format_list(f'"{value}" ({count:,})' for value, count in counts.most_common())
            raise SociolectError(
                f'data.label: a model needs two classes, and "{self.name}" has these values: '
                f"{values}. Those with under {min_count} labels are pooled into one class. Add "
                "labels, or lower data.min_count."
            )

        forms = set()
        if self.of_words:
            forms = {self.word_table.words[row].lower() for row in self.values.index}
        caseless_values = {value.casefold() for value in counts}
        return Classes(
            label=self.name,
            of_words=self.of_words,
            names=names,
            forms=sorted(forms) if len(forms) <= _MAX_FORMS else [],
            case_matters=len(caseless_values) < len(counts),
        )

    def build_items(
        self, classes: Classes, conversations: Mapping[str, Conversation]
    ) -> list[Item]:
        """Return an `Item`, an utterance or word to classify, for each label, in spoken order.

        Args:
            classes: The model's classes.
            conversations: The corpus as the model reads it, which may be with punctuation.
        """
        if self.of_words != classes.of_words:
            unit = "word" if self.of_words else "utterance"
            raise SociolectError(
                f'the model labels {classes.unit}s, but in this corpus "{self.name}" is a label of '
                f"{unit}s."
            )
        utterances = [
            (conversation.id, utterance)
            for conversation in self.word_table.conversations
            for utterance in conversations[conversation.id].utterances
        ]
        rows = self.values.index.to_numpy(int)
        utterance_indices = self.word_table.utterance_of_word[rows]
        words_before = rows - self.word_table.utterance_starts[utterance_indices]

        items = []
        for utterance_index, n_words_before, value in zip(
            utterance_indices.tolist(), words_before.tolist(), self.values, strict=True
        ):
            conversation_id, utterance = utterances[utterance_index]
            item = Item(
                conversation=conversation_id,
                utterance=utterance.number,
                words=n_words_before if self.of_words else len(utterance.words),
                speaker=utterance.speaker,
                value=value,
                label=classes.class_index(value),
            )
            items.append(item)
        return items


def with_punctuation_only_utterances(
    unpunctuated: Mapping[str, Conversation], punctuated: Mapping[str, Conversation]
) -> dict[str, Conversation]:
    """Return the corpus with its punctuation-only utterances, such as "!!!", put back.

    Such utterances have labels too.

    Args:
        unpunctuated: The corpus without punctuation, and so without those utterances.
        punctuated: The same corpus as its files have it.
    """
    conversations = {}
    for name in sorted(punctuated):
        conversation = unpunctuated.get(name, punctuated[name])
        kept_utterances = {utterance.number: utterance for utterance in conversation.utterances}
        utterances = tuple(
            kept_utterances.get(utterance.number, utterance)
            for utterance in punctuated[name].utterances
        )
        conversations[name] = replace(conversation, utterances=utterances)
    return conversations


def with_written_punctuation(
    spoken: Mapping[str, Conversation], written: Mapping[str, Conversation]
) -> dict[str, Conversation]:
    """Return the corpus with its utterances' punctuation restored from the source files.

    An utterance that has lost more than punctuation, such as a transcriber's note, is left as it
    is.

    Args:
        spoken: The corpus without punctuation.
        written: The same corpus as its files have it.
    """
    conversations = {}
    for name, conversation in spoken.items():
        written_words = {
            utterance.number: utterance.words for utterance in written[name].utterances
        }
        utterances = tuple(
            _with_punctuation(utterance, written_words[utterance.number])
            for utterance in conversation.utterances
        )
        conversations[name] = replace(conversation, utterances=utterances)
    return conversations


def _with_punctuation(utterance: Utterance, written_words: tuple[str, ...]) -> Utterance:
    """Restore an utterance's punctuation from `written_words`, if they are otherwise the same."""
    if written_words == utterance.words:
        return utterance
    if loose_spelling(" ".join(written_words)) != loose_spelling(" ".join(utterance.words)):
        return utterance
    no_languages = ("",) * len(written_words)
    return replace(utterance, words=written_words, languages=no_languages, word_annotations={})


def _has_annotation(word_table: WordTable, name: str) -> bool:
    return any(
        name in utterance.annotations or name in utterance.word_annotations
        for utterance in word_table.utterances
    )


def _unknown_label_error(
    word_table: WordTable, name: str, annotations: Annotations
) -> SociolectError:
    """Return the error for a `data.label` that names no annotation in the corpus.

    The message says if it is a speaker's attribute. Otherwise it may be a typo, so the annotations
    are listed.
    """
    attribute = name.removeprefix("partner_")
    is_attribute = any(attribute in speaker.attributes for speaker in word_table.speakers)
    if is_attribute or name in ("speaker", "person", "partner"):
        return _personal_label_error(f'"{name}"')
    names = [
        annotation for annotation in annotations.names if not is_prediction_annotation(annotation)
    ]
    available = format_list(names, _MAX_LISTED_ANNOTATIONS) or "none. Give your own with data.codes"
    return SociolectError(
        f'data.label: no annotation is named "{name}". The corpus has: {available}.'
    )


def _personal_label_error(subject: str) -> SociolectError:
    return SociolectError(
        f"data.label: {subject} is a fact about a person, and sociolect trains no model to guess "
        "such facts from what people say. To ask how groups differ, use sociolect variable or "
        "sociolect styles."
    )


def check_label_is_not_an_attribute(
    name: str,
    items: Sequence[Item],
    conversations: Mapping[str, Conversation],
    prompt_attributes: Collection[str],
) -> None:
    """Raise an error if the label `name` is constant for each person, like a speaker attribute.

    A model would then be guessing a personal fact from speech. The label is allowed if one of
    `prompt_attributes`, the speaker attributes that the model is told, determines it, because the
    model then guesses nothing.
    """
    value_counts_by_person: dict[str, Counter[str]] = defaultdict(Counter)
    for item in items:
        person = conversations[item.conversation].person(item.speaker)
        value_counts_by_person[person][item.value] += 1
    n_people = len(value_counts_by_person)
    varies_within_a_person = any(len(counts) > 1 for counts in value_counts_by_person.values())
    has_too_few_labels_to_vary = len(items) < 2 * n_people
    if varies_within_a_person or has_too_few_labels_to_vary:
        return

    for attribute in prompt_attributes:
        labels_by_attribute_value = defaultdict(set)
        for item in items:
            speaker = conversations[item.conversation].speakers[item.speaker]
            labels_by_attribute_value[speaker.attributes.get(attribute)].add(item.value)
        determines_label = all(len(labels) == 1 for labels in labels_by_attribute_value.values())
        # An attribute with a value for each person would determine any such label.
        if determines_label and len(labels_by_attribute_value) < n_people:
            return
    raise _personal_label_error(
        f'"{name}", which has a single value for each of {format_count(n_people, "speaker")},'
    )
