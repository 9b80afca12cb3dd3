"""A UCI program for tests, which counts material after one exchange and can be told to misbehave.

Its one argument is a JSON object:

- `name`, and the `variants` that it lists
- `log`: a file that gets each command, after the process's id
- `scores`: White's centipawns, or a text such as "mate 2" for the side to move, by a position's EPD
- `fault`: "hangs", "crashes", "chatters", "illegal", "no move", "no score", "score only by depth" or "half a
  move", which starts `after` so many searches. Hangs can be lifted by making the file `until`
- `ignores`: an option that it lists and takes no notice of

It quits if it is told more before it has answered `isready`.
"""

import json
import os
import signal
import sys
import time
from itertools import count
from pathlib import Path

VALUES = dict(enumerate((100, 300, 300, 500, 900), start=1))  # by python-chess's kinds, pawn to queen


def material(board):
    """For the side to move."""
    return sum(
        value * (len(board.pieces(kind, board.turn)) - len(board.pieces(kind, not board.turn)))
        for kind, value in VALUES.items()
    )


def gain(board, move):
    """What it takes, less the piece that moves if that can be taken in turn."""
    taken = VALUES.get(board.piece_type_at(move.to_square), 0) if board.is_capture(move) else 0
    is_exposed = board.is_attacked_by(not board.turn, move.to_square)
    return taken - (VALUES.get(board.piece_type_at(move.from_square), 0) if is_exposed else 0)


def search(board, scores):
    best = max(board.legal_moves, key=lambda move: (gain(board, move), move.uci()))
    score = scores.get(board.epd())
    if score is None:
        return f"cp {material(board) + max(gain(board, best), 0)}", best
    return score if isinstance(score, str) else f"cp {score if board.turn else -score}", best


def board_of(command, options):
    import chess.variant  # It is slow to load, and an engine is often started only to be asked its name.

    start, _, moves = command.removeprefix("position ").partition(" moves ")
    kind = chess.variant.find_variant(options.get("UCI_Variant", "chess"))
    fen = kind.starting_fen if start == "startpos" else start.removeprefix("fen ")
    board = kind(fen, chess960=options.get("UCI_Chess960") == "true")
    for move in moves.split():
        board.push_uci(move)
    return board


def answer(board, script, fault):
    if fault == "crashes":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "half a move":
        print("info depth 1 score cp 5\nbestmove ", end="")
        sys.exit(4)
    if fault == "no move" or not any(board.legal_moves):
        print("bestmove (none)")
        return
    while fault in ("hangs", "chatters") and not ("until" in script and Path(script["until"]).exists()):
        print("info string thinking\n" if fault == "chatters" else "", end="", flush=True)
        time.sleep(0.05)
    score, best = search(board, script.get("scores", {}))
    if fault not in ("no score", "score only by depth"):
        print(f"info depth 1 multipv 1 score {score} nodes 20 pv {board.uci(best)}")
        print(f"info depth 2 multipv 1 score cp 777 lowerbound nodes 99 pv {board.uci(best)}")
    print(f"bestmove {'a1a1' if fault == 'illegal' else board.uci(best)}")


def has_more_input():
    os.set_blocking(0, False)
    more = sys.stdin.buffer.peek()
    os.set_blocking(0, True)
    return bool(more)


def main(script):
    options, searches, position = {}, count(), ""
    for line in (raw.decode().strip() for raw in sys.stdin.buffer):
        if "log" in script:
            with Path(script["log"]).open("a") as log:
                log.write(f"{os.getpid()} {line}\n")
        if line == "uci":
            print(f"id name {script.get('name', 'Scripted 1')}")
            print("option name Threads type spin default 1 min 1 max 8")
            print("option name UCI_Chess960 type check default false")
            if variants := script.get("variants"):
                print("option name UCI_Variant type combo default chess var", " var ".join(variants))
            print("uciok")
        elif line.startswith("setoption") and line.split()[2] != script.get("ignores"):
            options[line.split()[2]] = line.split()[4]
        elif line == "isready":
            assert not has_more_input()
            print("readyok")
        elif line.startswith("position"):
            position = line
        elif line.startswith("go"):
            is_due = next(searches) >= script.get("after", 0)
            is_due &= not (script.get("fault") == "score only by depth" and "depth" in line)
            answer(board_of(position, options), script, script.get("fault") if is_due else None)
        sys.stdout.flush()


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
