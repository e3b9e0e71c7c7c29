"""Put into sentences what the readers decided by themselves, which `Reading.choices` counts."""

import re
from collections import Counter

from sociolect.errors import format_count

# The keys under which decisions about people are counted, and how to recognise them again.
_SAME_PERSON_KEY = re.compile(r"conversation whose (?P<code>.+) is one person, (?P<person>.+)")
_DIFFERENT_PEOPLE_KEY = re.compile(r"different person with the code (?P<code>.+)")
_MAX_SENTENCES = 4


def same_person_key(code: str, person: str) -> str:
    """Return the counter key for the decision that a speaker id is one recurring person.

    In the tally of decisions made in parsing, it counts the conversations in which the id `code`
    was taken to be `person`.
    """
    return f"conversation whose {code} is one person, {person}"


def different_people_key(code: str) -> str:
    """Return the counter key for the decision that a speaker id stands for several people.

    In the tally of decisions made in parsing, it counts the people who share the id `code`.
    """
    return f"different person with the code {code}"


def describe_choices(choices: Counter[str]) -> str:
    """Summarise for the user the decisions made automatically while parsing a corpus.

    `choices` counts each decision, such as which tier holds speech. The commonest get a sentence
    each, and a last sentence names the command that lists any others.
    """
    sentences = [_sentence(key, count) for key, count in choices.most_common(_MAX_SENTENCES)]
    other_count = len(choices) - len(sentences)
    if other_count:
        sentences.append(f'"sociolect corpus" lists {format_count(other_count, "more decision")}.')
    return " ".join(sentences)


def _sentence(key: str, count: int) -> str:
    match = _DIFFERENT_PEOPLE_KEY.fullmatch(key)
    if match:
        return f'The code "{match["code"]}" stands for {count:,} different people.'
    match = _SAME_PERSON_KEY.fullmatch(key)
    if match:
        return (
            f'The code "{match["code"]}" stands for one person, "{match["person"]}", in '
            f"{count:,} conversations."
        )
    return f"{key[:1].upper()}{key[1:]}: {count:,}."
