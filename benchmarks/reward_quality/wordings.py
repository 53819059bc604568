"""Other words for the simulator's axes. Training sees none of them: only "speed", "care" and "blue bowl" etc.

Both lists are model-written. Settings are chosen with the validation list, on seeds from 100;
the test list is for reported figures alone.
"""

from fpl_sim.scene import BOWLS
from fpl_sim.task import bowl_axis

FIRST_VALIDATION_SEED = 100


def _wordings(speed: list[str], care: list[str], bowl: list[str]) -> dict[str, list[str]]:
    return {"speed": speed, "care": care, **{bowl_axis(name): [text.format(name) for text in bowl] for name in BOWLS}}


VALIDATION = _wordings(
    ["fast", "quickness", "how rapidly the robot works", "finishes sooner", "pace", "takes little time"],
    ["careful", "gentleness", "handles the cube delicately", "soft landing", "caution", "does not drop the cube"],
    ["{} dish", "cube ends in the {} bowl", "goes to {}", "the {} container", "delivers it to the {} one", "{}"],
)
TEST = _wordings(
    ["quick", "swiftness", "how fast the task is done", "moves briskly", "velocity", "gets it done in a hurry"],
    ["gentle", "carefulness", "puts the cube down carefully", "tender handling", "cautious", "treats it with care"],
    ["{} cup", "puts the block into the {} bowl", "chooses {}", "the {} target", "lands in the {} basin", "{} pot"],
)


def wordings_for(seed: int) -> dict[str, list[str]]:
    return VALIDATION if seed >= FIRST_VALIDATION_SEED else TEST
