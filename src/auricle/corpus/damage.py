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
_OGG_PAGE_BYTES = 65_307
_OGG_HEADER_BYTES = 27
"""The last counts the page's segments. A byte for the size of each follows."""


def examine(path: Path, needed_seconds: float) -> tuple[float, str | None]:
    """The seconds, and any damage. It is decoded only if its header is in doubt."""
    with open_audio(path) as container:
        stated = stated_seconds(container)
        # For WAV and Ogg, FFmpeg gives the length of what is there.
        held = stated if container.format.name in ("wav", "ogg") else packet_seconds(container)
        promised = stated * (_riff_share(path) or _is_exact(container))
        is_torn = container.format.name == "ogg" and _ends_within_a_page(path)
    losses, seconds = Losses(), stated
    # A header can understate, so nothing is called past the end on its word alone.
    if needed_seconds >= stated or abs(stated - held) > MISSING_SECONDS:
        seconds = decoded_duration(path, losses)
    if promised - seconds > MISSING_SECONDS:
        return seconds, (
            f"is cut off or damaged: it holds {seconds:.1f} s of the {promised:.1f} s that its "
            "header gives, and the times after any damage are early"
        )
    if is_torn:
        return seconds, f"is cut off after {seconds:.1f} s"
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


def _ends_within_a_page(path: Path) -> bool:
    """Ogg states no length, and a whole file need not flag its last page."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _OGG_PAGE_BYTES, 0))
        tail = file.read()
    if (start := tail.rfind(b"OggS\0")) < 0:  # A long tag follows the sound.
        return False
    page = tail[start:]
    header, rest = page[:_OGG_HEADER_BYTES], page[_OGG_HEADER_BYTES:]
    return len(header) < _OGG_HEADER_BYTES or len(rest) < header[-1] + sum(rest[: header[-1]])
