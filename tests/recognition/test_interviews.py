"""Whole recordings of several people, put together from real utterances."""

import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from auricle import AuricleError, Utterance, read_corpus, score
from auricle.corpus.audio import read_audio, stream_audio
from auricle.corpus.speaker_hint import SpeakerHint
from auricle.recognition.cutting import cut_at_pauses
from auricle.recognition.speech import scan
from auricle.recognition.turns import find_turns
from auricle.scoring.cantonese import writing_style
from auricle.scoring.normalise import spoken_form

RATE = 16_000


@pytest.fixture(scope="module")
def voices(shared):
    """Eight utterances from each of three adults."""
    rows = [u for u in read_corpus(shared / "speech/speechocean762/dev") if u.role == "adult"]
    names = sorted({u.speaker for u in rows})[:3]
    return [[u for u in rows if u.speaker == name][:8] for name in names]


def interview(wav, voices, gains, mixing=None, pauses=(0.1, 1.5)):
    """The recording and its reference. `mixing` says how much of each voice each channel gets."""
    random = np.random.default_rng(0)
    tracks, rows, now = np.zeros((200 * RATE, len(voices))), [], 1.0
    for turn in zip(*voices, strict=True):
        for number, utterance in enumerate(turn):
            sound = read_audio(utterance.audio)
            tracks[round(now * RATE) :][: len(sound), number] = (
                sound / sound.std() * 0.04 * gains[number]
            )
            rows.append(replace(utterance, start=now, end=now + len(sound) / RATE))
            now = rows[-1].end + random.uniform(*pauses)
    samples = tracks[: round((now + 3) * RATE)] @ np.array(mixing or [[1]] * len(voices))
    path = wav("talk.wav", samples + random.normal(0, 2e-4, samples.shape))
    return path, [replace(row, audio=path) for row in rows]


@pytest.mark.parametrize(
    ("gains", "pauses"),
    [([1, 10 ** (-25 / 20)], (0.1, 1.5)), ([1, 1, 1], (-1.5, 0.5))],
    ids=["one 25 dB down", "three who overlap"],
)
def test_speakers_are_found_and_their_words_are_as_good_as_from_given_utterances(
    stock, voices, wav, gains, pauses
):
    path, reference = interview(wav, voices[: len(gains)], gains, pauses=pauses)
    rows = stock.transcribe(path, language="en")
    whole, given = score(reference, rows, stock.transcribe(reference, language="en")).systems
    assert {row.speaker for row in rows} == {f"talk/S{n + 1}" for n in range(len(gains))}
    assert whole.speaker_accuracy > 90
    assert whole.error_rate < given.error_rate + 5  # on some 130 words


def test_a_real_call_in_mono(stock, shared, wav):
    path = wav("call.wav", read_audio(shared / "speech/call/call.wav"))
    reference = read_corpus(shutil.copy(shared / "speech/call/call.cha", path.parent))
    rows = stock.transcribe(path)
    whole, given = score(reference, rows, stock.transcribe(reference)).systems
    assert whole.error_rate < min(15, given.error_rate + 2)
    assert whole.speaker_accuracy > 90
    assert (rows[0].role, rows[-1].role) == ("investigator", "participant")
    assert all(row.role_guessed for row in rows)
    # The call ends with the clatter of hanging up.
    for word in (word for row in rows for word in row.words):
        assert any(u.start - 0.3 < word.start and word.end < u.end + 0.3 for u in reference)
    assert {row.speaker for row in stock.transcribe(path, speakers=1, beam=1)} == {"call/S1"}


@pytest.mark.parametrize("leak", [0, 0.2])
def test_each_channel_is_a_speaker_even_if_it_catches_the_other(stock, voices, wav, leak):
    mixing = [[1, leak / 10], [leak, 0.1]]
    path, reference = interview(wav, voices[:2], [1, 1], mixing)
    rows = stock.transcribe(path, language="en", speakers="channels")
    clean = stock.transcribe(voices[:2], language="en")
    (found,), (given,) = score(reference, rows).systems, score(voices[:2], clean).systems
    assert (rows[0].speaker, rows[-1].speaker) == ("talk/S1", "talk/S2")
    assert found.speaker_accuracy > 98
    assert found.error_rate < given.error_rate + 8


def test_two_channels_that_speak_at_once_are_both_heard(stock, sentences, wav):
    one, other = (
        "i thought the film was too long but the music was very good",
        "please call me back",
    )
    samples = np.zeros((5 * RATE, 2))
    samples[: len(sentences[one]), 0], samples[8000:][: len(sentences[other]), 1] = (
        sentences[one],
        sentences[other],
    )
    samples = np.r_[samples, np.c_[np.zeros(len(sentences[other])), sentences[other]]]
    rows = stock.transcribe(wav("a.wav", samples), language="en", speakers="channels")
    assert [spoken_form(row.text) for row in rows] == [one, other, other]


@pytest.mark.parametrize(("channels", "message"), [(1, "one channel"), (2, "the same voices")])
def test_channels_that_cannot_tell_speakers_apart_are_refused(
    stock, sentences, wav, channels, message
):
    path = wav("a.wav", np.stack([sentences["please call me back"]] * channels, axis=1))
    with pytest.raises(AuricleError, match=message):
        stock.transcribe(path, speakers="channels")


