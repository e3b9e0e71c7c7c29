"""Decide which speakers of different conversations are the same person, and count the people."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from unicodedata import combining, normalize

from sociolect.corpora.choices import different_people_key, same_person_key
from sociolect.corpora.conversation import UNKNOWN, Conversation, Speaker

PERSON = "person"
LOCAL_ID_CLUE = (
    "id",
    "local",
)  # the clue by which a table says that an id holds for one conversation
# Ids that may only say who spoke first.
TURN_ORDER_ID = re.compile(
    r"(S|SP|SPK|P|PAR|SPEAKER|PARTICIPANT|INTERVIEWEE|INFORMANT|RESPONDENT|SUBJECT)?[ _-]?\d*"
    r"|(SPEAKER[ _-]?)?[A-Z]"
)
# Roles that someone else usually has in each recording. An interviewer may well stay the same.
ROLE_ID = re.compile(
    r"(THE )?(PARTICIPANT|INTERVIEWEE|INFORMANT|RESPONDENT|SUBJECT|CLIENT|PATIENT|CUSTOMER|CALLER"
    r"|USER|HUMAN|STUDENT|PUPIL|LEARNER|CANDIDATE|GUEST|WITNESS|DEFENDANT|BUYER|FOLLOWER|SEEKER"
    r"|CHILD|(PARTICIPANT|INFORMANT|CLIENT|PACIENT|ESTUDIANT|PAZIENT)E|ENTREVISTAD[OA]|ALUMN[OA]"
    r"|ENQUÊTÉE?|ÉLÈVE|(KLIENT|PROBAND|SCHÜLER)(IN)?|PATIENTIN|BEFRAGTER?|KUNDE)"
)
_ANONYMOUS_NAME = re.compile(r"other.*|non.?participant|unidentified|unknown|bystander")
MAX_AGE_GAP = 10  # years by which someone may age between recordings that have no dates
# A bystander has less than this share of a conversation's words, and fewer words than this.
_BYSTANDER_SHARE = 0.02
_BYSTANDER_WORDS = 100
_MIN_RECURRENCES = 3  # conversations in which a generic code must have the same age and attributes


@dataclass(frozen=True)
class _Appearance:
    """What one transcript, with its row of a speaker table, says about one speaker.

    Attributes:
        conversation: The conversation's id.
        facts: The speaker's attributes but age, and her clues with `@` before their names. The
            values have no capitals or accents.
        age: Her age in whole years, if known.
        year: The recording's date in years, if known.
    """

    conversation: str
    facts: Mapping[str, str]
    age: int | None
    year: float | None

    @classmethod
    def from_speaker(cls, conversation: str, speaker: Speaker) -> "_Appearance":
        """Collect what is known of a speaker, in a form that can be compared across transcripts."""
        facts = {name: _fold_case_and_accents(value) for name, value in speaker.attributes.items()}
        clues = {f"@{name}": _fold_case_and_accents(value) for name, value in speaker.clues}
        age = None
        if re.fullmatch("[0-9]{1,3}", facts.get("age", "")):
            age = int(facts.pop("age"))
        year = _decimal_year(clues.pop("@date", ""))
        return cls(conversation, facts | clues, age, year)

    @property
    def is_local(self) -> bool:
        """Whether the speaker's id identifies someone only within this conversation.

        That is so if a table marks the id as local, or the speaker has a name such as
        "unidentified".
        """
        if _ANONYMOUS_NAME.fullmatch(self.facts.get("@name", "")):
            return True
        clue_name, clue_value = LOCAL_ID_CLUE
        return self.facts.get(f"@{clue_name}") == clue_value

    @property
    def is_described(self) -> bool:
        """Whether anything is known of the speaker besides a role, such as Mother."""
        return self.age is not None or bool(self.facts.keys() - {"@role"})

    def is_consistent_with(self, other: "_Appearance", max_age_gap: int) -> bool:
        """Return whether two transcripts' speakers could be one person, by the facts both give.

        With dates, the years of birth must agree to a year. Without, the ages may differ by
        `max_age_gap` years.
        """
        if any(other.facts.get(name, value) != value for name, value in self.facts.items()):
            return False
        if self.age is None or other.age is None:
            return True
        if self.year is None or other.year is None:
            return abs(self.age - other.age) <= max_age_gap
        birth_year = self.year - self.age
        other_birth_year = other.year - other.age
        return abs(birth_year - other_birth_year) <= 1


def identify_people(
    conversations: Iterable[Conversation], choices: Counter[str]
) -> Iterator[Conversation]:
    """Yield the conversations in order, with each speaker's corpus-wide `person` filled in.

    Conversations are streamed until one has a speaker who must be compared with those of other
    conversations. All later ones are held in memory.

    Args:
        conversations: The corpus.
        choices: A tally that records which speaker ids were taken for one person or for several.
    """
    pending: list[Conversation] = []
    for conversation in conversations:
        is_identified = conversation.posted
        if not conversation.posted:
            conversation = _apply_person_column(conversation)
            is_identified = all(map(_is_identified, conversation.speakers.values()))
        if is_identified and not pending:
            yield conversation
        else:
            pending.append(conversation)

    appearances: dict[str, list[_Appearance]] = defaultdict(list)
    for conversation in sorted(pending, key=lambda conversation: conversation.id):
        for code, speaker in conversation.speakers.items():
            if not _is_identified(speaker):
                appearances[code].append(_Appearance.from_speaker(conversation.id, speaker))
    people = {code: _name_people(code, appearances[code], choices) for code in appearances}

    for conversation in pending:
        speakers = {}
        for code, speaker in conversation.speakers.items():
            person = speaker.person or people.get(code, {}).get(conversation.id, "")
            speakers[code] = replace(speaker, person=person, clues=())
        yield replace(conversation, speakers=speakers)


def with_local_speakers(conversation: Conversation) -> Conversation:
    """Return the conversation with its speakers treated as appearing in no other conversation.

    A speaker whom a `person` column identifies keeps that identity.
    """
    if conversation.posted:  # whose speakers are that already
        return conversation
    speakers = {}
    for code, speaker in conversation.speakers.items():
        person = speaker.person or f"{conversation.id}/{code}"
        speakers[code] = replace(speaker, shared=None, person=person, clues=())
    return replace(conversation, speakers=speakers)


def _is_identified(speaker: Speaker) -> bool:
    """Return whether a speaker's corpus-wide identity is known without comparing transcripts."""
    return bool((speaker.person or speaker.shared) and not speaker.clues)


