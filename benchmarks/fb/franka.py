"""The simulated Franka: play, 50 judgements on nearness to one region, and a policy that should go there."""

import secrets

import numpy as np
import yaml

from fpl_bringup.training.fb_training import project_answers
from fpl_core.cell.kinematics import tool_pose
from fpl_core.project import SETTINGS_FILE, Project
from fpl_policy.fb.learning import FINE_TUNING
from fpl_policy.fb.pretraining import Wishes
from fpl_policy.fb.train import train_fb
from fpl_policy.loading import load_policy
from fpl_sim.oracle import judge_project
from fpl_sim.play import REGIONS, play
from fpl_sim.reaching import TIME_S, reach
from fpl_sim.world import World

EPISODES, JUDGEMENTS, ROLLOUTS = 150, 50, 20
PATIENT = {"joints": 0.8, "camera": 0.8, "heartbeat": 0.8, "gripper": 2.0, "runner": 2.0}
"""Time-outs (s) that a busy computer does not trip."""


def measure(project: Project, seed: int) -> dict[str, list[float]]:
    """Per region, the final distances of a policy that saw that region's judgements alone. It has the region's name."""
    play(project, EPISODES, seed)
    judge_project(project, JUDGEMENTS, seed)
    world, answers, distances = World(project.robot("sim")), project_answers(project), {}
    for region in REGIONS:
        train_fb(project, answers, region, [region], Wishes(), FINE_TUNING.changed(seed=seed), seed=seed)
        distances[region] = reach(world, load_policy(project, region), {region: 1.0}, region, ROLLOUTS, seed)
    return distances


def through_the_nodes(project: Project, policy: str, region: str) -> float:
    """How far from the region's centre an episode from home ends, m."""
    from fpl_bringup.nodes.operating import run_episodes

    (project.root / SETTINGS_FILE).write_text(yaml.safe_dump({"robots": {"sim": {"timeouts": PATIENT}}}))
    arguments = {"project": str(project.root), "namespace": f"fb_{secrets.token_hex(4)}", "policy": policy}
    (result,) = run_episodes({**arguments, f"target.{region}": "1"}, 1, TIME_S)
    joints = project.episodes.load(result["episode"]).joints
    assert joints is not None
    return float(np.linalg.norm(tool_pose(joints[-1], project.robot("sim").arm.tool_length)[:3, 3] - REGIONS[region]))
