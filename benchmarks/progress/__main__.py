"""Progress rewards learned from successes alone, on simulated failures; and SmolVLM2 as a progress model."""

from pathlib import Path

from benchmarks.common import PUBLIC_PREFERENCES, options, report, scratch_project
from benchmarks.progress.episodes import successes
from benchmarks.progress.policy import policy_figures
from benchmarks.progress.recipe import recipe_figures
from benchmarks.progress.smolvlm import clip_figures, curve_figures
from fpl_core.progress import note
from fpl_sim.world import World

CLIPS = PUBLIC_PREFERENCES / "robot_clips"
TARGETS = {"mae": "<= 0.33", "false_success_rate": "<= 0.05", "policy_gain": ">= 0.25", "curve_speedup": ">= 4"}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--clips", type=Path, default=CLIPS, help="Real clips, with a clips.csv.")
    parser.add_argument("--no-clips", action="store_true", help="Their figures do not depend on the seed.")
    parser.add_argument("--scattered", action="store_true", help="The policies' data has random mistakes, not habits.")
    given = parser.parse_args()
    with scratch_project() as project:
        note("The data recipe")
        recipe = recipe_figures(project, given.seed)
        note("Two policies")
        rates = policy_figures(project.models.folder / "both", given.seed, habits=not given.scattered)
        note("SmolVLM2")
        curve = curve_figures(next(successes(World(project.robot("sim")), given.seed, 1)))
        has_clips = not given.no_clips and given.clips.is_dir()
        clips = clip_figures(project, given.clips) if has_clips else None
    figures = {
        "mae": recipe["both"]["mae"],
        "false_success_rate": recipe["both"]["false_success_rate"],
        "policy_gain": rates["conditioned"] - rates["bc"],
        "curve_speedup": curve["generating_s"] / curve["one_pass_s"],
    }
    report(figures | {"recipe": recipe, "policy_success": rates, "curve": curve, "real_clips": clips}, TARGETS)


if __name__ == "__main__":
    main()
