"""Whisper's encoder and decoder.

Shapes: B utterances, T encoder positions, L tokens, D width, H heads, E = D / H.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.whisper.attention import Memory, Padding
from auricle.whisper.features import FRAMES_PER_POSITION, FULL_WINDOW, POSITIONS, pad
from auricle.whisper.lora import Projection
from auricle.whisper.packing import Product, in_bfloat16, in_float16, in_int8

ENCODED_AT_ONCE = {"cpu": 1 << 20, "cuda": 1 << 24}
"""Positions times their width."""


@dataclass(frozen=True)
class Shape:
    bands: int
    width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    vocabulary: int
    max_tokens: int


@dataclass(frozen=True)
class Conditioning:
    """What the speakers of a batch give the network: the one seam for speaker adaptation."""

    encoder_prefix: Tensor  # [B, Q, D], put before the convolutions' output
    decoder_prefix: Tensor | None = None  # [B, P, D], put in the slot for the previous text
    residual: Callable[[Tensor, int, Tensor], Tensor] | None = None
    """From `vectors`, what to add to an encoder layer's input, [B, T, D], or at last its output."""
    vectors: Tensor = field(default_factory=torch.Tensor)  # [B, N, D]

    def of_encoder(self, rows: slice) -> Conditioning:
        return Conditioning(self.encoder_prefix[rows], None, self.residual, self.vectors[rows])


def is_of_decoder(weight: str) -> bool:
    """Whether it acts on the text. The cross-attentions' keys and values are of the speech."""
    return weight.startswith("decoder.") and ".cross_kv." not in weight


class FullWindow:
    """Whisper as it was trained: every utterance padded to 30 s."""

    def window(self, frames: int) -> int:
        return FULL_WINDOW

    def complete(
        self, layer: int, keys: Tensor, values: Tensor, windows: Tensor, prefix: int
    ) -> Memory:
        return Memory(keys.contiguous(), values.contiguous())


class Block(nn.Module):
    """An encoder layer, and the parts of a decoder layer that are the same."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.self_norm = nn.LayerNorm(shape.width)
        self.self_qkv = Projection(shape.width, shape.width, parts=3)
        self.self_out = Projection(shape.width, shape.width)
        self.feed_norm = nn.LayerNorm(shape.width)
        self.feed_in = Projection(shape.width, 4 * shape.width)
        self.feed_out = Projection(4 * shape.width, shape.width)

    def project(self, projection: Projection, x: Tensor) -> list[Tensor]:
        """[B, T, D] to the projection's parts, each [B, H, T, E]."""
        parts = projection(x).unflatten(2, (projection.parts, self.heads, -1)).unbind(2)
        return [part.transpose(1, 2) for part in parts]

    def feed_forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.feed_out(functional.gelu(self.feed_in(self.feed_norm(x))))
        return output


class DecoderBlock(Block):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.cross_norm = nn.LayerNorm(shape.width)
        self.cross_q = Projection(shape.width, shape.width)
        self.cross_kv = Projection(shape.width, shape.width, parts=2)
        self.cross_out = Projection(shape.width, shape.width)


@dataclass(frozen=True)
class Past:
    """What a search has said so far, in S slots that an utterance's W paths share.

    Nothing is copied when paths fork or die: each sees the slots of its own ancestors.
    """

    said: Sequence[Memory]  # each layer's self-attention, [B, H, S, E]
    bias: Tensor  # [B, W, S], 0 where a path sees a slot, and otherwise -inf
    slots: Tensor  # [W], for the next tokens
    position: Tensor  # [1], of the next tokens in the text

    def including(self, layer: int, keys: Tensor, values: Tensor) -> Memory:
        """Writes the next tokens' keys and values into their slots."""
        return Memory(
            self.said[layer].keys.index_copy_(2, self.slots, keys),
            self.said[layer].values.index_copy_(2, self.slots, values),
            self.bias[:, None],
        )


@dataclass(frozen=True)
class Decoded:
    hidden: Tensor  # [B, L, D], from which the logits follow
    said: list[Memory]  # each layer's self-attention, to go on from
    cross_queries: list[Tensor]  # each layer's [B, H, L, E], for word timing


