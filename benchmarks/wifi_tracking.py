"""Predict the unseen subcarriers of a measured Wi-Fi channel: python wifi_tracking.py FILE.npz

The file holds ``csi`` (packet, subcarrier, antenna) and ``subcarrier``, the indices at 312.5 kHz.
"""

import sys

import numpy as np

from algorithms.tracking import track

SPACING, SEEN, WARM_UP, STRETCH = 312.5e3, 4, 100, 100
DELAYS = np.arange(-16, 48) * 12.5e-9


def aligned(csi: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
    """Undo each packet's own delay and phase, against the first packet."""
    ramps = np.exp(2j * np.pi * SPACING * np.outer(np.linspace(-4e-7, 4e-7, 3201), subcarriers))
    matches = (csi * csi[0].conj()) @ ramps.T
    best = abs(matches).argmax(axis=1)
    return csi * ramps[best] * np.sign(matches[np.arange(len(csi)), best]).conj()[:, None]


def errors(channel: np.ndarray, subcarriers: np.ndarray, seed: int, method: str = "auto") -> tuple:
    """Per packet, on its unseen subcarriers: the tracker's error, and that of the last value."""
    order = np.random.default_rng(seed).random(channel.shape).argsort(axis=1)
    is_seen = order < SEEN
    A = np.exp(-2j * np.pi * SPACING * np.outer(subcarriers, DELAYS))
    predicted = track(A, np.where(is_seen, channel, np.nan), method).mean @ A.T
    last_seen = np.maximum.accumulate(is_seen * np.arange(len(channel))[:, None])
    held = np.take_along_axis(channel, last_seen, axis=0)
    return tuple((abs(guess - channel) ** 2 * ~is_seen).sum(axis=1) for guess in (predicted, held))


def stretches(channel: np.ndarray, *series: np.ndarray) -> list[np.ndarray]:
    """Sums over stretches after the warm-up, from the stillest stretch to the most moving."""
    end = WARM_UP + (len(channel) - WARM_UP) // STRETCH * STRETCH
    blocks = channel[WARM_UP:end].reshape(-1, 2, STRETCH // 2, channel.shape[1]).mean(axis=2)
    order = np.linalg.norm(blocks[:, 1] - blocks[:, 0], axis=1).argsort()
    return [one[WARM_UP:end].reshape(-1, STRETCH).sum(axis=1)[order] for one in series]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with np.load(sys.argv[1]) as file:
        subcarriers = file["subcarrier"]
        channel = aligned(file["csi"][:, :, 0].astype(complex), subcarriers)
    power = (abs(channel) ** 2).sum(axis=1) * (1 - SEEN / len(subcarriers))
    for method in ("auto", "scoring-kalman", "em-kalman", "nlms"):
        runs = np.mean([errors(channel, subcarriers, seed, method) for seed in range(3)], axis=0)
        tracked, held, signal = stretches(channel, *runs, power)
        quarter = len(held) // 4
        parts = {"all": slice(None), "stillest": slice(quarter), "moving": slice(-quarter, None)}
        for name, part in parts.items():
            ours, theirs = 10 * np.log10(
                np.sum([tracked[part], held[part]], 1) / signal[part].sum()
            )
            print(f"{method:<15} {name:<9} {ours:6.2f} dB, held {theirs:6.2f} dB")
        print(f"{method:<15} least gain in a stretch {10 * np.log10(held / tracked).min():.2f} dB")


if __name__ == "__main__":
    main()
