import whatwins


def test_the_demo_shows_its_truth_and_teaches_its_two_lessons(tmp_path):
    result = whatwins.demo(output=tmp_path / "demo.html")
    truth = result.tables["truth"]
    assert set(truth["study"]) == {"momentum", "calibration", "openings", "pieces"}
    momentum = truth[truth["term"] == "mu_beta"].set_index("model")
    assert momentum["holds_truth"].to_dict() == {"paper": False, "adjusted": True, "strict": True}
    (openings,) = (section for section in result.sections if section.study == "openings")
    effects = openings.tables["effects"].set_index("term")
    assert (effects["estimate"].idxmax(), openings.tables["best_line"]["move"].iloc[0]) == ("g1f3", "e2e3")
    assert "are simulated" in (tmp_path / "demo.html").read_text(encoding="utf-8")
