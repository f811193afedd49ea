"""ELAN's annotation files."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, indent, tostring
from xml.parsers import expat

from auricle.corpus import limits
from auricle.corpus.text import UnreadableError, reading
from auricle.corpus.transcripts.roles import one_line
from auricle.corpus.transcripts.tier_kinds import Kind, Tier, kind_named
from auricle.corpus.transcripts.tiers import read_tiers, to_tiers
from auricle.corpus.transcripts.timed_words import Interval
from auricle.corpus.transcripts.transcript import Transcript
from auricle.corpus.utterance import Origin, Problem

_DOCUMENT = {
    "AUTHOR": "",
    # The schema demands a date, and a true one would make every output differ.
    "DATE": "1970-01-01T00:00:00Z",
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
_MIME_TYPES = {".wav": "audio/x-wav", ".mp4": "video/mp4", ".mpg": "video/mpeg", ".mov": "video/*"}


def read_eaf(path: Path) -> list[Transcript]:
    root, lines = _parse(path)
    descriptors = root.findall("HEADER/MEDIA_DESCRIPTOR")
    media = min(descriptors, key=lambda d: "audio" not in d.get("MIME_TYPE", ""), default=None)
    given = {} if media is None else media.attrib
    url = given.get("RELATIVE_MEDIA_URL") or given.get("MEDIA_URL") or ""
    name = unquote(re.sub(r"^file:(//)?(/(?=\.|\w:))?", "", url)).removeprefix("./")
    spans = _spans(root, _number(given.get("TIME_ORIGIN")) or 0)
    types = {each.get("LINGUISTIC_TYPE_ID"): each for each in root.iterfind("LINGUISTIC_TYPE")}
    tiers, problems = [], []
    for element in root.iterfind("TIER"):
        tier_name, parent = element.get("TIER_ID", ""), element.get("PARENT_REF")
        kind = _kind(element, types.get(element.get("LINGUISTIC_TYPE_REF"), Element("")))
        intervals, timeless = [], []
        for each in element.iterfind("ANNOTATION/*"):
            text = each.findtext("ANNOTATION_VALUE") or ""
            if span := spans.get(each.get("ANNOTATION_ID")):
                intervals.append(Interval(*span, text, lines[each]))
            elif text.strip():
                timeless.append(Interval(0, 0, text, lines[each]))
        if timeless and (kind is Kind.OTHER or (parent and not intervals)):
            kind, intervals = Kind.OTHER, intervals + timeless
        elif not parent:
            message = f"an annotation of tier {tier_name!r} has no times"
            problems += [Problem(Origin(path, each.line), message) for each in timeless]
        speaker = one_line(element.get("PARTICIPANT")) or None
        tiers.append(Tier(tier_name, intervals, kind, speaker, parent))
    speakers = {tier.name: tier.speaker for tier in tiers}
    tiers = [replace(t, speaker=t.speaker or speakers.get(t.parent or "")) for t in tiers]
    return [replace(read_tiers(path, tiers, problems), media=name or None)]


def _parse(path: Path) -> tuple[Element, dict[Element, int]]:
    """The document, and each element's line. pympi gives no lines, and expands entities."""
    builder, parser, lines = TreeBuilder(), expat.ParserCreate(), {}
    depth = 0

    def refuse(message: str) -> None:
        raise UnreadableError(Origin(path, parser.CurrentLineNumber), message)

    def declare(*_: object) -> None:
        """With either, a small file can unfold to any size."""
        refuse("declares XML entities or attributes, which are not safe to read")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > limits.XML_DEPTH:
            refuse(f"its elements are nested deeper than the limit of {limits.XML_DEPTH}")
        lines[builder.start(tag, attributes)] = parser.CurrentLineNumber

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.buffer_text = builder.data, True
    parser.EntityDeclHandler = parser.AttlistDeclHandler = declare
    with reading(path, limits.TRANSCRIPT_BYTES):
        data = path.read_bytes()
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        message = f"not valid XML ({expat.ErrorString(error.code)}): save it again in ELAN"
        raise UnreadableError(Origin(path, error.lineno), message) from None
    except ValueError, LookupError:
        raise UnreadableError(Origin(path), "not UTF-8 text: save it again in ELAN") from None
    root = builder.close()
    if root.tag != "ANNOTATION_DOCUMENT":
        raise UnreadableError(Origin(path), "not an ELAN annotation file")
    return root, lines


