"""A progress bar for work that turns out to be long."""

import html
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from time import monotonic

from cogsure.core.parallel import on_progress

PATIENCE = 1.0
_HTML = '{0} <progress max="100" value="{1}"></progress> {1}%'
_BLANK = {"text/plain": ""}


@contextmanager
def progress(description: str) -> Iterator[None]:
    """Show the work inside this block, in a terminal or notebook, once it takes a second."""
    started, shown = monotonic(), -1
    show: Callable[[int], object] | None = None

    def update(done: int, total: int) -> None:
        nonlocal show, shown
        if show is None and monotonic() - started > PATIENCE:
            show = stack.enter_context(_bar(description))
        if show is not None and shown != 100 * done // total:
            show(shown := 100 * done // total)

    with ExitStack() as stack:
        stack.callback(on_progress.reset, on_progress.set(update))
        yield


@contextmanager
def _bar(description: str) -> Iterator[Callable[[int], object]]:
    """Gives a function that takes the percentage done."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    if console.is_jupyter:
        # Rich's own bar needs ipywidgets there, and warns without them.
        place = import_module("IPython.display").display(_BLANK, raw=True, display_id=True)
        words = html.escape(description)
        try:
            yield lambda percent: place.update(
                {"text/html": _HTML.format(words, percent)}, raw=True
            )
        finally:
            place.update(_BLANK, raw=True)
    elif console.is_terminal:
        with Progress(console=console, transient=True) as bars:
            task = bars.add_task(escape(description))

            def move(percent: int) -> None:
                # A verb's next stage starts again from 0, and has its own time to go.
                if percent < bars.tasks[0].completed:
                    bars.reset(task)
                bars.update(task, completed=percent)

            yield move
    else:
        yield lambda _: None