def _apply_person_column(conversation: Conversation) -> Conversation:
    """Return the conversation with each speaker's identity taken from any `person` column.

    The value moves from the speaker's attributes to `Speaker.person`.
    """
    if not any(PERSON in speaker.attributes for speaker in conversation.speakers.values()):
        return conversation
    speakers = {}
    for code, speaker in conversation.speakers.items():
        attributes = dict(speaker.attributes)
        person = person_name(attributes.pop(PERSON, "")) or speaker.person
        speakers[code] = replace(speaker, attributes=attributes, person=person)
    attributes = {name: value for name, value in conversation.attributes.items() if name != PERSON}
    return replace(conversation, speakers=speakers, attributes=attributes)


def person_name(person: str) -> str:
    """Put a person's name in capitals, as a speaker's id is. `talk1/ana` becomes `talk1/ANA`."""
    conversation, slash, code = person.rpartition("/")
    return conversation + slash + code.upper()


def _name_people(
    code: str, appearances: Sequence[_Appearance], choices: Counter[str]
) -> dict[str, str]:
    """Map each conversation's id to the person who has the speaker id `code` in it.

    A person is named after her first conversation, as `maria1/MAR`. The decisions to merge or
    separate speakers are counted in `choices`.
    """
    groups = _group_by_person(code, appearances)
    people = {}
    for group in groups:
        person = f"{group[0].conversation}/{code}"
        for appearance in group:
            people[appearance.conversation] = person
        if len(group) > 1:
            choices[same_person_key(code, person)] += len(group)
    if len(groups) > 1 and code != UNKNOWN:
        choices[different_people_key(code)] += len(groups)
    return people


