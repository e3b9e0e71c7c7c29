"""The measures of mixing and the concordance, against literal versions and published counts."""

from collections import Counter
from dataclasses import replace
from itertools import groupby, pairwise
from math import log2, nan
from statistics import mean, pstdev

import pandas as pd
import pytest
from hypothesis import given, settings

from sociolect import Corpus, SociolectError, Speaker, describe, read_corpus, tag
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.languages import switch_labels
from sociolect.corpora.word_table import build_role_attributes
from sociolect.mixing.concordance import list_switches
from sociolect.mixing.measures import MixingMeasures
from sociolect.mixing.tagged_words import SWITCH_KINDS, TaggedWordTable
from sociolect.mixing.utterances import UtteranceTable
from tests.builders import LANGUAGES, conversation, lines
from tests.transcripts import dependent, eaf


def corpus_of(*talks):
    return Corpus({talk.id: talk for talk in talks}, Counter())


def literal(talks, who=None):
    """The measures of everyone's talk, or of one speaker's, word by word."""
    steps, spans, tags, cmi, mixed = [], [], [], [], 0
    for talk in talks:
        clear = [(t, u) for u in talk.utterances for t in u.languages if t in LANGUAGES]
        for (a, one), (b, other) in pairwise(clear):
            kind = "inside" if one is other else "own" if one.speaker == other.speaker else "across"
            if who is None or one.speaker == other.speaker == who:
                steps.append((a, b, kind))
        own = [(t, u) for t, u in clear if who in (None, u.speaker)]
        tags += [t for t, _ in own]
        spans += [len(list(run)) for _, run in groupby(t for t, _ in own)]
        for _, said in groupby(own, lambda word: word[1].number):
            counts = Counter(t for t, _ in said)
            cmi.append(100 * (1 - max(counts.values()) / counts.total()))
            mixed += len(counts) > 1
    shares = [count / len(tags) for count in Counter(tags).values()]
    changes, squares = [step for step in steps if step[0] != step[1]], sum(p * p for p in shares)
    stretches = sum(
        any(t in LANGUAGES for u in k.utterances if who in (None, u.speaker) for t in u.languages)
        for k in talks
    )
    return {
        **{kind: sum(step[2] == kind for step in changes) for kind in ("inside", "own")},
        "switches": len(changes),
        "eng_to_spa": sum(step[0] == "eng" for step in changes),
        "mixed_utterances": mixed,
        "m_index": (1 - squares) / squares if tags else nan,
        "entropy": -sum(p * log2(p) for p in shares) if tags else nan,
        "i_index": len(changes) / len(steps) if steps else nan,
        "cmi": mean(cmi) if cmi else nan,
        "burstiness": (pstdev(spans) - mean(spans)) / (pstdev(spans) + mean(spans))
        if len(spans) > stretches
        else nan,
    }


@settings(max_examples=30)
@given(lines, lines)
def test_every_measure_equals_its_definition(one, other):
    talks = [conversation(*one, id="one"), conversation(*other, id="other")]
    talks = [replace(t, speakers={c: Speaker(c, shared=True) for c in t.speakers}) for t in talks]
    talk = TaggedWordTable(talks, LANGUAGES)
    known = build_role_attributes(talk, ())
    mixing = MixingMeasures(talk, known)
    pairs = [(mixing.corpus().iloc[0], literal(talks))]
    pairs += [(row, literal([talks[n]])) for n, row in mixing.conversations().iterrows()]
    pairs += [(row, literal(talks, row["speaker"])) for _, row in mixing.speakers().iterrows()]
    for row, expected in pairs:
        assert row[list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)
    labels = [sum(switch_labels(one, LANGUAGES)) for one in talks]
    assert (
        len(list_switches(talk, known, Annotations(talk, Counter())))
        == sum(labels)
        == pairs[0][0]["switches"]
    )


TALK = conversation(
    "A: we saw el/s perro/s",
    "A: ok/? then we left",
    "B: sí/s",
    "B: y/s luego/s what",
    "A: Ana/?",
    "A: we ate",
)


