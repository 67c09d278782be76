"""The name that each method goes by in results."""

CLOPPER_PEARSON = "Clopper-Pearson"
WILSON = "Wilson"
EXACT_BINOMIAL = "exact binomial"

MCNEMAR = {
    "exact": "exact McNemar",
    "midp": "mid-p McNemar",
    "chi2": "chi-square McNemar",
    "chi2-corrected": "continuity-corrected McNemar",
}

BOOTSTRAP = {
    "smoothed": "smoothed bootstrap",
    "percentile": "percentile bootstrap",
    "bca": "BCa bootstrap",
    "permutation": "paired permutation",
}

WILSON_DELONG = "Wilson-DeLong"
WILSON_JACKKNIFE = "Wilson-jackknife"
DELONG = "DeLong"
DELONG_GUARDED = "DeLong with small-sample guard"
DELONG_LOGIT = "logit DeLong"
DELONG_UNPAIRED = "unpaired DeLong"
DELONG_UNPAIRED_GUARDED = "unpaired DeLong with small-sample guard"
JACKKNIFE = "paired jackknife"

COCHRAN_Q = "Cochran's Q"
DELONG_CHI2 = "DeLong chi-square"
CLUSTER_F = "cluster-robust F"

CORRECTED_T = "corrected resampled t"
COMBINED_F = "5x2cv combined F"
WELCH_T = "Welch t"
STUDENT_T = "Student t"
FRIEDMAN = "Friedman"
WILCOXON = "Wilcoxon signed-rank"

MEAN_RANK = "mean rank"

PILOT_NORMAL = "normal approximation with the pilot's variance"
MCNEMAR_BOUNDS = "bounds on the exact McNemar test"
FISHER_BOUNDS = "bounds on Fisher's exact test"
DELONG_BOUND = "upper bound on DeLong's test"
DELTA_BOUND = "large-sample upper bound by the delta method"

UNDEFINED = "undefined"
CLUSTERED = ", clustered"


def named(method: str, clustered: bool) -> str:
    return method + CLUSTERED if clustered else method
