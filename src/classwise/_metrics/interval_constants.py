"""The constants of the intervals that were chosen by simulation, and not derived.

Each heading names the benchmark to run after changing a constant below it. "Case" names the
benchmark's case that suffered most, of those tried, when that one allowance was switched off. It
gives the figure with the allowance and then without, on the same 200 or 300 draws. Where no case is
given, none has been singled out. docs/coverage.md has the coverage of the intervals as a whole.
"""

# --- Label metrics: benchmarks/coverage_labels.py

# Chao's estimate of the unseen classes is a noisy lower bound, so it is raised by this factor.
CHAO_INFLATION = 1.5
# This many classes of one size show that the test set was balanced by design.
# Case: CIFAR-100 with "2 exactly" rows a class, macro_precision. Coverage is 94%, and 82% without.
BALANCED_CLASSES = 10
# The jackknife adds pseudo-rows this many at a time, because in a small class the first overstates
# the effect of the rest.
# Case: "long tail", macro_precision. Width over the ideal is 1.30, and 1.38 without.
PSEUDO_ROW_STEP = 2
# The standard error of a bias that was estimated class by class, as a share of that bias.
CLASS_BIAS_ERROR = 1 / 3
# The same, for the bias from a jackknife of the whole metric.
JACKKNIFE_BIAS_ERROR = 1 / 2
# The share of the half-width that stays on each side of the value, however far the bias correction
# moves the centre.
MIN_HALF_WIDTH = 0.5
# Pseudo-rows that steady the mean weight of a few hits or misses.
# Case: "tiny" with "random weights", recall. Coverage is 97%, and 89% without.
WEIGHT_PSEUDO_ROWS = 4
# With fewer errors than this, an unseen error is taken to be as heavy as the heavy rows.
# Case: "near perfect" with "heavy errors, varied", accuracy. Coverage is 97%, and 80% without.
ENOUGH_ERRORS = 5
# Such a heavy row lies this many standard deviations above the size-biased mean weight.
# Case: "near perfect" with "heavy errors, varied", accuracy. Coverage is 97%, and 80% without.
HEAVY_ROW_SDS = 2

# --- Stratified samples: benchmarks/strata.py

# Errors allowed for in a stratum that shows none, as in Agresti and Coull's 95% interval.
UNSEEN_STRATUM_ERRORS = 2
# `JACKKNIFE_BIAS_ERROR` under strata, where one heavy row can outweigh a class.
STRATA_BIAS_ERROR = 1
# `MIN_HALF_WIDTH` under strata.
STRATA_MIN_HALF_WIDTH = 0.75
# A factor on the pseudo-counts on a change's side away from zero. A few changed rows of a heavy
# stratum carry much of a macro average's change, and a sample often holds none of them.
# Case: the change in macro F1 over a long tail, in strata by prediction, is the least covered.
STRATA_TAIL_FACTOR = 2.5

# --- Multi-label rows: benchmarks/multilabel.py

# What a wrong row typically loses of a per-row metric such as samples F1.
SAMPLES_MISS = 0.5
# How many labels a wrong row typically gets wrong, for the Hamming loss.
WRONG_LABELS_A_ROW = 1.5
# A micro average counts a row's n labels as n / n ** LABEL_CORRELATION independent ones. Without
# this, micro AUC covered 88% on twenty correlated labels.
LABEL_CORRELATION = 0.5

# --- Score metrics of one model: benchmarks/coverage_scores.py

