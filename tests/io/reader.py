"""The reader up to its store, where the rows still have the source's order."""

from types import SimpleNamespace

from cogsure.io.columns.request import Request
from cogsure.io.dataset import fill, plan_reading
from cogsure.io.sources.rows.selection import select
from cogsure.io.stores import Held
from cogsure.results.text.reading import lines


def read_rows(source, layouts, **options):
    request = Request(**{name: value for name, value in options.items() if value is not None})
    store = Held(plan := plan_reading(select(source), layouts, request), plan.selection.whole)
    reading, table = lines(fill(plan, store)), store.piece.table
    return SimpleNamespace(
        **vars(store.rows),
        layout=plan.layout,
        keys=store.keys,
        reading=reading,
        paths=table.paths,
        where=table.where,
    )
