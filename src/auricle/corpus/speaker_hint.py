"""What `--speakers` says about who speaks in the recordings that nothing else describes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from auricle.corpus.media import fold, longest_ending, without_media_suffix
from auricle.corpus.transcripts.nist import read_rttm
from auricle.corpus.utterance import Utterance
from auricle.errors import AuricleError
from auricle.progress import log

type Speakers = int | str | Path | None
"""A number, `"channels"`, or an RTTM file or a folder of them."""

MOST_SPEAKERS = 12


@dataclass(frozen=True)
class SpeakerHint:
    count: int | None = None
    by_channel: bool = False
    turns: Mapping[Path, Sequence[Utterance]] | None = None
    """From RTTM, for each recording that it names."""

    @classmethod
    def of(cls, speakers: Speakers, utterances: Sequence[Utterance] = ()) -> SpeakerHint:
        recordings = {u.audio for u in utterances if u.audio and u.is_uncut}
        if speakers is not None and utterances and not recordings:
            log.warning("--speakers is not used: manifests or transcripts give all the utterances")
        if speakers is None or str(speakers).lower() == "channels":
            return cls(by_channel=speakers is not None)
        if str(speakers).removeprefix("-").isdecimal():
            if not 1 <= int(str(speakers)) <= MOST_SPEAKERS:
                raise AuricleError(f"The number of speakers must be from 1 to {MOST_SPEAKERS}.")
            return cls(count=int(str(speakers)))
        return cls(turns=_read_turns(Path(str(speakers)).expanduser(), recordings))

    def identity(self, recording: Path) -> object:
        """All that it says about one recording, as JSON."""
        turns = self.turns and [(u.start, u.end, u.speaker) for u in self.turns.get(recording, ())]
        return self.count, self.by_channel, turns


def _read_turns(path: Path, recordings: Collection[Path]) -> dict[Path, list[Utterance]]:
    files = [path] if path.is_file() else sorted(path.rglob("[!.]*.[rR][tT][tT][mM]"))
    if not files:
        raise AuricleError(
            f"The speakers must be a number, `channels` or an RTTM file, and there is no {path}."
        )
    named: dict[str, list[Utterance]] = {}
    for file in files:
        # In a folder, cookie/a.rttm and fluency/a.rttm may both call their recording "a".
        folder = "" if file == path else file.parent.relative_to(path).as_posix()
        for transcript in read_rttm(file):
            if errors := [str(problem) for problem in transcript.problems if problem.is_error]:
                raise AuricleError("\n".join(errors[:10]))
            name = without_media_suffix(fold(transcript.media or file.stem))
            key = name if "/" in name or folder in ("", ".") else f"{fold(folder)}/{name}"
            named.setdefault(key, []).extend(transcript.utterances)

    keys = {recording: longest_ending(recording.as_posix(), named) for recording in recordings}
    if len(named) == len(keys) == 1 and None in keys.values():
        log.warning("%s is for %s, and is taken to mean %s", path, *named, *keys)
        return dict(zip(keys, named.values(), strict=True))
    uses = Counter(keys.values())
    return {recording: named[key] for recording, key in keys.items() if key and uses[key] == 1}
