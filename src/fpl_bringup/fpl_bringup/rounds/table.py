"""The rounds side by side."""

from collections.abc import Sequence

from fpl_bringup.rounds.records import Result, Trial


def _trial_rows(trial: Trial | None) -> dict[str, object]:
    if not trial:
        return {}
    return {
        "tried with": " ".join(f"{axis}={target}" for axis, target in trial.targets.items()) or "every axis open",
        "success": "{:.2f} ({:.2f} to {:.2f})".format(trial.success, *trial.interval),
        "steps": trial.steps and round(trial.steps),
        **{f"in the {bowl} bowl": share for bowl, share in trial.bowls.items()},
    }


def side_by_side(results: Sequence[Result]) -> tuple[list[str], list[list[object]]]:
    columns = [
        {
            "policy": result.policy,
            "episodes": result.episodes,
            "judged pairs": result.pairs,
            **{f"accuracy: {axis}": accuracy for axis, accuracy in result.accuracy.items()},
            **_trial_rows(result.trial),
        }
        for result in results
    ]
    names = dict.fromkeys(name for column in reversed(columns) for name in column)
    header = ["round", *(str(result.number) for result in results)]
    return header, [[name, *(column.get(name) for column in columns)] for name in names]
