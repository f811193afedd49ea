"""The speech in an uploaded recording, which stays in memory and is never held decoded."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer

from auricle.corpus.audio import (
    Samples,
    cut_spans,
    decode_frames,
    packet_seconds,
    stated_seconds,
    to_blocks,
)
from auricle.errors import AuricleError
from auricle.recognition.cutting import cut_at_pauses
from auricle.recognition.speech import scan
from auricle.server.endpointing import Piece
from auricle.server.fields import HIGHEST_RATE, LOWEST_RATE
from auricle.server.refusal import Refusal
from auricle.whisper.features import FRAMES_PER_SECOND, HOP

LONGEST_HOURS = 3
MOST_CHANNELS = 8
LOT_SECONDS = 60

# Playlists are formats too, and would have the server read files of the caller's choosing.
_ONLY_ITSELF = {
    "format_whitelist": "aac,ac3,aiff,amr,asf,au,avi,caf,dss,flac,flv,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}


class Upload:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self.seconds = 0.0
        """Known once the first lot has been asked for."""

    def abandon(self) -> None:
        """Stop any reading, and free the recording now: an error's traceback would keep it."""
        self._content = b""

    def stated_seconds(self) -> float:
        """By its header, or 0. One that is plainly too long is refused before it is decoded."""
        with self._open() as container:
            seconds = stated_seconds(container)
            if seconds > LONGEST_HOURS * 3600:
                # An MP3 file's header is only an estimate, so its packets are counted.
                _check_length(packet_seconds(container))
        return seconds

    def lots(self) -> Iterator[list[Piece]]:
        """Its pieces, cut as `transcribe --speakers 1` cuts them, some at a time."""
        scanned = scan(self._blocks())
        self.seconds = len(scanned.speech) / FRAMES_PER_SECOND
        spans = [(a / FRAMES_PER_SECOND, b / FRAMES_PER_SECOND) for a, b in cut_at_pauses(scanned)]
        sounds = cut_spans(self._blocks(), spans, "The file")
        lot: list[Piece] = []
        for (start, _), samples in zip(spans, sounds, strict=True):
            piece = Piece(start, samples)
            if piece.seconds + sum(each.seconds for each in lot) > LOT_SECONDS:
                yield lot
                lot = []
            lot.append(piece)
        if lot:
            yield lot

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        file = io.BytesIO(self._content)
        try:
            with av.open(file, "r", container_options=_ONLY_ITSELF) as opened:
                if not opened.streams.audio:
                    raise _unreadable("has no sound track")
                yield opened
        except av.FFmpegError, ValueError, OSError:
            raise _unreadable("cannot be read as audio") from None
        except Refusal:
            raise
        except AuricleError as error:
            raise Refusal(400, "invalid_audio", f"{error}.", "file") from None
        finally:
            file.close()

    def _blocks(self) -> Iterator[Samples]:
        count = 0
        with self._open() as container:
            frames = self._within_limits(decode_frames(container, "An upload"))
            for block in to_blocks(frames, "The file"):
                count += len(block)
                yield block
        if count < HOP:
            raise _unreadable("holds no sound")

    def _within_limits(self, frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
        """A small file can decode to any size."""
        seconds = 0.0
        for frame in frames:
            if not self._content:
                raise _unreadable("was abandoned")
            if not LOWEST_RATE <= frame.sample_rate <= HIGHEST_RATE:
                raise _unreadable(f"must have a rate from {LOWEST_RATE} to {HIGHEST_RATE} Hz")
            if frame.layout.nb_channels > MOST_CHANNELS:
                raise _unreadable(f"has more than {MOST_CHANNELS} channels")
            seconds += frame.samples / frame.sample_rate
            _check_length(seconds)
            yield frame


def _check_length(seconds: float) -> None:
    if seconds > LONGEST_HOURS * 3600:
        message = f"The recording is longer than the limit of {LONGEST_HOURS} hours."
        raise Refusal(413, "audio_too_long", message, "file")


def _unreadable(reason: str) -> Refusal:
    return Refusal(400, "invalid_audio", f"The file {reason}.", "file")
