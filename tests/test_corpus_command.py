import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.builders import rows

TALK = ("*BBB:\txxx .", "*AAA:\tmy casa@s . \x151200_3400\x15", "*BBB:\tok@s:eng&spa =yes .")


def test_counts(cli, chat):
    summary = json.loads(cli("corpus", chat(*TALK), "--json").out)
    counts = [summary[key] for key in ("conversations", "utterances", "words", "switch_points")]
    assert counts == [1, 2, 4, 2]
    assert summary["pairs"] == {"male>female": 1}
    assert summary["skipped"]["utterance without a word"] == 1
    assert "2  switches between eng and spa" in cli("corpus", chat(*TALK)).out


def test_word_table_keeps_formulas_as_text(cli, chat, tmp_path):
    cli("corpus", chat(*TALK), "--words", "out/words.csv")
    table = rows(tmp_path / "out/words.csv")
    assert ",".join(table[0]) == (
        "conversation,utterance,position,speaker,word,language,switch,start,end,person,gap"
    )
    assert [",".join(row.values()) for row in table] == [
        "talk,2,1,AAA,my,eng,1,1.2,3.4,talk/AAA,BBB",
        "talk,2,2,AAA,casa,spa,0,1.2,3.4,talk/AAA,BBB",
        "talk,3,1,BBB,ok,eng&spa,1,,,talk/BBB,",
        "talk,3,2,BBB,'=yes,eng,0,,,talk/BBB,",
    ]


def test_any_pair_of_languages(cli, refused, chat):
    path = chat("*AAA:\tja ja oui@s:fra yes@s:eng ja oui@s:fra .", header="@Languages:\tdeu, fra\n")
    assert json.loads(cli("corpus", path, "--json").out)["switch_points"] == 3
    assert '"switch_points": 2' in cli("corpus", path, "--json", "--languages", "DEU", "eng").out
    assert 'no word is tagged "spa"' in refused("corpus", path, "--languages", "deu", "spa")


def test_a_missing_corpus_gives_the_download_command(refused, monkeypatch):
    monkeypatch.delenv("SOCIOLECT_DATA", raising=False)
    assert refused("corpus", "data/miami/chat").endswith("sociolect download miami\n")
    assert "download siarad --to 'my data'" in refused("corpus", "my data/siarad")
    assert "sociolect download miami" in refused("fit", "--config", "configs/codeswitch/quick.yaml")


def test_reading_imports_no_torch():
    program = (
        "import sys; from sociolect.commands import main; main(['corpus', 'sample/chat']);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_the_version_is_the_changelogs_latest(cli, capsys):
    with pytest.raises(SystemExit):
        cli("--version")
    changes = (Path(__file__).parents[1] / "CHANGELOG.md").read_text("utf-8")
    assert capsys.readouterr().out.split() == ["sociolect", changes.split("\n## ")[1].split()[0]]