# What a typical bad row loses, in the metric's units. An interval allows for such rows when the
# test set happens to hold none.
# Case: "1% mislabelled", auc. Coverage is 99%, and 67% without.
AUC_MISS = 0.215
# Case: "1% mislabelled", average_precision. Coverage is 99%, and 68% without.
AVERAGE_PRECISION_MISS = 0.6
# Case: "1% mislabelled", log_loss. Coverage is 92%, and 87% without.
LOG_LOSS_MISS = 3.5
# Case: "1% mislabelled", brier. Coverage is 94%, and 90% without.
BRIER_MISS = 1.2
ECE_MISS = 0.5
# Below this many independent rows, AUC allows for only a part of an unseen miss.
# Case: "rare, AUC 0.97", auc. Width over the ideal is 1.98, and 2.54 without.
AUC_FULL_SIZE = 29
# The largest share of a rare class's labels that its AUC's interval allows to be wrong.
MOST_WRONG_LABELS = 0.25
# One negative at the top lowers the precision at every positive, so a row can move average
# precision by this many times its share.
# Case: "rare, 5% mislabelled", average_precision. Coverage is 92%, and 88% without.
AVERAGE_PRECISION_LEVERAGE = 1.5
# Wrong labels seldom spare a class, so the unseen miss rises to this share of the typical miss over
# all classes.
# Case: "3% mislabelled", auc. Coverage is 96%, and 90% without.
SHARED_MISS = 0.85
# That rise stops at this many times the metric's own miss.
# Case: "3% mislabelled", auc. Coverage is 96%, and 90% without.
LARGEST_MISS = 1.4
# How fast a small class regains the full unseen miss as its value leaves the perfect one.
SMALL_CLASS_MISS = 1.4
# After this many observed misses, the variance allowed for an unseen one has halved.
# Case: "3% mislabelled", auc. Width over the ideal is 1.30, and 1.36 without.
FADING_MISSES = 10
# Added to a count of misses, as in Agresti and Coull's 95% interval.
PSEUDO_MISSES = 2
# A variance that rests on m misses is raised by this over m.
VARIANCE_INFLATION = 0.6
# The variance of this many more typical misses is added to the observed one.
PSEUDO_VARIANCE = 1.6
# The least weight of Wilson's skewed interval in its blend with Wald's symmetric one.
# Case: "rare, AUC 0.97", auc. Width over the ideal is 1.98, and 2.38 without.
MIN_SKEW = 0.5
# With many misses, how far an unseen one shrinks from a whole cluster to the observed size.
CLUSTER_SHRINKAGE = 0.75
# Pseudo-rows that steady the mean weight of the wrong rows and of the right ones.
ERROR_WEIGHT_PSEUDO_ROWS = 4
# An unseen miss grows with the weight of wrong rows over right ones, up to this factor.
MOST_ERROR_WEIGHT = 2
# Noise alone gives a bin a gap of this many standard errors: the mean of a half-normal.
# Case: "calibrated", ece. Coverage is 98%, and 1% without.
ECE_NOISE_BIAS = 0.8
# That bias falls as exp(-z² / ECE_BIAS_DECAY) for a gap of z standard errors.
ECE_BIAS_DECAY = 8
# The share of that bias in a class's ECE that cancels between two models.
CLASS_ECE_SHARED_BIAS = 0.6
# The confident mistakes that a calibration ratio's variance allows for beyond those seen.
RATIO_PSEUDO_ROWS = 1
# A ratio's bounds lie within this distance of it on the logarithmic scale.
LARGEST_LOG_MARGIN = 2
# A calibration slope rests on the rows that its fit is unsure of, counted as the sum of p (1 - p).
# Its variance allows for this many more, and each of them gives this many degrees of freedom.
SLOPE_PSEUDO_ROWS = 1
SLOPE_ROWS_PER_UNSURE = 4
# The fewest degrees of freedom of a slope or a ratio, unless the clusters are fewer.
FEWEST_DF = 4
# The least share of their unseen errors in which two models' slopes or ratios are taken to differ.
LEAST_UNSHARED = 0.05

# --- Changes in score metrics: benchmarks/coverage_scores.py

# `VARIANCE_INFLATION` for a change.
PAIRED_VARIANCE_INFLATION = 0.5
# The number of pseudo-rows that only one model misses.
# Case: "rare, AUC 0.97", auc. Coverage is 100%, and 92% without.
PAIRED_LONE_MISS = 0.25
# `PSEUDO_VARIANCE` for a change between models that make the same misses.
PAIRED_PSEUDO_VARIANCE = 0.2
# What is added to that for models whose misses are independent.
PAIRED_UNLIKE_VARIANCE = 0.7
# Widens the side away from zero when one model makes most of the misses.
# Case: "100 a class, far better candidate", auc. Coverage is 96%, and 91% without.
PAIRED_TAIL = 1.5

# --- Cross-validation: benchmarks/runs.py

# A factor on the rows' variance, because the folds' training sets overlap. It covered at least 94%,
# with a narrower interval than Nadeau and Bengio's correction gives.
OVERLAPPING_TRAINING = 2

# --- A tuned rule on new rows: benchmarks/tuning.py, maximizing macro F1

# The best threshold gains by chance this factor times the standard error to the power 4/3 (Kim and
# Pollard, 1990).
TUNING_OPTIMISM = 2.25
# The relative error of that formula for a given model.
TUNING_OPTIMISM_ERROR = 0.3
# With this many fitted weights, the formula and cross-fitting get equal weight. The noise of cross-
# fitting is about half a standard error, and the formula errs by half that for one weight.
TUNING_EQUAL_TRUST = 4
