"""Writing CHAT that is ready for CLAN."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, count
from pathlib import PurePosixPath

from auricle.corpus.media import MEDIA_SUFFIXES
from auricle.corpus.transcripts import chat_names as names
from auricle.corpus.transcripts.chat_codes import bullet, spoken_words
from auricle.corpus.transcripts.chat_speech import proper_names, speech_tiers
from auricle.corpus.transcripts.marks import model_mark
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Utterance

Speaker = tuple[str | None, str | None]
"""A name and a role. CHAT has one role a code, so a name with two roles gets two codes."""

_UNKNOWN_LANGUAGE = "und"
_VIDEO = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv")
_VALID_COLUMNS = {
    "age": r"[0-9]{1,3}(;([01][0-9]\.([0-3][0-9])?)?)?",
    "sex": "male|female",
    "group": r"[\w -]+",
    "education": r"[\w .-]+",
}


def to_chat(transcript: Transcript) -> str:
    """The text of a `.cha` file, which CLAN wants named after `transcript.media`."""
    rows = _in_order(transcript.utterances)
    codes = _codes(rows)
    spoken = Counter(filter(None, map(language_of, rows)))
    languages = [language for language, _ in spoken.most_common()] or [_UNKNOWN_LANGUAGE]
    capitalised = proper_names(row.text or "" for row in rows)
    bullets = [bullet_of(row, transcript.seconds) for row in rows]

    body, model_texts = [], []
    for row, times in zip(rows, bullets, strict=True):
        language = language_of(row) or languages[0]
        tiers = speech_tiers(row, names.WHISPER_LANGUAGES.get(language), capitalised)
        main = tiers.pop("*")
        precode = "" if language == languages[0] else f"[- {language}] "
        body.append(f"*{codes[speaker_of(row)]}:\t{precode}{main} {times}".rstrip())
        body += [f"{name}:\t{text}" for name, text in tiers.items()]
        if row.source == "model":
            model_texts.append(" ".join(spoken_words(main)))
    if "eng" not in languages and any("@s:eng" in line for line in body):
        languages.append("eng")

    lines = ["@UTF8", "@Begin", f"@Languages:\t{', '.join(languages)}"]
    lines += speaker_headers(rows, codes, ", ".join(languages))
    if transcript.media:
        lines.append(_media(transcript.media, any("\x15" in line for line in body)))
    if guessed := guessed_roles(rows, codes):
        lines.append(guessed)
    lines += body
    if model_texts:
        # An hour's mark fills a screen, so it goes last.
        lines.append(comment(model_mark(model_texts)))
    return "\n".join([*lines, "@End", ""])


def guessed_roles(rows: Sequence[Utterance], codes: dict[Speaker, str]) -> str:
    guessed = dict.fromkeys(codes[speaker_of(row)] for row in rows if row.role_guessed)
    return comment(f"{names.GUESSED_ROLES} {', '.join(guessed)}") if guessed else ""


def _in_order(rows: Sequence[Utterance]) -> list[Utterance]:
    """By start, as CHAT demands. A row without one stays after the row before it."""
    starts = [0.0]
    for row in rows:
        starts.append(starts[-1] if row.untimed or row.start is None else row.start)
    return [row for _, row in sorted(zip(starts[1:], rows, strict=True), key=lambda pair: pair[0])]


def language_of(row: Utterance) -> str | None:
    code = re.split("[-_]", (row.language or "").lower())[0]
    return names.CHAT_LANGUAGES.get(names.WHISPER_LANGUAGES.get(code, ""))


def bullet_of(row: Utterance, seconds: float | None) -> str:
    end = seconds if row.end is None and row.start is not None else row.end
    if row.untimed or end is None:
        return ""
    start = round(row.start or 0, 3)
    return bullet(start, max(end, start + 0.001))


def speaker_of(row: Utterance) -> Speaker:
    return row.speaker, names.read_role(_field(row.role or ""))


def _codes(rows: Sequence[Utterance]) -> dict[Speaker, str]:
    speakers = dict.fromkeys(map(speaker_of, rows))
    codes: dict[Speaker, str] = {}
    for name, role in speakers:
        if name and name not in codes.values() and _suits(name, role):
            codes[name, role] = name
    for name, role in speakers:
        if (name, role) not in codes:
            codes[name, role] = free_code((name, role), codes.values())
    return {speaker: codes[speaker] for speaker in speakers}


def free_code(speaker: Speaker, taken: Collection[str]) -> str:
    name, role = speaker
    stem = names.ROLE_CODES.get(role or "")
    own = [name] if name and _suits(name, role) else []
    options = chain(own, [stem] if stem else [], (f"{stem or 'SP'}{n}" for n in count(1)))
    return next(code for code in options if code not in taken)


def name_label(name: str | None) -> str:
    """The name, as @Participants can hold it."""
    return "_".join(re.findall(r"[^\W_]+", name or ""))


def _suits(name: str, role: str | None) -> bool:
    """Whether the name is a code already, and not one that suggests another role."""
    stem = names.ROLE_CODES.get(role or "")
    pattern = f"{stem}[0-9]{{0,4}}" if stem else "(?!PAR|INV)[A-Z][A-Z0-9]{1,6}"
    return re.fullmatch(pattern, name) is not None


def speaker_headers(
    rows: Sequence[Utterance], codes: dict[Speaker, str], languages: str
) -> list[str]:
    columns = {speaker_of(row): row.columns for row in reversed(rows)}
    entries, ids = [], []
    # CHAT needs a participant, even where nobody speaks.
    for (name, role), code in (codes or {(None, None): "SP1"}).items():
        fields = {"language": languages, "corpus": "auricle", "code": code}
        fields["role"] = names.CHAT_ROLES.get(role, "Other") if role else names.NO_ROLE
        if role and role not in names.CHAT_ROLES:
            fields["custom"] = names.OWN_ROLE + role
        for column, value in columns.get((name, role), {}).items():
            if column in _VALID_COLUMNS and re.fullmatch(_VALID_COLUMNS[column], value):
                fields[column] = f"{value};" if column == "age" and ";" not in value else value
        label = "" if name == code else name_label(name)
        entries.append(" ".join(filter(None, [code, label, fields["role"]])))
        ids.append("@ID:\t" + "".join(f"{fields.get(field, '')}|" for field in names.ID_FIELDS))
    return [f"@Participants:\t{', '.join(entries)}", *ids]


def _field(text: str) -> str:
    return " ".join(re.findall(r"[\w'-]+", text))


def _media(media: str, is_linked: bool) -> str:
    path = PurePosixPath(media)
    suffix = path.suffix.lower()
    name = path.stem if suffix in MEDIA_SUFFIXES else path.name
    name = "".join(c if c.isprintable() and c not in ',"' else "_" for c in name).strip() or "_"
    kind = "video" if suffix in _VIDEO else "audio"
    return f"@Media:\t{name}, {kind}" + ("" if is_linked else ", unlinked")


def comment(text: str) -> str:
    return "@Comment:\t" + "\n\t".join(textwrap.wrap(text, 80))
