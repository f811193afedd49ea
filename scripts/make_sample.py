"""Make the synthetic speech that ships in the package.

`calibration` is eight unaltered sentences, from which the padding cache is computed. `sample` is
the demo's corpus: the sentences of sample_sentences.txt, said by piper voices that are altered
into slow, unsteady speakers.

Run it in an environment of its own. It needs neither torch nor Auricle, and downloads the voices.

    pip install piper-tts==1.8.0 praat-parselmouth==0.4.7 onnxruntime==1.32.0 \\
        soundfile==0.14.0 scipy==1.17.1 numpy==2.4.6 huggingface-hub
    python scripts/make_sample.py calibration
    python scripts/make_sample.py sample

Every random draw is seeded, but a voice's own noise depends on what it has said before, so a
partly filled cache gives slightly different takes.
"""

import argparse
import hashlib
import json
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import parselmouth
import soundfile
from huggingface_hub import hf_hub_download
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from parselmouth import praat
from piper import PiperConfig, PiperVoice
from scipy import ndimage, signal

Audio = NDArray[np.float64]

PACKAGE = Path(__file__).resolve().parents[1] / "src" / "auricle"
SENTENCES = Path(__file__).with_name("sample_sentences.txt")
RATE = 16_000
SEED = 0

LJSPEECH = "en/en_US/ljspeech/medium/en_US-ljspeech-medium"
JOHN = "en/en_US/john/medium/en_US-john-medium"
CORI = "en/en_GB/cori/high/en_GB-cori-high"

# Voice, signal-to-noise ratio in dB, sentence.
CALIBRATION = [
    (LJSPEECH, 45, "The bus was late again this morning."),
    (JOHN, 32, "Could you leave the parcel with a neighbour if nobody answers the door?"),
    (CORI, 38, "We painted the fence last spring."),
    (LJSPEECH, 28, "I thought the film was too long, but the music was very good."),
    (JOHN, 50, "Yes, that would be fine."),
    (CORI, 30, "How much does a ticket to the coast usually cost?"),
    (LJSPEECH, 36, "Please call me back."),
    (JOHN, 41, "She found her old school books in a box under the stairs."),
]


@dataclass(frozen=True)
class Speaker:
    name: str
    split: str
    labelled: bool
    utterances: int
    voice: str
    pitch: float  # ratio to the voice's own
    formants: float  # likewise


SPEAKERS = [
    Speaker("s01", "train", True, 25, LJSPEECH, pitch=0.82, formants=0.94),
    Speaker("s02", "train", True, 25, JOHN, pitch=1.15, formants=1.02),
    Speaker("s03", "train", True, 25, JOHN, pitch=0.98, formants=0.94),
    Speaker("s04", "train", False, 25, LJSPEECH, pitch=0.95, formants=1.02),
    Speaker("s05", "train", False, 25, JOHN, pitch=1.28, formants=1.06),
    Speaker("s06", "train", False, 25, LJSPEECH, pitch=0.68, formants=0.89),
    Speaker("s07", "train", False, 25, JOHN, pitch=1.05, formants=0.97),
    Speaker("s08", "train", False, 25, LJSPEECH, pitch=0.88, formants=0.97),
    Speaker("s09", "train", False, 25, JOHN, pitch=1.18, formants=0.92),
    Speaker("s10", "dev", True, 20, LJSPEECH, pitch=0.76, formants=0.98),
    Speaker("s11", "dev", True, 20, JOHN, pitch=1.10, formants=0.95),
    Speaker("s12", "test", True, 22, LJSPEECH, pitch=0.90, formants=0.92),
    Speaker("s13", "test", True, 22, JOHN, pitch=1.22, formants=0.99),
    Speaker("s14", "test", True, 22, LJSPEECH, pitch=0.73, formants=0.95),
]


@dataclass(frozen=True)
class Manner:
    """How one speaker sounds, and in what room."""

    slowness: float  # duration, as a ratio to the voice's own
    tremor_hz: float
    pitch_tremor: float  # depth, as a share of the pitch
    loudness_tremor: float  # depth, as a share of the amplitude
    breath_db: float  # relative to the speech, as are reverb and noise
    muffle_hz: float
    reverb_s: float  # time to decay by 60 dB
    reverb_db: float
    noise_db: float

    @classmethod
    def draw(cls, rng: Generator) -> Manner:
        """The ranges are narrow so that what is learnt from one speaker helps with the next."""
        return cls(
            slowness=rng.uniform(1.35, 1.5),
            tremor_hz=rng.uniform(4.5, 6.5),
            pitch_tremor=rng.uniform(0.09, 0.12),
            loudness_tremor=rng.uniform(0.38, 0.48),
            breath_db=rng.uniform(-10, -7),
            muffle_hz=rng.uniform(1400, 1700),
            reverb_s=rng.uniform(0.3, 0.4),
            reverb_db=rng.uniform(-10, -7),
            noise_db=rng.uniform(-26, -22),
        )


