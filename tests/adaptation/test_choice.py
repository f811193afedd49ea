from types import SimpleNamespace

import pytest

from auricle import Recipe
from auricle.adaptation.evaluation import Scored, choose_round
from auricle.scoring.align import align


def scored(wrong):
    """A hundred utterances, so many of which have one error."""
    alignments = [align("a b c", "a x c" if n < wrong else "a b c") for n in range(100)]
    return Scored(None, None, SimpleNamespace(error_rate=wrong / 3), alignments)


@pytest.mark.parametrize(
    ("wrong", "from_stock", "expected"),
    [
        ([60, 40, 20], True, 2),
        ([60, 19, 20], True, 2),
        ([60, 20, 40], True, 1),
        ([21, 19, 20], True, 0),
        ([21, 19, 20], False, 2),
        ([20, 40, 60], False, 0),
    ],
)
def test_only_a_clear_gain_displaces_the_stock_or_the_final_model(wrong, from_stock, expected):
    rounds = [scored(count) for count in wrong]
    assert choose_round(rounds, Recipe(), from_stock) is rounds[expected]
    assert choose_round(rounds, Recipe(deliver="last"), from_stock) is rounds[-1]
