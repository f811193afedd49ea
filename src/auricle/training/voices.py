"""Training a network to tell speakers apart, by additive-margin softmax."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.progress import task
from auricle.speakers.voices import SIZE
from auricle.training.augment import perturb_speed, spec_augment
from auricle.whisper.device import choose_dtype
from auricle.whisper.features import mel_centres

BATCH = 64
LENGTHS = (50, 80, 110, 150)
PITCHES = (0.76, 0.84, 0.92, 1, 1.09, 1.19)
"""A speaker at another pitch counts as another speaker."""
SCALE, MARGIN = 20, 0.2


def train_voices(network: nn.Module, utterances: Sequence[tuple[int, Tensor]], steps: int) -> None:
    """On each utterance's speaker, numbered from zero, and features."""
    random = np.random.default_rng(0)
    classes = (max(speaker for speaker, _ in utterances) + 1) * len(PITCHES)
    device = next(network.parameters()).device
    centres = nn.Parameter(0.1 * torch.randn(classes, SIZE).to(device))
    optimiser = torch.optim.AdamW([*network.parameters(), centres], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.05)
    is_bfloat16 = choose_dtype(device) == torch.bfloat16
    with task("Learning voices", steps) as advance:
        for step in range(steps):
            length, crops, numbers = random.choice(LENGTHS), [], []
            for index in random.integers(len(utterances), size=BATCH).tolist():
                (speaker, features), pitch = utterances[index], random.integers(len(PITCHES))
                crops.append(_crop(features, length, PITCHES[pitch], random))
                numbers.append(speaker * len(PITCHES) + pitch)
            batch, answers = (
                part.to(device, non_blocking=True)
                for part in (_in_other_rooms(torch.stack(crops)), torch.tensor(numbers))
            )
            with torch.autocast(device.type, torch.bfloat16, enabled=is_bfloat16):
                embeddings = network(batch)
            margins = MARGIN * min(1, 11 * step / steps) * functional.one_hot(answers, classes)
            cosines = embeddings @ functional.normalize(centres).T
            optimiser.zero_grad()
            torch.autograd.backward(functional.cross_entropy(SCALE * (cosines - margins), answers))
            optimiser.step()
            schedule.step()
            advance(1)
    network.eval()


def _crop(features: Tensor, length: int, pitch: float, random: np.random.Generator) -> Tensor:
    taken = round(length * random.uniform(0.8, 1.2))
    features = features.repeat(-(-taken // len(features)), 1)
    start = random.integers(len(features) - taken + 1)
    perturbed = perturb_speed(features[start : start + taken], taken / length, pitch)
    return spec_augment(perturbed, 0.04, 0, random)


def _in_other_rooms(features: Tensor) -> Tensor:
    """Each speaker was recorded once, so the microphone, the echo and the noise must not tell."""
    count, length, bands = features.shape

    def chance(share: float) -> Tensor:
        return torch.rand(count, 1, 1) < share

    def curve(size: float) -> Tensor:
        cosines = torch.cos(torch.arange(10)[:, None] * torch.linspace(0, torch.pi, bands))
        return size * torch.randn(count, 1, 10) @ cosines

    power = 10 ** (4 * (features + curve(0.05)))
    delays = torch.arange(length)[:, None] - torch.arange(length)
    decay = 0.7 + 0.22 * torch.rand(count, 1, 1)
    echo = decay ** delays.clamp(min=0) * (delays > 1) * (1 - decay)
    power = power + chance(0.4) * 10 ** (-1.5 * torch.rand(count, 1, 1)) * (echo @ power)

    colour = 10 ** (curve(0.3) - 3 * torch.rand(count, 1, 1) * torch.linspace(0, 1, bands))
    loudness = power.mean((1, 2), keepdim=True) * 10 ** (-0.5 - 4 * torch.rand(count, 1, 1))
    noise = loudness * colour / colour.mean(2, keepdim=True) * (0.6 * torch.randn_like(power)).exp()
    features = (power + noise).log10() / 4
    floor = features.amax((1, 2), keepdim=True) - 2
    above_telephone = torch.from_numpy(mel_centres(bands)[1:-1] > 4000)
    return torch.where(chance(0.15) & above_telephone, floor, features.maximum(floor))
