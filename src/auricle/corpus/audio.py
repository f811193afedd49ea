"""Any local recording, as mono samples at 16 kHz."""

import logging
import stat
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from auricle.corpus import limits
from auricle.corpus.channels import Mixer
from auricle.errors import AuricleError

log = logging.getLogger("auricle")

SAMPLE_RATE = 16_000
BLOCK_SECONDS = 10
GAP_SECONDS = 0.2
"""A sound file's clock never wavers by this much, so a jump is sound that was lost."""

Samples = NDArray[np.float32]


@dataclass
class Losses:
    """What decoding a damaged recording has met."""

    packets: int = 0
    seconds: float = 0
    """Those that silence has replaced."""


def read_audio(path: str | Path, start: float | None = None, end: float | None = None) -> Samples:
    """The recording from `start` to `end` seconds. For several spans, `read_spans` is faster."""
    (samples,) = read_spans(path, [(start, end)])
    return samples


def read_spans(
    path: str | Path,
    spans: Sequence[tuple[float | None, float | None]],
    channel: int | None = None,
) -> Iterator[Samples]:
    """The samples of each span, from one pass over the file.

    Spans are sorted by start and may overlap. One that runs over the end is cut there.
    """
    # Seeking is exact in few compressed formats, so the file is always decoded from its start.
    with closing(stream_audio(path, channel)) as blocks:
        yield from cut_spans(blocks, spans, path)


def cut_spans(
    blocks: Iterator[Samples], spans: Sequence[tuple[float | None, float | None]], name: str | Path
) -> Iterator[Samples]:
    held: deque[tuple[int, Samples]] = deque()  # Blocks, each with its first sample's index.
    decoded = previous = 0
    for start, end in spans:
        first = round((start or 0) * SAMPLE_RATE)
        last = None if end is None else round(end * SAMPLE_RATE)
        if first < 0 or (last is not None and last < first):
            raise AuricleError(f"{name}: {start} s to {end} s is not a span of time")
        if first < previous:
            raise ValueError("spans must be sorted by start")
        previous = first

        while held and held[0][0] + len(held[0][1]) <= first:
            held.popleft()
        while last is None or decoded < max(last, first + 1):
            if (block := next(blocks, None)) is None:
                break
            if decoded + len(block) > first:
                held.append((decoded, block))
            decoded += len(block)
        if not held:
            raise AuricleError(
                f"{name}: {start:g} s is past the end, at {decoded / SAMPLE_RATE:.2f} s"
            )
        yield np.concatenate(
            [
                block[max(first - at, 0) : None if last is None else max(last - at, 0)]
                for at, block in held
            ]
        )


def stream_audio(
    path: str | Path, channel: int | None = None, losses: Losses | None = None
) -> Generator[Samples]:
    """The recording, or one of its channels, in blocks of about ten seconds."""
    count = 0
    with open_audio(path) as container:
        for block in to_blocks(decode_frames(container, path, losses), path, channel):
            count += len(block)
            _refuse_if_too_long(count / SAMPLE_RATE, path)
            yield block
    if not count:
        raise AuricleError(f"{path}: holds no sound")


def to_blocks(
    frames: Iterator[av.AudioFrame], name: str | Path, channel: int | None = None
) -> Iterator[Samples]:
    # Recordings that were joined end to end can change their rate or channels on the way.
    for _, alike in groupby(frames, key=_encoding):
        mixer = Mixer()
        for channels in _resample(_gather(alike)):
            if not np.abs(channels).max(initial=0) < 1e12:  # Their powers must be finite too.
                raise AuricleError(f"{name}: damaged: some samples are not numbers, or are vast")
            if channel is None:
                yield mixer.mix(channels)
            else:
                yield channels[:, min(channel, channels.shape[1] - 1)].copy()


def duration(path: str | Path) -> float:
    """Seconds, as the header gives them. Only a file whose header does not say is decoded."""
    with open_audio(path) as container:
        seconds = stated_seconds(container)
    return seconds or decoded_duration(path)


def stated_seconds(container: InputContainer) -> float:
    """By the header, or 0."""
    stream = container.streams.audio[0]
    if stream.duration and stream.time_base:
        return max(float(stream.duration * stream.time_base), 0)
    return max((container.duration or 0) / av.time_base, 0)


def packet_seconds(container: InputContainer) -> float:
    """Roughly what the file holds, from one pass that decodes nothing."""
    stream = container.streams.audio[0]
    ticks = sum(packet.duration or 0 for packet in container.demux(stream))
    return float(ticks * (stream.time_base or 0))


def count_channels(path: str | Path) -> int:
    with open_audio(path) as container:
        return container.streams.audio[0].cctx.channels


