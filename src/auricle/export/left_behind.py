"""What a run has in Auricle, and its export lacks."""

from auricle.export.source import Source


def left_behind(source: Source) -> list[str]:
    delivery, adapter = source.delivery, source.adapter
    lost = []
    if adapter.prompts:
        lost.append("The prompt that all speakers share. The weights work without it.")
    lost.append(
        "Adapting to each speaker"
        + (", also by the run's online network," if adapter.online else "")
        + " and profiles. The export is the model of `transcribe --adapt none`"
        + ("." if delivery.adaptation == "none" else f", but {delivery.adaptation} did better.")
    )
    if source.context:
        lost.append(
            f"The sentence {source.context} that keeps Cantonese from being paraphrased. "
            "Give it with each call, as the model card's example does."
        )
    return [
        *lost,
        "The padding cache. Every utterance costs a whole 30 s window.",
        "Calibrated word confidence. Other libraries give softmax probabilities.",
        "Finding speech and speakers, evening out loudness, and recovering from loops.",
    ]
