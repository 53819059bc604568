"""Environment variables for the processes that a graph starts."""

import os

from fpl_core.cell.robot import CONFIG

LOOPBACK_ONLY = ("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
SHARED_MEMORY_PROFILE = (CONFIG / "fastdds_shared_memory.xml").resolve()


def node_environment() -> dict[str, str]:
    """Defaults, each only where the user has set nothing."""
    defaults = {
        LOOPBACK_ONLY[0]: LOOPBACK_ONLY[1],
        # Idle maths threads spin, and would take the cores from the nodes that move the arm.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    return {name: value for name, value in defaults.items() if name not in os.environ}