@cache
def load_voice(name: str) -> PiperVoice:
    model = hf_hub_download("rhasspy/piper-voices", f"{name}.onnx")
    config = Path(hf_hub_download("rhasspy/piper-voices", f"{name}.onnx.json"))
    # The voices draw noise inside the network, from a seed fixed when the model loads.
    onnxruntime.set_seed(SEED)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return PiperVoice(
        session=onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"]),
        config=PiperConfig.from_dict(json.loads(config.read_text(encoding="utf-8"))),
    )


def speak(voice: str, text: str, cache_dir: Path) -> Audio:
    """Return the unaltered voice saying `text`, synthesising it only the first time."""
    path = cache_dir / f"{hashlib.sha256(f'{voice} {text}'.encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        chunks = list(load_voice(voice).synthesize(text))
        audio = np.concatenate([chunk.audio_float_array for chunk in chunks])
        np.save(path, signal.resample_poly(audio, RATE, chunks[0].sample_rate))
    return np.asarray(np.load(path), dtype=np.float64)


def rms(audio: Audio) -> float:
    return float(np.sqrt(np.mean(audio**2)))


def silence(seconds: float) -> Audio:
    return np.zeros(round(seconds * RATE))


def room_noise(length: int, rng: Generator) -> Audio:
    """Return noise of unit power that is mostly rumble, as a room's is."""
    noise = signal.lfilter([1], [1, -rng.uniform(0.85, 0.97)], rng.standard_normal(length))
    return noise / rms(noise)


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def tremor(times: Audio, hertz: float, rng: Generator) -> Audio:
    """Return an oscillation between -1 and 1 whose rate wanders around `hertz`."""
    wander = 1.5 * np.sin(2 * np.pi * rng.uniform(0.4, 0.9) * times + rng.uniform(0, 2 * np.pi))
    return np.sin(2 * np.pi * hertz * times + wander)


def change_voice(audio: Audio, speaker: Speaker, manner: Manner, rng: Generator) -> Audio:
    """Shift the formants and the pitch, make the pitch tremble, and slow the speech unevenly."""
    # Playing at another rate scales formants, pitch and tempo alike. Overlap-add then sets the
    # last two and leaves the formants alone.
    sound = parselmouth.Sound(audio, RATE * speaker.formants).resample(RATE)
    stretch = manner.slowness * speaker.formants
    manipulation = praat.call(sound, "To Manipulation", 0.01, 60, 400)

    pitch = sound.to_pitch(0.01, 60, 400)
    times, hertz = pitch.xs(), pitch.selected_array["frequency"]
    shake = tremor(times * stretch, manner.tremor_hz, rng) + rng.normal(0, 0.3, len(times))
    hertz = hertz * speaker.pitch / speaker.formants * (1 + manner.pitch_tremor * shake)
    pitch_tier = praat.call("Create PitchTier", "pitch", 0, sound.duration)
    for time, value in zip(times[hertz > 0], hertz[hertz > 0], strict=True):
        praat.call(pitch_tier, "Add point", time, value)
    praat.call([manipulation, pitch_tier], "Replace pitch tier")

    duration_tier = praat.call("Create DurationTier", "tempo", 0, sound.duration)
    for time in np.arange(0, sound.duration, 0.2):
        praat.call(duration_tier, "Add point", time, stretch * rng.uniform(0.65, 1.35))
    praat.call([manipulation, duration_tier], "Replace duration tier")
    return np.asarray(praat.call(manipulation, "Get resynthesis (overlap-add)").values[0])


def whispered(audio: Audio, rng: Generator) -> Audio:
    """Return noise with the power and the moving spectral envelope of `audio`."""
    stft = signal.ShortTimeFFT(signal.windows.hann(256, sym=False), hop=64, fs=RATE)
    envelope = ndimage.uniform_filter1d(np.abs(stft.stft(audio)), size=5, axis=0)
    noise = stft.istft(envelope * stft.stft(rng.standard_normal(len(audio))), k1=len(audio))
    return noise * rms(audio) / rms(noise)


