"""What is asserted here holds for any seed, but for a chance of about one in ten thousand."""

import re

import pytest

import whatwins
from whatwins.api.demo import with_truth
from whatwins.render.page import as_page

MOST_STANDARD_ERRORS = 4.5


@pytest.mark.slow
def test_the_demo_finds_its_truth_and_shows_how_form_misleads(tmp_path):
    result = whatwins.demo(output=tmp_path / "demo.html", seed=1)
    truth = result.tables["truth"]
    assert set(truth["study"]) == {"momentum", "calibration", "openings", "pieces"}
    assert truth["holds_truth"].equals(truth["true_elo"].between(truth["elo_lower"], truth["elo_upper"]))
    errors = (truth["elo"] - truth["true_elo"]) / ((truth["elo_upper"] - truth["elo_lower"]) / 3.92)
    fair = truth["model"] != "paper"
    sections = {section.study: section for section in result.sections}
    is_within = truth["study"].isin(["openings", "pieces"])
    assert errors[fair & ~is_within].abs().max() < MOST_STANDARD_ERRORS
    # Form flattens the values within players, so it is the plain ones that must find what was planted.
    for study, shown in truth[is_within].groupby("study"):
        effects = (
            sections[study].tables["effects"].set_index("term").loc[shown["term"]].set_index(shown.index)
        )
        error = (effects["wider_elo_upper"] - effects["wider_elo_lower"]) / 3.92
        assert ((effects["elo"] - shown["true_elo"]) / error).abs().max() < MOST_STANDARD_ERRORS
        assert shown["elo"].equals(effects["within_elo"].where(effects["within"], effects["elo"]))
    figures = result.answers[1].figures
    measured = [re.search(r"measured (\S+),", figure.note)[1] for figure in figures]
    assert f"A queen {float(measured[2]):+.0f} Elo" in sections["pieces"].answers[0].headline
    momentum = truth[truth["term"] == "mu_beta"].set_index("model")["elo"]
    assert momentum["paper"] > momentum["adjusted"]
    assert float(measured[0]) == pytest.approx(sections["momentum"].tables["verdict"]["elo"][0], abs=0.5)

    page = (tmp_path / "demo.html").read_text(encoding="utf-8")
    assert "whatwins measures what wins games" in page
    assert f"found {truth['holds_truth'][fair].sum()} of the {fair.sum()} planted values" in page
    assert page.count("<tr class=flagged>") == (~truth["holds_truth"]).sum()

    # A truth that no interval could hold must be marked wherever its estimate leads.
    planted = truth.drop_duplicates(["study", "term"]).assign(truth=9.0)
    missed = with_truth(result, planted, 1)
    assert {figure.value for figure in missed.answers[1].figures} == {"Missed"}
    assert as_page(missed).count('<dd class="missed">') == len(figures)
    pieces = next(section for section in missed.sections if section.study == "pieces")
    assert "An extra queen was planted at +1563 Elo" in pieces.answers[0].warning
    assert all("simulated" in part.title for part in (result, *result.sections))
