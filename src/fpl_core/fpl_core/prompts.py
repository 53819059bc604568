"""Targets in words, as a language-conditioned policy reads them."""

from collections.abc import Mapping, Sequence

from fpl_core.axes import Axis


def conditioned_task(task: str, axes: Sequence[Axis], profile: Mapping[str, float]) -> str:
    """`<task>, <question>: <z>, ...` in the order of `axes`. An axis that `profile` leaves open is left out."""
    # Adding zero turns -0.0, which would be other tokens for the same target, into 0.0.
    targets = (f"{axis.question}: {round(profile[axis.slug], 1) + 0.0:.1f}" for axis in axes if axis.slug in profile)
    return ", ".join([task, *targets])
