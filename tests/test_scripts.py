"""Talk in any script is tagged right, or refused for a true reason."""

# ruff: noqa: RUF001

import sys
from pathlib import Path

import pandas as pd
import pytest
import wordfreq

from sociolect import SociolectError, tag
from sociolect.codeswitch.data.lexicon import Lexicon
from sociolect.tagging import scripts
from sociolect.tagging.frequencies import casefold_word, public_frequencies

CASES = Path(__file__).with_name("cases")
ENGLISH = "because the meeting was cancelled"
# Each means about "I don't know why she went home".
TEXTS = {
    "ar": ["لا أعرف لماذا ذهبت إلى البيت", "لَا أَعْرِفُ لِمَاذَا ذَهَبَتْ إِلَى الْبَيْتِ"],
    "bg": ["не знам защо тя си отиде вкъщи"],
    "bn": ["আমি জানি না সে কেন বাড়ি গেল"],
    "ca": ["jo no sé per què ella va anar a casa"],
    "cs": ["nevím proč šla domů"],
    "da": ["jeg ved ikke hvorfor hun gik hjem"],
    "de": ["ich weiß nicht warum sie nach Hause gegangen ist"],
    "el": ["δεν ξέρω γιατί πήγε στο σπίτι της"],
    "es": ["no sé por qué se fue a casa"],
    "fa": ["من نمی دانم چرا او به خانه رفت"],
    "fi": ["en tiedä miksi hän meni kotiin"],
    "fil": ["hindi ko alam kung bakit siya umuwi"],
    "fr": ["je ne sais pas pourquoi elle est rentrée"],
    "he": ["אני לא יודע למה היא הלכה הביתה", "אֲנִי לֹא יוֹדֵעַ לָמָּה הִיא הָלְכָה"],
    "hi": ["मुझे नहीं पता वह घर क्यों गई"],
    "hu": ["nem tudom miért ment haza"],
    "id": ["saya tidak tahu kenapa dia pulang"],
    "is": ["ég veit ekki af hverju hún fór heim"],
    "it": ["non so perché è andata a casa"],
    "ja": ["彼女がなぜ家に帰ったのかわかりません"],
    "ko": ["그녀가 왜 집에 갔는지 모르겠어요"],
    "lt": ["nežinau kodėl ji išėjo namo"],
    "lv": ["es nezinu kāpēc viņa aizgāja mājās"],
    "mk": ["не знам зошто таа си отиде дома"],
    "ms": ["saya tak tahu kenapa dia balik rumah"],
    "nb": ["jeg vet ikke hvorfor hun gikk hjem"],
    "nl": ["ik weet niet waarom ze naar huis ging"],
    "pl": ["nie wiem dlaczego poszła do domu"],
    "pt": ["não sei porque ela foi para casa"],
    "ro": ["nu știu de ce a plecat și ea acasă", "nu ştiu de ce a plecat şi ea acasă"],
    "ru": ["я не знаю почему она пошла домой"],
    "sk": ["neviem prečo išla domov"],
    "sl": ["ne vem zakaj je šla domov"],
    "sr": ["ne znam zašto je otišla kući", "не знам зашто је отишла кући"],
    "sv": ["jag vet inte varför hon gick hem"],
    "ta": ["அவள் ஏன் வீட்டுக்கு போனாள் என்று தெரியாது"],
    "tr": ["Işık neden eve gitti bilmiyorum"],
    "uk": ["я не знаю чому вона пішла додому"],
    "ur": ["مجھے نہیں معلوم وہ گھر کیوں گئی"],
    "vi": ["tôi không biết tại sao cô ấy về nhà"],
    "zh": ["我不知道她为什么回家了", "我不知道她為什麼回家了"],
}
IN_LATIN_LETTERS = {
    "ar": "ana mesh 3aref leh hiya ra7et el beit",
    "bn": "ami jani na se keno bari gelo",
    "el": "den ksero giati pige spiti",
    "fa": "man nemidoonam chera raft khoone",
    "hi": "mujhe nahi pata woh ghar kyun gayi",
    "ru": "ya ne znayu pochemu ona poshla domoy",
    "ta": "ava yen veetuku pona nu theriyala",
    "ur": "mujhe nahi maloom wo ghar kyun gayi",
}


