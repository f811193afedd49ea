"""WebVTT and SubRip captions: the text and the speakers in their cues."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

from auricle.corpus.transcripts.cues import STAMP, TIME, Cue, read_cues, seconds_at
from auricle.corpus.transcripts.marks import model_mark
from auricle.corpus.transcripts.roles import Who, one_line, split_prefixes
from auricle.corpus.transcripts.timed_words import (
    Interval,
    in_order,
    join_words,
    respelt,
    timed_rows,
)
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Problem, Utterance, Word

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?(?: ([^<>]*))?>")
_TAG = re.compile(
    r"<rt>.{0,200}?(?:</rt>|(?=</ruby>))|</?(?:[biusvc]|font|span|lang|ruby|br)(?:[ ./][^<>]*)?>"
    rf"|<{TIME}>|\{{\\[^{{}}]*\}}",
    re.I,
)
_ENTITY = re.compile(r"&#?\w{1,32};")
_JOINER = "\u2060"
"""Invisible. SubRip has no escapes, so this is what keeps text from being taken for markup."""


def read_captions(path: Path) -> list[Transcript]:
    """People rename one format to the other, and one grammar covers both."""
    problems: list[Problem] = []
    cues, marks = read_cues(path, problems)
    return [Transcript(in_order(_utterances(cues), marks), problems=tuple(problems))]


def _unescape(text: str) -> str:
    text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    return one_line(re.sub(f"[{_JOINER}\u200e\u200f]", "", text))


def _plain(markup: str) -> str:
    return _unescape(_TAG.sub("", re.sub(r"(?i)<br ?/?>|\\N", " ", markup)))


def _utterances(cues: Sequence[Cue]) -> Iterator[Utterance]:
    has_voices = any(_VOICE.search(line) for cue in cues for line in cue.lines)
    lines = [_plain(re.sub(r"^(?:-|>>|&gt;&gt;) ", "", x)) for cue in cues for x in cue.lines]
    prefixed = iter(split_prefixes(lines))
    for cue in cues:
        parts: list[tuple[Who | None, str]] = []
        if has_voices:
            for line in cue.lines:
                first, *rest = _VOICE.split(line)
                parts.append((None, _plain(first)))
                for name, text in zip(rest[::2], rest[1::2], strict=True):
                    parts.append((Who.named(_unescape(name or "")), _plain(text)))
        else:
            parts = [next(prefixed) for _ in cue.lines]
        turns: list[tuple[Who, list[str]]] = []
        for who, text in parts:
            if (who or text) and (not turns or who not in (None, turns[-1][0])):
                turns.append((who or Who(), []))
            if text:
                turns[-1][1].append(text)
        words = [] if turns[1:] else _words(cue)
        for who, texts in turns or [(Who(), [])]:
            text = join_words(texts)
            said = Utterance("", None, cue.start, cue.end, text=text, origin=cue.origin)
            # Where two people share a caption, its times are those of neither.
            yield who.says(replace(said, words=respelt(words, text), untimed=len(turns) > 1))


def _words(cue: Cue) -> list[Word]:
    pieces = STAMP.split(" ".join(cue.lines))
    spans = list(pairwise([cue.start, *map(seconds_at, pieces[1::2]), cue.end]))
    texts = [_plain(piece) for piece in pieces[::2]]
    if (
        len(spans) == 1
        or any(b < a for a, b in spans)
        or any(re.match(r"\W*\w.* \w", t) for t in texts)
    ):
        return []
    return [Word(text, *span) for text, span in zip(texts, spans, strict=True) if text]


def _clock(seconds: float, point: str = ".") -> str:
    minutes, ms = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{ms // 1000:02}{point}{ms % 1000:03}"


def _escape(text: str) -> str:
    return _defuse(html.escape(text, quote=False), r"\{(?=\\)|\\(?=[Nn])|^-(?= )|^&gt;(?=&gt; )")


def _defuse(text: str, pattern: str) -> str:
    return re.sub(pattern, rf"\g<0>{_JOINER}", text)


def _with_stamps(row: Interval, words: Sequence[Word]) -> str:
    """A time before each word, and after it if a pause follows. They must strictly increase."""
    pieces, at, done = [], row.start, 0
    # The words spell the text, but may be spaced otherwise.
    places = iter([place for place, character in enumerate(row.text) if character != " "])
    for word, following in zip(words, [*(each.start for each in words[1:]), row.end], strict=False):
        own = list(islice(places, len(word.word.replace(" ", ""))))
        pieces += [row.text[done : own[0]], f"<{_clock(word.start)}>" * (word.start > at)]
        at, done = word.start, own[-1] + 1
        pieces += [
            _escape(row.text[own[0] : done]),
            f"<{_clock(word.end)}>" * (word.end < following),
        ]
    return "".join(pieces) + _escape(row.text[done:])


def to_vtt(transcript: Transcript) -> str:
    rows = timed_rows(transcript)
    # Without a voice, "Note: this" would come back as said by Note.
    explicit = not any(Who.of(u).label() for _, _, u in rows) and any(
        who for who, _ in split_prefixes([_plain(_escape(row.text)) for row, _, _ in rows])
    )
    blocks = ["WEBVTT"]
    for row, words, u in rows:
        label = html.escape(Who.of(u).label(explicit=explicit), quote=False)
        payload = f"<v {label}>" * bool(label) + _with_stamps(row, words)
        blocks.append(f"{_clock(row.start)} --> {_clock(row.end)}\n{payload}".rstrip())
    if texts := [row.text for row, _, u in rows if u.source == "model"]:
        blocks.append(f"NOTE {model_mark(texts)}")
    return "\n\n".join(blocks) + "\n\n"


def to_srt(transcript: Transcript) -> str:
    rows = timed_rows(transcript)
    meant = [(Who.of(u), row.text) for row, _, u in rows]
    for explicit in (False, True):
        labels = [(who.label(explicit=explicit), text) for who, text in meant]
        lines = [f"{label}: {text}".strip() if label else text for label, text in labels]
        if meant == [(who or Who(), text) for who, text in split_prefixes(lines)]:
            break
    markup = r"<|&(?=#?\w+;)|-(?=>)|\{(?=\\|\w:)|\\(?=[Nnh])|^-(?= )|^>(?=> )"
    # Parsers lose their place at a cue without a line of text.
    cues = [
        (row.start, row.end, _defuse(line, markup) or "<i></i>")
        for (row, _, _), line in zip(rows, lines, strict=True)
    ]
    if any(u.source == "model" for u in transcript.utterances):
        last = max(end for _, end, _ in cues)
        cues.append((last, last, model_mark()))
    return "".join(
        f"{number}\n{_clock(start, ',')} --> {_clock(end, ',')}\n{line}\n\n"
        for number, (start, end, line) in enumerate(cues, 1)
    )
