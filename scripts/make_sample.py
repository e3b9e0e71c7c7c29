"""Write the bundled sample: made-up conversations, speakers and replies, and two tiny encoders.

Usage: python scripts/make_sample.py

Run it after changing this file. A test checks that the two agree. The files depend on the order of
the random draws, and the manual shows figures that come from them.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from math import exp
from pathlib import Path
from random import Random
from statistics import median
from string import ascii_lowercase, digits, punctuation
from typing import NamedTuple

from sociolect.corpora.tables import write_table


class Person(NamedTuple):
    """A made-up speaker."""

    id: str
    age: int
    gender: str


class Bilingual(NamedTuple):
    """A speaker of the CHAT files: her preferred language, and her key in `SWITCH_CHANCES`."""

    preferred_language: str
    switching: str


class SwitchChances(NamedTuple):
    """The chances of a switch between two phrases, into and out of the preferred language."""

    into_preferred: float
    out_of_preferred: float


class Annotation(NamedTuple):
    """A text on one tier of an ELAN file."""

    tier: str
    text: str


GENDERS = ("female", "male")
LANGUAGE_NAMES = {"eng": "English", "spa": "Spanish"}
OTHER_LANGUAGE = {"eng": "spa", "spa": "eng"}
UTTERANCES_PER_TRANSCRIPT = 40
REFERENCE_AGE = 45

# An utterance takes one phrase for each of these slots. Each phrase is given as English/Spanish.
SLOTS = (
    "I bought/yo compré, we found/nosotros encontramos, she wants/ella quiere, he lost/él perdió, "
    "they sold/ellos vendieron, you need/tú necesitas, I saw/yo vi, she brought/ella trajo",
    "the bread/el pan, some coffee/un café, the keys/las llaves, that book/ese libro, "
    "the tickets/los boletos, some flowers/unas flores, the table/la mesa, my shoes/mis zapatos",
    "today/hoy, at home/en casa, downtown/en el centro, for dinner/para la cena, "
    "again/otra vez, at work/en el trabajo, outside/afuera, this morning/esta mañana",
)
PROMPT_WORDS = (
    "is are all a an and he she they speaks speaker first second youngest younger older oldest "
    "very young middle aged senior female male woman women man men between english spanish "
    "prefers prefer never sometimes often switches switch languages sp1 sp2 okay , . : -"
)

# For chat/.
SWITCH_CHANCES = {
    "never": SwitchChances(into_preferred=0.0, out_of_preferred=0.0),
    "sometimes": SwitchChances(into_preferred=0.8, out_of_preferred=0.05),
    "often": SwitchChances(into_preferred=0.9, out_of_preferred=0.7),
}

# For replies.csv: the planted word, by (speaker's gender, listener's). The choice is arbitrary.
STYLE_WORDS = {
    ("female", "female"): "anyway",
    ("female", "male"): "honestly",
    ("male", "female"): "indeed",
    ("male", "male"): "meanwhile",
}
STYLE_WORD_RATE = 0.15

# For elan/: the log odds of a switch between two phrases of an utterance.
SWITCH_AT_REFERENCE_AGE = -1.2
SWITCH_FOR_EACH_YEAR = -0.04

# For fillers.csv: the log odds of "um" against "uh".
UM_FOR_MEN = -1.6
UM_FOR_EACH_YEAR = -0.03
UM_AT_THE_START = 0.8
UM_MATCHING = 0.5  # for each unit of the partner's own log odds

# For ing.csv: the log odds of "in" against "ing", and what lengthens the ending.
IN_FOR_MEN = 0.9
IN_FOR_VERBS = 1.4
IN_BEFORE = {"consonant": 0.6, "velar": -1.2}
MILLISECONDS_ADDED_BEFORE_A_PAUSE = 30
ING_VERBS = [f"{stem}ing" for stem in ("go", "do", "talk", "look", "work", "try", "say", "walk")]
ING_NOUNS = [f"{stem}ing" for stem in ("morn", "even", "ceil", "wedd", "pudd", "build", "meet")]

# For acts.csv: the chance that "right" is an agreement and not a backchannel, in each half of the
# speakers, and how many turns of each conversation have their act given.
RIGHT_AGREES_IF_OLDER = 0.05
RIGHT_AGREES_IF_YOUNGER = 0.95
N_CODED_TURNS = 26

ANNOTATION_MILLISECONDS = 2000
EAF_TEMPLATE = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2026-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds"/>
<TIME_ORDER>
{time_slots}
</TIME_ORDER>
{tiers}
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="text" TIME_ALIGNABLE="true"/>
</ANNOTATION_DOCUMENT>"""


