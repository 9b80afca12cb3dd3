"""The columns of each study's main tables. Tests hold the tables to these; docs/results.md comes from them.

In a mapping of `Meanings`, a key names one column, or several that one sentence describes.
"""

from dataclasses import dataclass, field

Meanings = dict[str, str]

SHARED: dict[str, Meanings] = {
    "estimate": {
        "estimate std_error": "the effect in log odds; its classical error, or posterior standard deviation",
        "lower upper": "its 95% interval",
        "elo": "the effect in Elo",
    },
    "regression": {
        "term": "what is valued. For `rating`, `elo` is the slope as a share of the rating formula's",
        "elo_lower elo_upper": "the classical interval in Elo",
        "statistic p_value": "Wald's test against zero",
        "status": "`estimated`, or why the values are null",
    },
    "clustered": {
        "games": "fitted games in which the term is not zero; for `rating`, all",
        "clustered_std_error clustered_elo_lower clustered_elo_upper": "allowing for shared players",
        "wider_elo_lower wider_elo_upper": "the wider of the two intervals",
    },
    "within": {
        "within_elo within_lower within_upper": "the value [within players](methods/pieces.md#within-players)"
        "; null where too few players recur",
        "within": "whether findings and charts quote that value, as they do except under `--preset`",
    },
    "posterior": {
        "fit model history": "the key in `Result.posteriors`, its model, and how many earlier results count",
        "games": "rows fitted",
        "lower_66 upper_66": "the 66% interval",
        "r_hat ess": "R-hat and the effective sample size",
    },
    "points": {
        "points points_lower points_upper": "the effect in percentage points of an otherwise even game",
        "detectable_points": "the smallest effect that would show four times in five",
    },
    "surprise": {
        "line line_san opening": "as in `tree`, up to and with the move",
        "fen move san colour": "the position before the move, the move, and who makes it",
        "played_by": "in one player's games, their name or `opponents`; only those games count",
        "better better_san better_centipawns": "the engine's choice, if better, and the mover's value then",
        "loss mover_centipawns mover_engine_elo": "by the deeper search, and for the mover",
        "games score mover_elo mover_elo_lower mover_elo_upper": "the games with this move, for the mover",
        "expected": "the score that the ratings expect in those games",
        "versus versus_elo": "`sound moves` from the same position or `par`, and their value",
        "gain gain_lower gain_upper": "`mover_elo` less `versus_elo`",
    },
    "record": {"games wins draws losses": "counts"},
    "ranked": {
        "player group rank": "the name, the group that contests link, and the place among its present",
        "rating deviation lower upper": "the computed rating, its standard deviation and its interval",
        "chance_first": "the chance of truly being the strongest of the group",
        "beats_next": "the chance of beating the next in rank, in a decided contest",
        "last_game present": "the last contest's date, and whether they still seem to take part",
        "david_score david_corrected david_normalised": "David's score: plain, corrected, and from 0",
    },
}
_GROUPS = {"cohort subset": "the group, under `--cohort` and `--compare`"}


@dataclass(frozen=True)
class Table:
    """It has the `shared` sets of columns and its `own`. The meaning of an `optional` one says when.

    `contests` is True for a table of contests only, False for one of chess only, and None for both.
    """

    study: str
    name: str
    row: str
    shared: tuple[str, ...] = ()
    own: Meanings = field(default_factory=dict)
    optional: Meanings = field(default_factory=dict)
    contests: bool | None = False


