"""Each method in the words of a methods section. A name in braces cites that reference."""

from evalstats.inference import methods

_DELONG = "DeLong's test ({delong1988})"
_GUARD = "with evalstats' small-sample guard on the variance"
_TANGO = "({mcnemar1947}) with a score interval ({tango1998})"

PHRASES = {
    methods.CLOPPER_PEARSON: "the exact binomial method ({clopper1934})",
    methods.WILSON: "the score method ({wilson1927})",
    methods.EXACT_BINOMIAL: "the exact binomial test ({clopper1934})",
    methods.MCNEMAR["exact"]: "the exact McNemar test ({mcnemar1947}) with its matching melded "
    "interval ({fay2021})",
    methods.MCNEMAR["midp"]: "the mid-p McNemar test ({fagerland2013})",
    methods.MCNEMAR["chi2"]: f"McNemar's chi-square test {_TANGO}",
    methods.MCNEMAR["chi2-corrected"]: f"McNemar's continuity-corrected chi-square test {_TANGO}",
    methods.BOOTSTRAP["smoothed"]: "the Bayesian bootstrap ({rubin1981}) smoothed with evalstats' "
    "pseudo-counts",
    methods.BOOTSTRAP["percentile"]: "the percentile bootstrap",
    methods.BOOTSTRAP["bca"]: "the bias-corrected and accelerated bootstrap ({efron1987})",
    methods.BOOTSTRAP["permutation"]: "a paired permutation test",
    methods.WILSON_DELONG: "evalstats' Wilson-type interval ({wilson1927}) on DeLong's variance "
    "({delong1988})",
    methods.WILSON_JACKKNIFE: "evalstats' Wilson-type interval ({wilson1927}) on the jackknife "
    "variance",
    methods.DELONG: "DeLong's method ({delong1988})",
    methods.DELONG_GUARDED: f"{_DELONG} {_GUARD}",
    methods.DELONG_LOGIT: "DeLong's variance ({delong1988}) on the logit scale",
    methods.DELONG_UNPAIRED: f"the unpaired form of {_DELONG}",
    methods.DELONG_UNPAIRED_GUARDED: f"the unpaired form of {_DELONG} {_GUARD}",
    methods.JACKKNIFE: f"a t-test on the paired jackknife {_GUARD}",
    methods.COCHRAN_Q: "Cochran's Q ({cochran1950})",
    methods.DELONG_CHI2: "DeLong's chi-square test ({delong1988})",
    methods.CLUSTER_F: "a cluster-robust F test",
    methods.CORRECTED_T: "the corrected resampled t method ({nadeau2003})",
    methods.COMBINED_F: "the combined 5x2cv F test ({alpaydin1999})",
    methods.WELCH_T: "Welch's t-test ({welch1947})",
    methods.STUDENT_T: "Student's t distribution",
    methods.FRIEDMAN: "Friedman's test ({friedman1937}; {demsar2006})",
    methods.WILCOXON: "the signed-rank test ({wilcoxon1945}) with the Hodges-Lehmann estimate and "
    "its interval ({bauer1972})",
    methods.PILOT_NORMAL: "a normal approximation with the variance seen in a pilot",
    methods.MCNEMAR_BOUNDS: "the exact McNemar test ({mcnemar1947}), over every count that prints "
    "as the figures and every possible overlap of the models' errors",
    methods.FISHER_BOUNDS: "Fisher's exact test (twice the smaller tail), over every count that "
    "prints as the figures",
    methods.DELONG_BOUND: f"{_DELONG} at the largest variance that the figures allow",
    methods.DELTA_BOUND: "a large-sample z test at the largest delta-method variance of any "
    "confusion tables that fit the figures",
}
ADJUSTMENTS = {
    "holm": "Holm's method ({holm1979})",
    "bonferroni": "Bonferroni's method",
    "sidak": "Sidak's method",
    "holm-sidak": "the Sidak form of Holm's method ({holm1979})",
    "simes-hochberg": "Hochberg's step-up method",
    "hommel": "Hommel's method ({hommel1988})",
    "fdr_bh": "the false discovery rate method ({benjamini1995})",
    "fdr_by": "the false discovery rate method for dependent tests ({benjamini2001})",
}
