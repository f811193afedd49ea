"""The formats that a recording's transcript can be written in, by their names."""

from collections.abc import Callable

from auricle.corpus.transcripts.captions import to_srt, to_vtt
from auricle.corpus.transcripts.chat_writing import to_chat
from auricle.corpus.transcripts.elan import to_eaf
from auricle.corpus.transcripts.nist_writing import to_ctm, to_stm, to_trn
from auricle.corpus.transcripts.plain import to_txt
from auricle.corpus.transcripts.textgrid import to_textgrid
from auricle.corpus.transcripts.transcript import Transcript

WRITERS: dict[str, tuple[str, Callable[[Transcript], str]]] = {
    "txt": (".txt", to_txt),
    "cha": (".cha", to_chat),
    "textgrid": (".TextGrid", to_textgrid),
    "eaf": (".eaf", to_eaf),
    "vtt": (".vtt", to_vtt),
    "srt": (".srt", to_srt),
    "stm": (".stm", to_stm),
    "ctm": (".ctm", to_ctm),
    "trn": (".trn", to_trn),
}