def _group_by_person(code: str, appearances: Sequence[_Appearance]) -> list[list[_Appearance]]:
    """Group the occurrences of one speaker id across conversations into distinct people."""
    singletons = [[appearance] for appearance in appearances]
    if code == UNKNOWN or any(appearance.is_local for appearance in appearances):
        return singletons
    is_generic = TURN_ORDER_ID.fullmatch(code) or ROLE_ID.fullmatch(code)
    if not is_generic or all("@name" in appearance.facts for appearance in appearances):
        return _consistent_groups(appearances, MAX_AGE_GAP)

    # A code such as A or CLIENT names nobody, so it takes more to be the same person.
    if not any(appearance.is_described for appearance in appearances):
        return singletons
    groups = _consistent_groups(appearances, max_age_gap=1)
    if len(groups) == 1:
        return groups
    groups = _consistent_groups(appearances, max_age_gap=0)
    recurring_count = sum(
        len(group)
        for group in groups
        if len(group) >= _MIN_RECURRENCES and group[0].age is not None
    )
    return groups if recurring_count > len(appearances) / 2 else singletons


def _consistent_groups(
    appearances: Sequence[_Appearance], max_age_gap: int
) -> list[list[_Appearance]]:
    """Greedily group a speaker id's occurrences so that each group could be one person.

    Each joins the first group in which no member's attributes contradict its own. Without recording
    dates, ages may differ by `max_age_gap` years.
    """
    groups: list[list[_Appearance]] = []
    # A code may recur thousands of times with the same facts, so each profile is compared once.
    distinct_members: list[list[_Appearance]] = []  # for each group, one for each profile
    group_of_profile: dict[str, int] = {}
    for appearance in appearances:
        profile = repr((appearance.facts, appearance.age, appearance.year))
        if profile not in group_of_profile:
            index = _first_consistent_group(appearance, distinct_members, max_age_gap)
            if index is None:
                index = len(groups)
                groups.append([])
                distinct_members.append([])
            distinct_members[index].append(appearance)
            group_of_profile[profile] = index
        groups[group_of_profile[profile]].append(appearance)
    return groups


def _first_consistent_group(
    appearance: _Appearance, groups: Sequence[Sequence[_Appearance]], max_age_gap: int
) -> int | None:
    for index, members in enumerate(groups):
        if all(appearance.is_consistent_with(member, max_age_gap) for member in members):
            return index
    return None


def _fold_case_and_accents(text: str) -> str:
    decomposed = normalize("NFKD", text.casefold())
    return "".join(character for character in decomposed if not combining(character))


def _decimal_year(chat_date: str) -> float | None:
    """Convert a CHAT date such as `08-MAR-2008` to a fractional year; None if it is no date."""
    with suppress(ValueError):
        date = datetime.strptime(chat_date, "%d-%b-%Y")
        return date.year + date.timetuple().tm_yday / 366
    return None


def participants(conversation: Conversation) -> set[str]:
    """Return the people who say more than a few of a conversation's words, unlike bystanders."""
    word_counts: Counter[str] = Counter()
    for utterance in conversation.utterances:
        word_counts[utterance.speaker] += len(utterance.words)
    min_words = min(_BYSTANDER_SHARE * word_counts.total(), _BYSTANDER_WORDS)
    return {conversation.person(code) for code, count in word_counts.items() if count >= min_words}


class Headcount:
    """Counts a corpus's participants, and its bystanders, who hardly speak in any conversation.

    The speaker `UNKNOWN` is neither.
    """

    def __init__(self, conversations: Iterable[Conversation] = ()) -> None:
        self._everyone: set[str] = set()
        self._participants: set[str] = set()
        # Authors of posted conversations are in one each, and may be millions, so aren't stored.
        self._author_count = 0
        for conversation in conversations:
            self.add(conversation)

    def add(self, conversation: Conversation) -> list[Speaker]:
        """Count a conversation's speakers, and return those who haven't been counted before."""
        if conversation.posted:
            self._author_count += len(conversation.speakers)
            return list(conversation.speakers.values())
        by_person = {
            conversation.person(code): speaker
            for code, speaker in conversation.speakers.items()
            if code != UNKNOWN
        }
        newcomers = [by_person[person] for person in by_person if person not in self._everyone]
        self._everyone.update(by_person)
        self._participants |= participants(conversation)
        return newcomers

    @property
    def participant_count(self) -> int:
        """How many people say more than a few words in some conversation."""
        return len(self._participants & self._everyone) + self._author_count

    @property
    def bystander_count(self) -> int:
        """How many people hardly speak, or never do."""
        return len(self._everyone - self._participants)
