"""Seconds for one epoch of LoRA training, against transformers with peft.

Both sides train rank 8 on every attention's four projections, on the same utterances, in batches of
about eight, from features that are ready, after a warm-up on other utterances. Auricle also
augments, which the peer is spared. The faster of the peer's two attentions counts. Both are in
bfloat16 where the processor has it, and otherwise in float32.
"""

import torch
from common import row, sample, timed
from peft import LoraConfig, get_peft_model
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from auricle import Recipe
from auricle.corpus.audio import SAMPLE_RATE, read_audio
from auricle.recognition.clips import read_clips
from auricle.scoring.normalise import spoken_form
from auricle.training.adapter import Adapter
from auricle.training.batches import Example
from auricle.training.loop import train
from auricle.whisper.checkpoint import find_checkpoint
from auricle.whisper.device import choose_device, choose_dtype
from auricle.whisper.model import load_model

UTTERANCES = {"tiny": 96, "base": 48}
BATCH = 8
RANK = 8


def time_ours(name, utterances, device="cpu"):
    model = load_model(find_checkpoint(name), choose_device(device))
    examples = [
        Example(
            clip.features.float,
            len(clip.features),
            utterances[clip.index].speaker,
            "en",
            model.vocabulary.encode(spoken_form(utterances[clip.index].text)),
        )
        for clip in read_clips(utterances, model.network.shape.bands)
    ]
    start = Adapter(model.network.fresh_lora(RANK, 0))
    settings = Recipe().supervised.model_copy(update={"epochs": 1, "min_steps": 0})
    train(model, start, examples[:BATCH], settings, [0])
    return timed(train, model, start, examples[BATCH:], settings, [0])[0]


def time_peer(name, utterances, attention, device="cpu"):
    dtype = choose_dtype(torch.device(device))
    processor = WhisperProcessor.from_pretrained(name, language="en", task="transcribe")
    model = WhisperForConditionalGeneration.from_pretrained(
        name, dtype=dtype, attn_implementation=attention
    ).to(device)
    targets = ["q_proj", "k_proj", "v_proj", "out_proj"]
    model = get_peft_model(model, LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=targets))
    adam = torch.optim.AdamW([p for p in model.train().parameters() if p.requires_grad], fused=True)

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

    def epoch(batches):
        for batch in batches:
            with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16):
                loss = model(**batch, use_cache=False).loss
            loss.backward()
            adam.step()
            adam.zero_grad()
        return loss.item()

    batches = [prepare(utterances[i : i + BATCH]) for i in range(0, len(utterances), BATCH)]
    epoch(batches[:1])
    return timed(epoch, batches[1:])[0]


def training(options):
    for size in options.models or ["tiny", "small"]:
        name = f"openai/whisper-{size}"
        count = BATCH * max(1, round(options.scale * UTTERANCES.get(size, 24) / BATCH))
        utterances = sample("train", BATCH + count)
        ours = time_ours(name, utterances)
        # Eager attention keeps every layer's scores, which is over 15 GB from small upwards.
        attentions = ["sdpa", "eager"] if size in ("tiny", "base") else ["sdpa"]
        peer = min(time_peer(name, utterances, attention) for attention in attentions)
        yield row(f"training, {size}, {count} utterances", ours, peer)
