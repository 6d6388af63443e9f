"""The exact filter, with the interface of the diagonal ones."""

from sbltheory.fields import Array

from ..exact.steps import CovarianceStep
from ..exact.window import Window
from ..scores import Scores, step_scores
from ..stage import Motion, Sensor, inner


class FullFilter:
    def __init__(self, mean: Array, depth: int, form: type[CovarianceStep]) -> None:
        self.window = Window(mean[:, None], depth, form)

    def push(self, motion: Motion, sensor: Sensor, y: Array) -> tuple[float, float]:
        """Take a step. Returns the innovation's squared white length and its ln det."""
        record = self.window.push(motion, sensor, y)
        return inner(record.white, record.white), record.step.log_det

    def belief(self, lag: int) -> tuple[Array, Array]:
        mean, variance = self.window.belief(lag)
        return mean[:, 0], variance

    def beliefs(self, lag: int) -> list[tuple[Array, Array]]:
        """The means and variances of the last ``lag + 1`` states, newest first."""
        return [self.belief(age) for age in range(lag + 1)]

    def scores(self, lag: int, *, exact_power: bool) -> Scores:
        """Of the step that ``lag − 1`` later ones have followed."""
        *_, ((step, _, white, _), r, N) = self.window.messages(lag - 1)
        earlier = self.window.records[-1 - lag]
        return step_scores(
            step,
            step.weights(r, white),
            step.curvatures(N),
            earlier.mean,
            earlier.step.spread,
            exact_power=exact_power,
        )
