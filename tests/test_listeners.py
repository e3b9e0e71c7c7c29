import numpy as np
import pytest

from sociolect.style.listeners import listener_test, shuffle_within
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings
from tests.builders import table


def made_up(folder, seed, effect=0.0, people=40):
    """Replies made of the conversation's topic and the speaker's habit, and little else.

    With 40 people, each prefers listeners of one gender, and has the habit of those who share that
    preference. With more, each has only one conversation.
    """
    random, rows = np.random.default_rng(seed), []
    for talk in range(160):
        if people > 40:
            two = [2 * (2 * talk + side) + random.integers(2) for side in (0, 1)]
        else:
            two = [first := random.integers(people)]
            liked = np.where(np.arange(people) % 2 == first // 2 % 2, 4.0, 1.0)
            liked[first] = 0
            two.append(random.choice(people, p=liked / liked.sum()))
        topic = random.integers(300)
        for turn in range(17):
            speaker, listener = two[turn % 2], two[1 - turn % 2]
            words = [f"topic{topic}", f"own{speaker}", f"w{random.integers(20)}"]
            words += [f"shared{speaker // 2 % 2}"] * (people == 40)
            words += [f"to{listener % 2}"] * (random.random() < effect)
            row = (talk, speaker, "fm"[speaker % 2], " ".join(words))
            rows.append(dict(zip(("conversation", "speaker", "gender", "text"), row, strict=True)))
    return Replies(PairSettings(table(folder, rows), seed=seed, pool=5))


@pytest.mark.parametrize("people", [40, 320])
def test_a_planted_effect_is_found(tmp_path, people):
    assert listener_test(made_up(tmp_path, 0, effect=0.4, people=people), 199)["p"] <= 0.02


@pytest.mark.parametrize("people", [40, 320])
@pytest.mark.slow
def test_topics_and_habits_alone_fire_at_the_nominal_rate(tmp_path, people):
    results = [listener_test(made_up(tmp_path, seed, people=people), 39) for seed in range(30)]
    p = np.array([each["p"] for result in results for each in result["speakers"].values()])
    # Of 60 uniform values, up to 8 are under 0.05 and 20 to 40 under a half, 99 times in 100.
    assert (p <= 0.05).sum() <= 8
    assert 20 <= (p <= 0.5).sum() <= 40


def test_too_few_speakers_are_reported_and_not_tested(tmp_path, caplog):
    rows = [
        {"conversation": talk, "speaker": code, "gender": code, "text": "hello"}
        for talk in range(20)
        for code in "fmfm"
    ]
    assert listener_test(Replies(PairSettings(table(tmp_path, rows))), 9)["p"] is None
    assert 'to test the listener for "female"' in caplog.text


def test_values_stay_within_their_block():
    block = np.array([2, -1, 2, 0, -1, 2])
    draws = [shuffle_within(np.arange(6), block, np.random.default_rng(n)) for n in range(100)]
    assert all((block[draw] == block).all() for draw in draws)
    assert len(set(map(tuple, draws))) == 3 * 2 * 2
