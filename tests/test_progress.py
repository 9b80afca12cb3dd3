"""A study that was stopped leaves its bar to the garbage collector, which may close it at any moment."""

import gc
import threading

from whatwins import progress


def counting():
    with progress.progress("Abandoned", 2):
        yield from range(2)


def test_a_bar_that_is_collected_while_another_opens_blocks_nothing(monkeypatch):
    abandoned = [counting()]
    next(abandoned[0])
    add_task, shown = progress._bars.add_task, []

    def add_while_collecting(*arguments, **keywords):
        abandoned.clear()
        gc.collect()
        return add_task(*arguments, **keywords)

    def work():
        with progress.progress("Next", 1) as bar:
            bar.advance()
            shown.extend(task.description for task in progress._bars.tasks)

    monkeypatch.setattr(progress._bars, "add_task", add_while_collecting)
    monkeypatch.setattr(progress, "_lock", threading.Lock())  # so that a failure blocks no other test
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(30)
    assert {"Abandoned", "Next"} & set(shown) == {"Next"}
    assert "Next" not in [task.description for task in progress._bars.tasks]
