"""The cohorts of scans, as the benchmarks read and score them."""

import csv
from pathlib import Path
from typing import NamedTuple

import judge

COHORTS = ("cervical", "lumbar", "hippocampus")


class Pair(NamedTuple):
    template: Path
    target: Path
    label: Path
    truth: Path


def label_of(scan):
    return scan.parents[1] / "labels" / scan.name


def scans_of(data, cohort):
    return sorted((data / "scans" / cohort / "images").iterdir())


def pairs_of(data, cohort):
    for names in csv.DictReader((data / "scans" / cohort / "pairs.csv").read_text().splitlines()):
        scans = [data / "scans" / cohort / "images" / f"{name}.nii.gz" for name in names.values()]
        yield Pair(*scans, *map(label_of, scans))


def error(mesh, truth):
    """The symmetric mean distance in mm to a label."""
    return judge.score_label(judge.surface(mesh), truth)["mean"]
