"""Expectations over ``r = u + noise``, by quadrature in as few dimensions as symmetry allows."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..errors import AssumptionError
from ..fields import KAPPA, Array, Field, abs2, log_normal
from ..numerics.quadrature import integrate

if TYPE_CHECKING:
    from .base import Prior

# From points r (k, snapshots) and their problems' numbers to values (functions, k).
Integrand = Callable[[Array, Array], Array]
_SPREADS = np.array([-10, -4, 0, 4, 10])
_MOST_PEAKS = 8


def relative_mmse(prior: "Prior", field: Field, snapshots: int, log_noise: Array) -> Array:
    """The MMSE of u, divided by that of a unit Gaussian."""
    noise = np.exp(log_noise)

    def variance(r: Array, which: Array, mean: Array, variance: Array) -> list[Array]:
        return [variance]

    (mmse,) = _expect(prior, noise, field, snapshots, variance)
    return mmse * (1 + noise) / noise


def mismatched_errors(
    true: "Prior",
    assumed: "Prior",
    scale: Array,
    noise: Array,
    believed_noise: Array,
    field: Field,
    snapshots: int,
) -> Array:
    """The actual and the reported error when u is denoised as if it were ``scale`` times another.

    The arrays are 1-D, with one entry per problem; the result is (2, problems).
    """
    parts = true.real_parts(), assumed.real_parts()
    if field == "complex" and parts[0] and parts[1] and parts[0][1] == parts[1][1]:
        # Each part has a law of unit power, and carries its share of u's.
        share = 1 / parts[0][1]
        halves = noise / 2 / share, believed_noise / 2 / share
        return mismatched_errors(parts[0][0], parts[1][0], scale, *halves, "real", snapshots)
    if not (true.couples_snapshots or assumed.couples_snapshots):
        snapshots = 1
    unit_noise = believed_noise / scale**2

    def errors(r: Array, which: Array, mean: Array, variance: Array) -> list[Array]:
        factor = scale[which, None]
        _, estimate, reported = _in_field(
            assumed, r / factor, unit_noise[which, None], field, False
        )
        return [variance + abs2(mean - factor * estimate), factor**2 * reported]

    centres, variances = assumed.landmarks(unit_noise)
    marks = scale[:, None] * centres, scale[:, None] ** 2 * variances + believed_noise[:, None]
    return _expect(true, noise, field, snapshots, errors, marks, assumed.rotations)


def _in_field(
    prior: "Prior", r: Array, noise: Array, field: Field, with_marginal: bool
) -> tuple[Array, Array, Array]:
    """The posterior, also for a real-valued prior under complex noise."""
    log_rest = np.zeros(())
    if field == "complex" and prior.is_real_valued:
        log_rest = log_normal(r.imag, noise / 2, "real").sum(axis=1)
        r, noise, field = r.real, noise / 2, "real"
    if not with_marginal:
        return log_rest, *prior.denoise_unit(r, noise, field)
    log_marginal, mean, variance = prior.posterior_unit(r, noise, field)
    return log_marginal + log_rest, mean, variance


def _expect(
    prior: "Prior",
    noise: Array,
    field: Field,
    snapshots: int,
    functions: Callable[[Array, Array, Array, Array], list[Array]],
    marks: tuple[Array, Array] | None = None,
    rotations: int = 0,
) -> Array:
    """Means of ``functions(r, which, posterior mean, posterior variance)`` under the prior."""
    rotations = math.gcd(prior.rotations, rotations)
    if snapshots > 1 and rotations:
        raise AssumptionError(
            "state evolution for coupled snapshots needs priors that any rotation leaves alone, "
            "such as BernoulliGaussian; use snapshots=1, or simulate"
        )
    dimensions = 2 * KAPPA[field] * snapshots

    def weighted(r: Array, which: Array) -> Array:
        log_density, mean, variance = _in_field(prior, r, noise[which, None], field, True)
        if not rotations:
            log_sphere = (
                math.log(2) + dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2)
            )
            log_density = (
                log_density + log_sphere + (dimensions - 1) * np.log(r[:, 0] * snapshots**0.5)
            )
        values = [np.ones(r.shape), *functions(r, which, mean, variance)]
        return np.exp(log_density) * np.array(
            [np.broadcast_to(v, r.shape).mean(axis=1) for v in values]
        )

    centres, variances = prior.landmarks(noise)
    centres, variances = np.broadcast_arrays(centres, variances + noise[:, None])
    if marks:
        other = np.broadcast_arrays(*marks)
        centres, variances = np.hstack([centres, other[0]]), np.hstack([variances, other[1]])
    spreads, reach = np.sqrt(variances), (prior.reach + 12 * np.sqrt(noise)) * dimensions**0.5
    # A narrow peak away from zero is only as smooth as the rounding of r allows.
    rtol = np.maximum(
        1e-10, 1e-14 * np.max(np.abs(centres) / spreads, axis=1) * bool(prior.rotations)
    )
    if not rotations:
        edges = _edges(np.abs(centres), spreads, reach, dimensions)
        means = integrate(
            lambda x, k: weighted(np.outer(x, [snapshots**-0.5] * snapshots), k), edges, rtol=rtol
        )
    elif field == "real":
        edges = np.hstack([sign * _edges(sign * centres, spreads, reach, 1) for sign in (-1, 1)])
        means = integrate(lambda x, k: weighted(x[:, None], k), edges, rtol=rtol)
    else:
        means = _over_plane(weighted, centres, spreads, reach, rotations, np.maximum(rtol, 1e-8))
    # Below this noise, double precision cannot resolve a point mass away from zero.
    mass = means[0, noise > 1e-16]
    if (np.abs(mass - 1) > 1e-6).any():
        raise ValueError(
            f"the marginal density of {prior!r} integrates to "
            f"{mass[np.abs(mass - 1).argmax()]:.6g}, not 1;"
            " check its log_marginal_unit, reach and landmarks"
        )
    return means[1:]


def _edges(centres: Array, spreads: Array, reach: Array, dimensions: float) -> Array:
    """Cuts on the positive half-line: around each landmark, and on a ladder of all scales."""
    least = np.minimum(spreads.min(axis=1), reach) * dimensions**0.5
    rungs = math.ceil(np.log(reach / least).max() / math.log(4)) + 1
    ladder = least[:, None] * 4.0 ** np.arange(rungs)
    around = (centres[..., None] + spreads[..., None] * _SPREADS).reshape(len(reach), -1)
    cuts = np.hstack([np.zeros((len(reach), 1)), ladder, around])
    return np.clip(cuts, 0, reach[:, None])


def _over_plane(
    f: Integrand, centres: Array, spreads: Array, reach: Array, rotations: int, rtol: Array
) -> Array:
    """Over one wedge of the complex plane, in polar coordinates."""
    if (peaks := centres.shape[1]) > _MOST_PEAKS * rotations:
        raise ValueError(
            f"an integral over the plane with {peaks} peaks would take many minutes; the limit is "
            f"{_MOST_PEAKS}, times the order of their symmetry; simulate instead"
        )
    wedge = 2 * math.pi / rotations

    def ring(radius: Array, which: Array) -> Array:
        reach_in_angle = spreads[which, :, None] / radius[:, None, None] * _SPREADS
        angles = np.angle(centres[which])[..., None] + np.clip(
            reach_in_angle, -wedge / 2, wedge / 2
        )
        edges = np.pad(
            angles.reshape(len(which), -1) % wedge, [(0, 0), (1, 1)], constant_values=(0, wedge)
        )

        def on_ring(angle: Array, k: Array) -> Array:
            return f((radius[k] * np.exp(1j * angle))[:, None], which[k])

        return rotations * radius * integrate(on_ring, _merged(edges, 1e-9), rtol=rtol[which])

    return integrate(ring, _merged(_edges(np.abs(centres), spreads, reach, 1), 1e-12), rtol=rtol)


def _merged(edges: Array, tolerance: float) -> Array:
    """Cuts that differ by rounding alone, as those of a symmetric constellation do, made equal."""
    edges = np.sort(edges, axis=1)
    is_new = np.diff(edges, axis=1, prepend=-np.inf) > tolerance * np.maximum(edges, 1)
    return np.maximum.accumulate(np.where(is_new, edges, -np.inf), axis=1)
