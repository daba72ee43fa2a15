"""Heitz's experiment on the ten cervical crops, by his method and by default. Draws his figures 3 to 6."""

import numpy as np
from matplotlib.figure import Figure
from scan_pairs import label_of, scans_of

import ossa
from ossa.report.models import modes_figure

from measuring import arguments, heading, row

# The middle of the five levels.
TEMPLATE = "s0002_C5"


def draw(axes, method, evaluation):
    errors, modes, variance, residual = axes
    mean, low, high = np.array([(one.mean, one.p10, one.p90) for one in evaluation.errors]).T
    errors.errorbar([one.name[4:] for one in evaluation.errors], mean, [mean - low, high - mean], fmt="ko", capsize=3)
    errors.set(title=f"{method}: error (his figure 3)", ylabel="mm", xlabel="Person and level", ylim=(0, 2))
    errors.tick_params(axis="x", labelsize=7)
    modes.imshow(modes_figure(evaluation.model))
    modes.set(title="Modes 1 to 3 at -3, 0, +3 SD (4)", xticks=[], yticks=[], frame_on=False)
    variance.plot(100 * evaluation.curves["cumulative_variance"], "o-")
    variance.set(title="Cumulative variance (5)", ylabel="%", xlabel="Modes")
    residual.plot(evaluation.quality.max_residual, "s-", evaluation.quality.mean_residual, "o-")
    residual.set(title="Largest and mean residual (6)", ylabel="mm", xlabel="Modes", ylim=(0, None))


def main():
    given, figure = arguments(__doc__), Figure((14, 7), layout="constrained")
    scans = scans_of(given.data, "cervical")
    template = next(scan for scan in scans if scan.name.startswith(TEMPLATE))
    heading("Method", "Trusted", "One way, mm", "The other person's", "Variance in 5 modes", "Residual, 0 and 5 modes")
    for method, axes in zip(("nmi", "auto"), figure.subplots(2, 4), strict=True):
        build = ossa.build_model(scans, template=template, label=label_of(template), method=method, remove_scale=True)
        evaluation = ossa.evaluate(build, truth=label_of(template).parent)
        errors, residual = evaluation.errors, evaluation.quality.mean_residual
        means = (np.mean([one.mean for one in errors if one.name.startswith(person)]) for person in ("", "s0003"))
        share = f"{evaluation.curves['cumulative_variance'][5]:.0%}"
        row(method, build.model.subject_count, *means, share, f"{residual[0]:.2f}, {residual[5]:.2f}")
        draw(axes, method, evaluation)
    figure.savefig(given.work / "heitz.png", dpi=90)
    print(f"\nThe figures are in {given.work / 'heitz.png'}")


if __name__ == "__main__":
    main()
