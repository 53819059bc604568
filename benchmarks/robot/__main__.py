"""The robot stack under load and under faults, over real DDS with separate processes."""

from typing import Any

import numpy as np

from benchmarks.common import options, report, scratch_project
from benchmarks.robot.faults import Faults, lost_to_a_kill
from benchmarks.robot.hostile import measure_envelope
from benchmarks.robot.load import measure_load
from benchmarks.robot.rig import rig
from fpl_core.progress import track

PARTS = ("load", "stops", "envelope", "kills")
TARGETS = {
    "dropped_frames": "0",
    "bag_mb_per_min": "at most 100",
    "tick_jitter_p99_ms": "at most 5",
    "starved_ticks": "0",
    "stop_ms": "at most 350",
    "envelope_violations": "0",
    "lost_s_after_kill": "at most 1.0",
}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seconds", type=int, default=300, help="How long to record under load.")
    parser.add_argument("--only", choices=PARTS, action="append", help="Measure only this part.")
    parser.add_argument("--best-effort", action="store_true", help="Best-effort cameras.")
    parser.add_argument("--no-profile", action="store_true", help="Cameras on Fast DDS's default transport.")
    arguments = parser.parse_args()
    parts, rng = arguments.only or PARTS, np.random.default_rng(arguments.seed)
    figures: dict[str, Any] = {}
    with scratch_project("sway") as project:
        if "load" in parts:
            with rig(
                project, "BEST_EFFORT" if arguments.best_effort else "RELIABLE", not arguments.no_profile
            ) as loaded:
                figures |= measure_load(loaded, arguments.seconds)
        if "stops" in parts:
            with rig(project) as plain:
                faults = Faults(plain)
                stops = {
                    fault: max(1000 * faults.stop(fault, rng.uniform(0.5, 1.5))[0] for _ in range(3))
                    for fault in track(Faults.NAMES, "Causing faults")
                }
            figures |= {"stop_ms": max(stops.values()), "stop_ms_by_fault": stops}
        if "kills" in parts:
            with rig(project) as plain:
                moments = track(rng.uniform(1.1, 3.0, 20).tolist(), "Killing the recorder")
                figures["lost_s_after_kill"] = max(lost_to_a_kill(plain, moment) for moment in moments)
    if "envelope" in parts:
        figures |= measure_envelope(100_000, arguments.seed)
    report(figures, TARGETS)


if __name__ == "__main__":
    main()
