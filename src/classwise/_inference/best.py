"""Multiple comparisons with the best (Hsu, 1984), by the joint distribution of the differences."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from classwise._common.arrays import Array, Floats, Mask, spans

# Each simulated test set also serves with its signs reversed (antithetic variates).
_DRAWS = 4096
# A rival that trails by this many standard errors is taken to be truly behind (Hansen, 2005).
_BEHIND = 2
# So is one that trails any other model with this one-sided p-value, since the best model is at
# least as good as that other. At 0.02 the set would hold the best only 92% of the time.
_OUTCLASSED = 0.0015
# So few units say nothing about the correlations, and Bonferroni's bound applies in full.
_FEWEST_UNITS = 4
# Some of the bound always applies, to allow for skew and for rivals that were wrongly left out.
_LEAST_DOUBT = 0.15


class JointDifferences:
    """The differences among some models' figures, from each independent unit's influence on them.

    A higher merit is better.
    """

    def __init__(self, merits: Floats, influences: Sequence[Array]) -> None:
        self._merits, self._covariance = merits, np.zeros((len(merits), len(merits)))
        squares = 0.0
        for part in spans(len(influences[0]), 1 << 14):
            block = np.array([each[part] for each in influences], float)
            # What moves all the models alike moves no difference.
            block -= block.mean(axis=0)
            self._covariance += block @ block.T
            squares += float((np.einsum("ij,ij->j", block, block) ** 2).sum())
        own = self._covariance.diagonal()
        # Kish's effective number of units, which few clusters, weights or a rare class lower.
        units = own.sum() ** 2 / squares if squares else 0
        self._units = max(units, _FEWEST_UNITS)
        both = own[:, None] + own
        variances = both - 2 * self._covariance
        self._errors = np.sqrt(np.where(variances > 1e-10 * both, variances, 0))
        self._are_copies = (self._errors == 0) & (merits == merits[:, None])
        self._largest: dict[int, tuple[int, Array]] = {}

    def leads(self, model: int) -> Floats:
        """Each model's lead over this one, in standard errors without small-sample corrections."""
        errors = np.maximum(self._errors[model], 1e-100)
        return np.asarray((self._merits - self._merits[model]) / errors)

    def adjusted(self, model: int, p: Floats) -> Floats:
        """The chance that any rival gets so small a one-sided `p`, if this model is the best."""
        from scipy.special import ndtri

        rivals, largest = self._simulated(model)
        beyond = len(largest) - largest.searchsorted(-ndtri(p).astype(np.float32))
        bonferroni = np.minimum(p * max(rivals, 1), 1)
        joint = np.minimum(np.maximum((beyond + 1) / (len(largest) + 1), p), bonferroni)
        # Correlations from few units look stronger than they are, so shrink towards the bound.
        doubt = max(_FEWEST_UNITS / self._units, _LEAST_DOUBT)
        return np.asarray(joint ** (1 - doubt) * bonferroni**doubt)

    def least_p(self, model: int) -> Floats:
        """For each rival, about the least adjusted p-value that the pair's own test could give."""
        from scipy.special import ndtr

        # That test's corrections shrink with the number of units.
        slack = min(0.5, 4 / np.sqrt(self._units))
        return self.adjusted(model, ndtr(-self.leads(model) - slack))

    def _simulated(self, model: int) -> tuple[int, Array]:
        """The number of close rivals, and their largest lead in each simulated test set, sorted."""
        if model not in self._largest:
            errors, is_close = self._errors[model], self.leads(model) > -_BEHIND
            is_rival = is_close & self._is_contender & ~self._are_copies[model]
            (varying,) = (is_rival & (errors > 0)).nonzero()
            leads = self._draws[varying]
            leads -= self._draws[model]
            leads *= (1 / errors[varying, None]).astype(np.float32)
            largest = np.concatenate([leads.max(0, initial=0), -leads.min(0, initial=0)])
            self._largest[model] = int(is_rival.sum()), np.sort(largest)
        return self._largest[model]

    @cached_property
    def _is_contender(self) -> Mask:
        """The models that no other outclasses. Of several copies, only the first counts."""
        from scipy.special import stdtrit

        # A lead with no observed variance rests on too few rows to be trusted.
        errors = np.where(self._errors > 0, self._errors, np.inf)
        leads = (self._merits - self._merits[:, None]) / errors
        is_close = leads.max(axis=1) < -stdtrit(self._units - 1, _OUTCLASSED)
        return np.asarray(is_close & ~np.tril(self._are_copies, -1).any(axis=1))

    @cached_property
    def _draws(self) -> Array:
        values, vectors = np.linalg.eigh(self._covariance)
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
        # The seed is fixed, and the figures decide which noise a model gets, not its place.
        order = np.lexsort(np.array([self._errors.sum(axis=1), self._merits], np.float32))
        noise = np.random.default_rng(0).standard_normal((len(order), _DRAWS), np.float32)
        return np.asarray(root[:, order].astype(np.float32) @ noise)
