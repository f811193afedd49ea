from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="See and remove what is kept of speakers.", no_args_is_help=True)

Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder of profiles.")]


@app.command("list")
def list_(
    profiles: Folder,
    speaker: Annotated[str | None, typer.Argument(metavar="SPEAKER", help="Only this one.")] = None,
) -> None:
    """Print each profile's speaker, model, date and number of recordings, with tabs between."""
    from auricle.store.profiles import list_profiles

    for card in list_profiles(profiles):
        if speaker in (None, card.speaker):
            name = card.speaker if card.speaker.isprintable() else ascii(card.speaker)
            counts = f"{len(card.heard)} heard, {len(card.corrected)} corrected"
            print(name, card.model, card.updated, counts, sep="\t")


@app.command()
def delete(profiles: Folder, speaker: Annotated[str, typer.Argument(metavar="SPEAKER")]) -> None:
    """Remove a speaker's profile, for every model."""
    from auricle.store.profiles import delete_profile

    delete_profile(profiles, speaker)
    typer.echo(f"Removed the profile of {speaker}.", err=True)
