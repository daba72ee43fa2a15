"""Points, poses and scores as text."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ossa.errors import InputError
from ossa.geometry.transforms import checked_rigid
from ossa.io.files import FilePath, reading, suffix_of
from ossa.io.frames import MILLIMETRES_IN

MAX_TEXT_BYTES = 100 << 20
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_AXIS = re.compile(r"(?i)(?:\w+[ _.:-])?([xyz])(?:[ _]*[(\[]?(mm|cm|m|um)[)\]]?|[ _]coord\w*)?")


def read_text(file: Path) -> str:
    if file.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"it is larger than {MAX_TEXT_BYTES >> 20} MiB. Check that it is the file you meant.")
    return file.read_text(encoding="utf-8-sig", errors="replace")


def read_points(path: FilePath) -> np.ndarray:
    """(n, 3) points in LPS mm from a table: three columns of numbers, or any with a heading of x, y and z."""
    with reading(path, "a table of points") as file:
        if suffix_of(file) in (".fcsv", ".json"):
            raise InputError("Slicer's markups are not read. Export them as a table with columns x, y, z in LPS mm.")
        rows = _rows(read_text(file))
        for position, (_, cells) in enumerate(rows[:50]):
            named = [(found, column) for column, cell in enumerate(cells) if (found := _AXIS.fullmatch(cell))]
            if sorted(found[1].lower() for found, _ in named) == list("xyz"):
                named.sort(key=lambda pair: pair[0][1].lower())
                factors = [MILLIMETRES_IN.get((found[2] or "").lower(), 1.0) for found, _ in named]
                return _numbers(rows[position + 1 :], [column for _, column in named], len(cells)) * factors
        return _only_numbers(rows, 3, "Add a heading that names the columns x, y and z.")


def read_pose(path: FilePath) -> np.ndarray:
    """A rigid 4x4 matrix from four rows of four numbers."""
    with reading(path, "a pose") as file:
        return checked_rigid(_only_numbers(_rows(read_text(file)), 4, "Write four rows of four numbers."))


def write_pose(pose: np.ndarray, file: Path) -> None:
    np.savetxt(file, pose, "%.9f")


def write_table(heading: Sequence[str], rows: Iterable[Sequence[str | float]], file: Path) -> None:
    """Write CSV in which a spreadsheet takes no text for a formula."""
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([_cell(value) for value in row] for row in (heading, *rows))


def _cell(value: str | float) -> str:
    if not isinstance(value, str):
        return f"{value:.6g}"
    return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) else value


Rows = list[tuple[int, list[str]]]


def _rows(text: str) -> Rows:
    """The line number and cells of each line that has any."""
    if "\0" in text:
        raise InputError("it is not UTF-8 text. Save it as CSV in UTF-8.")
    lines = [(n, line.replace("\N{MINUS SIGN}", "-")) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    data = [line for _, line in lines if not line.lstrip().startswith("#")] or [""]
    typical = data[len(data) // 2].strip()
    # Commas inside numbers that spaces part are decimal commas.
    comma = "," in typical and not (len(typical.split()) > 2 and all(map(_NUMBER.fullmatch, typical.split()[-3:])))
    separator = next((mark for mark in ";\t|" if typical.count(mark) > 1), "," if comma else " ")
    rows = []
    for number, line in lines:
        words = " ".join(line.lstrip("# ").split()) if separator == " " else line.lstrip("# ")
        cells = [cell.strip() for cell in next(csv.reader([words], delimiter=separator, skipinitialspace=True), [])]
        if any(cells) and (not line.lstrip().startswith("#") or sum(map(bool, map(_AXIS.fullmatch, cells))) == 3):
            rows.append((number, cells))
    return rows


def _only_numbers(rows: Rows, width: int, remedy: str) -> np.ndarray:
    """A table with no heading of use: past any title, it must have just `width` columns of numbers."""
    numeric = ([n for n, cell in enumerate(cells) if _NUMBER.fullmatch(cell)] for _, cells in rows)
    first, columns = next(((row, found) for row, found in enumerate(numeric) if len(found) > 1), (0, []))
    if len(columns) != width:
        raise InputError(f"it has {len(columns)} columns of numbers, not {width}. {remedy}")
    return _numbers(rows[first:], columns, len(rows[first][1]))


def _numbers(rows: Rows, columns: list[int], width: int) -> np.ndarray:
    if not rows:
        raise InputError("it has a heading but no numbers. Add a row for each point.")
    values = []
    for number, cells in rows:
        wanted = [cells[column] if column < len(cells) else "" for column in columns]
        if bad := [cell for cell in wanted if not _NUMBER.fullmatch(cell)]:
            raise InputError(f"line {number} has {bad[0][:30]!r} where a number belongs. Mend or remove that line.")
        if any(map(_NUMBER.fullmatch, cells[width:])):
            raise InputError(f"line {number} has more than {width} columns. Mend it, and check its separators.")
        values.append([float(cell.replace(",", ".")) for cell in wanted])
    if not np.isfinite(values).all():
        raise InputError("it has a number too large to be millimetres. Mend or remove it.")
    return np.array(values)