def test_an_rttm_file_names_the_speakers(stock, voices, wav, write):
    path, reference = interview(wav, [voices[0][:4], voices[0][4:]], [1, 1])
    other = shutil.copy(path, path.with_name("other.wav"))
    lines = [
        f"SPEAKER talk 1 {u.start:.2f} {u.end - u.start:.2f} "
        f"<NA> <NA> {('INV', '007')[n % 2]} <NA> <NA>\n"
        for n, u in enumerate(reference)
    ]
    rows = stock.transcribe(path, other, language="en", speakers=write("who.rttm", "".join(lines)))
    assert [(row.speaker, row.role, row.role_guessed) for row in rows] == [
        ("talk/INV", "investigator", False),
        ("talk/007", "participant", True),
    ] * 4
    (problem,) = rows.problems
    assert "other.wav" in str(problem)


def test_what_a_transcript_leaves_out_is_transcribed_under_its_speakers_names(
    stock, voices, wav, write
):
    path, reference = interview(wav, voices[:2], [1, 1])
    head = "@Begin\n@Participants:\tPAR Participant, INV Investigator\n"
    lines = [
        f"*{('INV', 'PAR')[n % 2]}:\t{u.text.lower()} . "
        f"\x15{u.start * 1000:.0f}_{u.end * 1000:.0f}\x15\n"
        for n, u in enumerate(reference[:4])
    ]
    write("talk.cha", head + "".join(lines))
    rows = stock.transcribe(path.parent, language="en")
    assert [row.id for row in rows[:4]] == [f"talk-000{n}" for n in range(1, 5)]
    assert rows[-1].end > reference[-1].start
    assert {(row.speaker, row.role_guessed) for row in rows} == {
        ("talk/INV", False),
        ("talk/PAR", False),
    }
    assert score(reference, rows).systems[0].speaker_accuracy > 90


def test_single_words_five_seconds_apart_are_all_there_at_their_times(stock, shared, wav):
    words = [u for u in read_corpus(shared / "speech/call") if u.text in ("yes", "bye")] * 3
    samples = np.random.default_rng(0).normal(0, 1e-3, 38 * RATE)
    for number, word in enumerate(words):
        sound = read_audio(word.audio, word.start - 0.1, word.end + 0.1)
        samples[(2 + 6 * number) * RATE :][: len(sound)] += sound
    rows = stock.transcribe(wav("a.wav", samples), language="en")
    heard = [spoken_form(row.text).replace("yeah", "yes") for row in rows]
    assert heard == [word.text for word in words]
    starts = [2.1 + 6 * number for number in range(6)]
    assert [row.words[0].start for row in rows] == pytest.approx(starts, abs=0.2)


def test_finding_the_turns_holds_only_a_sliver_of_the_audio(sentences, wav):
    def peak(minutes):
        path = wav(
            f"{minutes}.wav", np.resize(np.concatenate([*sentences.values()]), minutes * 60 * RATE)
        )
        tracemalloc.start()
        ((_, turns),) = find_turns({path: [Utterance("a", path, bare=True)]}, SpeakerHint())
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert turns[-1].end > minutes * 60 - 3
        return most

    peak(1)  # loads the networks
    assert peak(12) - peak(3) < 0.1 * 9 * 60 * RATE * 4


@pytest.mark.parametrize(("speakers", "message"), [(0, "from 1"), ("two", "a number, `channels`")])
def test_a_bad_number_of_speakers_is_named(stock, wav, speakers, message):
    with pytest.raises(AuricleError, match=message):
        stock.transcribe(wav("a.wav"), speakers=speakers)


def test_stock_whisper_keeps_written_cantonese(stock, shared):
    clips = read_corpus(shared / "speech/common-voice-zh-HK")[:30]
    cantonese, chinese = (stock.transcribe(clips, language=code) for code in ("yue", "zh"))
    kept, paraphrased = (writing_style(row.text for row in rows) for rows in (cantonese, chinese))
    assert kept.cantonese_per_100 > kept.standard_per_100
    assert paraphrased.cantonese_per_100 < paraphrased.standard_per_100
    assert kept.simplified_percent < 5
    assert score(clips, cantonese).systems[0].unit == "character"


def test_a_words_weak_last_syllable_is_not_cut_off_as_another_voice(sample):
    rows = [u for u in read_corpus(sample / "train.jsonl") if u.speaker == "s03"][:10]
    cuts = np.ravel(cut_at_pauses(scan(stream_audio(rows[0].audio)))) / 100
    assert not [u.text for u in rows if ((u.start + 0.3 < cuts) & (cuts < u.end - 0.4)).any()]


def test_an_english_turn_in_a_cantonese_interview_stays_english(stock, shared):
    turn = next(u for u in read_corpus(shared / "speech/call") if "lost" in u.text)
    (row,) = stock.transcribe(
        replace(turn, start=turn.start - 0.2, end=turn.end + 0.3), language="yue"
    )
    assert spoken_form(row.text).endswith("my debit card")
