"""What each recording's transcript files are called."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from auricle.corpus.media import fold

LONGEST_BYTES = 200
"""File systems take 255, and a suffix is still to come."""
_NOT_ON_WINDOWS = re.compile(r'[<>:"\\|?*\x00-\x1f\ud800-\udfff]|[. ]$')
_DEVICE = re.compile(r"^(CON|CONIN\$|CONOUT\$|PRN|AUX|NUL|(COM|LPT)[0-9¹²³])(?= *(\.|$))", re.I)


def name_recordings(
    recordings: Sequence[Path], folders: Collection[Path], taken: Collection[str]
) -> dict[Path, str]:
    """Paths without a suffix that mirror the input `folders`. They suit any file system."""
    outside = {path for path in recordings if set(path.parents).isdisjoint(folders)}
    shared = set.intersection(*(set(path.parents) for path in outside)) if outside else set()
    common = sorted(shared, key=lambda folder: len(folder.parts))[-1:]
    options = {path: _options(path, common if path in outside else folders) for path in recordings}
    names: dict[Path, str] = {}
    used = set(map(fold, taken))
    while options:
        tries = {path: next(own) for path, own in options.items()}
        counts = Counter(map(fold, tries.values()))
        for path, name in tries.items():
            is_numbered = name.startswith("_")
            if fold(name) not in used and (counts[fold(name)] == 1 or is_numbered):
                names[path] = name
                used.add(fold(name))
                del options[path]
    return names


def _options(path: Path, folders: Collection[Path]) -> Iterator[str]:
    """Ever longer names. Each ends in the recording's stem, as CLAN needs."""
    steps = [*map(_valid, (*path.parts[path.is_absolute() : -1], path.stem))]
    depth = max((n for n, parent in enumerate(path.parents, 1) if parent in folders), default=1)
    yield "/".join(steps[-depth:])
    yield "/".join([*steps[-depth:-1], _valid(path.suffix[1:] or "_"), steps[-1]])
    for more in range(1, 4):
        yield "/".join(steps[-depth - more :])
    for number in range(1, 1 << 31):
        yield "/".join([f"_{number}", *steps[-depth:]])


def _valid(name: str) -> str:
    name = _NOT_ON_WINDOWS.sub("_", name).encode()[:LONGEST_BYTES].decode(errors="ignore")
    return _DEVICE.sub(r"\1_", _NOT_ON_WINDOWS.sub("_", name))
