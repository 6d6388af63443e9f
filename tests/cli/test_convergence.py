import numpy as np
import pytest

from sbltheory.cli.convergence import convergence


def run(*arguments):
    convergence.main(arguments, standalone_mode=False)


def test_a_file_gives_radii_and_cures(capsys):
    np.save("A.npy", np.ones((3, 3)))
    np.save("noise.npy", np.full(3, 0.1))
    for noise in (["--noise-var", "0.1"], ["--noise-cov", "noise.npy"]):
        run("--matrix", "A.npy", *noise, "--scheme", "bp,save")
        *_, bp, save = capsys.readouterr().out.splitlines()
        assert bp.split()[:2] == ["bp", "1.6"]
        assert "damping=" in bp
        assert save.endswith("converges")


def test_a_family_is_drawn_at_the_default_snr(capsys):
    run("--matrix", "iid:10x20", "--decay", "0.9")
    assert "SNR 20 dB" in capsys.readouterr().out


def test_two_noise_levels_are_refused():
    with pytest.raises(ValueError, match="--snr-db and --noise-var"):
        run("--matrix", "iid:10x20", "--snr-db", "10", "--noise-var", "1")