def with_english(text, language, **options):
    talk = pd.DataFrame({"speaker": ["A"], "text": [f"{text} {ENGLISH}"]})
    return tag(talk, [language, "en"], **options).to_pandas("words")


def test_every_language_of_wordfreq_has_a_text():
    assert {*TEXTS, "en", "sh"} - {"sr"} == set(wordfreq.available_languages())


@pytest.mark.slow
@pytest.mark.parametrize("language", TEXTS)
@pytest.mark.long
def test_each_language_is_told_from_english(language):
    for text in TEXTS[language]:
        words = with_english(text, language)
        assert list(words["language"]) == [language] * (len(words) - 5) + ["en"] * 5
        assert len(words) >= 9 and "".join(words["word"][:-5]) == text.replace(" ", "")
    for cached in (public_frequencies, wordfreq.get_frequency_dict, wordfreq.get_frequency_list):
        cached.cache_clear()  # together, the lists would take gigabytes


@pytest.mark.parametrize("language", IN_LATIN_LETTERS)
def test_another_script_is_refused_until_it_is_taught(language):
    text = IN_LATIN_LETTERS[language]
    with pytest.raises(SociolectError, match=f"frequencies of {language} are in .* --learn-from"):
        with_english(text, language)
    words = with_english(text, language, learn_from={language: text.split() * 9})
    assert list(words["language"]) == [language] * len(text.split()) + ["en"] * 5


@pytest.mark.parametrize(
    ("name", "languages", "expected"),
    [
        ("serbian", "srp rus", {"srp": "сутра идемо на посао хвала лепо видимо се"}),
        ("latin-in-chinese", "zho eng", {"eng": "project deadline"}),
        ("japanese", "jpn eng", {"eng": "meeting cancel blue moon"}),
        ("thai", "tha eng", {"eng": "meeting see you", "tha": "พรุ่งนี้ มี ตอนเช้า โอเค ครับ"}),
        (
            "korean",
            "kor eng",
            {"eng": "I was so tired", "eng+kor": "meeting이 cancel됐어요 deadline까지"},
        ),
        ("arabic", "ara eng", {"eng": "okay", "ara+eng": "الـmeeting الgym"}),
    ],
)
def test_each_case_is_tagged_right(name, languages, expected):
    corpus = tag(CASES / f"{name}.txt", languages.split())
    words = corpus.to_pandas("words").groupby("language")["word"].agg(" ".join)
    assert expected.items() <= words.to_dict().items() and len(corpus.warnings) == 1
    assert name != "japanese" or words["jpn"].startswith("明日 の は")


def test_romanised_hindi_is_refused_and_talk_in_one_language_is_not():
    with pytest.raises(SociolectError, match="hin are in Devanagari"):
        tag(CASES / "romanised-hindi.txt", ["hin", "eng"])
    assert set(with_english("", "hi")["language"]) == {"en"}
    korean = pd.DataFrame({"speaker": ["A"], "text": TEXTS["ko"]})
    assert set(tag(korean, ["ko", "en"]).to_pandas("words")["language"]) == {"ko"}


def test_a_missing_extra_is_named(monkeypatch):
    scripts._japanese_segmenter.cache_clear()
    monkeypatch.setitem(sys.modules, "MeCab", None)
    with pytest.raises(SociolectError, match=r"sociolect\[japanese]"):
        tag(CASES / "japanese.txt", ["jpn", "eng"])


@pytest.mark.parametrize(
    ("language", "word"),
    [("ro", "şi"), ("tr", "Işık"), ("sr", "хвала"), ("ar", "كِتَاب"), ("zh", "什麼")],
)
def test_a_word_is_looked_up_as_wordfreq_does_but_by_a_stored_model(language, word):
    share = public_frequencies(language, "small").share(casefold_word(word))
    assert share == pytest.approx(wordfreq.word_frequency(word, language, "small"), rel=0.05)
    new = Lexicon([{}] * 3, {}, languages=[language, "en"])
    stored = new.describe()
    del stored["as_spelt"], stored["format"]  # as release 0.1.0 wrote it
    assert Lexicon.restore(new.describe()).log_frequencies(word)[0] > 2
    assert Lexicon.restore(stored).log_frequencies(word)[0] == 0
