import csv
import io
from dataclasses import replace
from pathlib import Path

import pytest

from auricle import measure
from auricle.corpus.utterance import Utterance, Word
from auricle.scoring.measures import measures_table


def row(speaker, text, *starts, **fields):
    """Each word lasts half a second."""
    words = tuple(Word(w, at, at + 0.5) for w, at in zip(text.split(), starts, strict=True))
    times = words[0].start, words[-1].end
    name = f"{speaker}{starts[0]}"
    return Utterance(name, Path("a.wav"), *times, speaker, text=text, words=words, **fields)


def table(recordings):
    content = measures_table(recordings)
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


INTERVIEW = [
    row("i", "what happens", 0, 0.5, role="investigator"),
    row("p", "the the uh", 4, 4.5, 6, role="participant", role_guessed=True, source="model"),
    row("p", "b- boy", 8.5, 9.1, source="model"),
    row("i", "mhm", 10),
    row("p", "falls", 13, source="model"),
]


def test_the_measures_of_an_interview():
    asking, answering = table({"visit": INTERVIEW})
    assert answering == {
        "recording": "visit",
        "speaker": "p",
        "role": "participant",
        "role_guessed": "yes",
        "utterances": "3",
        "words": "6",
        "characters": "",
        "speaking_seconds": "6.1",
        "speech_rate_wpm": "59.02",
        "articulation_rate_wpm": "116.13",
        "pauses": "2",
        "pause_mean_seconds": "1.5",
        "pause_total_seconds": "3.0",
        "pause_threshold_seconds": "0.25",
        "fillers": "1",
        "fillers_per_100_words": "16.67",
        "repetitions": "1",
        "repetitions_per_100_words": "16.67",
        "fragments": "1",
        "fragments_per_100_words": "16.67",
        "source": "model",
    }
    assert (asking["pauses"], asking["fillers"], asking["source"]) == ("0", "0", "person")


def test_cutting_a_turn_changes_only_the_number_of_utterances():
    (whole,) = measure(row("p", "cat dog cow hen", 0, 5, 5.6, 100))
    (cut,) = measure(row("p", "cat", 0), row("p", "dog cow", 5, 5.6), row("p", "hen", 100))
    assert replace(cut, utterances=1) == whole
    assert (whole.pauses, whole.speaking_seconds) == (1, pytest.approx(6.6))


def test_what_a_transcript_cannot_tell_is_none():
    _, by_rows = measure([replace(each, words=None) for each in INTERVIEW])
    assert by_rows.speaking_seconds == pytest.approx(6.1)
    assert (by_rows.pauses, by_rows.articulation_rate_wpm) == (None, None)
    _, untimed = measure([replace(each, words=None, untimed=True) for each in INTERVIEW])
    assert (untimed.words, untimed.speaking_seconds, untimed.speech_rate_wpm) == (6, None, None)
    (silent,) = measure(Utterance("a", text="[noise]"))
    assert (silent.words, silent.fillers_per_100_words) == (0, None)
    assert table({"noise": []}) == []


def test_a_corpus_is_measured_recording_by_recording():
    first = replace(INTERVIEW[1], audio=Path("cookie/1.wav"))
    second = [replace(each, audio=Path("fluency/1.wav")) for each in INTERVIEW[2::2]]
    found = measure(first, second[0], replace(second[1], source=None))
    assert [(each.recording, each.words, each.source) for each in found] == [
        ("cookie/1", 3, "model"),
        ("fluency/1", 3, "mixed"),
    ]


def test_chinese_has_words_and_characters():
    (found,) = table({"訪問": [Utterance("a", speaker="陳太", text="我我同媽媽去shopping。")]})
    wanted = ("recording", "speaker", "words", "characters", "repetitions")
    assert [found[key] for key in wanted] == ["訪問", "陳太", "6", "6", "1"]


@pytest.mark.parametrize(
    ("names", "guard"),
    [
        (["007", "001-0", "1e5", "=1+1", "＝1+1", " =1", "+1", "-a", "@a", "TRUE", "Mar-1"], "\t"),
        (["NA", "../x", "p017", "Mary", 'a,"b"', "a;=1", "a\n=1"], ""),
    ],
)
def test_names_stay_text(names, guard):
    for name in names:
        recordings = {name: [Utterance("a", speaker=name, role=name, text="yes")]}
        (found,) = table(recordings)
        assert found["recording"] == found["speaker"] == found["role"] == guard + name
        assert measures_table(recordings).split(b"\r\n")[1].startswith(b'"')
