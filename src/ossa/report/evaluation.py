"""The tables and figures of `evaluate`."""

from dataclasses import astuple

import numpy as np
from PIL import Image

from ossa.cohort.evaluation import Evaluation
from ossa.model.shape_model import ShapeModel
from ossa.report.charts import by_modes, by_subject
from ossa.report.page import Section, page
from ossa.report.reports import mode_sections

_HEADINGS = {
    "cumulative_variance": "Share of variance",
    "mean_residual": "Mean residual",
    "max_residual": "Largest residual",
    "generalisation": "Generalisation",
    "specificity": "Specificity",
}
_CAPTIONS = {
    "errors": "From each mesh's vertices to its true surface: the mean, and the 10th and 90th percentiles",
    "variance": "Compactness: the variance in the first modes",
    "residuals": "The model's own subjects, rebuilt",
    "generalisation": "Generalisation: a left-out subject, rebuilt",
    "specificity": "Specificity: a random shape to its nearest subject",
}


def charts(evaluation: Evaluation) -> dict[str, str]:
    found = {"variance": by_modes({"": 100 * evaluation.curves["cumulative_variance"]}, "Cumulative variance, %")}
    if quality := evaluation.quality:
        found["residuals"] = by_modes({"Mean": quality.mean_residual, "Largest": quality.max_residual}, "Residual, mm")
        found["generalisation"] = by_modes({"": quality.generalisation}, "RMS over vertices, mm")
        found["specificity"] = by_modes({"": quality.specificity}, "RMS over vertices, mm")
    if errors := evaluation.errors:
        values = np.array([(one.mean, one.p10, one.p90) for one in errors])
        found["errors"] = by_subject([one.name for one in errors], values, "Distance to the truth, mm")
    return found


def modes_figure(model: ShapeModel) -> Image.Image | None:
    """The first modes in rows, at -3, 0 and +3 standard deviations."""
    rows = [np.hstack([np.asarray(one) for one in section.pictures.values()]) for section in mode_sections(model)]
    return Image.fromarray(np.vstack(rows)) if rows else None


def evaluation_report(evaluation: Evaluation, figures: dict[str, str]) -> str:
    sections, curves = [], evaluation.curves
    if errors := sorted(evaluation.errors, key=lambda one: -one.mean):
        rows = [
            (one.name, "yes" if one.in_model else "no", *(f"{mm:.2f}" for mm in astuple(one)[2:])) for one in errors
        ]
        mean = np.mean([one.mean for one in errors])
        text = f"The mean of {len(errors)} subjects is {mean:.2f} mm. The template is left out."
        table = [("Subject", "In the model", "Mean", "10th", "90th", "Both ways"), *rows]
        sections.append(Section("Error against the truth", text, {_CAPTIONS["errors"]: figures["errors"]}, table))
    text = "Distances are in mm; lower is better."
    if not evaluation.quality:
        text = "The other measures need the subjects' meshes, which lie beside the model in the folder of its build."
    rows = [(str(n), *(f"{value:.2f}" for value in row)) for n, row in enumerate(zip(*curves.values(), strict=True))]
    pictures = {_CAPTIONS[name]: svg for name, svg in figures.items() if name != "errors"}
    sections.append(
        Section("By number of modes", text, pictures, [("Modes", *(_HEADINGS[key] for key in curves)), *rows])
    )
    return page("Evaluation of a shape model", None, [*sections, *mode_sections(evaluation.model)])
