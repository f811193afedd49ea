"""From a batch of features to hypotheses: search, recovery from loops, and word times."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from auricle.whisper.beams import CANDIDATES, Path
from auricle.whisper.features import FRAMES_PER_POSITION, FRAMES_PER_SECOND
from auricle.whisper.model import Model
from auricle.whisper.network import Conditioning
from auricle.whisper.search import search
from auricle.whisper.timing import alignment_scores, focus, token_starts
from auricle.whisper.tokens import Spelling, Vocabulary

RECOVERY_BEAM = 5


@dataclass(frozen=True)
class Hypothesis:
    """An utterance's tokens, and what the network showed as it chose them.

    Each tensor has a row for each token, and a last row for the end of the text.
    """

    words: list[Spelling]
    looped: bool
    """The first search fell into a loop, whether or not the second got out."""
    tokens: Tensor
    log_probabilities: Tensor
    rivals: Tensor  # [rows, CANDIDATES]
    dissent: Tensor
    """The odds against each token's word among the beam's runners-up, which lack it."""
    hidden: Tensor  # [rows, width]
    start_frames: Tensor
    focus: Tensor

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words).strip()


@torch.no_grad()
def decode(
    model: Model,
    features: Sequence[Tensor],
    language: str,
    conditioning: Conditioning | None = None,
    beam: int = 1,
    rerank: Callable[[list[list[Path]]], list[list[Path]]] | None = None,
) -> list[Hypothesis]:
    network, vocabulary = model.network, model.vocabulary
    heard = network.encode(features, conditioning)
    slots = conditioning.decoder_prefix if conditioning else None
    prompt = vocabulary.prompt(language, 0 if slots is None else slots.shape[1])
    prompts = torch.tensor([prompt] * len(features), device=network.device)
    seconds = [len(utterance) / FRAMES_PER_SECOND for utterance in features]
    found = search(network, vocabulary, heard, prompts, seconds, beam, prefix=slots)

    stuck = [row for row, paths in enumerate(found) if paths[0].looped]
    if stuck:
        rows = torch.tensor(stuck, device=network.device)
        again = [memory.select(rows) for memory in heard]
        lengths = [seconds[row] for row in stuck]
        recovered = search(
            network,
            vocabulary,
            again,
            prompts[rows],
            lengths,
            max(beam, RECOVERY_BEAM),
            may_stop_short=True,
            prefix=None if slots is None else slots[stuck],
        )
        for row, paths in zip(stuck, recovered, strict=True):
            found[row] = paths
    found = rerank(found) if rerank else found
    paths = [each[0] for each in found]

    # One more pass over the chosen tokens gives what timing and confidence need, for any beam.
    # The last step of a path that was given up stands in for its end.
    tokens = [torch.tensor([step.token for step in path.steps]) for path in paths]
    said = pad_sequence([row[:-1] for row in tokens], batch_first=True).to(network.device)
    decoded = network.decode(torch.cat([prompts, said], dim=1), heard, prefix=slots)
    first = prompts.shape[1] - 1
    hidden = decoded.hidden[:, first:].half().cpu()
    scores = alignment_scores(decoded.cross_queries, heard, model.alignment_heads)[:, :, first:]
    prefix = 0 if conditioning is None else conditioning.encoder_prefix.shape[1]

    hypotheses = []
    for row, path in enumerate(paths):
        count, positions = len(path.steps), -(-len(features[row]) // FRAMES_PER_POSITION)
        own_scores = scores[row, :, :count, prefix : prefix + positions]
        words = vocabulary.words(tokens[row][:-1].tolist())
        hypotheses.append(
            Hypothesis(
                words=words,
                looped=row in stuck,
                tokens=tokens[row],
                log_probabilities=torch.tensor([step.log_probability for step in path.steps]),
                rivals=torch.tensor([step.rivals for step in path.steps]).view(-1, CANDIDATES),
                dissent=_dissent(words, found[row], vocabulary),
                hidden=hidden[row, :count].clone(),
                start_frames=torch.from_numpy(token_starts(own_scores) * FRAMES_PER_POSITION),
                focus=focus(own_scores),
            )
        )
    return hypotheses


def _dissent(words: Sequence[Spelling], paths: Sequence[Path], vocabulary: Vocabulary) -> Tensor:
    def plain(spellings: Sequence[Spelling]) -> list[str]:
        return ["".join(filter(str.isalnum, word.text.casefold())) for word in spellings]

    best, *runners_up = paths
    odds = [0.0] * len(best.steps)
    matcher = SequenceMatcher(b=plain(words), autojunk=False)
    for path in (path for path in runners_up if not path.looped):
        matcher.set_seq1(plain(vocabulary.words([step.token for step in path.steps[:-1]])))
        for change, _, _, start, stop in matcher.get_opcodes():
            for word in words[start:stop] if change != "equal" else ():
                for token in word.tokens:
                    odds[token] += math.exp(path.score - best.score)
    return torch.tensor(odds)


@torch.no_grad()
def language_probabilities(model: Model, features: Sequence[Tensor]) -> Tensor:
    """[batch, languages], in the order of the vocabulary's languages."""
    network = model.network
    starts = torch.full((len(features), 1), model.vocabulary.start, device=network.device)
    hidden = network.decode(starts, network.encode(features)).hidden[:, 0]
    embeddings = network.embedding[list(model.vocabulary.languages.values())]
    return (hidden.float() @ embeddings.float().T).softmax(1).cpu()
