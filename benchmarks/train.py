"""Seconds for one epoch of LoRA training, against transformers with peft in bfloat16.

Both sides train rank 8 on every attention's four projections, on the same utterances, in batches of
about eight, from features that are ready, after a warm-up on other utterances. Auricle also
augments, which the peer is spared. The faster of the peer's two attentions counts.
"""

import torch
from common import parser, report, sample, timed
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
from auricle.whisper.device import choose_device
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
    processor = WhisperProcessor.from_pretrained(name, language="en", task="transcribe")
    model = WhisperForConditionalGeneration.from_pretrained(
        name, dtype=torch.bfloat16, attn_implementation=attention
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
        heard = features.input_features.to(device, torch.bfloat16)
        return {"input_features": heard, "labels": labels.to(device)}

    def epoch(batches):
        for batch in batches:
            with torch.autocast(device, torch.bfloat16):
                loss = model(**batch, use_cache=False).loss
            loss.backward()
            adam.step()
            adam.zero_grad()
        return loss.item()

    batches = [prepare(utterances[i : i + BATCH]) for i in range(0, len(utterances), BATCH)]
    epoch(batches[:1])
    return timed(epoch, batches[1:])[0]


def cases(options):
    for size in options.models:
        name = f"openai/whisper-{size}"
        utterances = sample("train", BATCH + UTTERANCES.get(size, 24))
        ours = time_ours(name, utterances)
        # Eager attention keeps every layer's scores, which is over 15 GB from small upwards.
        attentions = ["sdpa", "eager"] if size in ("tiny", "base") else ["sdpa"]
        peer = min(time_peer(name, utterances, attention) for attention in attentions)
        yield {
            "case": f"{size}, {len(utterances) - BATCH} of train",
            "ours": round(ours, 2),
            "peer": round(peer, 2),
            "ratio": round(peer / ours, 1),
        }


if __name__ == "__main__":
    options = parser(__doc__, ["tiny", "small"]).parse_args()
    report(cases(options), options.json)
