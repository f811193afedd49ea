"""What the reports of runs and of studies share: their templates, and the look of their plots."""

import base64
import io

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, ACCENT, MUTED = "#1f2933", "#0b6e75", "#9aa5b1"
COLOURS = ("#c2571a", "#6b4fa1", "#3b7d23", "#a1274f")


def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("auricle", "")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def new_plot(x_label: str | None, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.6, 3.3), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e4e7eb")
    return figure, axes


def drawn(figure: Figure, format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, metadata={"Date": None} if format == "svg" else None)
    return buffer.getvalue()


def as_image(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(drawn(figure, "svg")).decode()
