"""The subjects' meshes that `build` leaves beside a model, and their true surfaces."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ossa.errors import InputError
from ossa.io.files import FilePath, reading
from ossa.io.sources import Source, named_subjects
from ossa.io.tables import read_text


def read_build_summary(folder: Path) -> dict[str, Any] | None:
    """The summary of the build in a folder, if one is there with its meshes."""
    if not ((folder / "summary.json").is_file() and (folder / "meshes").is_dir()):
        return None
    with reading(folder / "summary.json", "a build's summary") as file:
        summary = json.loads(read_text(file))
        rows = [
            {
                "name": Path(row["name"]).name,
                "reasons": tuple(row["reasons"]),
                "in_model": row.get("in_model", row["trusted"]),
                **{key: row[key] for key in ("mirrored", "agreement", "gap", "sphere_gap") if key in row},
            }
            for row in summary["subjects"]
        ]
        return {"template": summary["template"], "subjects": rows}


def truths_for(names: Iterable[str], truth: FilePath | Mapping[str, Source]) -> dict[str, Source]:
    """Each subject's true label or mesh: the one of its name, perhaps followed by a word such as `_seg`."""
    known, found = truth if isinstance(truth, Mapping) else named_subjects(truth), {}
    for name in names:
        longer = [
            key for key in known if re.fullmatch(re.escape(name) + r"[_. -](?i:seg\w*|labels?|mask|truth|gt)", key)
        ]
        if name in known or len(longer) == 1:
            found[name] = known[name if name in known else longer[0]]
    if not found:
        raise InputError("no true label or mesh has a subject's name. Name them as the files in meshes/ are.")
    return found
