"""A CHAT file with corrections made in it, and all else as it was."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from auricle.corpus.merge import origin_of
from auricle.corpus.text import read_lines
from auricle.corpus.transcripts import chat_names as names
from auricle.corpus.transcripts.chat import (
    Tier,
    declared_speakers,
    participant_entries,
    read_chat,
    read_tiers,
)
from auricle.corpus.transcripts.chat_codes import OTHER_TIMES, spoken_words
from auricle.corpus.transcripts.chat_rewording import recut, reworded, same_words
from auricle.corpus.transcripts.chat_speech import proper_names, speech_tiers
from auricle.corpus.transcripts.chat_writing import (
    Speaker,
    bullet_of,
    comment,
    free_code,
    guessed_roles,
    name_label,
    speaker_headers,
    speaker_of,
)
from auricle.corpus.transcripts.marks import is_mark, model_mark
from auricle.corpus.utterance import Utterance
from auricle.corpus.verbatim import letters
from auricle.corpus.visits import visitor

WORD_BY_WORD = frozenset(
    {"%mor", "%gra", "%umor", "%ugra", "%trn", "%grt", "%pho", "%mod", "%sin", "%wor", OTHER_TIMES}
)
"""The tiers that have an item for each word, and are wrong once the words change."""


@dataclass
class _Block:
    """A header, or a main tier with those that depend on it. Each has its text in the file."""

    tiers: list[tuple[Tier, str]]
    was: Utterance | None = None
    row: Utterance | None = None
    new_before: list[Utterance] = field(default_factory=list)

    @property
    def first(self) -> Tier:
        return self.tiers[0][0]

    @property
    def dependents(self) -> list[str]:
        """Those that hold whatever the words are."""
        return [text for tier, text in self.tiers[1:] if tier.name not in WORD_BY_WORD]


def participant_names(path: Path) -> dict[str, str]:
    """The name that @Participants gives beside each code, if any."""
    return {
        code: entry[1] for code, entry in participant_entries(read_tiers(path)).items() if entry[2:]
    }


def revise_chat(path: Path, rows: Sequence[Utterance]) -> str:
    """The file's text, changed just enough to hold these rows, which find their lines by time."""
    tiers, (transcript,) = read_tiers(path), read_chat(path)
    blocks = _blocks(tiers, read_lines(path), transcript.utterances)
    _match(blocks, rows)
    replaced = [block for block in blocks if block.was and not block.row]
    codes = _codes(blocks, rows, tiers)
    capitalised = proper_names(row.text or "" for row in rows)
    language = next((u.language for u in transcript.utterances), None)
    model_texts: list[str] = []

    def speech(row: Utterance, block: _Block | None = None) -> list[str]:
        fresh = speech_tiers(row, row.language or language, capitalised)
        main, code = fresh.pop("*"), f"*{codes[speaker_of(row)]}"
        if block is None:
            sources = [each for each in replaced if each.was and _overlap(each.was, row)]
            main = recut([each.first.text for each in sources], main)
            texts = [f"{code}:\t{main} {bullet_of(row, None)}".rstrip()]
            for each in sources:  # The first of its parts gets what depends on a line.
                texts += each.dependents
                del each.tiers[1:]
        elif (block.was and block.was.text == row.text) or same_words(block.first.text, main):
            main, texts, fresh = block.first.text, [text for _, text in block.tiers], {}
            if block.first.name.upper() != code:
                texts[0] = texts[0].replace(block.first.name, code, 1)
        else:
            main = _with_tones(main, block.first.text, row.language or language)
            main = reworded(block.first.text, main)
            texts = [f"{code}:\t{main}", *block.dependents]
        if row.source == "model":
            model_texts.append(" ".join(spoken_words(main)))
        return [*texts, *(f"{name}:\t{text}" for name, text in fresh.items())]

    lines: list[str] = []
    notes = [guessed_roles(rows, codes)]
    participants, ids = _headers(tiers, rows, codes, path)
    for block in blocks:
        tier, texts = block.first, [text for _, text in block.tiers]
        if ids and (block.new_before or tier.name[:1] == "*" or tier.name in ("@media", "@end")):
            lines, ids = _after_ids(lines, ids), []
        for row in block.new_before:
            lines += speech(row)
        if block.was:
            lines += speech(block.row, block) if block.row else []
        elif tier.name == "@participants" and participants is not None:
            lines, participants = [*lines, participants], ""
        elif tier.name == "@comment" and names.GUESSED_ROLES in " ".join(tier.text.split()):
            lines += [notes.pop()] if notes else []
        elif tier.name == "@end":
            lines += [comment(model_mark(model_texts))] if model_texts else []
            lines += texts
        elif not (tier.name == "@comment" and is_mark(tier.text)):
            lines += texts
    return "\n".join(filter(None, lines)) + "\n"


def _with_tones(fresh: str, old: str, language: str | None) -> str:
    """The digit in a word such as `hao3`, which the file already has, is no number to spell out."""
    for word in (word for word in spoken_words(old) if re.search(r"[^\W\d]\d", word)):
        spelt = speech_tiers(Utterance("", text=word), language, ())["*"].removesuffix(" .")
        fresh = re.sub(rf"(?<!\S){re.escape(spelt)}(?!\S)", word, fresh)
    return fresh


