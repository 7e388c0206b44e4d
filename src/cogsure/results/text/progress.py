"""A progress bar for work that turns out to be long."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import Any

from cogsure.core.parallel import on_progress

PATIENCE = 1.0


@contextmanager
def progress(description: str) -> Iterator[None]:
    """Show the work inside this block, in a terminal or notebook, once it takes a second."""
    started = monotonic()
    bar: Any = None

    def update(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and monotonic() - started > PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            shown = console.is_terminal or console.is_jupyter
            bar = Progress(console=console, transient=True, disable=not shown)
            bar.add_task(description)
            if shown:
                stack.enter_context(bar)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done, total=total)

    with ExitStack() as stack:
        stack.callback(on_progress.reset, on_progress.set(update))
        yield