def decoded_duration(path: str | Path, losses: Losses | None = None) -> float:
    """Seconds, counted exactly. The header of an MP3 file may only allow an estimate."""
    return sum(map(len, stream_audio(path, losses=losses))) / SAMPLE_RATE


@contextmanager
def open_audio(path: str | Path) -> Iterator[InputContainer]:
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise AuricleError(f"{path}: not a file")
        if not status.st_size:
            raise AuricleError(f"{path}: the file is empty")
        # A `Path` is never taken as a URL, and the whitelist keeps a playlist from following one.
        with av.open(
            Path(path), "r", container_options={"protocol_whitelist": "file"}
        ) as container:
            _refuse_if_unusable(container, path)
            yield container
    except FileNotFoundError:
        raise AuricleError(f"{path}: no such file") from None
    except UnicodeError:
        message = "this system's locale cannot spell the name: set PYTHONUTF8=1"
        raise AuricleError(f"{path}: {message}") from None
    except (av.FFmpegError, OSError) as error:
        raise AuricleError(f"{path}: cannot be read as audio ({error.strerror})") from None


def _refuse_if_unusable(container: InputContainer, path: str | Path) -> None:
    if not container.streams.audio:
        raise AuricleError(f"{path}: has no sound track")
    codec, rates = container.streams.audio[0].cctx, limits.SAMPLE_RATES
    if not codec:
        raise AuricleError(f"{path}: cannot be read as audio (its encoding is unknown)")
    if codec.sample_rate not in rates or not 1 <= codec.channels <= limits.CHANNELS:
        raise AuricleError(
            f"{path}: cannot be read as audio (channels: {codec.channels}, at "
            f"{codec.sample_rate} Hz; the limits are 1 to {limits.CHANNELS}, at {rates[0]} to "
            f"{rates[-1]} Hz)"
        )
    _refuse_if_too_long(stated_seconds(container), path)


def _refuse_if_too_long(seconds: float, path: str | Path) -> None:
    if seconds > 3600 * limits.RECORDING_HOURS:
        raise AuricleError(
            f"{path}: is over the limit of {limits.RECORDING_HOURS} hours: divide it"
        )


def decode_frames(
    container: InputContainer, path: str | Path, losses: Losses | None = None
) -> Iterator[av.AudioFrame]:
    """With silence for what was lost, if the file says how much, so that later times stay right.

    Damage is counted in `losses`, or else logged.
    """
    lost, due = losses or Losses(), None
    # The clocks of these two formats jump wherever recordings were joined.
    longest = 0 if container.format.name in ("mpeg", "mpegts") else stated_seconds(container)
    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            # A stray tag or a cut-off last packet should not cost a whole interview.
            lost.packets += 1
            continue
        for frame in frames:
            start = due if frame.time is None else frame.time
            gap = 0 if start is None or due is None else start - due
            due = None if start is None else start + frame.samples / frame.sample_rate
            if GAP_SECONDS < gap < longest - lost.seconds:
                lost.seconds += gap
                yield from _silence(gap, frame)
            yield frame
    if losses is None and lost.seconds:
        log.warning("%s: damaged: %.1f s are lost, and are taken as silence", path, lost.seconds)
    elif losses is None and lost.packets:
        message = "%s: skipped damaged audio (packets: %d), so the times after it may be early"
        log.warning(message, path, lost.packets)


def _silence(seconds: float, like: av.AudioFrame) -> Iterator[av.AudioFrame]:
    rate = like.sample_rate
    for left in range(round(seconds * rate), 0, -rate):
        frame = av.AudioFrame(like.format.name, like.layout, min(left, rate))
        frame.sample_rate = rate
        for plane in frame.planes:
            plane.update((b"\x80" if "u8" in like.format.name else b"\0") * plane.buffer_size)
        yield frame


def _encoding(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.format.name, frame.layout.name


def _gather(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Join a codec's frames of some 20 ms, because each call to the resampler has a fixed cost."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # The queue would refuse the gaps that containers' clocks have.
        queue.write(frame)
        if queue.samples >= BLOCK_SECONDS * frame.sample_rate and (block := queue.read()):
            yield block
    if block := queue.read():
        yield block


def _resample(blocks: Iterator[av.AudioFrame]) -> Iterator[Samples]:
    """Yield arrays of [samples, channels]."""
    resampler = av.AudioResampler(format="flt", rate=SAMPLE_RATE, threads=1)
    for block in chain(blocks, [None]):  # None flushes the last few samples out of the filter.
        for frame in resampler.resample(block):
            yield np.asarray(frame.to_ndarray(), np.float32).reshape(frame.samples, -1)
