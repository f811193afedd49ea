"""Writing a study's results: its tables in each format, its figures and its report."""

from pathlib import Path

from auricle.adaptation.pages import as_image, drawn, templates
from auricle.files import write_atomically
from auricle.study.figures import figures
from auricle.study.results import Results
from auricle.study.table_formats import as_csv, as_latex, as_markdown
from auricle.study.tables import tables

REPORT = "report.html"
_WRITERS = {"md": as_markdown, "csv": as_csv, "tex": as_latex}
_PICTURES = ("png", "pdf")


def publish(results: Results, folder: Path) -> None:
    own_tables, own_figures = tables(results), figures(results)
    files: dict[str, str | bytes] = {"results.json": results.model_dump_json(indent=1)}
    for name, table in own_tables.items():
        files |= {f"{name}.{suffix}": write(table) for suffix, write in _WRITERS.items()}
    for name, figure in own_figures.items():
        files |= {f"{name}.{suffix}": drawn(figure, suffix) for suffix in _PICTURES}
    images = {name: as_image(figure) for name, figure in own_figures.items()}
    template = templates().get_template("study/report.html.jinja")
    files[REPORT] = template.render(results=results, tables=own_tables, images=images)

    for name, content in files.items():
        write_atomically(folder / name, content)
    # What an earlier form of the study left would pass for part of these results.
    for name in ("errors", "ranks", "voices"):
        for stale in {f"{name}.{suffix}" for suffix in (*_WRITERS, *_PICTURES)} - files.keys():
            (folder / stale).unlink(missing_ok=True)
