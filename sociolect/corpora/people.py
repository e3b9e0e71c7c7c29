"""Tell who each speaker of each conversation is, by a `person` column or by what else is known."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from unicodedata import combining, normalize

from sociolect.corpora.conversation import UNKNOWN, Conversation, Speaker

PERSON = "person"
LOCAL = ("id", "local")  # the clue by which a table says that an id holds for one conversation
# Ids that may only say who spoke first.
SLOT = re.compile(
    r"(S|SP|SPK|P|PAR|SPEAKER|PARTICIPANT|INTERVIEWEE|INFORMANT|RESPONDENT|SUBJECT)?[ _-]?\d*"
    r"|(SPEAKER[ _-]?)?[A-Z]"
)
# Roles that someone else usually has in each recording. An interviewer may well stay the same.
ROLE = re.compile(
    r"(THE )?(PARTICIPANT|INTERVIEWEE|INFORMANT|RESPONDENT|SUBJECT|CLIENT|PATIENT|CUSTOMER|CALLER"
    r"|USER|HUMAN|STUDENT|PUPIL|LEARNER|CANDIDATE|GUEST|WITNESS|DEFENDANT|BUYER|FOLLOWER|SEEKER"
    r"|CHILD|(PARTICIPANT|INFORMANT|CLIENT|PACIENT|ESTUDIANT|PAZIENT)E|ENTREVISTAD[OA]|ALUMN[OA]"
    r"|ENQUÊTÉE?|ÉLÈVE|(KLIENT|PROBAND|SCHÜLER)(IN)?|PATIENTIN|BEFRAGTER?|KUNDE)"
)
_ANYONE = re.compile(r"other.*|non.?participant|unidentified|unknown|bystander")
OLDER = 10  # years by which someone may age between recordings that have no dates
_LITTLE, _FEW_WORDS = 0.02, 100  # a bystander has a smaller share of a talk, and fewer words


@dataclass(frozen=True)
class _Sighting:
    """A speaker as one transcript, with its row of a speaker table, describes her."""

    conversation: str
    facts: Mapping[str, str]
    age: int | None
    year: float | None

    @classmethod
    def of(cls, conversation: str, speaker: Speaker) -> "_Sighting":
        facts = {name: _folded(value) for name, value in speaker.attributes.items()}
        clues = {f"@{name}": _folded(value) for name, value in speaker.clues}
        age = int(facts.pop("age")) if re.fullmatch("[0-9]{1,3}", facts.get("age", "")) else None
        year = _year(clues.pop("@date", ""))
        return cls(conversation, facts | clues, age, year)

    @property
    def is_local(self) -> bool:
        """Whether her id holds for this conversation alone, as a table's or a bystander's may."""
        name, value = LOCAL
        is_anyone = bool(_ANYONE.fullmatch(self.facts.get("@name", "")))
        return is_anyone or self.facts.get(f"@{name}") == value

    @property
    def is_described(self) -> bool:
        """Whether anything is known of her but her role."""
        return self.age is not None or bool(self.facts.keys() - {"@role"})

    def agrees_with(self, other: "_Sighting", older: int = OLDER) -> bool:
        if any(other.facts.get(name, value) != value for name, value in self.facts.items()):
            return False
        if self.age is None or other.age is None:
            return True
        if self.year is None or other.year is None:
            return abs(self.age - other.age) <= older
        return abs((self.year - self.age) - (other.year - other.age)) <= 1


def with_people(
    conversations: Iterable[Conversation], choices: Counter[str]
) -> Iterator[Conversation]:
    """Give each speaker her person, and count in `choices` who was joined and who wasn't.

    Conversations keep their order. From the first whose people must be worked out, all are held.
    """
    held: list[Conversation] = []
    for read in conversations:
        talk = read if read.posted else _with_given_people(read)
        if held or not (talk.posted or all(map(_is_settled, talk.speakers.values()))):
            held.append(talk)
        else:
            yield talk
    seen: dict[str, list[_Sighting]] = defaultdict(list)
    for talk in sorted(held, key=lambda talk: talk.id):
        for code, speaker in talk.speakers.items():
            if not _is_settled(speaker):
                seen[code].append(_Sighting.of(talk.id, speaker))
    people = {code: _people_of(code, own, choices) for code, own in seen.items()}
    for talk in held:
        speakers = {
            code: replace(s, person=s.person or people.get(code, {}).get(talk.id, ""), clues=())
            for code, s in talk.speakers.items()
        }
        yield replace(talk, speakers=speakers)


def with_local_speakers(conversation: Conversation) -> Conversation:
    """Make each speaker a person of this conversation alone. A `person` column still wins."""
    if conversation.posted:  # whose speakers are that already
        return conversation
    speakers = {}
    for code, speaker in conversation.speakers.items():
        person = speaker.person or f"{conversation.id}/{code}"
        speakers[code] = replace(speaker, shared=None, person=person, clues=())
    return replace(conversation, speakers=speakers)


def _is_settled(speaker: Speaker) -> bool:
    return bool((speaker.person or speaker.shared) and not speaker.clues)


def _with_given_people(conversation: Conversation) -> Conversation:
    """Take a `person` column for what it says, and not for an attribute."""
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
    """Write a person in capitals, as a speaker's id is. In `talk1/ANA`, only the id changes."""
    conversation, slash, code = person.rpartition("/")
    return conversation + slash + code.upper()