def write_sample(folder: Path) -> None:
    """Write every generated file of the sample."""
    write_chat(folder)
    write_replies(folder)
    write_fillers(folder)
    write_ing(folder)
    write_elan(folder)
    write_acts(folder)
    write_encoder(folder / "encoder")
    characters = ascii_lowercase + digits
    word_pieces = [*characters, *(f"##{character}" for character in characters), *punctuation]
    whole_words = ["yeah", "no", "right", "um", "uh", "has"]
    write_encoder(folder / "speller", extra_tokens=word_pieces + whole_words)


def write_chat(folder: Path) -> None:
    """Write the CHAT files in `chat/`, and `speakers.csv`. Age and gender affect nothing."""
    random = Random(0)
    speaker_rows = []
    (folder / "chat").mkdir(parents=True, exist_ok=True)
    for number in range(1, 31):
        name = f"madeup{number:02}"
        speakers = {
            code: Bilingual(
                preferred_language=random.choice(list(LANGUAGE_NAMES)),
                switching=random.choice(list(SWITCH_CHANCES)),
            )
            for code in ("SP1", "SP2")
        }
        lines = ["@UTF8", "@Begin", "@Languages:\teng, spa", "@Participants:\tSP1 Adult, SP2 Adult"]
        for code, speaker in speakers.items():
            age = random.randint(18, 80)
            gender = random.choice(GENDERS)
            lines.append(f"@ID:\teng, spa|madeup|{code}|{age};|{gender}|||Adult|||")
            language_name = LANGUAGE_NAMES[speaker.preferred_language]
            speaker_rows.append((name, code, language_name, speaker.switching))
        lines.append("@Comment:\tMade up by a program. No real person said any of this.")

        language = random.choice(list(LANGUAGE_NAMES))
        for _ in range(UTTERANCES_PER_TRANSCRIPT):
            code = random.choice(list(speakers))
            main_tier, language = _draw_main_tier(random, speakers[code], language)
            lines.append(f"*{code}:\t{main_tier}")
        lines.append("@End")
        _write_text(folder / "chat" / f"{name}.cha", "\n".join(lines))
    columns = ("conversation", "speaker", "prefers", "switches")
    write_table(folder / "speakers.csv", columns, speaker_rows)


def _draw_main_tier(random: Random, speaker: Bilingual, first_language: str) -> tuple[str, str]:
    """Draw an utterance in CHAT's notation, and return it with the language that it ends in."""
    chances = SWITCH_CHANCES[speaker.switching]
    tokens = ["[- spa]"] if first_language == "spa" else []
    if random.random() < 0.1:
        tokens.append(random.choice(["okay@s:eng&spa", "&=laugh", "xxx", "(.)"]))
    language = first_language
    for index, slot in enumerate(SLOTS):
        is_in_preferred = language == speaker.preferred_language
        switch_chance = chances.out_of_preferred if is_in_preferred else chances.into_preferred
        if index > 0 and random.random() < switch_chance:
            language = OTHER_LANGUAGE[language]
        marker = "" if language == first_language else f"@s:{language}"
        tokens += [word + marker for word in _draw_phrase(random, slot, language).split()]
    tokens.append(".")
    return " ".join(tokens), language


def write_replies(folder: Path) -> None:
    """Write `replies.csv`, in which only the planted word depends on who speaks to whom."""
    random = Random(0)
    genders = {f"P{number:02}": GENDERS[number % 2] for number in range(1, 61)}
    rows = []
    for number in range(1, 241):
        partners = random.sample(list(genders), 2)
        for turn in range(21):
            speaker = partners[turn % 2]
            listener = partners[1 - turn % 2]
            phrases = _draw_english_phrases(random, n_phrases=random.choice([2, 3]))
            if random.random() < STYLE_WORD_RATE:
                phrases.insert(0, STYLE_WORDS[genders[speaker], genders[listener]])
            rows.append((f"madeup{number:03}", speaker, genders[speaker], " ".join(phrases)))
    write_table(folder / "replies.csv", ("conversation", "speaker", "gender", "text"), rows)


def write_fillers(folder: Path) -> None:
    """Write `fillers.csv`, in which people match their partner's habit, and ignore who she is."""
    random = Random(0)
    people = _draw_people(random)
    habits = {}
    for person in people:
        mean = 0.6
        if person.gender == "male":
            mean += UM_FOR_MEN
        mean += UM_FOR_EACH_YEAR * (person.age - REFERENCE_AGE)
        habits[person] = random.gauss(mean, 0.8)

    rows = []
    for number, partners in enumerate(_draw_partners(random, people, n_rounds=5), start=1):
        for turn in range(24):
            speaker = partners[turn % 2]
            listener = partners[1 - turn % 2]
            phrases = _draw_english_phrases(random, n_phrases=2)
            filler_index = random.randrange(2)
            log_odds = habits[speaker] + UM_MATCHING * habits[listener]
            if filler_index == 0:
                log_odds += UM_AT_THE_START
            phrases.insert(filler_index, "um" if _draw_event(random, log_odds) else "uh")
            text = " ".join(phrases)
            rows.append((f"madeup{number:03}", speaker.id, speaker.age, speaker.gender, text))
    write_table(folder / "fillers.csv", ("conversation", "speaker", "age", "gender", "text"), rows)