def _blocks(tiers: Sequence[Tier], lines: Sequence[str], said: Sequence[Utterance]) -> list[_Block]:
    by_line = {origin_of(u).line: u for u in said}
    starts = [*((tier.origin.line or 1) - 1 for tier in tiers), len(lines)]
    blocks: list[_Block] = []
    for tier, start, stop in zip(tiers, starts, starts[1:], strict=False):
        text = "\n".join(lines[start:stop]).rstrip("\n")
        if tier.name.startswith("%") and blocks and blocks[-1].was:
            blocks[-1].tiers.append((tier, text))
        else:
            blocks.append(_Block([(tier, text)], by_line.get(tier.origin.line)))
    if not any(block.first.name == "@end" for block in blocks):
        blocks.append(_Block([(Tier("@end", "", tiers[-1].origin), "@End")]))
    return blocks


def _match(blocks: Sequence[_Block], rows: Sequence[Utterance]) -> None:
    def times(u: Utterance) -> tuple[int, int] | None:
        return None if u.untimed else (round((u.start or 0) * 1000), round((u.end or 0) * 1000))

    waiting: defaultdict[object, deque[_Block]] = defaultdict(deque)
    for block in blocks:
        if block.was:
            waiting[times(block.was)].append(block)
    end = next(block for block in reversed(blocks) if block.first.name == "@end")
    new = []
    for row in rows:
        if waiting[times(row)]:
            waiting[times(row)].popleft().row = row
        else:
            new.append(row)
    said = [(block, block.was) for block in blocks if block.was]
    for row in new:
        start = inf if row.untimed else row.start or 0
        at = next((n for n, (_, was) in enumerate(said) if (was.start or 0) > start), len(said))
        # The parts of a line stay where it was, before any header that follows it.
        at -= bool(at and not said[at - 1][0].row)
        (said[at][0] if at < len(said) else end).new_before.append(row)


def _overlap(one: Utterance, other: Utterance) -> bool:
    """Whether most of the shorter lies in the other."""
    if one.untimed or other.untimed:
        return False
    starts, ends = (one.start or 0, other.start or 0), (one.end or 0, other.end or 0)
    return 2 * (min(ends) - max(starts)) > min(ends[0] - starts[0], ends[1] - starts[1])


def _codes(
    blocks: Sequence[_Block], rows: Sequence[Utterance], tiers: Sequence[Tier]
) -> dict[Speaker, str]:
    """Of the codes that have their role: the one with their name, or else with their lines."""
    entries = participant_entries(tiers)
    roles = {code: speaker_of(u)[1] for code, u in declared_speakers(tiers).items()}
    roles |= {str(b.was.speaker): speaker_of(b.was)[1] for b in blocks if b.was}
    votes = Counter((speaker_of(b.row), b.was.speaker) for b in blocks if b.row and b.was)
    speakers = dict.fromkeys(map(speaker_of, rows))

    def merit(pair: tuple[Speaker, str]) -> tuple[bool, int]:
        (name, _), code = pair
        return name_label(name) in (code, *entries.get(code, ())[1:-1]), votes[pair]

    codes: dict[Speaker, str] = {}
    pairs = [(speaker, code) for speaker in speakers for code in roles if roles[code] == speaker[1]]
    for speaker, code in sorted(pairs, key=merit, reverse=True):
        if speaker not in codes and code not in codes.values():
            codes[speaker] = code
    for speaker in speakers:
        if speaker not in codes:
            codes[speaker] = free_code(speaker, {*roles, *codes.values()})
    return codes


def _headers(
    tiers: Sequence[Tier], rows: Sequence[Utterance], codes: dict[Speaker, str], path: Path
) -> tuple[str | None, list[str]]:
    """@Participants if it has changed, and an @ID for each new code."""
    before = participant_entries(tiers)
    entries = dict(before)
    for (name, _), code in codes.items():
        is_named = name not in (None, code, visitor(path.stem))
        if code in entries and is_named and letters(name or ""):
            entries[code] = [code, name_label(name), *entries[code][1:][-1:]]
    used = {tier.name[1:].upper() for tier in tiers if tier.name[:1] == "*"}
    new = {speaker: code for speaker, code in codes.items() if code not in {*before, *used}}
    languages = next((tier.text for tier in tiers if tier.name == "@languages"), "und")
    added, *ids = speaker_headers(rows, new, languages) if new else [""]
    if entries == before and not new:
        return None, []
    listed = [*map(" ".join, entries.values()), *filter(None, [added.partition("\t")[2]])]
    return f"@Participants:\t{', '.join(listed)}", ids


def _after_ids(lines: Sequence[str], ids: Sequence[str]) -> list[str]:
    opening = (at for at, line in enumerate(lines, 1) if re.match("@(ID|Participants)", line))
    at = max(opening, default=len(lines))
    return [*lines[:at], *ids, *lines[at:]]
