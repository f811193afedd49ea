"""One epoch of LoRA training, against transformers with peft: its seconds, and the WER after it.

Both sides train rank 8 on every attention's four projections, on the same utterances, in batches of
about eight and at the same learning rates, from features that are ready, after a warm-up on other
utterances. Auricle also augments, which the peer is spared. The faster of the peer's two attentions
counts. Both are in bfloat16 where the processor has it, and otherwise in float32. Each then decodes
the test utterances greedily with its own code.
"""

import torch
from common import row, sample, timed, wer
from peft import LoraConfig, get_peft_model
from transformers import (
    WhisperForConditionalGeneration,
    WhisperProcessor,
    get_linear_schedule_with_warmup,
)

from auricle import Recipe
from auricle.corpus.audio import SAMPLE_RATE, read_audio
from auricle.recognition.clips import read_clips
from auricle.recognition.hypotheses import hypothesise
from auricle.scoring.normalise import spoken_form
from auricle.training.adapter import Adapter
from auricle.training.batches import Example
from auricle.training.loop import WARM_UP_SHARE, train
from auricle.training.optimiser import MAX_GRADIENT_NORM
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.device import choose_device, choose_dtype
from auricle.whisper.model import load_model

UTTERANCES = {"tiny": 240, "base": 96}
BATCH = 8
RANK = 8
SETTINGS = Recipe.load("supervised").supervised.model_copy(update={"epochs": 1, "min_steps": 0})
MOST_TOKENS = 40
"""More than any test sentence has, so that a loop costs the peer little."""


def train_ours(name, utterances, tests=(), device="cpu"):
    """The epoch's seconds, and the tests' texts. The first batch is the warm-up."""
    model = load_model(find_checkpoint(name), choose_device(device))
    bands = model.network.shape.bands
    examples = [
        Example(
            clip.features.float,
            len(clip.features),
            utterances[clip.index].speaker,
            "en",
            model.vocabulary.encode(spoken_form(utterances[clip.index].text)),
        )
        for clip in read_clips(utterances, bands)
        if len(clip.features)
    ]
    start = Adapter(model.network.fresh_lora(RANK, 0))
    train(model, start, examples[:BATCH], SETTINGS, [0])
    seconds, adapter = timed(train, model, start, examples[BATCH:], SETTINGS, [0])

    clips = [clip for clip in read_clips(tests, bands) if len(clip.features)]
    speech = [clip.features for clip in clips], [""] * len(clips), ["en"] * len(clips)
    texts = {clips[i].index: heard.text for i, heard in hypothesise(model, adapter, *speech, 1)}
    return seconds, [texts.get(index, "") for index in range(len(tests))]


def train_peer(name, utterances, tests=(), device="cpu", attention="sdpa"):
    dtype = choose_dtype(torch.device(device))
    processor = WhisperProcessor.from_pretrained(name, language="en", task="transcribe")
    model = WhisperForConditionalGeneration.from_pretrained(
        name, dtype=dtype, attn_implementation=attention
    ).to(device)
    targets = ["q_proj", "k_proj", "v_proj", "out_proj"]
    torch.manual_seed(0)
    model = get_peft_model(model, LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=targets))
    weights = [weight for weight in model.train().parameters() if weight.requires_grad]

    def prepare(batch):
        sounds = [read_audio(utterance.audio) for utterance in batch]
        features = processor.feature_extractor(
            sounds, sampling_rate=SAMPLE_RATE, return_tensors="pt", device=device
        )
        texts = [" " + spoken_form(utterance.text) for utterance in batch]
        text = processor.tokenizer(texts, padding=True, return_tensors="pt")
        labels = text.input_ids.masked_fill(text.attention_mask == 0, -100)[:, 1:]
        heard = features.input_features.to(device, dtype)
        return {"input_features": heard, "labels": labels.to(device)}

    def in_batches(rows):
        return [prepare(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH)]

    def epoch(batches, rate):
        adam = torch.optim.Adam(weights, rate, fused=True)
        rates = get_linear_schedule_with_warmup(adam, WARM_UP_SHARE * len(batches), len(batches))
        for batch in batches:
            with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16):
                loss = model(**batch, use_cache=False).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM)
            adam.step()
            rates.step()
            adam.zero_grad()
        return loss.item()

    batches = in_batches(utterances)
    epoch(batches[:1], 0.0)
    seconds, _ = timed(epoch, batches[1:], SETTINGS.learning_rate)

    merged, texts = model.merge_and_unload().eval(), []
    for batch in in_batches(tests):
        said = merged.generate(batch["input_features"], language="en", max_new_tokens=MOST_TOKENS)
        texts += processor.batch_decode(said, skip_special_tokens=True)
    return seconds, texts


def compare(size, count, tested, device="cpu"):
    name = f"openai/whisper-{size}"
    utterances, tests = sample("train", BATCH + count), sample("eval", tested)
    # Eager attention keeps every layer's scores, which is over 15 GB from small upwards.
    attention = "sdpa"
    if size in ("tiny", "base"):
        few = utterances[: 3 * BATCH]
        attention = min("sdpa", "eager", key=lambda kind: train_peer(name, few, (), device, kind))
    ours, heard = train_ours(name, utterances, tests, device)
    peer, said = train_peer(name, utterances, tests, device, attention)
    rates = wer(tests, heard), wer(tests, said)
    return row(f"training, {size}, {len(utterances) - BATCH} utterances", ours, peer, rates)


def training(options):
    for size in options.models or ["tiny", "small"]:
        count = BATCH * max(1, round(options.scale * UTTERANCES.get(size, 24) / BATCH))
        yield compare(size, count, count)