def write_ing(folder: Path) -> None:
    """Write `ing.csv`, a token table of "in" against "ing", with each ending's duration.

    Style has no effect on the variant, and nor has a following pause against a vowel.
    """
    random = Random(0)
    word_effects = {word: random.gauss(0, 0.4) for word in ING_VERBS + ING_NOUNS}
    rows = []
    for number in range(1, 41):
        speaker = f"P{number:02}"
        sex = "M" if number % 2 else "F"
        sex_effect = IN_FOR_MEN if sex == "M" else 0
        habit = random.gauss(-0.8 + sex_effect, 0.7)
        usual_duration = random.gauss(120, 12)
        for _ in range(random.randint(20, 60)):
            word = random.choice(list(word_effects))
            word_class = "verb" if word in ING_VERBS else "noun"
            following = random.choice(["consonant", "pause", "velar", "vowel"])
            style = random.choice(["careful", "casual"])

            log_odds = habit + word_effects[word]
            if word_class == "verb":
                log_odds += IN_FOR_VERBS
            log_odds += IN_BEFORE.get(following, 0)
            ending = "in" if _draw_event(random, log_odds) else "ing"

            mean_duration = usual_duration
            if following == "pause":
                mean_duration += MILLISECONDS_ADDED_BEFORE_A_PAUSE
            duration = round(random.gauss(mean_duration, 20))
            rows.append((speaker, sex, word, word_class, following, style, ending, duration))
    columns = ("Speaker", "Sex", "Word", "Class", "Following", "Style", "Ending", "Duration")
    write_table(folder / "ing.csv", columns, rows)


def write_acts(folder: Path) -> None:
    """Write `acts.csv`, in which most utterances are labelled with a dialogue act.

    An act depends on the words, on the utterance before and, for "right", on the speaker's age.
    """
    random = Random(0)
    people = _draw_people(random)
    median_age = median(person.age for person in people)
    rows = []
    for number, partners in enumerate(_draw_partners(random, people, n_rounds=2), start=1):
        name = f"madeup{number:02}"
        act = "answer"
        for turn in range(30):
            speaker = partners[turn % 2]
            act, text = _draw_act(random, previous_act=act, is_younger=speaker.age <= median_age)
            label = act if turn < N_CODED_TURNS else ""
            rows.append((name, speaker.id, speaker.age, speaker.gender, text, label))
    columns = ("conversation", "speaker", "age", "gender", "text", "act")
    write_table(folder / "acts.csv", columns, rows)


def _draw_act(random: Random, previous_act: str, is_younger: bool) -> tuple[str, str]:
    """Draw the dialogue act that follows another, and return it with its text."""
    clause = " ".join(_draw_english_phrases(random, n_phrases=2))
    weights = {("statement", f"{clause}."): 3.0, ("question", f"{clause}?"): 2.0}
    if previous_act == "question":
        weights = {("answer", "yeah."): 2, ("answer", "no."): 1}
    elif previous_act == "statement":
        agreement_chance = RIGHT_AGREES_IF_YOUNGER if is_younger else RIGHT_AGREES_IF_OLDER
        act_of_right = "agreement" if random.random() < agreement_chance else "backchannel"
        weights |= {
            ("backchannel", "yeah."): 2,
            (act_of_right, "right."): 9,
            ("thanks", "thanks."): 0.15,
            ("apology", "sorry."): 0.15,
        }
    return random.choices(list(weights), list(weights.values()))[0]


def write_elan(folder: Path) -> None:
    """Write the untagged ELAN files in `elan/`, and `people.csv`.

    Younger people mix more, and gender has no effect.
    """
    random = Random(0)
    people = [
        Person(f"P{number:02}", age=random.randint(18, 75), gender=random.choice(GENDERS))
        for number in range(1, 51)
    ]
    (folder / "elan").mkdir(exist_ok=True)
    for number, partners in enumerate(_in_pairs(people), start=1):
        switch_chances = {}
        for person in partners:
            mean = SWITCH_AT_REFERENCE_AGE + SWITCH_FOR_EACH_YEAR * (person.age - REFERENCE_AGE)
            odds = exp(random.gauss(mean, 0.3))
            switch_chances[person.id] = odds / (1 + odds)
        annotations = _draw_annotations(random, switch_chances)
        _write_text(folder / "elan" / f"madeup{number:02}.eaf", _format_eaf(annotations))
    write_table(folder / "people.csv", ("speaker", "age", "gender"), people)


