"""The `--recordings` table: who is in each recording, and what else is known about it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from auricle.corpus.fields import INVESTIGATOR, PARTICIPANT
from auricle.corpus.media import fold, longest_ending, without_media_suffix
from auricle.corpus.merge import Part
from auricle.corpus.notices import and_more
from auricle.corpus.rows import Row
from auricle.corpus.table import open_table
from auricle.corpus.utterance import Origin, Problem, Utterance
from auricle.errors import AuricleError

_CODES = {
    "par": PARTICIPANT,
    "inv": INVESTIGATOR,
    PARTICIPANT: PARTICIPANT,
    INVESTIGATOR: INVESTIGATOR,
}


def stated_role(utterance: Utterance) -> str | None:
    """Participant or investigator, if the utterance's role or its speaker's name says so."""
    if utterance.role_guessed:
        return None
    for role in (PARTICIPANT, INVESTIGATOR):
        if utterance.speaker is not None and utterance.speaker == utterance.columns.get(role):
            return role
    code = (utterance.speaker or "").rpartition("/")[2]
    return _CODES.get((utterance.role or "").lower()) or _CODES.get(code.lower())


def apply_recordings(parts: Sequence[Part], path: Path, problems: list[Problem]) -> list[Part]:
    rows = _read(path, problems)
    recordings = dict.fromkeys(_recording(u) for part in parts for u in part.utterances)
    keys = {name: longest_ending(name, rows) for name in recordings}
    _report(keys, rows, path, problems)

    def with_columns(utterance: Utterance) -> Utterance:
        key = keys[_recording(utterance)]
        return (
            replace(utterance, columns={**utterance.columns, **rows[key][1]}) if key else utterance
        )

    result = []
    for part in parts:
        utterances = [with_columns(utterance) for utterance in part.utterances]
        voices: defaultdict[str, set[str | None]] = defaultdict(set)
        for utterance in utterances:
            if stated_role(utterance) != INVESTIGATOR:
                voices[_recording(utterance)].add(utterance.speaker)
        named = (
            _name(u, len(voices[_recording(u)]) == 1) if keys[_recording(u)] else u
            for u in utterances
        )
        result.append(replace(part, utterances=tuple(named)))
    return result


def _name(utterance: Utterance, is_only_voice: bool) -> Utterance:
    """Give the speaker the table's name. A third person, such as a carer, keeps their own."""
    role = stated_role(utterance) or (PARTICIPANT if is_only_voice else None)
    if role is None or role not in utterance.columns:
        return utterance
    return replace(utterance, speaker=utterance.columns[role], role=utterance.role or role)


def _read(path: Path, problems: list[Problem]) -> dict[str, tuple[Origin, Row]]:
    table = open_table(path)
    column = next((name for name in ("recording", "audio") if name in table.names), None)
    if column is None:
        raise AuricleError(
            f"{path}: the table of recordings needs a column called recording, "
            f"but its header is: {', '.join(table.names)[:80]}"
        )
    rows: dict[str, tuple[Origin, Row]] = {}
    for item in table.rows():
        if isinstance(item, Problem):
            problems.append(item)
            continue
        origin, row = item
        name = row.pop(column, "")
        if PARTICIPANT not in table.names and "speaker" in row:
            row[PARTICIPANT] = row.pop("speaker")
        steps = [step for step in name.replace("\\", "/").split("/") if step.strip(".")]
        key = without_media_suffix(fold("/".join(steps)))
        if not key:
            problems.append(Problem(origin, "the row names no recording"))
        elif rows.setdefault(key, item)[1] != row:
            message = f"line {rows[key][0].line} says something else about recording {name}"
            problems.append(Problem(origin, message))
    return rows


def _recording(utterance: Utterance) -> str:
    if utterance.audio:
        return utterance.audio.as_posix()
    return utterance.columns.get("recording", utterance.id)


def _report(
    keys: dict[str, str | None],
    rows: dict[str, tuple[Origin, Row]],
    path: Path,
    problems: list[Problem],
) -> None:
    matches: defaultdict[str | None, list[str]] = defaultdict(list)
    for recording, key in keys.items():
        matches[key].append(recording)
    if missing := matches.pop(None, None):
        message = f"no row for {missing[0]}{and_more(missing)}"
        problems.append(Problem(Origin(path), message, is_error=False))
    for name, (origin, _) in rows.items():
        if len(found := matches.get(name, [])) > 1:
            message = (
                f"{name} is taken to mean {len(found)} recordings, such as {found[0]} and "
                f"{found[1]}: add the folder to its name if it means only one"
            )
            problems.append(Problem(origin, message, is_error=False))
    if unused := [name for name in rows if name not in matches]:
        message = f"no recording is called {unused[0]}{and_more(unused)}"
        problems.append(Problem(rows[unused[0]][0], message, is_error=False))
