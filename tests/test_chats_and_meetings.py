"""WhatsApp exports in any locale, and meetings as Zoom, Otter, broadcasters and Excel save them."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from openpyxl import Workbook

from sociolect import SociolectError, read_corpus
from sociolect.corpora.workbooks import write_sheet
from tests.builders import said
from tests.transcripts import WRITERS

CASES = Path(__file__).with_name("cases")
ANDROID = "15/03/2024, 15:04 - "
IOS = "[15/03/2024, 15:04:00] "


@pytest.fixture
def read(tmp_path):
    def write_and_read(*lines, name="a.txt"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", "utf-8")
        return read_corpus(tmp_path / name)

    return write_and_read


@pytest.mark.parametrize(
    "stamp",
    [
        "3/15/24, 3:04\u202fPM - ",
        " 15/3/24,  3:04\xa0p.\xa0m. -\xa0",
        "15.03.24, 3:04 nachm. - ",
        "15-03-2024 15:04 - ",
        "15/03/24 15.04 - ",
        "15.3.2024 klo 15.04 - ",
        "15. 3. 2024. 15:04 - ",
        "15.03.24 г., 15:04 - ",  # noqa: RUF001
        "2024-03-15 15:04:00: ",
        "2024. 3. 15. 오후 3:04 - ",
        "[2024年3月15日 午後3:04:00] ",
        "[15:04, 15/03/2024] ",
        "\u200f١٥\u200f/٣\u200f/٢٠٢٤، ٣:٠٤ م - ",  # noqa: RUF001
    ],
)
def test_a_stamp_is_found_by_its_structure(read, stamp):
    corpus = read(f"{stamp}Rosa: see: this", "and 10:30 - that: too", f"{stamp}+1 305 555 0100: ok")
    assert said(corpus) == ["ROSA: see: this and 10:30 - that: too", "+1 305 555 0100: ok"]
    assert set(corpus.to_pandas()["start"]) == {
        datetime(2024, 3, 15, 15, 4, tzinfo=UTC).timestamp()
    }


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (ANDROID + 'Ana changed the subject to "plan: sábado"', None),
        (ANDROID + "Ana hat den Betreff zu „Plan: Samstag“ geändert", None),
        (ANDROID + "Ana: Se eliminó este mensaje.", None),
        (ANDROID + "Ana: Appel vocal manqué", None),
        (ANDROID + "Ana: <Mídia oculta>", None),
        (ANDROID + "Ana: Bo Paz.vcf (archivo adjunto)", None),
        (ANDROID + "Ana: plan.pdf (file attached)\nplan.pdf", None),
        (ANDROID + "Ana: POLL:\nWhen?\nOPTION: now (2 votes)", None),
        (ANDROID + "Ana: location: https://maps.google.com/?q=25.76,-80.19", None),
        (ANDROID + "Ana: Café Luz\nubicación: https://maps.google.com/?q=25.76,-80.19", None),
        (ANDROID + "Ana: aquí https://maps.google.com/?q=25.76,-80.19 ven", "ANA: aquí ven"),
        (ANDROID + "Ana: mira: [link] <This message was edited>", "ANA: mira: [link]"),
        (ANDROID + "Ana: <sigh>", "ANA: <sigh>"),
        (ANDROID + "Ana: see plan.pdf (the new one)", "ANA: see plan.pdf (the new one)"),
        (ANDROID + "Ana de la Paz del coro de Bo: sí", "ANA DE LA PAZ DEL CORO DE BO: sí"),
        (ANDROID + "~\u202fAna «Nita»: sí", "ANA «NITA»: sí"),
        (IOS + "Ana: \u200eKonum: https://maps.google.com/?q=25.76,-80.19", None),
        (IOS + "Ana: \u200eBu mesaj silindi.", None),
        (f"\u200e{IOS}Ana: plan.pdf • \u200e3 pages \u200edocument omitted", None),
        (f"\u200e{IOS}Ana: mira esto \u200eimagen omitida", "ANA: mira esto"),
        (IOS + "Ana: tamam \u200e<Bu mesaj düzenlendi>", "ANA: tamam"),
        (IOS + "\u200e\u202a+1 305\u202c: ok \u200eveo", "+1 305: ok veo"),
    ],
)
def test_only_what_a_person_typed_is_talk(read, message, expected):
    stamp = ANDROID if message.startswith(ANDROID) else IOS
    corpus = read(f"{stamp}Bo: hi", message)
    assert said(corpus)[1:] == ([expected] if expected else [])
    assert corpus.skipped.total() == (0 if expected else 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (ANDROID + "Mesajlar ve aramalar uçtan uca şifrelidir.", "It knows English, Spanish"),
        (ANDROID + "Ana: <Medya dahil edilmedi>", "It knows English, Spanish"),
        (ANDROID + "Ana: IMG-20240315-WA0001.jpg (dosya ekli)", "It knows English, Spanish"),
        ("15/03/2024, 3:04 CH - Ana: hi", "a word that sociolect doesn't know"),
        ("15 Mar 2024, 15:04: Ana: hi", "is a date"),
    ],
)
def test_an_unknown_locale_is_refused(read, line, cause):
    with pytest.raises(SociolectError, match=f"line 1: .*{cause}"):
        read(line, f"{line} and more")


def test_zooms_names_may_have_digits():
    speakers = read_corpus(CASES / "zoom-digits.vtt").to_pandas()["speaker"]
    assert speakers.value_counts().to_dict() == {"ROSA VALE": 3, "1042 LENA": 2, "IVO MARSH": 1}


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["Ana: so", "+1 305 555 0100: hi"], ["ANA: so", "+1 305 555 0100: hi"]),
        (["17: so", "Ana: hi", "17: ok"], ["17: so", "ANA: hi", "17: ok"]),
        (["Ana: so", "3 things: one"], ["ANA: so", "ANA: 3 things: one"]),
        (["&gt;&gt; Ana: so &gt;&gt; yes", "more"], ["ANA: so", "UNKNOWN: yes", "UNKNOWN: more"]),
        ([">>> so\n>> yes"], ["UNKNOWN: so", "UNKNOWN: yes"]),
        (
            ["Ana: so\n- yes", "Ana: and", "- then"],
            ["ANA: so", "UNKNOWN: yes", "ANA: and", "ANA: -then"],
        ),
    ],
)
def test_each_turn_of_a_caption_goes_to_its_speaker(read, cues, expected):
    blocks = (f"{n}\n00:00:0{n},000 --> 00:00:09,000\n{cue}\n" for n, cue in enumerate(cues))
    assert said(read(*blocks, name="a.srt")) == expected


@pytest.mark.parametrize(
    "heading", ["{}  0:0{}", "{} (00:0{}):", "[{}] 00:00:0{}", "0:0{1} {0}", "{} 0:0{}"]
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_name_and_a_time_may_stand_above_the_talk(read, heading, gap):
    corpus = read(
        f"Garden meeting\n{gap}" + heading.format("Rosa Vale", 3),
        f"At 10:30\nwe said: go{gap}",
        heading.format("Speaker 2", 9),
        "Yes.\n\nTranscribed by https://otter.ai",
    )
    assert said(corpus) == ["ROSA VALE: At 10:30 we said go", "SPEAKER 2: Yes"]
    assert list(corpus.to_pandas()["start"]) == [3, 9]


def test_otters_times_are_kept():
    assert list(read_corpus(CASES / "otter.txt").to_pandas()["start"]) == [3, 9, 14]


@pytest.mark.parametrize(
    "lines",
    [
        ["speaker|text", 'Ana|"so, well', "Bo|yes"],
        ["| Speaker | Text |", "|---|:--|", '| Ana | "so, well |', "| Bo | yes |"],
        ['"speaker"|"text"', '"Ana"|"""so, well"', '"Bo"|"yes"'],
    ],
)
def test_a_table_may_have_bars_between_its_cells(read, lines):
    assert said(read(*lines)) == ['ANA: "so, well', "BO: yes"]


def test_excels_escapes_are_undone_and_our_own_text_is_escaped(tmp_path):
    book = Workbook()
    book.active.append(["speaker", "text_x000D_"])
    book.active.append(["Ana_x000D_", "one_x000D_\ntwo_x0009_three _xD83D__xDE00_"])
    book.save(tmp_path / "a.xlsx")
    assert said(read_corpus(tmp_path / "a.xlsx")) == ["ANA: one two three 😀"]
    write_sheet(tmp_path / "b.xlsx", ["speaker", "text"], [["Ana", "a_x0041_b"]], "", ())
    assert said(read_corpus(tmp_path / "b.xlsx")) == ["ANA: a_x0041_b"]


@pytest.mark.parametrize("name", WRITERS)
def test_latched_words_are_two_where_a_transcript_has_jeffersons_marks(read, name):
    for first, second, expected in (
        ("e::h so=what", "=yes", ["ANA: eh so what", "BO: yes"]),
        ("so=what=", "=yes", ["ANA: so what", "BO: yes"]),
        ("casa=mi", "yes", ["ANA: casa=mi", "BO: yes"]),
    ):
        text = WRITERS[name]([("Ana", 0, 1, first), ("Bo", 1, 2, second)])
        assert said(read(text, name=name)) == expected