def _draw_annotations(random: Random, switch_chances: Mapping[str, float]) -> list[Annotation]:
    """Draw an ELAN file's utterances, given each speaker's chance of a switch between phrases."""
    annotations = [Annotation(tier="comment", text="Made up by a program.")]
    language = "spa" if random.random() < 0.5 else "eng"
    for _ in range(UTTERANCES_PER_TRANSCRIPT):
        speaker = random.choice(list(switch_chances))
        phrases = []
        for index, slot in enumerate(SLOTS):
            switch_chance = 0.1 if index == 0 else switch_chances[speaker]
            if random.random() < switch_chance:
                language = OTHER_LANGUAGE[language]
            phrases.append(_draw_phrase(random, slot, language))
        if random.random() < 0.03:
            phrases.append("[laughs]")
        annotations.append(Annotation(tier=speaker, text=" ".join(phrases)))
    return annotations


def _format_eaf(annotations: Sequence[Annotation]) -> str:
    """Return the XML of an ELAN file in which the annotations follow one another in time."""
    time_slots = [
        f'<TIME_SLOT TIME_SLOT_ID="t{index}" TIME_VALUE="{ANNOTATION_MILLISECONDS * index}"/>'
        for index in range(len(annotations) + 1)
    ]
    lines = []
    for tier in dict.fromkeys(annotation.tier for annotation in annotations):
        lines.append(f'<TIER LINGUISTIC_TYPE_REF="text" TIER_ID="{tier}">')
        for index, annotation in enumerate(annotations):
            if annotation.tier == tier:
                lines.append(
                    f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{index}" '
                    f'TIME_SLOT_REF1="t{index}" TIME_SLOT_REF2="t{index + 1}">'
                    f"<ANNOTATION_VALUE>{annotation.text}</ANNOTATION_VALUE>"
                    "</ALIGNABLE_ANNOTATION></ANNOTATION>"
                )
        lines.append("</TIER>")
    return EAF_TEMPLATE.format(time_slots="\n".join(time_slots), tiers="\n".join(lines))


def write_encoder(folder: Path, extra_tokens: Iterable[str] = ()) -> None:
    """Write a two-layer BERT's config and a vocabulary of the sample's words, but no weights."""
    phrase_words = re.findall(r"\w+", " ".join(SLOTS).lower())
    tokens = {*phrase_words, *PROMPT_WORDS.split(), *extra_tokens}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(tokens)]
    config = {
        "model_type": "bert",
        "vocab_size": len(vocabulary),
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": 256,
    }
    tokenizer = {"tokenizer_class": "BertTokenizer", "do_lower_case": True, "strip_accents": False}
    folder.mkdir(exist_ok=True)
    _write_text(folder / "vocab.txt", "\n".join(vocabulary))
    _write_text(folder / "config.json", json.dumps(config, indent=2))
    _write_text(folder / "tokenizer_config.json", json.dumps(tokenizer, indent=2))


def _draw_people(random: Random) -> list[Person]:
    """Draw 60 people's ages. Half of them are women."""
    return [
        Person(f"P{number:02}", age=random.randint(18, 75), gender=GENDERS[number % 2])
        for number in range(1, 61)
    ]


def _draw_partners(
    random: Random, people: Sequence[Person], n_rounds: int
) -> list[tuple[Person, Person]]:
    """Draw the two speakers of each conversation. Everyone is paired once in each round."""
    partners = []
    for _ in range(n_rounds):
        partners += _in_pairs(random.sample(people, len(people)))
    return partners


def _in_pairs(people: Sequence[Person]) -> list[tuple[Person, Person]]:
    """Pair the first person with the second, the third with the fourth, and so on."""
    return list(zip(people[::2], people[1::2], strict=True))


def _draw_phrase(random: Random, slot: str, language: str) -> str:
    """Draw one of a slot's phrases, in English (`eng`) or in Spanish (`spa`)."""
    english, spanish = random.choice(slot.split(", ")).split("/")
    return spanish if language == "spa" else english


def _draw_english_phrases(random: Random, n_phrases: int) -> list[str]:
    """Draw an English phrase for each of the first few slots."""
    return [_draw_phrase(random, slot, "eng") for slot in SLOTS[:n_phrases]]


def _draw_event(random: Random, log_odds: float) -> bool:
    """Draw whether an event with these log odds happens."""
    return random.random() < 1 / (1 + exp(-log_odds))


def _write_text(path: Path, text: str) -> None:
    """Write a text and a final newline, as the same bytes on every system."""
    path.write_text(text + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write_sample(Path(__file__).parents[1] / "sociolect" / "corpora" / "sample")