def test_the_concordance_and_its_filters():
    description = describe(TALK)
    columns = ["utterance", "position", "kind", "direction", "left", "right", "span"]
    assert description.switches[columns].to_numpy().tolist() == [
        [1, 3, "inside", "eng>spa", "we saw", "el perro", 2],
        [2, 2, "own", "spa>eng", "we saw el perro / ok", "then we left", 3],
        [3, 1, "across", "eng>spa", "ok then we left /", "sí", 3],
        [4, 3, "inside", "spa>eng", "y luego", "what", 3],
    ]
    assert description.switches["span_in_utterance"].tolist() == [2, 3, 1, 1]
    for wanted, utterances in (
        ({"word": "SÍ"}, [3]),
        ({"word": ["saw", "what"]}, [1, 4]),
        ({"word": "absent"}, []),
        ({"speaker": "b", "kind": "Inside"}, [4]),
        ({"speaker": "talk/A", "direction": "Spanish to English"}, [2]),
        ({"direction": "eng-spa"}, [1, 3]),
    ):
        assert description.concordance(**wanted)["utterance"].tolist() == utterances
    with pytest.raises(SociolectError, match=r'no kind is "within"\. There are: inside'):
        description.concordance(kind="within")


def test_a_monolingual_does_not_switch_when_her_partner_does():
    description = describe(conversation("A: one two", "B: uno/s dos/s", "A: three four", "B: sí/s"))
    assert description.corpus.loc[0, "across"] == 3
    assert description.speakers[["switches", "i_index", "m_index"]].eq(0).all(axis=None)


def test_the_rows_look_back_one_utterance_or_to_what_they_answer():
    def rows(talk):
        whole = TaggedWordTable([talk], LANGUAGES)
        return UtteranceTable(whole, build_role_attributes(whole, ())).table.set_index("utterance")

    table = rows(TALK)
    assert table[["mixed", "shared", "own_mixed", "own_shared", "heard_mixed"]].T.to_dict(
        "list"
    ) == {
        1: [1, 0, 0, 0, 0],
        2: [0, 1, 1, 0, 0],
        4: [1, 0, 0, 0, 0],
        6: [0, 0, 0, 1, 0],
    }
    assert table["language"].tolist() == ["eng", "eng", "spa", "eng"]
    assert table["last_in_spa"].tolist() == [pd.NA, 0, 1, 0]
    assert table["partner"].tolist() == ["talk/B", "talk/B", "talk/A", "talk/B"]

    thread = conversation("A: no/s sé/s really", "B: me too", "C: nor me")
    said = [replace(one, reply_to=int(one.number > 1)) for one in thread.utterances]
    last = rows(replace(thread, utterances=tuple(said))).loc[3]
    assert (last["partner"], last["heard_mixed"], last["partner_in_spa"]) == ("talk/A", 1, 1)


def words(*tagged, **columns):
    """A table of words, from utterances such as "A eng eng spa"."""
    rows = [
        {"conversation": "c", "utterance": n, "speaker": who, "word": "w", "language": language}
        | {name: values[who] for name, values in columns.items()}
        for n, (who, *languages) in enumerate(map(str.split, tagged), 1)
        for language in languages
    ]
    return pd.DataFrame(rows)


def test_a_third_language_counts_and_a_tag_for_names_does_not():
    table = words("A eng English spa ne", "B fra FRA es ne")
    description = describe(table)
    assert set(description.languages) == {"eng", "spa", "fra"}
    whole = description.corpus.iloc[0]
    assert (whole["switches"], whole["m_index"], whole["fra_to_spa"]) == (3, pytest.approx(1), 1)
    assert describe(table, languages=["eng", "spa"]).corpus.loc[0, "switches"] == 1
    with pytest.raises(SociolectError, match='no word is tagged "cym"'):
        describe(table, languages=["eng", "cym"])


def test_no_switch_is_counted_over_untagged_talk():
    description = describe(words("A eng eng", "B _ _", "A spa spa"))
    assert description.switches.empty and "1 of 3 utterances have no language tags" in str(
        description.warnings
    )


