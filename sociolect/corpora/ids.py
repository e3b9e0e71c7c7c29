"""Check that a table's speaker ids name people, and not roles or the order of speaking.

A table's id names one person throughout, unless `local_id` or `person` says otherwise. Where the
corpus itself casts doubt on that, either reading could be wrong, so the user has to choose.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.people import MAX_AGE_GAP, ROLE_ID, TURN_ORDER_ID
from sociolect.errors import SociolectError, format_list

_MAX_TYPO_SHARE = 0.2  # of the ids; no more than these may contradict themselves by mistake
_NEARLY_ALL = 0.8  # as a share
_MIN_CONVERSATIONS = 5  # in fewer, A and B may well be the same two people
_REMEDY = (
    "If ids start afresh in each conversation, give --local-speakers (in a recipe, "
    "data.local_speakers), or a local_id column with yes. If each id is one person throughout, "
    "give --columns person=speaker (for fit or test, --data.columns.person=speaker). Otherwise "
    "say who is who in a person column."
)


class IdCheck:
    """Checks the assumption that each speaker id is one person throughout a corpus.

    It collects each id's ages, genders and number of conversations.
    """

    def __init__(self, conversations: Iterable[Conversation] = ()) -> None:
        self._conversation_count = 0
        self._appearances: Counter[str] = Counter()
        self._genders: dict[str, set[str]] = defaultdict(set)
        self._ages: dict[str, set[int]] = defaultdict(set)
        for conversation in conversations:
            self.add(conversation)

    def add(self, conversation: Conversation) -> None:
        """Count a conversation's speaker ids, and record the age and gender given for each."""
        self._conversation_count += 1
        for code, speaker in conversation.speakers.items():
            if speaker.shared and not speaker.person and code != UNKNOWN:
                self._appearances[code] += 1
                self._add_age(code, speaker.attributes.get("age", ""))
                if "gender" in speaker.attributes:
                    self._genders[code].add(speaker.attributes["gender"])
        for utterance in conversation.utterances:
            if "age" in utterance.annotations and utterance.speaker in self._appearances:
                self._add_age(utterance.speaker, utterance.annotations["age"])

    def problem(self) -> str | None:
        """Return a sentence on why a speaker id may not be one person throughout, or None."""
        return self._contradiction_problem() or self._role_problem() or self._turn_order_problem()

    def _add_age(self, code: str, age: str) -> None:
        if age.isdecimal() and len(age) <= 3:
            self._ages[code].add(int(age))

    def _contradiction_problem(self) -> str | None:
        """Return a message if many speaker ids have two genders or incompatible ages; else None."""
        contradictions = {}
        for code in self._appearances:
            ages = self._ages[code]
            if len(self._genders[code]) > 1:
                contradictions[code] = f"is {' and '.join(sorted(self._genders[code]))}"
            elif ages and max(ages) - min(ages) > MAX_AGE_GAP:
                contradictions[code] = f"is aged from {min(ages)} to {max(ages)}"
        recurring = {code for code, count in self._appearances.items() if count > 1}
        id_count = len(recurring.union(contradictions))
        if len(contradictions) <= max(1, _MAX_TYPO_SHARE * id_count):
            return None
        code, contradiction = next(iter(contradictions.items()))
        return (
            f'speaker "{code}" {contradiction}, and {len(contradictions) - 1:,} more ids disagree '
            "with themselves, so an id may not be one person."
        )

    def _role_problem(self) -> str | None:
        """Return a message if a role such as CLIENT speaks in most conversations; else None."""
        for code, count in self._appearances.items():
            if ROLE_ID.fullmatch(code) and count > max(1, self._conversation_count / 2):
                return (
                    f'"{code}" speaks in {count:,} of the {self._conversation_count:,} '
                    "conversations, and may be a role that different people have."
                )
        return None

    def _turn_order_problem(self) -> str | None:
        """Return a message if generic ids like A and B fill nearly every conversation; else None.

        Such ids may only say who spoke first.
        """
        min_count = max(_MIN_CONVERSATIONS, _NEARLY_ALL * self._conversation_count)
        generic_ids = [
            code
            for code, count in self._appearances.items()
            if count >= min_count and TURN_ORDER_ID.fullmatch(code) and not self._is_described(code)
        ]
        appearances = sum(self._appearances[code] for code in generic_ids)
        if not generic_ids or appearances < _NEARLY_ALL * self._appearances.total():
            return None
        return (
            f"the same ids, {format_list(generic_ids)}, recur throughout the "
            f"{self._conversation_count:,} conversations, and may only say who spoke first."
        )

    def _is_described(self, code: str) -> bool:
        """Return whether a speaker id has a known age or gender, and neither ever changes."""
        return max(len(self._genders[code]), len(self._ages[code])) == 1


def with_checked_ids(
    conversations: Iterable[Conversation], reading: Reading
) -> Iterator[Conversation]:
    """Yield the conversations, and raise at the end if a speaker id may stand for many people.

    Role names such as CLIENT may, and so may labels such as A and B that every conversation reuses.
    """
    check = IdCheck()
    for conversation in conversations:
        if reading.ids_are_assumed:
            check.add(conversation)
        yield conversation
    problem = check.problem()
    if problem:
        raise SociolectError(f"{problem}\n{_REMEDY}")
