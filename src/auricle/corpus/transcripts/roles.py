"""Who speaks, as a tier's name or a `Name:` prefix says it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from auricle.corpus.fields import INVESTIGATOR, PARTICIPANT, standard_role
from auricle.corpus.utterance import Utterance

# Short forms that are also names or words count only in capitals.
_ROLES = {
    PARTICIPANT: "(?-i:P|PAT|SUB)|par|pt|ppt|subj|participant|patient|subject|interviewee"
    "|respondent|informant|client|[受被][訪访試试](者|人)?|[參参][與与加]者|病人|患者|[長长]者",
    INVESTIGATOR: "(?-i:I|EXP)|inv|int|exa|investigator|interviewer|examiner|experimenter"
    "|researcher|clinician|therapist|assessor|tester|doctor"
    "|[訪访][問问談谈]?[員员者]|[採采][訪访]者|研究[員员者]|[調调]查[員员]|主[試试]|[醫医]生|治[療疗][師师]",
}
_NUMBERED = r"[\W_]*(?:{})(?:(?<=\w\w)[\W_]*\d+|[ _-][A-Z]\d*)?[\W_]*"
_EXPLICIT = r"(?:(?P<name>.{1,500}?) \(speaker|\(no speaker)(?:, (?P<role>.{1,500}?))?\)"
_EXPLICIT_PREFIX = re.compile(rf"({_EXPLICIT}):(?: |$)")
_PREFIX = re.compile(
    r"[*\[]{0,4}([^\s:：\[\]][^:：\[\]]{0,59}?)[*\] ]{0,5}(?::(?!\d\d|//)|：)\**\s*"
)
_NAME_PARTS = frozenset({"de", "van", "von", "der", "da", "di", "la", "bin", "iphone", "ipad"})
_UNWRITABLE = re.compile("[\0-\x1f\ud800-\udfff\ufeff\ufffe\uffff]")
_SPEECH = re.compile(r"[,，。！？!?\"“「]|[我你佢他她].|[話话說说講讲]$")


@dataclass(frozen=True)
class Who:
    speaker: str | None = None
    role: str | None = None
    guessed: bool = False

    @classmethod
    def of(cls, utterance: Utterance) -> Who:
        speaker = one_line(utterance.speaker) or None
        if role := one_line(utterance.role):
            return cls(speaker, role, utterance.role_guessed)
        return cls(speaker, role_of(speaker))

    @classmethod
    def with_role(cls, speaker: str | None, shown_role: str | None) -> Who:
        if not shown_role:
            return cls(speaker, role_of(speaker))
        return cls(speaker, standard_role(shown_role.removesuffix("?")), shown_role.endswith("?"))

    @classmethod
    def named(cls, label: str) -> Who:
        """From `PAR`, `Ann (interviewer)`, `S1 (participant?)` or `Ann (speaker, nurse)`."""
        if explicit := re.fullmatch(_EXPLICIT, label):
            return cls.with_role(explicit["name"], explicit["role"])
        if parts := re.fullmatch(r"(.{1,500}?) ?[(（]([^()]{1,500}?)(\??)[)）]", label):
            if role := role_of(parts[2]):
                return cls(parts[1], role, bool(parts[3]))
            return cls(label, role_of(parts[1]))
        return cls(label or None, role_of(label))

    @property
    def shown_role(self) -> str:
        return (self.role or "") + "?" * self.guessed

    def label(self, *, explicit: bool = False) -> str:
        """What `named` reads back. An explicit label cannot be taken for anything but a speaker."""
        if self == Who() and not explicit:
            return ""
        if self.speaker and not explicit:
            for label in (self.speaker, f"{self.speaker} ({self.shown_role})"):
                if Who.named(label) == self:
                    return label
        role = f", {self.shown_role}" if self.role else ""
        return f"{self.speaker} (speaker{role})" if self.speaker else f"(no speaker{role})"

    def says(self, utterance: Utterance) -> Utterance:
        return replace(utterance, speaker=self.speaker, role=self.role, role_guessed=self.guessed)


@lru_cache(maxsize=1024)
def role_of(name: str | None) -> str | None:
    """The role that a name such as `PAR`, `Interviewer 2` or `受訪者` states, if any."""
    name = unicodedata.normalize("NFKC", name or "")
    for role, names in _ROLES.items():
        if re.fullmatch(_NUMBERED.format(names), name, re.I):
            return role
    return None


def is_explicit(label: str) -> bool:
    return re.fullmatch(_EXPLICIT, label) is not None


def has_explicit_prefix(line: str) -> bool:
    return _EXPLICIT_PREFIX.match(line) is not None


def one_line(text: str | None) -> str:
    """With single spaces, and without the characters that XML or UTF-8 cannot hold."""
    text = text or ""
    return " ".join((text if text.isprintable() else _UNWRITABLE.sub(" ", text)).split())


def split_prefixes(lines: Sequence[str]) -> list[tuple[Who | None, str]]:
    """Each line's speaker and the rest. A colon in speech, as in `He said: no`, names nobody."""
    found = [_EXPLICIT_PREFIX.match(line) or _PREFIX.match(line) for line in lines]
    counts = Counter(match[1] for match in found if match)
    whos = {name: Who.named(name) for name in counts}
    certain = {name for name in counts if is_explicit(name) or whos[name].role}
    likely = {name for name in counts if _is_name(name)}
    recurring = {name for name in counts if counts[name] > 1 and (name in likely or name.isalnum())}
    recurring -= {name for name in recurring if _SPEECH.search(name)}
    said = sum(map(bool, lines))
    named = sum(counts[name] for name in certain | likely | recurring)
    in_use = certain or 2 * named >= said or len(recurring) > 1 or (recurring and 5 * named >= said)
    names = certain | likely | recurring if in_use else set()
    return [
        (whos[match[1]], line[match.end() :]) if match and match[1] in names else (None, line)
        for line, match in zip(lines, found, strict=True)
    ]


def _is_name(text: str) -> bool:
    """Such as `Mrs. Chan`, `Lee, Ann (she/her)`, `spk1` or `陳太`."""
    words = re.sub(r"\(.*?\)", "", text).replace(", ", " ", 1).split()
    return (
        0 < len(words) <= 4
        and not _SPEECH.search(" ".join(words))
        and all(len(word) <= 5 or word.upper() != word.lower() or word.isascii() for word in words)
        and all(not w[0].islower() or w[-1].isdigit() or w.lower() in _NAME_PARTS for w in words)
    )
