"""How near the encoder and a decoder step come to the machine's matrix and memory rates."""

from functools import partial

import torch
from common import parser, report, sample, timed

from auricle.recognition.clips import read_clips
from auricle.whisper.batching import decoding_batches
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.device import choose_device, gains_from_packing
from auricle.whisper.lora import Projection
from auricle.whisper.model import load_model
from auricle.whisper.network import is_of_decoder
from auricle.whisper.packing import in_int8, unpacked
from auricle.whisper.search import search


def quickest(work, *arguments):
    return min(timed(work, *arguments)[0] for _ in range(4))


def cases(options):
    device = choose_device("cpu")
    packing, is_packed = (in_int8, True) if gains_from_packing(device) else (unpacked, False)
    gigabyte = torch.ones(250_000_000)
    memory_rate = 1 / quickest(gigabyte.sum)
    features = [clip.features for clip in read_clips(sample("eval", 200), 80)]
    for size in options.models:
        model = load_model(find_checkpoint(f"openai/whisper-{size}"), device)
        network, shape = model.network, model.network.shape
        square = torch.randn(2048, 2048, dtype=network.embedding.dtype)
        matrix_rate = 2 * 2048**3 / quickest(packing(square, None), square) / 1e9

        weights = [0, network.embedding.numel()]
        for name, part in network.named_modules():
            if isinstance(part, Projection):
                weights[is_of_decoder(f"{name}.weight")] += part.weight.numel()
        batches = list(decoding_batches(network, [len(each) for each in features]))
        batch = [features[index] for index in batches[len(batches) // 2]]
        length = network.padding.window(len(batch[0])) // 2
        attention = 2 * shape.encoder_layers * length * shape.width
        convolutions = 2 * network.conv1.weight.numel() + network.conv2.weight.numel()
        operations = 2 * len(batch) * length * (weights[0] + attention + convolutions)
        encoder_rate = operations / quickest(network.encode, batch) / 1e9

        heard, prompt = network.encode(batch[:1]), torch.tensor([model.vocabulary.prompt("en")])
        greedy = partial(search, network, model.vocabulary, heard, prompt, [len(batch[0]) / 100])
        step_seconds = quickest(greedy) / len(greedy()[0][0].steps)

        read = weights[1] * (2 if is_packed else network.embedding.element_size())
        if is_packed and network.embedding.dtype == torch.bfloat16:
            read -= network.embedding.numel()  # The output layer is in int8.
        yield {
            "case": size,
            "encoder_gops": round(encoder_rate),
            "matrix_gops": round(matrix_rate),
            "step_gb_a_second": round(read / step_seconds / 1e9, 1),
            "memory_gb_a_second": round(memory_rate, 1),
        }


if __name__ == "__main__":
    options = parser(__doc__, ["tiny", "base", "small"]).parse_args()
    with torch.no_grad():
        report(cases(options), options.json)
