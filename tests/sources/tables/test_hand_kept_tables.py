"""Tables that a club, a player or R has kept: read rightly, or with a word of what was assumed."""

import pytest

import whatwins


@pytest.fixture
def read(tmp_path):
    def read(text, expression, **options):
        (tmp_path / "table.txt").write_text(text)
        store = tmp_path / f"store {len(list(tmp_path.iterdir()))}"
        warnings = whatwins.ingest(tmp_path / "table.txt", store=store, **options).warnings
        return whatwins.sql(store, f"SELECT {expression} AS x FROM games ORDER BY x").x.tolist(), warnings

    return read


@pytest.mark.parametrize("separator", " \t,")
def test_r_writes_row_numbers_without_a_column_name(read, separator):
    text = '"w"|"l"|"n"\n"1"|"Ada B"|"Cy"|3\n"2"|"Cy"|"Di"|NA\n'.replace("|", separator)
    assert read(text, "white || '>' || black", winner="w", loser="l") == (["Ada B>Cy", "Cy>Di"], [])


def test_one_players_scores_are_not_taken_for_whites_in_silence(read):
    text = "white,black,score,Colour\nme,B,1,white\nC,me,1,black\nD,me,0.5,black\n"
    assert "--column ignore=Colour" in read(text, "score")[1][0]
    assert not read(text, "score", column={"ignore": "Colour"})[1]
    assert not read(text.replace("score", "white_score"), "score")[1]


def test_an_increment_beside_a_time_control_is_kept(read):
    text = "white,black,result,time_control,increment\nA,B,1-0,600,5\nB,A,1-0,300,\n"
    assert read(text, "time_control")[0] == ["300+0", "600+5"]


def test_leaving_a_game_is_no_loss_on_time(read):
    text = "white,black,white_result,black_result\nA,B,win,abandoned\nB,A,timeout,win\n"
    assert read(text, "termination")[0] == ["other", "time-forfeit"]


def test_minutes_are_not_taken_for_seconds_in_silence(read):
    text = "white,black,result,TimeControl\nA,B,1-0,25\nA,C,1-0,90+30\n"
    assert "--column time_control_minutes=TimeControl" in read(text, "time_control")[1][0]
    mended = read(text, "time_control", column={"time_control_minutes": "TimeControl"})
    assert mended == (["1500+0", "5400+30"], [])
    assert not read(text.replace("90+30", "300+0"), "time_control")[1]