def test_groups_pool_their_speakers_and_attributes_keep_clear_of_our_columns():
    facts = {
        "switches": {"A": "Often", "B": "often", "C": "never", "D": "often"},
        "mixed": {"A": 1, "B": 2, "C": 2, "D": 1},
    }
    description = describe(words("A eng spa", "B eng spa eng", "C spa spa", "D spa spa", **facts))
    groups = description.groups.set_index(["attribute", "group"])[["speakers", "inside", "i_index"]]
    assert groups.loc["switches"].to_numpy().tolist() == [[3, 3, 0.75]]
    assert description.speakers["switches"].tolist() == [1, 2, 0, 0]
    assert description.speakers["attribute_switches"].nunique() == 2
    assert description.utterances[["mixed", "attribute_mixed"]].iloc[2].tolist() == [0, "2"]


def test_translations_and_glosses_come_from_every_source_that_has_them(chat, tmp_path):
    def renderings(source):
        first = describe(source).switches.iloc[0]
        return first["translation"], first["gloss"]

    expected = ("I saw the dog", "see.1S the dog")
    transcript = chat(
        "*AAA:\tvi@s:spa the dog .", "%gls:\tsee.1S the\n\tdog", "%eng:\tI saw the dog"
    )
    assert renderings(transcript) == renderings(read_corpus(transcript)) == expected

    parts = zip(["vi", "the", "dog"], ["es", "en", "en"], expected[1].split(), strict=True)
    rows = [
        f"{n}\t{w}" + "\t_" * 7 + f"\tLang={t}|Gloss={g}" for n, (w, t, g) in enumerate(parts, 1)
    ]
    (treebank := tmp_path / "t.conllu").write_text("\n".join(["# text_en = I saw the dog", *rows]))
    assert renderings(treebank) == expected

    document = eaf({"A": [(0, 2, "quiero comprar the house")], "B": [(2, 3, "of course")]})
    for name, text in zip(("translation@A", "gloss@A"), expected, strict=True):
        document = dependent(
            document, name, "A", [(f"r{len(name)}", "a0", text), (f"r9{len(name)}", "a2", "stray")]
        )
    (tiers := tmp_path / "t.eaf").write_text(document)
    assert sum(n for why, n in read_corpus(tiers).skipped.items() if "beside no" in why) == 2
    table = tag(tiers, ["eng", "spa"]).save(tmp_path / "tags.csv")
    assert renderings(table) == expected and "A model gave" in describe(table).warnings[0]
    again = read_corpus(read_corpus(tiers).to_pandas()).conversations["t"].utterances
    assert [said.translation for said in again] == [expected[0], ""]


# The stretches, lone and longer by their place, and the returns to the host are a prototype's.
BANGOR = {
    "miami": (
        [3951, 2556, 3691, 806, 2844, 1931],
        [0.8404, 0.0427],
        [616, 546, 611, 441, 328, 535],
        {"pero": 105, "so": 45, "like": 42},
        1.19,
    ),
    "siarad": (
        [11661, 2799, 3043, 132, 7310, 5264],
        [0.0895, 0.0452],
        [964, 3376, 1908, 210, 714, 399],
        {"because": 449, "really": 423, "anyway": 203},
        1.04,
    ),
}


@pytest.mark.parametrize("name", BANGOR)
@pytest.mark.long
def test_the_bangor_corpora(data, name):
    counts, indices, places, lone, heard = BANGOR[name]
    description = describe(data(f"{name}/chat"), data(f"{name}/speakers.csv"))
    whole, stretches = description.corpus.iloc[0], description.stretches
    assert whole[[*SWITCH_KINDS, "mixed_utterances", "returns"]].tolist() == counts
    assert whole[["m_index", "i_index"]].tolist() == pytest.approx(indices, abs=5e-5)
    assert stretches.groupby([stretches["length"] > 1, "place"]).size().tolist() == places
    assert dict(description.insertions[["word", "uses"]][:3].to_numpy()) == lone
    assert (
        description.triggers.query("q < 0.05 and word in @lone").empty
        and description.warnings == []
    )
    assert description.mixing_model.term("heard_mixed").odds_ratio == pytest.approx(
        heard, abs=0.005
    )
    assert "People follow their partner's language" in " ".join(description.findings)
