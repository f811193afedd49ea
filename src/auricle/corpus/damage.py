"""How much sound a recording really holds, which one that was cut off does not admit."""

from pathlib import Path

from av.container import InputContainer

from auricle.corpus.audio import (
    Losses,
    decoded_duration,
    open_audio,
    packet_seconds,
    stated_seconds,
)

MISSING_SECONDS = 0.5
"""Encoders' padding and rounding come to less."""
_STATE_THEIR_LENGTH = {"aiff", "au", "caf", "flac", "mov", "nistsphere", "w64", "wv"}
_UNKNOWN_BYTES = 0x7FFF0000
"""A program that writes WAV to a pipe states a size from here up."""


def examine(path: Path, needed_seconds: float) -> tuple[float, str | None]:
    """The seconds, and any damage. It is decoded only if its header is in doubt."""
    with open_audio(path) as container:
        stated = stated_seconds(container)
        # For WAV and Ogg, FFmpeg gives the length of what is there.
        held = stated if container.format.name in ("wav", "ogg") else packet_seconds(container)
        promised = stated * (_riff_share(path) or _is_exact(container))
    losses, seconds = Losses(), stated
    # A header can understate, so nothing is called past the end on its word alone.
    if needed_seconds >= stated or abs(stated - held) > MISSING_SECONDS:
        seconds = decoded_duration(path, losses)
    if promised - seconds > MISSING_SECONDS:
        return seconds, (
            f"is cut off or damaged: it holds {seconds:.1f} s of the {promised:.1f} s that its "
            "header gives, and the times after any damage are early"
        )
    if losses.seconds:
        return seconds, f"is damaged: {losses.seconds:.1f} s are lost, and are taken as silence"
    if losses.packets:
        return seconds, "is damaged, and the times after the damage may be early"
    return seconds, None


def _is_exact(container: InputContainer) -> bool:
    """Whether the header states the sound's own length. Others leave FFmpeg to estimate it."""
    name = container.format.name.partition(",")[0]
    if name == "mp3":  # An encoder that states the length also states its delay.
        return bool(container.streams.audio[0].start_time)
    return name in _STATE_THEIR_LENGTH or (
        name in ("asf", "matroska") and len(container.streams) == 1
    )


def _riff_share(path: Path) -> float:
    """The size that a WAV file states, as a share of its real one."""
    with path.open("rb") as file:
        head = file.read(8)
    size = int.from_bytes(head[4:], "little")
    return size / path.stat().st_size if head[:4] == b"RIFF" and size < _UNKNOWN_BYTES else 0
