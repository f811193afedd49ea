"""The model card. It is given figures and settings only: no names, transcripts or paths."""

from pathlib import Path

from huggingface_hub.repocard import metadata_load

from auricle.adaptation.findings import FINDINGS, Findings
from auricle.adaptation.pages import templates
from auricle.export.left_behind import left_behind
from auricle.export.source import Source
from auricle.export.targets import Target
from auricle.progress import log

CARD = "README.md"


def render_card(source: Source, target: Target) -> str:
    environment = templates().overlay(
        autoescape=False, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    return environment.get_template("export/card.md.jinja").render(
        target=target,
        base=source.hub_name,
        revision=source.delivery.revision,
        shape=source.model.network.shape,
        licence=_licence(source),
        spoken=source.delivery.language,
        language=source.language,
        context=source.context,
        beam=source.delivery.beam,
        is_adapted=bool(source.adapter.lora),
        findings=_findings(source.run),
        left_behind=left_behind(source),
    )


def _licence(source: Source) -> str | None:
    """The base model's. Auricle does not download its card, but a folder may have one."""
    if source.hub_name and source.hub_name.startswith("openai/whisper-"):
        return "mit" if source.hub_name.endswith("turbo") else "apache-2.0"
    try:
        licence = (metadata_load(source.model.checkpoint.folder / CARD) or {}).get("license")
    except Exception:  # There is no card, or YAML's library refuses it.
        return None
    return licence if isinstance(licence, str) else None


def _findings(run: Path) -> Findings | None:
    try:
        return Findings.model_validate_json((run / FINDINGS).read_bytes())
    except OSError, ValueError:
        log.warning("%s cannot be read, so the model card gives no error rate.", run / FINDINGS)
        return None
