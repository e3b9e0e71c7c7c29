"""A made-up bilingual corpus in which effects can be planted."""

from collections import Counter

import numpy as np
from scipy.special import expit

from sociolect import Conversation, Corpus, Speaker, Utterance


def bilinguals(pairs=20, turns=60, age=0.0, heard=0.0, follow=0.0, trigger=0.0, seed=0, **facts):
    """Pairs of people who mix at rates of their own. The keenest say "dude" throughout.

    `age`, `heard` and `follow` are log odds. `trigger` is the share of mixed utterances in which
    "like" stands before the switch; it stands elsewhere as often as any word. Each of `facts`
    makes an attribute from a speaker's number.
    """
    random, talks = np.random.default_rng(seed), {}
    for pair in range(pairs):
        speakers, keenness = {}, {}
        for number in (2 * pair, 2 * pair + 1):
            own = {"age": random.integers(18, 80), "gender": random.choice(["female", "male"])}
            own |= {name: make(number) for name, make in facts.items()}
            code = f"P{number}"
            speakers[code] = Speaker(
                code, {k: str(v) for k, v in own.items() if v is not None}, True
            )
            keenness[code] = random.normal(0, 0.7) + age * (own["age"] - 50)
        utterances, mixed, spanish, last = [], False, False, None
        for number in range(1, turns + 1):
            code = list(speakers)[random.integers(2)]
            answers = last not in (None, code)
            mixed = random.random() < expit(-1 + keenness[code] + heard * (answers and mixed))
            spanish = random.random() < expit(-0.7 + follow * (answers and spanish))
            first, second = ("spa", "eng") if spanish else ("eng", "spa")
            tags = [first] * random.integers(3, 8) + [second if mixed else first] * 2
            common = ["like", *["dude"] * 8 * bool(keenness[code] > 0.3)]
            drawn = random.integers(40, size=len(tags))
            words = [
                common[n] if n < len(common) else f"{t}{n}"
                for n, t in zip(drawn, tags, strict=True)
            ]
            if mixed and random.random() < trigger:
                words[-3] = "like"
            if random.random() < 0.2:
                words, tags = ["ok", *words], ["eng&spa", *tags]
            utterances.append(Utterance(number, code, tuple(words), tuple(tags)))
            last = code
        talks[f"c{pair:02}"] = Conversation(f"c{pair:02}", tuple(utterances), speakers)
    return Corpus(talks, Counter())
