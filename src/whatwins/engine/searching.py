"""Many positions searched at once: one engine process for each job, and nothing searched twice."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

from whatwins.engine.cache import ReplyCache
from whatwins.engine.finding import NoEngine, Program, find_engine
from whatwins.engine.positions import Evaluation, Position, Questions
from whatwins.engine.uci import EngineError, Process, Reply
from whatwins.progress import progress, stop_if_cancelled

# About a second's work, which is then saved.
_NODES_IN_A_BATCH = 600_000
# An engine may take a repetition for the end of a game, but not all of so many positions.
_MANY_POSITIONS = 20
_SECONDS_TO_NOTICE_A_CANCEL = 0.1
_NOT_ASKED = Reply(None, "")
# Games that are over, and would go on in ordinary chess. In the other variants, an engine that ignores the
# rules soon plays an illegal move.
_FINISHED_GAMES = {
    "atomic": "g1f3 a7a6 f3e5 a6a5 e5f7",
    "king-of-the-hill": "e2e4 a7a6 e1e2 a6a5 e2e3 a5a4 e3d4",
    "three-check": "e2e4 e7e5 f1c4 a7a6 c4f7 e8f7 d1h5 f7e7 h5e5",
}


class Engine:
    """An evaluation depends only on the program, the position and the nodes: never on `jobs` or on order.

    Processes start when there is something to search. `close` ends them.
    """

    def __init__(self, program: Program, jobs: int, *, cached: bool = True) -> None:
        self.program, self._jobs = program, jobs
        self.nodes_asked = 0  # whether or not the cache had the answer
        self._cache = ReplyCache(program) if cached else None
        self._processes: list[Process] = []
        self._idle: queue.SimpleQueue[Process] = queue.SimpleQueue()
        self._lock, self._is_stopped = threading.Lock(), False

    @property
    def name(self) -> str:
        return self.program.name

    def evaluate(self, positions: Sequence[Position], nodes: int, task: str = "Engine") -> list[Evaluation]:
        """`task` labels the progress bar."""
        if not positions:
            return []
        questions = Questions(self.program, positions)
        commands = list(dict.fromkeys(filter(None, questions.commands)))
        self.nodes_asked += nodes * len(commands)
        replies = self._cache.get(commands, nodes) if self._cache else {}
        if unknown := [command for command in commands if command not in replies]:
            with progress(task, len(unknown)) as bar:
                replies |= self._search_all(unknown, nodes, bar.advance)
        if len(replies) >= _MANY_POSITIONS and not any(reply.line for reply in replies.values()):
            raise self.program.breaks_the_rules("it finds no move, where there are legal ones.")
        return questions.evaluations([replies[one] if one else _NOT_ASKED for one in questions.commands])

    def close(self) -> None:
        self._stop()
        for process in self._processes:
            process.close()
        if self._cache:
            self._cache.close()

    def _search_all(
        self, commands: list[str], nodes: int, advance: Callable[[int], None]
    ) -> dict[str, Reply]:
        size = max(min(_NODES_IN_A_BATCH // nodes, len(commands) // (4 * self._jobs)), 1)
        replies: dict[str, Reply] = {}
        with ThreadPoolExecutor(self._jobs) as threads:
            try:
                starts = range(0, len(commands), size)
                waiting = {threads.submit(self._search, commands[at : at + size], nodes) for at in starts}
                while waiting:
                    done, waiting = wait(waiting, _SECONDS_TO_NOTICE_A_CANCEL, FIRST_COMPLETED)
                    stop_if_cancelled()
                    for batch in done:
                        replies |= batch.result()
                        advance(len(batch.result()))
            except BaseException:
                # Before waiting for the threads, which may be listening to an engine that hangs.
                threads.shutdown(wait=False, cancel_futures=True)
                self._stop()
                raise
        return replies

    def _search(self, commands: list[str], nodes: int) -> dict[str, Reply]:
        process, replies = self._idle_process(), {}
        try:
            for command in commands:
                replies[command] = process.search(command, nodes)
        finally:
            if self._cache:
                self._cache.put(replies, nodes)
        self._idle.put(process)
        return replies

    def _idle_process(self) -> Process:
        with self._lock:
            if self._is_stopped:
                raise EngineError(f"The engine {self.program.path} has been stopped.")
            if not self._idle.empty():
                return self._idle.get()
            process = Process(self.program.path)
            self._processes.append(process)
        process.greet()
        if process.name != self.name:
            raise EngineError(f"The engine {self.program.path} was {self.name}, and is now {process.name}.")
        process.configure(self.program.settings)
        moves = _FINISHED_GAMES.get(self.program.variant)
        if moves and process.search(f"position startpos moves {moves}", 100).line:
            raise self.program.breaks_the_rules("it plays on when the game is over.")
        return process

    def _stop(self) -> None:
        with self._lock:
            self._is_stopped = True
        for process in self._processes:
            process.stop()


@contextmanager
def open_engine(choice: str, variant: str, jobs: int) -> Iterator[Engine | NoEngine]:
    """`choice` is a value of --engine."""
    found = find_engine(choice, variant)
    if isinstance(found, NoEngine):
        yield found
    else:
        with closing(Engine(found, jobs)) as engine:
            yield engine
