import itertools

import pytest

from tests.data.making import bring_in, in_order, write_mcap


@pytest.fixture
def attempt(project, tmp_path):
    """Import messages as a bag of their own, and give the episodes and the faults."""
    numbers = itertools.count()
    return lambda messages, **options: bring_in(
        project, write_mcap(tmp_path / f"bag{next(numbers)}.mcap", in_order(messages)), **options
    )


@pytest.fixture
def imported(attempt):
    def episode(messages, **options):
        episodes, faults = attempt(messages, **options)
        assert (len(episodes), faults) == (1, [])
        return episodes[0]

    return episode


@pytest.fixture
def refused(attempt):
    def line(messages, **options):
        episodes, faults = attempt(messages, **options)
        assert (episodes, len(faults)) == ([], 1)
        return faults[0]

    return line
