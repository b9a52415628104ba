"""The confidence below which a rule abstains, so that its answers are right often enough."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats
from classwise._tuning.goal import Aim, steps
from classwise._tuning.sample import TuningRows
from classwise._tuning.units import shortest_between


@dataclass(frozen=True)
class Abstention:
    """The right weight and the answered weight at each confidence threshold, highest first."""

    levels: Floats
    hits: Floats
    trials: Floats

    @classmethod
    def of(cls, sample: TuningRows) -> "Abstention":
        given = sample.drawn_rows.confidence
        if given is None:
            answer, confidence = sample.codes[sample.logs.argmax(axis=1)], sample.logs.max(axis=1)
            confidence = np.exp(confidence)
        else:
            answer, confidence = sample.baseline, given
        is_answered = (answer < len(sample.classes)) & ~np.isnan(confidence)
        levels, place = np.unique(-confidence[is_answered], return_inverse=True)
        mass = sample.mass[is_answered]
        right = mass * (answer == sample.actual)[is_answered]
        return cls(-levels, *(np.bincount(place, each).cumsum() for each in (right, mass)))

    def best(self, aim: Aim) -> tuple[int, float]:
        """Of the thresholds nearest the target, the one that answers most, and its shortfall."""
        count = len(self.levels)
        tried = np.arange(count) if aim.guarantee is None else steps(count - 1)
        missed = aim.missed(self.hits[tried], self.trials[tried], along=True)
        return int(tried[missed == missed.min()][-1]), float(missed.min())

    def below(self, place: int) -> float:
        if place == len(self.levels) - 1:
            return 0.0
        high, low = self.levels[place : place + 2].tolist()
        return shortest_between(low, high, self.levels.dtype)
