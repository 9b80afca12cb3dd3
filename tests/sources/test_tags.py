import json
from datetime import datetime

import pyarrow as pa
import pytest

from tests.pgn_samples import game, read
from whatwins.sources.tags.games import games_from_tags

LICHESS = "https://lichess.org/abcd1234"


def row(*moves, **tags):
    [found] = read(game(*moves, **tags)).table.to_pylist()
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tags", "site", "game_id"),
    [
        ({"Site": LICHESS}, "lichess", "abcd1234"),
        ({"Site": "http://en.lichess.org/abcd1234WXYZ"}, "lichess", "abcd1234"),
        ({"Site": "lichess.org/abcd1234/black#12"}, "lichess", "abcd1234"),
        ({"Site": "lichess.org", "GameId": "abcd1234"}, "lichess", "abcd1234"),
        ({"Site": "?", "LichessId": "abcd1234"}, "lichess", "abcd1234"),
        ({"Site": "Chess.com", "Link": "https://www.chess.com/live/game/56"}, "chesscom", "56"),
        ({"Site": "Chess.com", "Link": "https://www.chess.com/game/live/56?move=3"}, "chesscom", "56"),
        ({"Site": "https://www.chess.com/game/daily/56"}, "chesscom", "daily/56"),
        ({"Site": "Chess.com"}, "chesscom", None),
        ({"Site": "chess.com INT"}, "other", None),
        ({"Site": "https://lichess.org/study/abcd1234/efgh5678"}, "other", None),
        ({"Site": "https://lichess.org/analysis"}, "other", None),
        ({"Site": "Hall", "GameId": "1"}, "other", None),
        ({"Site": "simulated:abcd1234"}, "other", "simulated:abcd1234"),
    ],
)
def test_site_and_id(tags, site, game_id):
    found = row(**tags)
    assert (found["site"], found["game_id"]) == (site, game_id or row()["game_id"])
    assert (found["key"] == int.from_bytes(b"abcd1234")) == (site == "lichess")


@pytest.mark.parametrize("game_id", ["0ab-c2de", "a6bc8de_"])
@pytest.mark.parametrize("address", ["https://lichess.org/{}", "http://en.lichess.org/{}/black"])
def test_old_lichess_ids_hold_dashes_and_underscores(address, game_id):
    found = row(Site=address.format(game_id))
    assert (found["site"], found["game_id"]) == ("lichess", game_id)
    assert found["key"] == row(Site="lichess.org", GameId=game_id)["key"]


def test_a_game_without_an_id_is_known_by_its_contents():
    same = [
        row(),
        row("1.e4 e5 2.Bc4 Nc6 3.Qh5 Nf6 {oh} 4.Qf7 1-0", White="FIRST", Date="2021-04-17", Event="x"),
    ]
    assert same[0]["key"] == same[1]["key"]
    others = [
        row(White="third"),
        row(White="second", Black="first"),
        row(White="firsts", Black="econd"),
        row(Date="2021.04.18"),
        row(Time="10:00:00"),
        row(Round="2"),
        row(Result="0-1"),
        row("1. e4 1-0"),
        row(Site="Chess.com"),
    ]
    assert len({found["key"] for found in [row(), *others]}) == len(others) + 1


def test_ids_and_keys_stay_what_existing_stores_hold():
    assert (row()["game_id"], row()["key"]) == ("23102062ae13f6d6", -2709057788050561542)


@pytest.mark.parametrize(
    ("tags", "rated", "tournament"),
    [
        ({"Site": LICHESS, "Event": "Rated Blitz game"}, True, False),
        ({"Site": LICHESS, "Event": "rated variant:atomic game"}, True, False),
        ({"Site": LICHESS, "Event": "Casual game"}, False, False),
        ({"Site": LICHESS, "Event": "Rated Blitz tournament https://lichess.org/tournament/x"}, True, True),
        (
            {"Site": LICHESS, "Event": "Blitz swiss https://lichess.org/swiss/x", "WhiteRatingDiff": "+0"},
            True,
            True,
        ),
        ({"Site": LICHESS, "Event": "Casual Friday Arena", "BlackRatingDiff": "-4"}, True, True),
        ({"Site": LICHESS, "Event": "2022 Spring Marathon"}, None, True),
        ({"Site": "Chess.com", "Event": "Live Chess"}, None, False),
        ({"Site": "Chess.com", "Tournament": "https://www.chess.com/tournament/x"}, None, True),
        ({"Event": "Rated Blitz game (simulated)"}, True, False),
    ],
)
def test_rated_and_tournament(tags, rated, tournament):
    assert (row(**tags)["rated"], row(**tags)["tournament"]) == (rated, tournament)


