"""Writing STM, CTM and trn for sclite."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from auricle.corpus.fields import INVESTIGATOR, PARTICIPANT
from auricle.corpus.media import without_media_suffix
from auricle.corpus.transcripts.chinese import HAN
from auricle.corpus.transcripts.marks import model_mark
from auricle.corpus.transcripts.nist import IGNORED, NOBODY, UNKNOWN, said_in
from auricle.corpus.transcripts.roles import Who, one_line
from auricle.corpus.transcripts.timed_words import timed_rows
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Word
from auricle.corpus.verbatim import has_untranscribed

_NOT_IN_CTM = "[^A-Za-z0-9_-]"
_TOKEN = re.compile(rf"[{HAN}]|[^\s{HAN}]+")
_IN_A_WORD = re.compile(r"(?<=\w)['.](?=\w)|(?<=\d)[,:](?=\d)|(?<=\w)[-%]|(?<=\w)&(?=\w)")


def _tokens(text: str) -> list[str]:
    """Words as sclite compares them: without punctuation, and a Chinese character each."""
    tokens = []
    text = text.replace("’", "'")
    for at, piece in enumerate(re.split(r"([\[<(（【][^\[\]<>()（）【】]*[\]>)）】])", text)):
        if at % 2 and has_untranscribed(piece):
            tokens.append("(unintelligible)")
        elif not (at % 2 and piece[0] == "["):
            plain = "".join(
                " " if _is_punctuation(c) and not _IN_A_WORD.match(piece, place) else c
                for place, c in enumerate(piece)
            )
            tokens += [token for token in _TOKEN.findall(plain) if any(map(str.isalnum, token))]
    return tokens


def _is_punctuation(character: str) -> bool:
    return character in "<>|~" or unicodedata.category(character).startswith("P")


def _escape(name: str, forbidden: str = r"[\s;,<>()\0-\x1f\ud800-\udfff]") -> str:
    """`a b` -> `a_x0020_b`, in characters that every field allows."""
    pattern = "^." if name in NOBODY and name.isidentifier() else rf"{forbidden}|_(?=x[\dA-F]{{4}})"
    return re.sub(pattern, lambda found: f"_x{ord(found[0]):04X}_", name)


def _recording(transcript: Transcript) -> str:
    name = without_media_suffix(PurePosixPath(transcript.media or "").name)
    return _escape(name or "recording", _NOT_IN_CTM)


def _file(lines: Iterable[str], transcript: Transcript, texts: Iterable[str] | None = None) -> str:
    if any(u.source == "model" for u in transcript.utterances):
        lines = [*lines, f";; {model_mark(texts)}"]
    return "".join(f"{line.strip()}\n" for line in lines)


def to_stm(transcript: Transcript) -> str:
    recording, lines, texts = _recording(transcript), [], []
    for row, _, u in timed_rows(transcript):
        who, tokens = Who.of(u), _tokens(row.text)
        speaker = _escape(who.speaker) if who.speaker else UNKNOWN
        label = _escape(who.shown_role) or "o"
        if who.role not in (None, PARTICIPANT, INVESTIGATOR):
            label = f"role={label}"
        text = IGNORED if u.text is None else " ".join(tokens)
        lines.append(f"{recording} 1 {speaker} {row.start:.3f} {row.end:.3f} <{label}> {text}")
        if u.source == "model":
            texts.append(said_in(" ".join(tokens)))
    return _file([";; recording channel speaker start end <role> text", *lines], transcript, texts)


def to_ctm(transcript: Transcript) -> str:
    """A row without word times has its words spread evenly over it."""
    recording, lines = _recording(transcript), []
    for row, words, u in timed_rows(transcript):
        speaker = _escape(Who.of(u).speaker or "", _NOT_IN_CTM)
        for word in words or [Word(row.text, row.start, row.end)]:
            tokens, score = _tokens(word.word), word.confidence
            # The speaker's field comes after the confidence's, which must then be a number.
            more = "" if score is None and not speaker else f"{1 if score is None else score:.4f}"
            more += f" lex {speaker}" * bool(speaker)
            for index, token in enumerate(tokens):
                length = (word.end - word.start) / len(tokens)
                start = word.start + index * length
                lines.append((start, f"{recording} 1 {start:.3f} {length:.3f} {token} {more}"))
    return _file((line for _, line in sorted(lines, key=lambda each: each[0])), transcript)


def to_trn(transcript: Transcript) -> str:
    lines = []
    for number, u in enumerate(transcript.utterances, 1):
        name = _escape(u.id) or f"{_recording(transcript)}-{number:04}"
        lines.append(" ".join([*_tokens(one_line(u.text)), f"({name})"]))
    return _file(lines, transcript)