TABLES = [
    Table(
        "player",
        "leaks",
        "a set of games in which the player clearly does worse. `strengths` has the same columns",
        ("record",),
        {
            "kind name colour label": "which games",
            "score expected": "the mean score, and what the ratings expect",
            "rating_change": "rating points gained",
            "elo lower upper": "the difference in Elo, shrunk towards zero, with its interval",
            "raw_elo std_error": "the same before shrinking",
            "overall_elo": "`elo` times the set's share of the games",
        },
    ),
    Table(
        "player",
        "phases",
        "`opening`, `middlegame`, `endgame` or `clock`. The rows add up to the score against expectation",
        own={
            "phase": "the [part](methods/phases.md) of the game",
            "elo lower upper std_error": "what the player wins there, with its interval and standard error",
            "points": "the same in points, a win counting 1, over all the games used",
            "games reached": "games used, and those that reached the phase or, for `clock`, ended on time",
            "clear": "whether it differs from zero, allowing for the several rows",
        },
    ),
    Table(
        "player",
        "streaks",
        "the games after a run of losses or of wins in one session",
        own={
            "after games score expected": "the run, those games, their score, and what the ratings expect",
            "score_lower score_upper": "the score's 95% interval",
            "excess lower upper": "`score` less `expected`, with its interval",
            "usual usual_lower usual_upper": "the score at their usual strength, and its range by chance",
            "worse": "whether the score is below that range; only any loss and the longest run are tested",
            "new_games new_score new_expected": "without the rematches",
        },
    ),
    Table(
        "player",
        "comparison",
        "with `--compare`, one measure in two groups of games",
        own={
            "first second first_value second_value": "the groups, and the measure in each",
            "measure label unit pool": "what is measured, and for a rating or strength on which scale",
            "difference lower upper p_value": "second minus first; the interval reaches zero unless `clear`",
            "clear": "whether it differs from zero, allowing for all the rows",
        },
    ),
    Table(
        "player",
        "turning_points",
        "the move on which a recent game was lost or a win let go, the most instructive first",
        own={
            "game_id link opponent started_at colour score": "the game, from the player's side",
            "kind phase": "`loss` or `thrown win`, and the phase of the game",
            "ply fen": "the half-moves before the move, and the position after them",
            "move san better better_san": "the move played and the engine's, which is null without one",
            "chance_before chance_after loss": "the player's chance of winning, and its fall",
            "seconds_left seconds_used": "on the clock before the move, and spent on it; null without clocks",
            "better_line refutation": "the engine's line from the better move, and after the one played",
            "start_fen uci": "the whole game",
        },
    ),
    Table(
        "player",
        "repeated_mistakes",
        "[a bad move](methods/mistakes.md) that the player made in several games, costliest first",
        own={
            "kind": "`mistake`; or `gambit` or `choice`, for a move that serves the player well",
            "colour opening": "the player's side, and the commonest name of those games",
            "line fen": "the commonest way to the position, and the position before the move",
            "move san better better_san": "the move and a better one, in UCI and in SAN",
            "chance_before chance_after loss": "the player's chance of winning with each, and the difference",
            "games reached": "the games with the move, and those with the position",
            "score expected": "the mean score with the move, and what the ratings expect",
            "last_played dropped": "its last game, and whether the player has clearly stopped since",
            "better_line refutation": "the engine's line from the better move, and its answer to the other",
            "links": "the latest games, each at that position",
        },
    ),
    Table(
        "momentum",
        "verdict",
        "the claim about one earlier win in place of a loss, overall and then for each group",
        ("estimate", "points"),
        {
            "claim reason reason_code": "[the claim](methods/verdict.md), and why, in words and for code",
            "model history games": "the fit that gives the estimate",
            "players player": "how many, and the name of an only one",
            "players_differ": "whether their effects clearly differ",
            "effect_size games_needed": "an effect in percentage points, and the [games that it takes]"
            "(methods/verdict.md#how-many-games-it-takes) in all; null where more games would not help",
            "players_needed": "for an average in chess, among how many players",
            "what_it_takes": "those in a sentence, where the games are too few or `--effect-size` is given",
        },
        _GROUPS,
        contests=None,
    ),
    Table(
        "momentum",
        "effects",
        "a population term of one fit",
        ("estimate", "posterior"),
        {
            "term": "`mu_` is the players' mean, `tau_` their spread, `rho` a correlation, `gamma_` shared",
            "status": "`estimated` or `not estimable`",
        },
        _GROUPS,
        contests=None,
    ),
    Table(
        "momentum",
        "comparison",
        "one fit's effect of an earlier win in place of a loss",
        ("estimate", "posterior", "points"),
        {
            "players": "how many",
            "detectable_elo": "`detectable_points` in Elo",
            "method": "`exact` or `approximate`",
        },
        _GROUPS,
        contests=None,
    ),
    Table(
        "momentum",
        "players",
        "one player's term in one fit",
        ("estimate", "posterior"),
        {
            "player": "the name",
            "term": "`alpha` is their level, `beta` their momentum. `win_probability_change` is not log odds",
        },
        _GROUPS,
        contests=None,
    ),
    Table(
        "calibration",
        "effects",
        "the rating slope or White's advantage",
        ("estimate", "regression", "clustered"),
    ),
    Table(
        "calibration", "effects", "the rating slope or a covariate", ("estimate", "regression"), contests=True
    ),
    Table(
        "openings",
        "effects",
        "the rating slope, a first move in UCI, or `other` moves, valued for White",
        ("estimate", "regression", "clustered", "within"),
        {
            "san white_score": "the move in SAN, and White's mean score",
            "group clustered_group": "moves that share a letter cannot be told apart",
        },
        {"player_moves": "in one player's games, those in which they made the move"},
    ),
    Table(
        "openings",
        "tree",
        "a move and the position after it, the root first",
        own={
            "line ply": "the moves so far in UCI, and their number",
            "move san fen opening": "the last move, the position and its name",
            "games move_games": "fitted games that reach the position: by any order, and by this move",
            "draws move_draws": "the same for drawn games, which only `--drawn-games half` fits",
            "white_score elo elo_lower elo_upper": "White's score and value under usual play; "
            "for first moves and replies, those of `effects` and `replies` with the wider interval. "
            "Where one side won every game, one end is all there is",
            "shrunk_elo minimax_elo": "the value shrunk towards its parent's, and under best play",
            "best": "whether the move clearly beats its rivals",
            "transposes_to continuations": "another line that holds the next moves, and their number",
            "ends": "why there are no next moves: `game over`, `depth limit` or `rare moves`",
        },
        optional={
            "player_moves": "as in `effects`",
            "centipawns engine_elo": "with an engine, its value for White, and the same at 64 Elo a pawn",
            "engine_move engine_san engine_move_centipawns": "its next move, and White's value after it",
            "loss": "the mover's chance of winning after the engine's choice, less that after this move",
        },
    ),
    Table(
        "openings",
        "traps",
        "with an engine, an unsound move that scores well",
        ("surprise",),
        {"refutation refutation_san refutation_games": "the engine's answer, and the games that had it"},
    ),
    Table(
        "openings",
        "unsound",
        "with an engine, a common unsound move outside `traps`; with no sound alternative it has no gain",
        ("surprise",),
        {
            "refutation refutation_san refutation_games": "as in `traps`",
            "engine_gain": "`gain` as the engine has it",
            "verdict": "`costs less` than the engine says, else clearly `costs`, or `unclear`",
        },
    ),
    Table(
        "openings",
        "misplayed",
        "with an engine, a sound move that scores badly",
        ("surprise",),
        {
            "slip_line slip_san": "the same side's later mistake, if any: its line, and the moves to it",
            "slip_better_san slip_loss slip_games": "the engine's choice there, the loss, and how often",
        },
    ),
    Table(
        "openings",
        "engine_scale",
        "the only one, with an engine",
        own={
            "positions moves": "those compared",
            "share share_lower share_upper": "how much of a difference in `engine_elo` shows in `elo`",
            "pawn_elo pawn_elo_lower pawn_elo_upper": "the same as Elo for one of the engine's pawns",
        },
    ),
    Table(
        "pieces",
        "effects",
        "the rating slope, White's advantage, or one more of a piece",
        ("estimate", "regression", "clustered", "within"),
        {
            "pawns pawns_lower pawns_upper": "the value in pawns; null if the pawn's may be zero",
            "within_pawns within_pawns_lower within_pawns_upper": "the same within players",
            "traditional": "its usual value in standard chess",
        },
    ),
    Table(
        "worth",
        "effects",
        "a term, valued for one unit more than the opponent has",
        ("estimate", "regression", "clustered", "within"),
    ),
    Table(
        "mates",
        "mates",
        "a line that won quickly, the commonest first. `shortest` has the same columns",
        own={
            "line san plies": "the moves in UCI and SAN, and their number",
            "winner won_by": "the winning colour, and the same in words",
            "games share lower upper": "its games, and their share of all with Wilson's interval",
            "winner_rating loser_rating": "means",
            "start_fen fen fens": "an unusual start, the last position, and every position",
        },
    ),
    Table(
        "summary",
        "players",
        "a focal player",
        own={
            "player games score": "the name, games and mean score",
            "first_game last_game last_rating": "when they played, and their rating at the last game",
            "sessions gaps": "how many sessions, and known times from one game to the next",
            "in_session_share rematch_share": "of those gaps, the shares within a session and to a rematch",
        },
    ),
    Table(
        "summary",
        "time_controls",
        "a time control. It comes first where no player is focal",
        own={"time_control clock speed": "as in PGN, in minutes, and its class", "games share": "how common"},
    ),
    Table(
        "summary",
        "ranking",
        "a contestant, as in the study `ranking`, and then those who have left",
        ("record", "ranked"),
        contests=True,
    ),
    Table("ranking", "ranking", "a contestant who is present", ("record", "ranked"), contests=None),
    Table(
        "ranking",
        "versus",
        "a pair that was asked for",
        ("record",),
        {
            "first second": "the names. The counts are of their meetings, for the first",
            "chance lower upper": "the first's chance in a decided contest on neutral ground, with the "
            "interval of the true chance. Null where no chain of contests links them",
            "draw": "the chance of a draw",
        },
        {
            "chance_at_home chance_away": "with `--home`",
            "chance_as_white chance_as_black": "in chess",
        },
        contests=None,
    ),
    Table(
        "ranking",
        "ratings",
        "a contestant after one of their contests",
        own={
            "player group": "as in `ranking`",
            "contest started_at": "the contest's number in the order of play, and its date",
            "rating deviation": "from the results until then, and roughly its standard deviation",
        },
        contests=None,
    ),
    Table(
        "ranking",
        "predictions",
        "a contest, in the order of play",
        own={
            "contest started_at game_id": "its number, date and id",
            "first second score": "the sides, with White or `--winner` first, and the first's result",
            "chance": "the first's chance if it is decided, from earlier contests only",
        },
        contests=None,
    ),
    Table(
        "cohort",
        "players",
        "a player who was picked",
        own={"player site title rating": "as at their last game", "games last_played": "in the source"},
        optional={"account": "where aliases join accounts", "fetched": "games fetched, under `--store`"},
    ),
    Table(
        "report",
        "findings",
        "a finding",
        own={"variant study finding": "its origin and words"},
        contests=None,
    ),
]
