"""The command line, with the start of Python included."""

import numpy as np

from .estimation import sparse_draw
from .job import Command, Job, Peer

NUMPY = Peer("import numpy", Command("-c", "import numpy"), same_job=False)


def command(name, line):
    return Job(f"sbltheory {name}", Command("-m", "sbltheory.cli", *line.split()), NUMPY)


def start_up(rng):
    yield Job("import sbltheory", Command("-c", "import sbltheory"), NUMPY)
    first_call = (
        "import sbltheory as s; "
        "s.predict(s.Model(s.priors.BernoulliGaussian(0.1), s.matrices.IID(50, 99), snr_db=20))"
    )
    yield Job("import, and a first prediction", Command("-c", first_call), NUMPY)
    yield command("--help", "--help")
    yield command("threshold", "threshold --rate 0.1")
    yield command("derive", "derive kalman")


def on_files(rng, n, m):
    draw = sparse_draw(rng, n, m)
    np.save("A.npy", draw.A)
    np.save("y.npy", draw.y)
    family = f"--matrix iid:{n}x{m} --rate 0.1"
    yield command("curve, family", f"curve {family}")
    yield command("curve, own matrix, with plot", "curve --matrix A.npy --out a.csv --plot a.png")
    yield command("curve, dynamic", "curve --matrix A.npy --correlation 0.95")
    yield command("require", f"require {family} --snr-db 30 --nmse-db -25")
    yield command("identify", "identify --matrix A.npy")
    yield command("solve", "solve A.npy y.npy --out x.npz")
    yield command("convergence", "convergence --matrix A.npy")
    yield command("validate, own model", "validate --matrix A.npy --quick --workers 1 --out report")


GROUPS = {start_up: [()], on_files: [(50, 100), (500, 1000)]}
