"""What leads a page and the terminal, from made-up results."""

from whatwins.render import outline
from whatwins.render.layout import lay_out
from whatwins.render.terminal import SCREEN_LINES, print_result
from whatwins.result import Answer, Result, sureness_of


def study(name, *answers, variant="standard", **more):
    return Result(name, name, 1000, {"variant": variant}, answers=list(answers), **more)


def report(*sections):
    return Result("report", "A report", 1000, sections=list(sections))


def leading(result):
    return [lead.answer.question for lead in outline.leads(result)]


def test_answers_lead_by_weight_and_sureness_and_not_by_their_order():
    first = study(
        "a", Answer("trifle", "", weight=0.1), Answer("doubtful", "", weight=0.9, sureness="unsure")
    )
    others = [
        study(name, Answer(name, "", weight=weight)) for name, weight in [("b", 0.5), ("c", 0.7), ("d", 0.3)]
    ]
    minor = study("e", Answer("of a minor variant", "", weight=1), variant="atomic")
    assert leading(report(first, *others, minor)) == ["c", "b", "d", "doubtful"]


def test_a_player_opens_the_report_whatever_other_studies_pin():
    own = study("player", *(Answer(question, "", weight=0.1, pinned=True) for question in "wxyz"))
    assert leading(report(own, study("momentum", Answer("verdict", "", weight=1, pinned=True)))) == [*"wxyz"]


def test_a_players_report_on_a_variant_opens_with_answers_on_the_variant_too():
    own = [Answer("standing", "", pinned=True)]
    own += [Answer(question, "", sureness="unsure", pinned=True) for question in "xyz"]
    weights = {"momentum": 1, "calibration": 0.4, "pieces": 0.8, "mates": 0.2}
    others = [study(name, Answer(name, "", weight=weights[name]), variant="atomic") for name in weights]
    opening = leading(report(study("player", *own, variant="atomic"), *others))
    assert opening == ["standing", "pieces", "calibration", *"xyz"]


def test_sure_means_three_standard_errors():
    sureness = [sureness_of(z - 1.96, z + 1.96) for z in (1.9, 2.1, -2.8, 3.1, -3.1, float("nan"))]
    assert sureness == ["unsure", "likely", "likely", "sure", "sure", "unsure"]


def test_the_terminal_gives_up_details_for_one_screen_but_no_warning(capsys):
    answers = [Answer(f"Question {n}?", "Yes", "word " * 70, warning=f"Doubt {n}.") for n in range(8)]
    print_result(report(*(study(str(n), answer) for n, answer in enumerate(answers))), "table")
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= SCREEN_LINES
    assert [line for line in lines if "Doubt" in line] == [f"  ! Doubt {n}." for n in range(4)]


def test_a_warning_of_other_studies_is_said_once_and_not_above_a_players_answers():
    doubting = [study(name, warnings=["One player."]) for name in "ab"]
    assert lay_out(report(*doubting)).warnings == ["One player."]
    assert outline.general_warnings(report(study("player"), *doubting)) == []
    minor = [study(name, variant="atomic", warnings=["Few games."]) for name in "ab"]
    [(_, sections)] = lay_out(report(study("c"), *minor)).minor
    assert [section.warnings for section in sections] == [["Few games."], []]


def test_the_weightiest_answer_is_the_last_to_lose_its_detail(capsys):
    answers = [Answer(f"Q{weight}?", "Yes", f"detail{weight} " * 90, weight / 10) for weight in (7, 8, 10)]
    sections = [Result("summary", "Title", 1, {"variant": "standard"}, answers=[one]) for one in answers]
    print_result(Result("report", "Title", 1, sections=sections), "table")
    printed = capsys.readouterr().out
    assert "detail10" in printed
    assert "detail7" not in printed
