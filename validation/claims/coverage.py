"""Which claims stand for each published result, and for each subject of the theory."""

from typing import NamedTuple

PAPERS = {
    "Tutorial": 'D. Slock, "Nonlinear MMSE using Linear MMSE Bricks and Application to Compressed '
    'Sensing and Adaptive Kalman Filtering", talk at IEEE ICASSP, May 2020.',
    "Poster": 'C. K. Thomas and D. Slock, "Low Complexity Static and Dynamic Sparse Bayesian '
    'Learning Combining BP, VB and EP Message Passing", poster at the Asilomar Conference on '
    "Signals, Systems, and Computers, November 2019.",
}


class Entry(NamedTuple):
    """``claims`` and ``corrections`` hold names, separated by spaces."""

    source: str
    subject: str
    claims: str
    corrections: str = ""


PUBLISHED = (
    Entry(
        "Tutorial, Theorem 1, after Mu, Chen and Ljung (Automatica, 2018)",
        "Limits of tuned hyperparameters",
        "tuning-limits tuning-oracles tuning-slow-gram",
        "correction-tuning-rates",
    ),
    Entry(
        "Tutorial, Theorem 2, after Thomas and Slock (IEEE Data Science Workshop, 2018)",
        "Convergence of SAVE",
        "save-convergence save-loading save-variances fixed-point-means",
        "correction-save-schedule correction-loading",
    ),
    Entry(
        "Tutorial, Theorem 3, after Wagner, Couillet, Debbah and Slock (IEEE Trans. Inf. "
        "Theory, 2012)",
        "Deterministic equivalent for independent vectors",
        "general-equivalent structured-equivalents",
        "correction-equivalent-scaling",
    ),
    Entry("Tutorial, Lemma 4, after the same", "Quadratic forms concentrate", "trace-lemma"),
    Entry(
        "Tutorial, Theorem 5",
        "BP and AMP report the LMMSE variances",
        "bp-variances amp-variances amp-state-evolution",
    ),
    Entry(
        "Tutorial, Lemma 6",
        "Deterministic equivalent for Haar vectors",
        "haar-equivalent partial-dft svd-gamp-variances",
        "correction-haar-weight correction-orthogonal-rows",
    ),
    Entry(
        "Tutorial, Lemma 7",
        "Partitioning in Kronecker learning",
        "kronecker-coupling kronecker-nullity",
        "correction-column-partition correction-hidden-rotation",
    ),
    Entry(
        "Tutorial, restated lemma, after Rangan (IEEE ISIT, 2011)",
        "Mean and variance of a denoiser",
        "denoiser-derivatives",
        "correction-log-partition",
    ),
    Entry(
        "Tutorial and poster, unnumbered theorem",
        "Partitioning and the mismatched bound",
        "factored-posterior proposed-partition sandwich marginal-crb",
        "correction-mean-field-bound correction-loopy-bound correction-averaged-zeros",
    ),
    Entry(
        "Tutorial and poster, unnumbered lemma",
        "Smoothing and the AR(1) parameters",
        "dynamic-identifiability dynamic-information filtering-em-bias lag-one-em",
        "correction-smoothing-lemma correction-constant-parameter",
    ),
    Entry(
        "Poster, corollary and conclusions",
        "BP for the smoothed state, mean field for the correlation",
        "recursive-bound diagonal-filter lag-one-em-stall graph-dar-sbl*",
        "correction-information-sign correction-diagonal-prediction correction-lag-one",
    ),
)

SUBJECTS = {
    "Quadratic forms": "trace-lemma",
    "Equivalents for independent rows": "general-equivalent structured-equivalents "
    "log-determinant scatter-correlated scatter-banded",
    "Equivalents for Haar vectors": "haar-equivalent scatter-haar",
    "LMMSE with a wrong prior or noise": "mismatched-lmmse",
    "Rows of the DFT": "partial-dft",
    "Gaussian BP and its variances": "bp-variances bp-variances-tree graph-bp derived-bp",
    "Convergence of BP, on either graph": "bp-convergence damping-cures derived-pairwise-bp",
    "Mean field and loading": "save-* graph-save derived-mean-field",
    "AMP": "amp-* prior-state-evolution shared-support mismatched-state-evolution lasso-risk "
    "derived-state-evolution denoiser-derivatives",
    "GAMP and its SVD forms": "fixed-point-means svd-gamp-variances",
    "VAMP and GVAMP": "vamp-state-evolution profile-state-evolution gvamp-state-evolution",
    "Non-linear outputs": "gamp-state-evolution output-vamp-state-evolution phase-retrieval",
    "Thresholds": "replica-formula *-threshold required-measurements",
    "The test on a given matrix": "matrix-test",
    "Learning curves of SBL": "*-learning-curve sbl-learned-noise",
    "Converged SBL": "sbl-converged-error graph-*sbl*",
    "Update rules": "em-monotone single-variance-optimum spice-square-root-lasso derived-score",
    "James-Stein": "james-stein",
    "Empirical Bayes and SURE": "sure-unbiased tuning-*",
    "Free energies": "free-energy-* graph-stationary graph-tree-*",
    "Information in Gaussian models": "slepian-bangs derived-fisher",
    "Wrong models": "sandwich derived-sandwich",
    "Constraints and singular information": "constrained-crb curved-constraint",
    "Factored posteriors and partitions": "factored-posterior proposed-partition",
    "Bounds for SBL": "bayesian-crb hierarchical-information marginal-crb oracle-crb "
    "derived-sbl-fisher",
    "Static identifiability": "rank-limits zero-variances",
    "Bounds on a changing state": "recursive-bound tracker-mismatch derived-kalman",
    "Information on the dynamics": "dynamic-information* whittle-information "
    "type-two-ml-efficiency",
    "Dynamic identifiability and smoothing": "dynamic-identifiability filtering-em-bias "
    "lag-one-em*",
    "Large-system tracking": "tracking-limit",
    "The diagonal filter": "diagonal-filter",
    "Trackers that learn": "tracker-errors *-correlation graph-dar-sbl* graph-gs-kf",
    "Kronecker dictionaries": "kronecker-*",
}