def weaken(audio: Audio, manner: Manner, rng: Generator) -> Audio:
    """Make the speech breathy, unsteady in loudness and muffled."""
    audio = audio + whispered(audio, rng) * gain(manner.breath_db)
    times = np.arange(len(audio)) / RATE
    audio *= 1 + manner.loudness_tremor * tremor(times, manner.tremor_hz, rng)
    audio = signal.sosfilt(signal.butter(2, manner.muffle_hz, fs=RATE, output="sos"), audio)
    return audio / rms(audio) * gain(rng.uniform(-2, 2))


def record_in_room(audio: Audio, manner: Manner, rng: Generator) -> Audio:
    """Add reverberation and noise to speech of about unit power."""
    length = round(manner.reverb_s * RATE)
    response = rng.standard_normal(length) * np.logspace(0, -3, length)
    response *= gain(manner.reverb_db) / np.linalg.norm(response)
    response[0] = 1
    audio = signal.oaconvolve(audio, response)[: len(audio)]
    audio += room_noise(len(audio), rng) * gain(manner.noise_db)
    return audio / np.abs(audio).max() * rng.uniform(0.5, 0.8)


def write_opus(path: Path, audio: Audio, kbit_s: float) -> None:
    # libsndfile maps compression levels 0 to 1 linearly onto 256 to 6 kbit/s.
    level = (256 - kbit_s) / 250
    soundfile.write(path, audio, RATE, format="OGG", subtype="OPUS", compression_level=level)


def make_calibration(out: Path, cache_dir: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for index, (voice, snr_db, text) in enumerate(CALIBRATION):
        rng = default_rng([SEED, index])
        speech = speak(voice, text, cache_dir) * rng.uniform(0.25, 0.8)
        audio = np.concatenate([silence(0.3), speech, silence(0.3)])
        audio += room_noise(len(audio), rng) * rms(speech) * gain(-snr_db)
        write_opus(out / f"{index}.opus", audio, kbit_s=24)


def make_speaker(
    speaker: Speaker, sentences: list[str], out: Path, cache_dir: Path
) -> list[dict[str, str | float]]:
    """Write the speaker's recording, and return its rows of the manifest."""
    rng = default_rng([SEED, *speaker.name.encode()])
    manner = Manner.draw(rng)
    audio_name = f"{speaker.name}.opus"
    recording = silence(0.2)
    rows = []
    for number, sentence in enumerate(sentences, start=1):
        speech = speak(speaker.voice, f"{sentence}.", cache_dir)
        speech = weaken(change_voice(speech, speaker, manner, rng), manner, rng)
        start = len(recording) / RATE
        recording = np.concatenate([recording, silence(0.1), speech, silence(0.15)])
        row: dict[str, str | float] = {
            "id": f"{speaker.name}-{number:03}",
            "audio": audio_name,
            "start": round(start, 2),
            "end": round(len(recording) / RATE, 2),
            "speaker": speaker.name,
            "role": "participant",
        }
        if speaker.labelled:
            row["text"] = sentence.replace(",", "")
        rows.append(row)
        recording = np.concatenate([recording, silence(rng.uniform(0.15, 0.35))])
    write_opus(out / audio_name, record_in_room(recording, manner, rng), kbit_s=16)
    return rows


def make_sample(out: Path, cache_dir: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    praat.run(f"random_initializeWithSeedUnsafelyButPredictably: {SEED}")
    lines = SENTENCES.read_text(encoding="utf-8").splitlines()
    unsaid = [line for line in lines if line and not line.startswith("#")]
    default_rng(SEED).shuffle(unsaid)
    for split in ("train", "dev", "test"):
        rows = []
        for speaker in SPEAKERS:
            if speaker.split == split:
                sentences = [unsaid.pop() for _ in range(speaker.utterances)]
                rows += make_speaker(speaker, sentences, out, cache_dir)
        manifest = "".join(f"{json.dumps(row)}\n" for row in rows)
        (out / f"{split}.jsonl").write_text(manifest, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the package's synthetic speech.")
    parser.add_argument("what", choices=["calibration", "sample"])
    parser.add_argument("--out", type=Path, help="default: its folder in the package")
    parser.add_argument("--cache", type=Path, help="keep the unaltered speech here between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cache_dir = args.cache or Path(scratch)
        cache_dir.mkdir(parents=True, exist_ok=True)
        if args.what == "calibration":
            make_calibration(args.out or PACKAGE / "whisper" / "calibration", cache_dir)
        else:
            make_sample(args.out or PACKAGE / "demo" / "sample", cache_dir)


if __name__ == "__main__":
    main()
