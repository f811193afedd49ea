import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auricle import score
from auricle.corpus.utterance import Utterance
from auricle.scoring.disfluency import spoken_words
from auricle.scoring.normalise import pieces, word_of_each_piece


def recalled(said, heard):
    (system,) = score(Utterance("a", text=said), Utterance("a", text=heard)).systems
    return system.verbatim and [(each.found, each.count) for each in system.verbatim.values()]


@pytest.mark.parametrize(
    ("said", "heard", "fillers_repetitions_fragments"),
    [
        ("uh the the the fr- frog", "Uh, the the the fr frog.", [(1, 1), (2, 2), (1, 1)]),
        ("uh the the the fr- frog", "the frog", [(0, 1), (0, 2), (0, 1)]),
        ("the the the frog", "the the frog", [(0, 0), (1, 2), (0, 0)]),
        ("the the frog", "the a frog", [(0, 0), (0, 1), (0, 0)]),
        ("a boy um a boy", "a boy a boy", [(0, 1), (1, 1), (0, 0)]),
        ("1990 [cough] well-known uh", "nineteen ninety well known uh", [(1, 1), (0, 0), (0, 0)]),
        ("um so", "so um so um", [(1, 1), (0, 0), (0, 0)]),
        ("呃我我想去嗰個嗰個公- 公園", "我想去嗰个嗰个公园", [(0, 1), (1, 2), (0, 1)]),
        ("uh-huh mm hmm uh huh bye-bye so -- yes", "", None),
        ("媽媽話謝謝你，慢慢行，剛剛想想，香港-深圳", "", None),
    ],
)
def test_recall(said, heard, fillers_repetitions_fragments):
    assert recalled(said, heard) == fillers_repetitions_fragments


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(st.sampled_from([*"我想 ，-.,'[]1—$", "uh", "huh", "fr"])).map("".join))
def test_a_texts_words_hold_all_its_pieces(text):
    assert len(word_of_each_piece(text, spoken_words(text))) == len(pieces(text))


def test_the_command_reports_recall_for_a_recording_cut_differently(write, cli):
    row = {"audio": "a.wav", "speaker": "p"}
    reference = write(
        "ref.jsonl",
        [row | {"start": 0, "end": 2, "text": "uh so"}, row | {"start": 2, "end": 4, "text": "um"}],
    )
    heard = write("hyp.jsonl", [row | {"start": 0, "end": 4, "text": "so um"}])
    (system,) = json.loads(cli("score", reference, heard, "--json").stdout)["systems"]
    assert system["verbatim"]["fillers"] == {"recall": 50, "found": 1, "count": 2}
    assert system["verbatim"]["fragments"] == {"recall": None, "found": 0, "count": 0}
    assert system["speaker_accuracy"] == 100
    lines = [line.split() for line in cli("score", reference, heard).stdout.splitlines()]
    assert ["fillers", "hyp.jsonl", "50.00", "1", "2"] in lines
    assert ["hyp.jsonl", "100.00"] in lines