def _number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"\s*-?\d+(\.\d*)?\s*", text) else None


def _spans(root: Element, origin_ms: float) -> dict[str | None, tuple[float, float]]:
    """The times of the annotations that have their own, or that stand alone for one that has."""
    slots = {
        slot.get("TIME_SLOT_ID"): (value + origin_ms) / 1000
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        if (value := _number(slot.get("TIME_VALUE"))) is not None
    }
    spans = {}
    for each in root.iter("ALIGNABLE_ANNOTATION"):
        start, end = slots.get(each.get("TIME_SLOT_REF1")), slots.get(each.get("TIME_SLOT_REF2"))
        if start is not None and end is not None:
            spans[each.get("ANNOTATION_ID")] = start, end
    for tier in root.iterfind("TIER"):
        references = tier.findall("ANNOTATION/REF_ANNOTATION")
        if not any(each.get("PREVIOUS_ANNOTATION") for each in references):
            for each in references:
                if span := spans.get(each.get("ANNOTATION_REF")):
                    spans[each.get("ANNOTATION_ID")] = span
    return spans


def _kind(tier: Element, tier_type: Element) -> Kind | None:
    by_name = kind_named(tier.get("TIER_ID", ""))
    by_type = kind_named(tier.get("LINGUISTIC_TYPE_REF", ""))
    if tier_type.get("CONTROLLED_VOCABULARY_REF") or by_type is Kind.OTHER:
        return Kind.OTHER
    if by_name:
        return None
    # A subdivision is only ever used where it spells its parent, so trying it is safe.
    is_part = tier_type.get("CONSTRAINTS") in ("Time_Subdivision", "Included_In")
    return Kind.WORDS if by_type is Kind.WORDS or (is_part and not by_type) else None


def to_eaf(transcript: Transcript) -> str:
    root = Element("ANNOTATION_DOCUMENT", _DOCUMENT)
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if media := transcript.media:
        # ELAN takes spaces and other scripts as they are.
        url = re.sub(r"[%#?:\[\]\0-\x1f]", lambda found: quote(found[0]), media)
        url = re.sub("[\udc80-\udcff]", lambda found: f"%{ord(found[0]) & 0xFF:X}", url)
        url = url if url.startswith(("../", "./", "/")) else f"./{url}"
        mime = _MIME_TYPES.get(Path(media).suffix.lower(), "audio/*")
        SubElement(
            header, "MEDIA_DESCRIPTOR", MEDIA_URL=url, MIME_TYPE=mime, RELATIVE_MEDIA_URL=url
        )
    order = SubElement(root, "TIME_ORDER")
    slots: list[tuple[float, Element, str]] = []
    count = 0
    for tier in to_tiers(transcript):
        tier_type = "note" if tier.kind is Kind.OTHER else "word" if tier.parent else "utterance"
        given = {"PARENT_REF": tier.parent, "PARTICIPANT": tier.speaker, "TIER_ID": tier.name}
        element = SubElement(root, "TIER", LINGUISTIC_TYPE_REF=tier_type)
        element.attrib.update({name: value for name, value in given.items() if value})
        for each in tier.intervals:
            count += 1
            holder = SubElement(element, "ANNOTATION")
            annotation = SubElement(holder, "ALIGNABLE_ANNOTATION", ANNOTATION_ID=f"a{count}")
            SubElement(annotation, "ANNOTATION_VALUE").text = each.text
            slots.append((each.start, annotation, "TIME_SLOT_REF1"))
            slots.append((each.end, annotation, "TIME_SLOT_REF2"))
    for number, (time, annotation, name) in enumerate(sorted(slots, key=lambda s: s[0]), 1):
        annotation.set(name, slot := f"ts{number}")
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(round(1000 * time)))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(count)
    for name, more in (("utterance", {}), ("word", {"CONSTRAINTS": "Included_In"}), ("note", {})):
        SubElement(root, "LINGUISTIC_TYPE", more, LINGUISTIC_TYPE_ID=name, TIME_ALIGNABLE="true")
    SubElement(root, "CONSTRAINT", DESCRIPTION="Within the parent's time", STEREOTYPE="Included_In")
    indent(root, "    ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