class Whisper(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.padding: Padding = FullWindow()
        self._lora_in_use: Mapping[str, Tensor] | None = None
        self._packed_logits: Product | None = None
        self.conv1 = nn.Conv1d(shape.bands, shape.width, 3, padding=1)
        self.conv2 = nn.Conv1d(shape.width, shape.width, 3, FRAMES_PER_POSITION, padding=1)
        self.audio_positions = nn.Parameter(torch.empty(POSITIONS, shape.width))
        self.encoder = nn.ModuleList(Block(shape) for _ in range(shape.encoder_layers))
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.embedding = nn.Parameter(torch.empty(shape.vocabulary, shape.width))
        self.token_positions = nn.Parameter(torch.empty(shape.max_tokens, shape.width))
        self.decoder = nn.ModuleList(DecoderBlock(shape) for _ in range(shape.decoder_layers))
        self.decoder_norm = nn.LayerNorm(shape.width)

    @property
    def device(self) -> torch.device:
        return self.embedding.device

    def convolve(self, padded: Tensor) -> Tensor:
        """From what `pad` gives to the encoder's input, [B, T, D]."""
        x = padded.to(self.device, non_blocking=True).to(self.embedding.dtype)
        for convolution in (self.conv1, self.conv2):
            # As a plain product, since a convolution is planned anew for each length.
            width, step = x.shape[2], convolution.stride[0]
            spans = functional.pad(x.flatten(1), (width, 0)).unfold(1, 3 * width, step * width)
            weight = convolution.weight.mT.flatten(1)
            x = functional.gelu(functional.linear(spans.contiguous(), weight, convolution.bias))
        return x + self.audio_positions[: x.shape[1]]

    def stack(self, features: Sequence[Tensor], frames: int = 0) -> tuple[Tensor, Tensor]:
        """Utterances in one tensor with room for `frames`, and each one's window in positions."""
        windows = [self.padding.window(len(utterance)) for utterance in features]
        padded = pad(features, max(*windows, self.padding.window(frames)))
        return padded, torch.tensor(windows) // FRAMES_PER_POSITION

    def encode(
        self, features: Sequence[Tensor], conditioning: Conditioning | None = None
    ) -> list[Memory]:
        """From each utterance's [frames, bands] to what each decoder layer attends to.

        A search gains from a large batch. The encoder gains from small parts of it, which have
        less filler and stay in a processor's cache.
        """
        windows = [self.padding.window(len(own)) // FRAMES_PER_POSITION for own in features]
        most = ENCODED_AT_ONCE[self.device.type] // self.shape.width
        whole: list[Memory] = []
        for rows in _parts(windows, most):
            own = conditioning.of_encoder(rows) if conditioning else None
            heard = self.encode_stacked(*self.stack(features[rows]), own)
            if len(heard[0].keys) == len(features):
                return heard
            if not whole:
                size = heard[0].keys.shape[2] + max(windows) - max(windows[rows])
                whole = [part.blank(len(features), size) for part in heard]
            for memory, part in zip(whole, heard, strict=True):
                memory.put(rows, part)
        return whole

    def encode_stacked(
        self, padded: Tensor, windows: Tensor, conditioning: Conditioning | None = None
    ) -> list[Memory]:
        x, prefix = self.convolve(padded), 0
        windows = windows.to(x.device, non_blocking=True)
        if conditioning is not None:
            prefix = conditioning.encoder_prefix.shape[1]
            x = torch.cat([conditioning.encoder_prefix.to(x), x], dim=1)

        def adapted(layer: int, x: Tensor) -> Tensor:
            if conditioning and conditioning.residual:
                return x + conditioning.residual(conditioning.vectors, layer, x)
            return x

        for layer, block in enumerate(self.encoder):
            assert isinstance(block, Block)
            x = adapted(layer, x)
            queries, keys, values = block.project(block.self_qkv, block.self_norm(x))
            memory = self.padding.complete(layer, keys, values, windows, prefix)
            x = x + block.self_out(memory.attend(queries))
            x = x + block.feed_forward(x)
        x = adapted(len(self.encoder), self.encoder_norm(x))

        heard = []
        for layer, block in enumerate(self.decoder, start=len(self.encoder)):
            assert isinstance(block, DecoderBlock)
            keys, values = block.project(block.cross_kv, x)
            heard.append(self.padding.complete(layer, keys, values, windows, prefix))
        return heard

    def decode(
        self,
        tokens: Tensor,
        heard: Sequence[Memory],
        past: Past | None = None,
        prefix: Tensor | None = None,
    ) -> Decoded:
        """Run the decoder on [rows, L] texts or, with a `past`, on each path's next token, [B, W].

        An utterance may have several texts in succession, which share its memory. Its `prefix`
        stands in for the tokens after the first.
        """
        length = tokens.shape[1]
        x = functional.embedding(tokens, self.embedding)
        if prefix is not None:
            own = prefix.to(x).repeat_interleave(len(x) // len(prefix), dim=0)
            x = torch.cat([x[:, :1], own, x[:, 1 + own.shape[1] :]], dim=1)
        x = x + self.token_positions[past.position if past else slice(length)]
        causal = None if past else x.new_full((length, length), -torch.inf).triu_(1)

        said, cross_queries = [], []
        for layer, (block, audio) in enumerate(zip(self.decoder, heard, strict=True)):
            assert isinstance(block, DecoderBlock)
            queries, keys, values = block.project(block.self_qkv, block.self_norm(x))
            said.append(
                past.including(layer, keys, values) if past else Memory(keys, values, causal)
            )
            x = x + block.self_out(said[-1].attend(queries))

            by_utterance = block.cross_norm(x).view(len(audio.keys), -1, x.shape[2])
            cross_queries += block.project(block.cross_q, by_utterance)
            x = x + block.cross_out(audio.attend(cross_queries[-1])).view_as(x)
            x = x + block.feed_forward(x)
        return Decoded(self.decoder_norm(x), said, cross_queries)

    def logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.embedding)

    def rough_logits(self, hidden: Tensor) -> Tensor:
        """Good enough for a shortlist. They may be a few tenths out."""
        return (self._packed_logits or self.logits)(hidden)

    def pack(self) -> None:
        """From now on, decode with packed weights. Training keeps the whole ones."""
        is_bfloat16 = self.embedding.dtype == torch.bfloat16
        in_16_bits = in_bfloat16 if is_bfloat16 else in_float16
        for name, projection in self._projections().items():
            projection.packing = in_16_bits if is_of_decoder(f"{name}.weight") else in_int8
        self._packed_logits = (in_int8 if is_bfloat16 else in_float16)(self.embedding, None)

    def _projections(self) -> dict[str, Projection]:
        return {name: part for name, part in self.named_modules() if isinstance(part, Projection)}

    def fresh_lora(self, rank: int, seed: int, feed_forward: bool = False) -> dict[str, Tensor]:
        """LoRA for every attention's query, key, value and output, and perhaps the other layers."""
        generator = torch.Generator().manual_seed(seed)
        return {
            f"{name}.{half}": weight
            for name, projection in self._projections().items()
            if feed_forward or ".feed_" not in name
            for half, weight in projection.fresh_lora(rank, generator).items()
        }

    @contextmanager
    def as_stock(self) -> Iterator[None]:
        """Run without LoRA for a while, and keep the merged weights."""
        projections = self._projections().values()
        try:
            for projection in projections:
                projection.is_stock = True
            yield
        finally:
            for projection in projections:
                projection.is_stock = False

    def set_lora(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Run with a copy of these weights, which is returned. No weights give the stock model."""
        self._lora_in_use = None
        for name, projection in self._projections().items():
            projection.set_lora(weights.get(f"{name}.down"), weights.get(f"{name}.up"))
        return {name: self.get_parameter(name) for name in sorted(weights)}

    def use_lora(self, weights: Mapping[str, Tensor]) -> None:
        """For decoding. Merging can take longer than a batch, so the same weights are kept."""
        if weights is not self._lora_in_use:
            self.set_lora(weights)
            self._lora_in_use = weights


def _parts(windows: Sequence[int], most: int) -> Iterator[slice]:
    """Runs of utterances that have at most so many positions, with their filler."""
    start = longest = 0
    for index, window in enumerate(windows):
        longest = max(longest, window)
        if index > start and longest * (index + 1 - start) > most:
            yield slice(start, index)
            start, longest = index, window
    yield slice(start, len(windows))
