"""Run under torchrun: trains with DDP and with FSDP, then runs `fpl score`."""

import shutil
import sys

from fpl_bringup.cli.main import main
from fpl_core.project import Project
from fpl_learn.processes import is_main, wait_for_all
from fpl_reward.train import RewardRecipe, train_reward
from fpl_reward.vlm import backbone

AXES = ["tidy", "some new words"]


def recipe(base, name):
    settings = {"steps": 4, "batch_size": 2, "accumulate": 2, "learning_rate": 1e-4, "window": 4}
    return RewardRecipe(base, name, image_size=64, hold_out=False, **settings)


if __name__ == "__main__":
    project = Project.open(sys.argv[1])
    backbone.TOKENS_AT_ONCE["cpu"] = 500  # The processes then need different numbers of passes.
    train_reward(project, recipe(sys.argv[2], "ddp"))
    train_reward(project, recipe(sys.argv[2], "fsdp"), shard=True)
    if is_main():
        shutil.rmtree(project.cache)
    wait_for_all()
    sys.argv[1:] = ["score", "--json", f"--project={project.root}", *(f"--axis={axis}" for axis in AXES)]
    main()
