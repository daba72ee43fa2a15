"""The table for `calibrate`: a phantom's beads, and where each shows in each image."""

from collections import defaultdict

import numpy as np

from ossa.errors import InputError
from ossa.io.files import FilePath, reading
from ossa.io.tables import numbers_in, read_rows

_COLUMNS = (("x",), ("y",), ("z",), ("column", "col", "u"), ("row", "v"))
_IMAGE = ("image", "view", "file")


def read_beads(path: FilePath) -> dict[str, np.ndarray]:
    """By image, as it is named: rows of x, y, z, column and row. Without such a column, the one name is empty."""
    with reading(path, "beads in UTF-8 text") as file:
        rows = read_rows(file)
        for position, (_, cells, _) in enumerate(rows[:50]):
            heading = [cell.lower().removesuffix("(mm)").removesuffix("(px)").strip() for cell in cells]
            columns = [next((n for n, word in enumerate(heading) if word in names), -1) for names in _COLUMNS]
            if min(columns) >= 0:
                body = [row for row in rows[position + 1 :] if not row.is_comment]
                break
        else:
            raise InputError("it needs a heading with x, y and z in mm, column and row; and for several views, image.")
        named = next((heading.index(word) for word in _IMAGE if word in heading), None)
        views = defaultdict(list)
        for row, numbers in zip(body, numbers_in(body, columns, len(heading)), strict=True):
            if named is not None and not "".join(row.cells[named : named + 1]):
                raise InputError(f"line {row.line} names no image. Fill that cell in.")
            views["" if named is None else row.cells[named]].append(numbers)
        return {name: np.array(found) for name, found in views.items()}
