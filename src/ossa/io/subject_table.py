"""`--subjects`: what the user knows of each subject."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ossa.errors import InputError, blaming
from ossa.io.files import FilePath, reading
from ossa.io.sources import Source
from ossa.io.tables import Row, number_in, read_rows, read_text
from ossa.registration.finding.hint import Side, checked_point

Meaning = TypeVar("Meaning")

_COLUMNS = {
    "subject": r"subject|name|file|scan|(subject|file|scan)[ _](name|id)|filename",
    "alias": r"alias",
    "side": r"side|laterality",
    "point": r"point",
    "label": r"(corrected[ _])?label",
    "include": r"include",
} | {axis: rf"(point[ _])?{axis}( ?[(\[]mm[)\]]|_mm)?" for axis in "xyz"}
_SIDES: dict[str, Side] = {"left": "left", "l": "left", "right": "right", "r": "right"}
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
# What some file system refuses in a name.
_UNFIT = re.compile(r'[/\\:*?"<>|\x00-\x1f]|^\.|^.{200}')


@dataclass(frozen=True, eq=False)
class SubjectNotes:
    """An `alias` for the outputs; the bone's `side` of the body; a `point` in it, in LPS mm; a corrected `label`
    that stands in for registration; and whether to `include` the subject in the model whatever its verdict."""

    alias: str | None = None
    side: Side | None = None
    point: ArrayLike | None = None
    label: Source | None = None
    include: bool | None = None

    def __post_init__(self) -> None:
        if self.alias is not None and (not self.alias or _UNFIT.search(self.alias)):
            raise InputError(f"the alias {self.alias[:40]!r} cannot name a file. Use letters, digits, - and _.")
        if self.side not in (None, "left", "right"):
            raise InputError(f"a side is left or right, not {self.side!r}.")
        checked_point(self.point)


def read_subject_table(path: FilePath) -> dict[str, SubjectNotes]:
    """Each row's notes under its first column's text. Labels' paths are relative to the table."""
    with reading(path, "a table in UTF-8 text") as file:
        heading, rows = _heading_and_rows(file)
        table: dict[str, SubjectNotes] = {}
        for row in rows:
            with blaming(f"line {row.line}"):
                if any(row.cells[len(heading) :]):
                    raise InputError("it has more cells than the heading. Quote any cell that holds the separator.")
                cells = {column: cell for column, cell in zip(heading, row.cells, strict=False) if column and cell}
                if "subject" not in cells or cells["subject"] in table:
                    raise InputError("it names no subject, or one that an earlier line does. Mend or remove it.")
                table[cells["subject"]] = _notes(cells, file.parent)
        return table


def _heading_and_rows(file: Path) -> tuple[list[str], list[Row]]:
    """Each column's meaning, or "" for a column of the user's own, and the rows below."""
    for line, text in enumerate(read_text(file).splitlines()[:50], 1):
        separator = max(",;\t|", key=text.count)
        heading = [_meaning(cell) for cell in next(csv.reader([text.lstrip("# ")], delimiter=separator), [])]
        if "subject" in heading and len(set(heading) - {""}) > 1:
            if twice := [column for column in heading if column and heading.count(column) > 1]:
                raise InputError(f"two of its columns give the {twice[0]}. Rename or remove one.")
            return heading, [row for row in read_rows(file, separator) if row.line > line and not row.is_comment]
    raise InputError("it has no heading. Start it with: subject, and any of alias, side, x, y, z, label, include.")


def _meaning(cell: str) -> str:
    return next((name for name, form in _COLUMNS.items() if re.fullmatch(form, cell.strip(' "').lower())), "")


def _notes(cells: Mapping[str, str], folder: Path) -> SubjectNotes:
    words = [cells[axis] for axis in "xyz" if axis in cells] or re.findall(r"[^\s;,()\[\]]+", cells.get("point", ""))
    if len(words) not in (0, 3):
        raise InputError(f"a point has three coordinates, not {len(words)}. Give x, y and z, or none.")
    point = np.array([number_in(word, "it") for word in words]) if words else None
    label = folder / cells["label"] if "label" in cells else None
    if label and not label.exists():
        raise InputError(f"there is no label {label}. Give its path from the table's folder.")
    side, include = _word(cells, "side", _SIDES), _word(cells, "include", _ANSWERS)
    return SubjectNotes(cells.get("alias"), side, point, label, include)


def _word(cells: Mapping[str, str], column: str, known: Mapping[str, Meaning]) -> Meaning | None:
    if column in cells and cells[column].lower() not in known:
        raise InputError(f"{column} is {cells[column][:30]!r}. Write one of {', '.join(known)}, or leave it empty.")
    return known.get(cells.get(column, "").lower())
