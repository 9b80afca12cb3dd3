"""The works that a paragraph of methods can cite. Each name is its citation, such as "Mundlak, 1978"."""

_IN_FULL: dict[str, str] = {}


def _work(citation: str, in_full: str) -> str:
    _IN_FULL[citation] = in_full
    return citation


def cited_in(text: str) -> list[str]:
    return sorted((in_full for citation, in_full in _IN_FULL.items() if citation in text), key=str.lower)


ARONOW = _work(
    "Aronow et al., 2015",
    "Aronow, P. M., Samii, C. and Assenova, V. A. (2015). Cluster-robust variance estimation for dyadic "
    "data. Political Analysis 23(4), 564-577.",
)
BENJAMINI = _work(
    "Benjamini and Hochberg, 1995",
    "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate: a practical and powerful "
    "approach to multiple testing. Journal of the Royal Statistical Society B 57(1), 289-300.",
)
DAVIDSON = _work(
    "Davidson, 1970",
    "Davidson, R. R. (1970). On extending the Bradley-Terry model to accommodate ties in paired comparison "
    "experiments. Journal of the American Statistical Association 65(329), 317-328.",
)
DE_VRIES = _work(
    "de Vries et al., 2006",
    "de Vries, H., Stevens, J. M. G. and Vervaecke, H. (2006). Measuring and testing the steepness of "
    "dominance hierarchies. Animal Behaviour 71, 585-592.",
)
GEE = _work(
    "Gee et al., 2025",
    "Gee, A., Seese, S. O., Curley, J. P. and Ward, O. G. (2025). Investigating experiential effects in "
    "online chess using a hierarchical Bayesian analysis. arXiv:2503.21713.",
)
GLICKMAN = _work(
    "Glickman, 1999",
    "Glickman, M. E. (1999). Parameter estimation in large dynamic paired comparison experiments. "
    "Journal of the Royal Statistical Society C 48(3), 377-394.",
)
MUNDLAK = _work(
    "Mundlak, 1978",
    "Mundlak, Y. (1978). On the pooling of time series and cross section data. Econometrica 46(1), 69-85.",
)
PAV_ANTICHESS = _work(
    "Pav, n.d.",
    "Pav, S. E. (n.d.). [Post on openings and piece values in Antichess]. Gilgamath. "
    "https://www.gilgamath.com/antichess-one.html",
)
PAV_ATOMIC = _work(
    "Pav, 2021", "Pav, S. E. (2021). Atomic Openings. Gilgamath, 7 May 2021. https://www.gilgamath.com/"
)
VEHTARI = _work(
    "Vehtari et al., 2021",
    "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. and Bürkner, P.-C. (2021). Rank-normalization, "
    "folding, and localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis "
    "16(2), 667-718.",
)