@pytest.mark.parametrize(
    ("written", "time_control", "speed", "chesscom_pool"),
    [
        ("15+0", "15+0", "ultrabullet", "bullet"),
        ("30", "30+0", "bullet", "bullet"),
        ("120+1", "120+1", "bullet", "bullet"),
        ("60 + 3", "60+3", "blitz", "blitz"),
        ("300+5", "300+5", "rapid", "blitz"),
        ("1500+0", "1500+0", "classical", "rapid"),
        ("40/7200:3600", "40/7200:3600", "classical", "rapid"),
        ("1/259200", "1/259200", "correspondence", "correspondence"),
        ("-", "-", "correspondence", "correspondence"),
        ("?", None, None, "standard"),
    ],
)
def test_clocks(written, time_control, speed, chesscom_pool):
    found = row(Site=LICHESS, TimeControl=written)
    assert (found["time_control"], found["speed"]) == (time_control, speed)
    assert found["pool"] == f"lichess/{speed or 'standard'}"
    assert row(Site="Chess.com", TimeControl=written)["pool"] == f"chesscom/{chesscom_pool}"


@pytest.mark.parametrize(
    ("time_control", "spellings"),
    [
        ("5400+30", ["90 minutes with 30 second increment", "90 min; increment: 30", "90m+30spm", "90+30s"]),
        (
            "5400+30",
            ["30 sec increment, 90 min", "inc 30 G/90", "40/90, SD/30, +30", "1:30:00+30", "1h30m+30"],
        ),
        ("5400+30", ["90 mn + 30 s", "90 Minuten + 30 Sekunden pro Zug", "5400+30 sec", "90'+30''"]),
        ("5400+30", ["90 min/40 moves + 30 min + 30 sec/move", "ninety minutes plus thirty seconds"]),
        ("1500+5", ["Game in 25, 5 second delay", "Rapid 25+5", "25 plus 5", "twenty-five min, inc five"]),
        ("180+2", ["3+2 min", "Blitz 3+2", "180 inc 2", "3m 2s", "3 min (+2)", "3 min + 2 s. inc."]),
        ("1800+5", ["half an hour + 5 sec", "a half-hour plus 5 seconds", "1/2 hour + 5 sec"]),
        (
            "5400+30",
            ["an hour and a half plus 30 seconds", "one and a half hours + 30 sec", "1½ hours + 30s"],
        ),
        ("900+10", ["a quarter of an hour + 10 sec", "Quarter-final: 15 min + 10 sec"]),
        ("3600+30", ["an hour + 30 sec"]),
        ("120+1", ["Bullet 120+1", "Bullet 2+1"]),
        ("150+2", ["2 min 30 sec + 2 sec"]),
        ("300+0.5", ["5 min + 0,5 sec"]),
        ("7200+60", ["120 min + 1 min per move"]),
        ("7200+0", ["2h/40 + 1h", "40 moves in 2 hours", "2 hrs, no increment"]),
    ],
)
def test_time_controls_in_words(time_control, spellings):
    reading = read("".join(game(TimeControl=written) for written in spellings))
    assert reading["time_control"] == [time_control] * len(spellings)


@pytest.mark.parametrize("written", ["eighteen minutes + 5 sec", "one hundred twenty minutes"])
def test_a_starting_time_that_is_not_understood_stays_as_written(written):
    found = row(TimeControl=written)
    assert (found["time_control"], found["speed"]) == (written, None)


def test_an_increment_in_words_is_read_from_json_and_tables_too():
    players = {"white": {"username": "a", "result": "win"}, "black": {"username": "b"}}
    archive = json.dumps([players | {"time_control": "10 min inc 5"}])
    table = "White,Black,Result,TimeControl\na,b,1-0,10 min inc 5\n"
    assert read(archive, "a.json")["time_control"] == read(table, "a.csv")["time_control"] == ["600+5"]


def test_a_variant_is_one_pool_at_every_speed():
    assert row("1-0", Site=LICHESS, TimeControl="60+0", Variant="KOTH")["pool"] == "lichess/king-of-the-hill"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Normal", "normal"),
        ("Time forfeit", "time-forfeit"),
        ("Abandoned", "abandoned"),
        ("Rules infraction", "other"),
        ("Unterminated", None),
        ("Insufficient material", "normal"),
        ("timeout_king won by resignation", "normal"),
        ("resigner won on time", "time-forfeit"),
        ("first won - game abandoned", "other"),
        ("abandoner won on time", "time-forfeit"),
        ("Game drawn by timeout vs insufficient material", "time-forfeit"),
        ("Game drawn by repetition", "normal"),
    ],
)
def test_termination(written, meant):
    assert row(Termination=written)["termination"] == meant


