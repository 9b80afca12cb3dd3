"""Holds each headline of a player's page to the tables beneath it."""

import re

import pandas as pd
import pytest


def excludes_zero(table):
    return (table["lower"] > 0) | (table["upper"] < 0)


def percents(text):
    return [int(number) for number in re.findall(r"(\d+)%", text)]


def answer_to(question, result):
    return next(answer for answer in result.answers if answer.question == question)


def check_headlines(found):
    """`found` is a Result, or what `one_player.found_in` gives."""
    answers = {answer.question: answer for answer in found.answers}
    for check in (_extremes, _openings, _clock, _leads, _timing, _progress, _tilt):
        check(answers, found.tables)
    for answer in found.answers:
        if re.match("Nothing stands out|Too few|These games (do not|cannot) say", answer.headline):
            assert answer.is_empty, answer.question
    assert not re.search(
        r"\b(nan|None|NaT|inf)\b", " ".join(one.headline + one.detail for one in found.answers)
    )


def _sets(tables):
    names = ("repertoire", "variations", "clock", "timing", "hours")
    return pd.concat([tables[name] for name in names if name in tables], ignore_index=True)


def _extremes(answers, tables):
    sets = _sets(tables)
    for verb, name, beyond_zero, end in (
        ("costs", "leaks", sets["upper"] < 0, "lower"),
        ("earns", "strengths", sets["lower"] > 0, "upper"),
    ):
        answer, named = answers[f"What {verb} me most?"], tables[name]
        assert not {"clock", "leads"} & set(named["kind"])
        # Each has the very same figure in its own topic's table.
        assert sorted(named["elo"]) == sorted(sets["elo"][sets["clear"] & beyond_zero])
        if len(named):
            assert answer.headline == named["label"].iloc[0]
            continue
        assert not beyond_zero.any()
        if missed := re.search(r"up to (\d+) Elo", answer.detail):
            assert int(missed[1]) in set(sets[end].abs().round())
        if name == "leaks":
            assert answer.headline.startswith("Your results fall") == (len(tables.get("lines", ())) > 0)


def _openings(answers, tables):
    openings = pd.concat([tables[name] for name in ("repertoire", "variations") if name in tables])
    for colour, rows in openings.groupby("colour"):
        headline = answers[f"How do my openings do as {colour.capitalize()}?"].headline
        if excludes_zero(rows).any():
            assert headline.rsplit(" ", 3)[0] in set(rows["name"][rows["clear"]])
        else:
            assert headline.startswith(("No ", "Too few"))
    if answer := answers.get("At which move does a line start to cost?"):
        choices = pd.concat([tables["my_choices"], tables["opponents_choices"]])
        assert excludes_zero(choices).equals(choices["clear"])
        moves = tables["lines"]["move"].dropna()
        if len(moves):
            assert moves.iloc[0] in answer.headline
        else:
            assert (answer.headline == "No move stands out") == (not choices["clear"].any())


def _clock(answers, tables):
    if "endings" in tables and tables["endings"]["on_time"][[0, 2]].any():
        shares = 100 * tables["endings"]["share"][[0, 2]].dropna()
        assert percents(answers["Do I win or lose on time?"].headline) == pytest.approx(
            list(shares), abs=0.51
        )
    if "time_trouble" in tables and tables["time_trouble"]["games"].sum() >= 20:
        shares = list(100 * tables["time_trouble"]["share"])
        assert percents(answers["Who gets into time trouble?"].headline) == pytest.approx(shares, abs=0.51)
    if "time_use" in tables:
        headline, used = answers["How do I use my time?"].headline, tables["time_use"]
        main = used[used["clock"] == used["clock"][0]].set_index("phase")
        if said := re.fullmatch(r"You are (\w+) than your opponents in the (\w+)", headline):
            assert main["upper"][said[2]] < 0 if said[1] == "faster" else main["lower"][said[2]] > 0
        else:
            assert not excludes_zero(main).any()
    if answer := answers.get("What does going berserk cost me?"):
        berserk = tables["clock"].set_index("kind").loc["berserk"]
        assert (answer.headline == f"About {-berserk['elo']:.0f} Elo") == (berserk["upper"] < 0)


def _leads(answers, tables):
    cards = [answer for answer in answers.values() if answer.detail.startswith("You are the first to go")]
    for answer, row in zip(cards, tables.get("leads", pd.DataFrame()).itertuples(), strict=True):
        shares = [100 * row.thrown_share, 100 * row.saved_share] if min(row.ahead, row.behind) >= 20 else []
        assert percents(answer.headline) == pytest.approx(shares, abs=0.51)


def _timing(answers, tables):
    if "timing" not in tables:
        return
    timing, hours = tables["timing"], tables["hours"]
    hours = hours.assign(name=[f"Games from {hour:02}:00 to {hour + 1:02}:00" for hour in hours["hour"]])
    for question, rows in {
        "Do I need to warm up, or tire?": timing[timing["kind"] == "session"],
        "At what hour am I at my best?": pd.concat([timing[timing["kind"] == "hour"], hours]),
    }.items():
        word, _, name = answers[question].headline.removesuffix(" UTC").partition(": ")
        assert bool(name) == excludes_zero(rows).any()
        if name:
            row = rows[rows["name"].str.removesuffix(" UTC").str.lower() == name].iloc[0]
            assert row["lower"] > 0 if word == "Best" else row["upper"] < 0


def _progress(answers, tables):
    if "progress" in tables:
        row = tables["progress"].iloc[0]
        said = "No clear change"
        if excludes_zero(row):
            said = f"Yes, by {row['elo']:.0f} Elo" if row["lower"] > 0 else f"No, down {-row['elo']:.0f} Elo"
        main, _, others = answers["Am I improving?"].headline.partition(", but ")
        assert main == f"{said} in {row['name']}"
        if not excludes_zero(row):
            rest = tables["progress"].iloc[1:]
            rest = rest[excludes_zero(rest) & (row["until"] - rest["until"] < pd.Timedelta(days=365))]
            assert others.count(" Elo in ") == len(rest)


def _tilt(answers, tables):
    if "verdict" in tables and "timing" in tables:
        card, timing = answers["Do I tilt?"], tables["timing"]
        if said := re.search(r"([\d.]+)% (of the games )?are in tournaments", card.detail + card.warning):
            share = timing["games"][timing["kind"] == "tournament"].sum() / tables["overview"]["games"][0]
            assert float(said[1]) == pytest.approx(100 * share, abs=0.51)
    if "verdict" in tables and pd.notna(points := tables["verdict"]["points"].iloc[0]):
        said = re.search(
            r"is ([\d.]+) percentage points (\w+) than after a loss "
            r"\(95% interval ([\d.]+) (\w+ )?to ([\d.]+) (\w+)\)",
            answers["Do I tilt?"].detail,
        )
        sign = {"higher": 1, "lower": -1}
        assert sign[said[2]] * float(said[1]) == pytest.approx(points, abs=0.051)
        ends = [sign[(said[4] or said[6]).strip()] * float(said[3]), sign[said[6]] * float(said[5])]
        bounds = tables["verdict"][["points_lower", "points_upper"]].iloc[0]
        assert sorted(ends) == pytest.approx(list(bounds), abs=0.051)
