"""Fits to spoiled input: none that is wrong may be trusted, and the cause should be named."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

import ossa

import judge
from femurs import OPTIONS, PARTS, cases_folder, left_out_models
from measuring import arguments, heading, row

SCENES = ("dry-2x90-exact", "tissue-2x90-exact", "clinic-2x90-paper")
SUBJECTS = 5


def mostly_hidden(view):
    pixels = view.pixels.copy()
    pixels[:, : pixels.shape[1] * 11 // 20] = pixels[: pixels.shape[0] * 11 // 20] = 0
    return replace(view, pixels=pixels)


def spoilings(model, other_bone, views, start):
    """The mistake, the words that would name it, and the arguments of the fit."""
    a, b = views
    yield "wrong side", "other side", (model, views), {"mirror": True}
    yield "wrong bone", "another bone", (other_bone, views), {"start": start}
    yield "a flipped view", "flipped", (model, [a, replace(b, pixels=b.pixels[:, ::-1])]), {"start": start}
    yield (
        "swapped views",
        "swapped",
        (model, [replace(a, pixels=b.pixels), replace(b, pixels=a.pixels)]),
        {"start": start},
    )
    yield "too little seen", "Too little is seen", (model, [mostly_hidden(a), mostly_hidden(b)]), {"start": start}


def main():
    given = arguments(__doc__, **OPTIONS, mistakes={"nargs": "+"})
    folder, counts = cases_folder(given), defaultdict(list)
    models = {part: dict(left_out_models(folder / part)) for part in PARTS}
    for part in given.parts:
        other_part = next(other for other in PARTS if other != part)
        for number, (name, model) in enumerate(list(models[part].items())[::3][:SUBJECTS]):
            case = folder / part / "cases" / name / SCENES[number % len(SCENES)]
            views = ossa.read_views(case / "views.json")
            for mistake, words, inputs, options in spoilings(
                model, models[other_part][name], views, case / "start.txt"
            ):
                if given.mistakes and mistake not in given.mistakes:
                    continue
                fit = ossa.fit_xrays(*inputs, **options)
                wrong = judge.score_femur(judge.surface(fit.mesh), case)["rms"] > 2
                counts[mistake].append((1, wrong, wrong and fit.trusted, words in " ".join(fit.reasons)))
    heading("Mistake", "Cases", "Worse than 2 mm", "Of those, trusted", "Cause named")
    for mistake, results in counts.items():
        row(mistake, *np.sum(results, axis=0))


if __name__ == "__main__":
    main()