@pytest.mark.parametrize(
    ("tags", "started_at", "time_known"),
    [
        ({"UTCDate": "2021.04.16", "UTCTime": "23:59:58"}, datetime(2021, 4, 16, 23, 59, 58), True),
        ({"UTCDate": "????.??.??", "UTCTime": "??:??:??"}, datetime(2021, 4, 17), False),
        ({"UTCTime": "00:00:00"}, datetime(2021, 4, 17), True),
        ({"StartTime": "9:05"}, datetime(2021, 4, 17, 9, 5), True),
        ({"Time": "8:30:00 PM PDT"}, datetime(2021, 4, 18, 3, 30), True),
        ({"Time": "01:00:00 GMT+0200"}, datetime(2021, 4, 16, 23), True),
        ({"Date": "1929.??.??", "Time": "10:00:00"}, datetime(1929, 1, 1), False),
        ({"Date": "1851.06.??"}, datetime(1851, 6, 1), False),
        ({"Date": "1620"}, datetime(1620, 1, 1), False),
        ({"Date": "19??.??.??"}, None, False),
        ({"Date": "2021-04-07T10:00:00+02:00"}, datetime(2021, 4, 7, 8), True),
        *(
            ({"Date": date}, datetime(2021, 4, 7), False)
            for date in ("2021-4-7", "2021/04/07", "20210407", "07.04.2021", "7 April 2021", "Apr 7, 2021")
        ),
        *(({"Date": date}, datetime(2021, 4, 17), False) for date in ("17/04/2021", "4/17/2021")),
    ],
)
def test_start_times(tags, started_at, time_known):
    reading = read(game(**tags))
    assert (reading["started_at"], reading["time_known"], reading.problems) == (
        [started_at],
        [time_known],
        [],
    )


@pytest.mark.parametrize(
    "sign",
    [
        {"Site": "https://lichess.org/study/abcd1234/efgh5678"},
        {"ChapterURL": "https://lichess.org/study/abcd1234/efgh5678"},
        {"Site": LICHESS, "ChapterURL": "https://lichess.org/study/abcd1234/efgh5678"},
        {"Annotator": "https://lichess.org/@/somebody"},
        {"StudyName": "My best games"},
    ],
)
def test_the_day_on_which_a_chapter_was_made_is_not_the_games(sign):
    made = {"UTCDate": "2023.01.15", "UTCTime": "20:01:40"}
    chapters = [game(Date=date, **made, **sign) for date in ("2009.06.13", "1972.??.??", "????.??.??", None)]
    reading = read("".join(chapters) + game(Site=LICHESS, Annotator="lichess.org", **made))
    played = [datetime(2009, 6, 13), datetime(1972, 1, 1), None, None, datetime(2023, 1, 15, 20, 1, 40)]
    assert (reading["started_at"], reading["time_known"]) == (played, [False] * 4 + [True])


@pytest.mark.parametrize(
    ("date", "started_at"),
    [
        (None, datetime(2023, 1, 15, 9)),
        ("2023.01.15", datetime(2023, 1, 15, 9)),
        ("2023.01.17", datetime(2023, 1, 17)),
    ],
)
def test_a_broadcast_keeps_the_time_of_its_chapter_unless_the_date_disagrees(date, started_at):
    site = "https://lichess.org/broadcast/open/round-1/abcd1234"
    found = row(Site=site, Date=date, UTCDate="2023.01.15", UTCTime="09:00:00")
    assert (found["started_at"], found["time_known"]) == (started_at, False)


@pytest.mark.parametrize(
    ("date", "cause"),
    [
        ("01/02/2024", "day or the month"),
        ("2021.02.30", "not a date"),
        ("May", "not a date"),
    ],
)
def test_a_date_is_never_guessed(date, cause):
    reading = read(game(Date=date))
    assert reading["started_at"] == [None]
    assert cause in reading.problems[0].message


def test_one_clear_date_settles_the_order_of_day_and_month():
    assert read(game(Date="01/02/2024") + game(Date="13/02/2024"))["started_at"][0] == datetime(2024, 2, 1)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *(
            (text, 1500)
            for text in ("1500", " 1500 ", "1500?", "1500.0", "1,500", "1.500", "1 500", "1.5E+03")
        ),
        *((text, None) for text in ("?", "-", "", "0", "-1", "unrated")),
    ],
)
def test_ratings(written, meant):
    reading = read(game(WhiteElo=written))
    assert (reading["white_rating"], reading.problems) == ([meant], [])


def test_an_unknown_variant_is_skipped_and_reported():
    reading = read(game(Variant="Bughouse", WhiteElo="1") + game(WhiteElo="99999") + game(WhiteElo="3"))
    assert (reading["white_rating"], reading.reports) == ([None, 3], [(1, True), (13, False)])
    assert "Bughouse" in reading.problems[0].message


def test_a_reader_may_know_better_than_the_tags():
    original = row()
    tags = {"event": pa.array(["Casual game"] * 2), "WHITE": pa.chunked_array([["a"], [None]], pa.string())}
    known = {
        "rated": pa.array([True, None]),
        "site": pa.array([None, "other"]),
        "game_id": pa.array([None, original["game_id"]]),
        "started_at": pa.array([datetime(2020, 1, 2, 3), None], pa.timestamp("ms")),
    }
    games = games_from_tags(tags, None, file="table", known=known).games.to_pydict()
    assert (games["rated"], games["time_known"], games["white"]) == (
        [True, False],
        [True, False],
        ["a", None],
    )
    assert (games["key"][1], games["plies"]) == (original["key"], [None, None])
