"""What `transcribe` wrote earlier, when it turns up among the recordings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from operator import eq
from pathlib import Path

from auricle.corpus.found import Recording
from auricle.corpus.gaps import by_recording, shared_columns
from auricle.corpus.media import fold
from auricle.corpus.merge import Part
from auricle.corpus.naming import local_name
from auricle.corpus.utterance import Corpus, Origin, Utterance

OUTPUT = "transcripts.jsonl"


def relinked(part: Part, recordings: Sequence[Recording]) -> Part:
    """In a moved folder, a path that leads nowhere takes the one that ends most like it."""
    if part.path.name != OUTPUT:
        return part
    namesakes = defaultdict(set)
    for recording in recordings:
        namesakes[fold(recording.audio.name)].add(recording.audio)

    @cache
    def find(audio: Path | None) -> Path | None:
        if audio is None or audio.exists():
            return audio
        return most_alike(audio, namesakes[fold(audio.name)]) or audio

    return replace(part, utterances=tuple(replace(u, audio=find(u.audio)) for u in part.utterances))


def most_alike(path: Path, others: Iterable[Path]) -> Path | None:
    """The one whose path ends most like this, if there is only one."""
    likeness = {
        other: len([*takewhile(bool, map(eq, path.parts[::-1], other.parts[::-1], strict=False))])
        for other in others
    }
    most = max(likeness.values(), default=0)
    best = [other for other, same in likeness.items() if same == most]
    return best[0] if len(best) == 1 else None


def without_found_turns(corpus: Corpus) -> Corpus:
    """A recording is bare again if a model found all its turns, and no person has touched them."""
    bare = {}
    for audio, rows in by_recording(corpus).items():
        untouched = all(
            u.source == "model" and local_name(u) and (u.role_guessed or not u.role) for u in rows
        )
        if untouched and not corpus.folders.isdisjoint(audio.parents):
            name = str(rows[0].speaker).removesuffix(f"/{local_name(rows[0])}")
            columns = shared_columns(rows)
            bare[audio] = Utterance(name, audio, columns=columns, bare=True, origin=Origin(audio))
    rows = [bare.get(u.audio, u) if u.audio else u for u in corpus]
    return replace(corpus, utterances=tuple({id(row): row for row in rows}.values()))
