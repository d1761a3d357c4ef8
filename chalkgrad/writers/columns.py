"""Fitting a table's columns to the page."""

from collections.abc import Sequence


def plan(
    natural: Sequence[float], least: Sequence[float], page: float, gap: float
) -> list[dict[int, float]]:
    """The width of each column, given what it would take unwrapped and what it needs at least.

    Columns that cannot share a page go in several tables, each of which repeats the first.
    """
    least = [min(size, page / 2 - gap) if len(least) > 1 else min(size, page) for size in least]
    groups = [[0]]
    for column in range(1, len(natural)):
        if sum(least[c] + gap for c in groups[-1]) + least[column] > page:
            groups.append([0])
        groups[-1].append(column)
    return [_share(group, natural, least, page - gap * (len(group) - 1)) for group in groups]


def _share(
    group: list[int], natural: Sequence[float], least: Sequence[float], room: float
) -> dict[int, float]:
    """Columns that want little get all of it; the others share the rest equally."""
    spare = room - sum(least[column] for column in group)
    widths = {}
    for done, column in enumerate(sorted(group, key=lambda c: natural[c] - least[c])):
        wanted = natural[column] - least[column]
        share = spare / (len(group) - done)
        widths[column] = natural[column] if wanted <= share else least[column] + share
        spare -= min(wanted, share)
    return dict(sorted(widths.items()))