def _people_of(code: str, sightings: Sequence[_Sighting], choices: Counter[str]) -> dict[str, str]:
    """The person behind a code, by conversation. She is named after the first that she is in."""
    groups = _groups(code, sightings)
    for group in groups:
        if len(group) > 1:
            who = f"{group[0].conversation}/{code}"
            choices[f"conversation whose {code} is one person, {who}"] += len(group)
    if len(groups) > 1 and code != UNKNOWN:
        choices[f"different person with the code {code}"] += len(groups)
    return {one.conversation: f"{own[0].conversation}/{code}" for own in groups for one in own}


def _groups(code: str, sightings: Sequence[_Sighting]) -> list[list[_Sighting]]:
    """Divide a code's sightings into people."""
    apart = [[sighting] for sighting in sightings]
    if code == UNKNOWN or any(sighting.is_local for sighting in sightings):
        return apart
    is_anonymous = SLOT.fullmatch(code) or ROLE.fullmatch(code)
    if not is_anonymous or all("@name" in sighting.facts for sighting in sightings):
        return _agreeing(sightings, OLDER)

    # A code such as A or CLIENT names nobody, so it takes more to be the same person.
    if not any(sighting.is_described for sighting in sightings):
        return apart
    groups = _agreeing(sightings, older=1)
    if len(groups) == 1:
        return groups
    groups = _agreeing(sightings, older=0)
    recurring = sum(len(group) for group in groups if len(group) > 2 and group[0].age is not None)
    return groups if recurring > len(sightings) / 2 else apart


def _agreeing(sightings: Sequence[_Sighting], older: int) -> list[list[_Sighting]]:
    """Put each sighting with the first group that it agrees with throughout."""
    groups: list[list[_Sighting]] = []
    profiles: list[dict[str, _Sighting]] = []  # each group's different sightings
    places: dict[str, int] = {}
    for one in sightings:
        profile = repr((one.facts, one.age, one.year))
        if profile not in places:
            fits = (all(one.agrees_with(o, older) for o in own.values()) for own in profiles)
            places[profile] = next((n for n, fit in enumerate(fits) if fit), len(groups))
        if places[profile] == len(groups):
            groups.append([])
            profiles.append({})
        groups[places[profile]].append(one)
        profiles[places[profile]][profile] = one
    return groups


def _folded(text: str) -> str:
    return "".join(c for c in normalize("NFKD", text.casefold()) if not combining(c))


def _year(written: str) -> float | None:
    """A CHAT date, as `08-MAR-2008`, in years."""
    with suppress(ValueError):
        day = datetime.strptime(written, "%d-%b-%Y")
        return day.year + day.timetuple().tm_yday / 366
    return None


def participants(talk: Conversation) -> set[str]:
    """The people with more than a few of a conversation's words."""
    words: Counter[str] = Counter()
    for said in talk.utterances:
        words[said.speaker] += len(said.words)
    least = min(_LITTLE * words.total(), _FEW_WORDS)
    return {talk.person(code) for code, count in words.items() if count >= least}


class Headcount:
    """Counts a corpus's people. A bystander is a participant of none of her conversations.

    Talk that its source gives to nobody adds no one.
    """

    def __init__(self, conversations: Iterable[Conversation] = ()) -> None:
        self._everyone: set[str] = set()
        self._taking_part: set[str] = set()
        self._posting = 0  # who are in one conversation each, and may be millions
        for talk in conversations:
            self.add(talk)

    def add(self, talk: Conversation) -> list[Speaker]:
        """Count a conversation's speakers, and return those who are new."""
        if talk.posted:
            self._posting += len(talk.speakers)
            return list(talk.speakers.values())
        named = {talk.person(code): own for code, own in talk.speakers.items() if code != UNKNOWN}
        new = [speaker for person, speaker in named.items() if person not in self._everyone]
        self._everyone.update(named)
        self._taking_part |= participants(talk)
        return new

    @property
    def people(self) -> int:
        """How many take part."""
        return len(self._taking_part & self._everyone) + self._posting

    @property
    def bystanders(self) -> int:
        """How many hardly speak, or never do."""
        return len(self._everyone - self._taking_part)
