"""The sound of an utterance, exactly as the model hears it, for a browser to play."""

import io
import tempfile
import threading
import wave
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from auricle.corpus.audio import SAMPLE_RATE, Samples, read_spans, stream_audio
from auricle.errors import AuricleError

NEAR_SECONDS = 30
"""A recording that is wanted no further than this is simply decoded each time."""
LONGEST_SECONDS = 600
MOST_GAIN = 20

Span = tuple[float, float]


@dataclass
class _Tape:
    """The parts of one recording that have been decoded and kept."""

    spans: Sequence[Span]
    blocks: list[tuple[int, int, int]] = field(default_factory=list)
    """Each one's first sample, its length, and its place in the spool."""
    decoded: int = 0
    is_over: bool = False
    error: AuricleError | None = None


class Clips:
    """Seeking is exact in few formats. So a recording is decoded once, from its start and in the
    background, and what will be wanted of it is kept in a temporary file that has no name."""

    def __init__(self) -> None:
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (it lives until `close`)
        self._tapes: dict[tuple[Path, int | None], _Tape] = {}
        self._changed = threading.Condition()

    def close(self) -> None:
        with self._changed, suppress(OSError):  # On a full disk, closing fails as writing did.
            self._spool.close()

    def wav(self, audio: Path, channel: int | None, span: Span, wanted: Sequence[Span]) -> bytes:
        """`wanted` holds this span, and the recording's others that may be asked for later."""
        span = span[0], min(span[1], span[0] + LONGEST_SECONDS)
        if max(end for _, end in wanted) <= NEAR_SECONDS:
            (samples,) = read_spans(audio, [span], channel)
        else:
            samples = self._from_tape(audio, channel, span, wanted)
        # Old voices and far microphones are quiet.
        peak = max(float(np.abs(samples).max(initial=0)), 0.9 / MOST_GAIN)
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes((samples * (0.9 * 32767 / peak)).astype("<i2").tobytes())
        return buffer.getvalue()

    def _from_tape(
        self, audio: Path, channel: int | None, span: Span, wanted: Sequence[Span]
    ) -> Samples:
        first, last = (round(time * SAMPLE_RATE) for time in span)
        with self._changed:
            tape = self._tapes.get((audio, channel))
            if (
                not tape
                or tape.error
                or not any(a <= span[0] <= span[1] <= b for a, b in tape.spans)
            ):
                tape = self._tapes[audio, channel] = _Tape(wanted)
                work = tape, audio, channel
                threading.Thread(target=self._record, args=work, daemon=True).start()
            self._changed.wait_for(lambda: tape.is_over or tape.decoded >= last)
            if tape.error and tape.decoded < last:
                raise tape.error
            parts = []
            for at, length, offset in tape.blocks:
                begin, stop = max(first - at, 0), min(last - at, length)
                if begin < stop:
                    self._spool.seek(offset + 2 * begin)
                    parts.append(np.frombuffer(self._spool.read(2 * (stop - begin)), np.float16))
        if not parts:
            raise AuricleError(f"{audio} has no sound from {span[0]:g} s to {span[1]:g} s.")
        return np.concatenate(parts).astype(np.float32)

    def _record(self, tape: _Tape, audio: Path, channel: int | None) -> None:
        starts, ends = (np.array(tape.spans) * SAMPLE_RATE).round().T
        try:
            with closing(stream_audio(audio, channel)) as blocks:
                for block in blocks:
                    at = tape.decoded
                    with self._changed:
                        if self._spool.closed or at >= ends.max():
                            break
                        if ((starts < at + len(block)) & (ends > at)).any():
                            tape.blocks.append((at, len(block), self._spool.seek(0, io.SEEK_END)))
                            self._spool.write(block.astype(np.float16).tobytes())
                            self._spool.flush()
                        tape.decoded += len(block)
                        self._changed.notify_all()
        except AuricleError as error:
            tape.error = error
        except OSError as error:
            where = f"its sound cannot be kept in {tempfile.gettempdir()} ({error.strerror})"
            tape.error = AuricleError(f"{audio} cannot be played, as {where}.")
        finally:
            with self._changed:
                tape.is_over = True
                self._changed.notify_all()
