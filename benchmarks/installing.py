"""Install from a wheel and from a git URL into new environments, and run the demo outside the checkout."""

import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from measuring import arguments, heading, row

CHECKOUT = Path(__file__).resolve().parents[1]


def run(*words, folder):
    return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True).stdout


if __name__ == "__main__":
    arguments(__doc__)
    heading("Source", "First demo, s", "Second, s", "It says")
    for source in ("wheel", "git URL"):
        with TemporaryDirectory() as work:
            venv.create(f"{work}/env", with_pip=True)
            requirement = f"git+{CHECKOUT.as_uri()}"
            if source == "wheel":
                run(f"{work}/env/bin/pip", "wheel", "--no-deps", CHECKOUT, folder=work)
                requirement = next(Path(work).glob("ossa-*.whl"))
            run(f"{work}/env/bin/pip", "install", requirement, folder=work)
            clock, lines = [perf_counter()], []
            for _ in range(2):
                lines = run(f"{work}/env/bin/ossa", "demo", folder=work).splitlines()
                clock.append(perf_counter())
            error = next(line for line in lines if "error" in line).split(": ")[-1]
            row(
                f"{source}, Python {sys.version.split()[0]}",
                f"{clock[1] - clock[0]:.0f}",
                f"{clock[2] - clock[1]:.0f}",
                error,
            )
