"""Write the bundled sample: made-up conversations, speakers and replies, and a tiny encoder.

Run `python scripts/make_sample.py` after changing this file. A test checks that the two agree.
"""

import json
import re
from collections.abc import Iterable
from math import exp
from pathlib import Path
from random import Random
from statistics import median
from string import ascii_lowercase, digits, punctuation

from sociolect.corpora.tables import write_table

CONVERSATIONS, UTTERANCES = 30, 40
NAMES = {"eng": "English", "spa": "Spanish"}

# The chance of switching between two parts of an utterance: (into, out of) the preferred language.
HABITS = {"never": (0.0, 0.0), "sometimes": (0.8, 0.05), "often": (0.9, 0.7)}

# An utterance takes one entry from each part, as English/Spanish.
PARTS = (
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


# The word planted in replies, by (speaker's gender, listener's). The choice is arbitrary.
STYLE_WORDS = {
    ("female", "female"): "anyway",
    ("female", "male"): "honestly",
    ("male", "female"): "indeed",
    ("male", "male"): "meanwhile",
}
STYLE_RATE = 0.15

# The log odds of a switch between two parts of an utterance in the ELAN files.
AT_45, FOR_EACH_YEAR = -1.2, -0.04

# The log odds of "um" against "uh". The last is for each unit of the partner's own log odds.
UM_FOR_MEN, UM_FOR_EACH_YEAR, UM_AT_THE_START, UM_MATCHING = -1.6, -0.03, 0.8, 0.5
# The log odds of "in" against "ing", and the milliseconds by which a pause lengthens the ending.
IN_FOR_MEN, IN_FOR_VERBS, IN_BEFORE = 0.9, 1.4, {"consonant": 0.6, "velar": -1.2}
LONGER_BEFORE_A_PAUSE = 30
ING_VERBS = [f"{stem}ing" for stem in ("go", "do", "talk", "look", "work", "try", "say", "walk")]
ING_NOUNS = [f"{stem}ing" for stem in ("morn", "even", "ceil", "wedd", "pudd", "build", "meet")]
# The chance that "right" agrees, and doesn't only listen: for the older half, and the younger.
RIGHT_AGREES, CODED_TURNS = (0.05, 0.95), 26
EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2026-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds"/>
<TIME_ORDER>
{slots}
</TIME_ORDER>
{tiers}
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="text" TIME_ALIGNABLE="true"/>
</ANNOTATION_DOCUMENT>"""


def utterance(random: Random, language: str, prefers: str, habit: str) -> tuple[str, str]:
    """A main tier that goes on in `language`, and the language that it ends in."""
    opening = language
    tokens = ["[- spa]"] if opening == "spa" else []
    if random.random() < 0.1:
        tokens.append(random.choice(["okay@s:eng&spa", "&=laugh", "xxx", "(.)"]))
    for index, part in enumerate(PARTS):
        if index and random.random() < HABITS[habit][language == prefers]:
            language = "spa" if language == "eng" else "eng"
        words = random.choice(part.split(", ")).split("/")[language == "spa"].split()
        tokens += [word if language == opening else f"{word}@s:{language}" for word in words]
    return " ".join([*tokens, "."]), language


def write_conversations(folder: Path) -> None:
    """Write `chat/` and `speakers.csv`. Age and gender have no effect on anything."""
    random = Random(0)
    rows = []
    (folder / "chat").mkdir(parents=True, exist_ok=True)
    for number in range(1, CONVERSATIONS + 1):
        name = f"madeup{number:02}"
        speakers = {
            code: (random.choice(list(NAMES)), random.choice(list(HABITS)))
            for code in ("SP1", "SP2")
        }
        lines = ["@UTF8", "@Begin", "@Languages:\teng, spa", "@Participants:\tSP1 Adult, SP2 Adult"]
        for code, (prefers, habit) in speakers.items():
            age, gender = random.randint(18, 80), random.choice(["female", "male"])
            lines.append(f"@ID:\teng, spa|madeup|{code}|{age};|{gender}|||Adult|||")
            rows.append((name, code, NAMES[prefers], habit))
        lines.append("@Comment:\tMade up by a program. No real person said any of this.")
        language = random.choice(list(NAMES))
        for _ in range(UTTERANCES):
            code = random.choice(list(speakers))
            tier, language = utterance(random, language, *speakers[code])
            lines.append(f"*{code}:\t{tier}")
        _write(folder / "chat" / f"{name}.cha", "\n".join([*lines, "@End"]))
    write_table(folder / "speakers.csv", ("conversation", "speaker", "prefers", "switches"), rows)


def write_replies(folder: Path) -> None:
    """Write `replies.csv`. Only the planted word depends on who speaks to whom."""
    random = Random(0)
    people = [(f"P{number:02}", ("female", "male")[number % 2]) for number in range(1, 61)]
    english = [[entry.split("/")[0] for entry in part.split(", ")] for part in PARTS]
    rows = []
    for number in range(1, 241):
        two = random.sample(people, 2)
        for turn in range(21):
            (speaker, gender), (_, listeners_gender) = two[turn % 2], two[1 - turn % 2]
            words = [random.choice(part) for part in english[: random.choice([2, 3])]]
            if random.random() < STYLE_RATE:
                words.insert(0, STYLE_WORDS[gender, listeners_gender])
            rows.append((f"madeup{number:03}", speaker, gender, " ".join(words)))
    write_table(folder / "replies.csv", ("conversation", "speaker", "gender", "text"), rows)


def write_fillers(folder: Path) -> None:
    """Write `fillers.csv`. People match their partner's habit, and ignore who she is."""
    random = Random(0)
    people = {f"P{n:02}": (random.randint(18, 75), ("female", "male")[n % 2]) for n in range(1, 61)}
    habits = {
        person: random.gauss(
            0.6 + UM_FOR_MEN * (gender == "male") + UM_FOR_EACH_YEAR * (age - 45), 0.8
        )
        for person, (age, gender) in people.items()
    }
    english = [[entry.split("/")[0] for entry in part.split(", ")] for part in PARTS[:2]]
    order = [person for _ in range(5) for person in random.sample(list(people), len(people))]
    rows = []
    for number, two in enumerate(zip(order[::2], order[1::2], strict=True), start=1):
        for turn in range(24):
            speaker, partner = two[turn % 2], two[1 - turn % 2]
            words, place = list(map(random.choice, english)), random.randrange(2)
            odds = habits[speaker] + UM_MATCHING * habits[partner] + UM_AT_THE_START * (place == 0)
            words.insert(place, "um" if random.random() < 1 / (1 + exp(-odds)) else "uh")
            rows.append((f"madeup{number:03}", speaker, *people[speaker], " ".join(words)))
    write_table(folder / "fillers.csv", ("conversation", "speaker", "age", "gender", "text"), rows)


def write_ing(folder: Path) -> None:
    """Write `ing.csv`, a token table. Style has no effect, and nor have a pause against a vowel."""
    random = Random(0)
    word_effects = {word: random.gauss(0, 0.4) for word in ING_VERBS + ING_NOUNS}
    rows = []
    for number in range(1, 41):
        sex = "FM"[number % 2]
        habit = random.gauss(-0.8 + IN_FOR_MEN * (sex == "M"), 0.7)
        usual_duration = random.gauss(120, 12)
        for _ in range(random.randint(20, 60)):
            word = random.choice(list(word_effects))
            word_class = "verb" if word in ING_VERBS else "noun"
            following = random.choice(["consonant", "pause", "velar", "vowel"])
            style = random.choice(["careful", "casual"])
            odds = habit + word_effects[word] + IN_FOR_VERBS * (word_class == "verb")
            odds += IN_BEFORE.get(following, 0)
            ending = "in" if random.random() < 1 / (1 + exp(-odds)) else "ing"
            duration = random.gauss(
                usual_duration + LONGER_BEFORE_A_PAUSE * (following == "pause"), 20
            )
            rows.append(
                (f"P{number:02}", sex, word, word_class, following, style, ending, round(duration))
            )
    columns = ("Speaker", "Sex", "Word", "Class", "Following", "Style", "Ending", "Duration")
    write_table(folder / "ing.csv", columns, rows)


def write_acts(folder: Path) -> None:
    """Write `acts.csv`. An act follows the words, the utterance before, and in one case age."""
    random = Random(0)
    people = {f"P{n:02}": (random.randint(18, 75), ("female", "male")[n % 2]) for n in range(1, 61)}
    english = [[entry.split("/")[0] for entry in part.split(", ")] for part in PARTS[:2]]
    middle = median(age for age, _ in people.values())
    order = [person for _ in range(2) for person in random.sample(list(people), len(people))]
    rows = []
    for number, two in enumerate(zip(order[::2], order[1::2], strict=True), start=1):
        act = "answer"
        for turn in range(30):
            speaker, clause = two[turn % 2], " ".join(map(random.choice, english))
            ways = {("statement", f"{clause}."): 3.0, ("question", f"{clause}?"): 2.0}
            if act == "question":
                ways = {("answer", "yeah."): 2, ("answer", "no."): 1}
            elif act == "statement":
                agrees = random.random() < RIGHT_AGREES[people[speaker][0] <= middle]
                ways |= {
                    ("backchannel", "yeah."): 2,
                    ("agreement" if agrees else "backchannel", "right."): 9,
                }
                ways |= {("thanks", "thanks."): 0.15, ("apology", "sorry."): 0.15}
            ((act, text),) = random.choices(list(ways), list(ways.values()))
            coded = act if turn < CODED_TURNS else ""
            rows.append((f"madeup{number:02}", speaker, *people[speaker], text, coded))
    columns = ("conversation", "speaker", "age", "gender", "text", "act")
    write_table(folder / "acts.csv", columns, rows)


def write_elan(folder: Path) -> None:
    """Write untagged talk in `elan/`, and `people.csv`. The young mix more, of either gender."""
    random = Random(0)
    people = [
        (f"P{number:02}", random.randint(18, 75), random.choice(["female", "male"]))
        for number in range(1, 51)
    ]
    (folder / "elan").mkdir(exist_ok=True)
    for number, two in enumerate(zip(people[::2], people[1::2], strict=True), start=1):
        odds = {
            person: exp(random.gauss(AT_45 + FOR_EACH_YEAR * (age - 45), 0.3))
            for person, age, _ in two
        }
        said, spanish = [("comment", "Made up by a program.")], random.random() < 0.5
        for _ in range(UTTERANCES):
            person, words = random.choice(list(odds)), []
            for index, part in enumerate(PARTS):
                spanish ^= random.random() < (odds[person] / (1 + odds[person]) if index else 0.1)
                words.append(random.choice(part.split(", ")).split("/")[spanish])
            said.append((person, " ".join(words) + " [laughs]" * (random.random() < 0.03)))
        _write(folder / "elan" / f"madeup{number:02}.eaf", _as_eaf(said))
    write_table(folder / "people.csv", ("speaker", "age", "gender"), people)


def _as_eaf(said: list[tuple[str, str]]) -> str:
    """An ELAN file of some (tier, text) annotations, each of which lasts two seconds."""
    slots = (
        f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{2000 * n}"/>' for n in range(len(said) + 1)
    )
    tiers = []
    for name in dict.fromkeys(tier for tier, _ in said):
        tiers.append(f'<TIER LINGUISTIC_TYPE_REF="text" TIER_ID="{name}">')
        tiers += [
            f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n}" TIME_SLOT_REF1="t{n}" '
            f'TIME_SLOT_REF2="t{n + 1}"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>'
            "</ALIGNABLE_ANNOTATION></ANNOTATION>"
            for n, (tier, text) in enumerate(said)
            if tier == name
        ]
        tiers.append("</TIER>")
    return EAF.format(slots="\n".join(slots), tiers="\n".join(tiers))


def write_encoder(folder: Path, more: Iterable[str] = ()) -> None:
    """Write the vocabulary, with any `more`, and the shape of a two-layer BERT without weights."""
    words = {*re.findall(r"\w+", " ".join(PARTS).lower()), *PROMPT_WORDS.split(), *more}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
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
    _write(folder / "vocab.txt", "\n".join(vocabulary))
    _write(folder / "config.json", json.dumps(config, indent=2))
    _write(folder / "tokenizer_config.json", json.dumps(tokenizer, indent=2))


def write_sample(folder: Path) -> None:
    """Write every generated file of the sample."""
    write_conversations(folder)
    write_replies(folder)
    write_fillers(folder)
    write_ing(folder)
    write_elan(folder)
    write_acts(folder)
    write_encoder(folder / "encoder")
    letters = ascii_lowercase + digits
    pieces = [*letters, *(f"##{letter}" for letter in letters), *punctuation]
    write_encoder(folder / "speller", [*pieces, "yeah", "no", "right", "um", "uh", "has"])


def _write(path: Path, text: str) -> None:
    path.write_text(text + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write_sample(Path(__file__).parents[1] / "sociolect" / "corpora" / "sample")
