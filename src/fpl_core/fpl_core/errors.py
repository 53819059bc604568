"""The error that a user can cure."""

import difflib
from collections.abc import Iterable

USER_ERROR_STATUS = 2


class UserError(Exception):
    """One line in the user's terms: what was asked, what was found, what to do."""


def choices(wanted: str, valid: Iterable[str], most: int = 12) -> str:
    """A sentence that lists the valid names and points at the nearest one."""
    names = list(valid)
    if not names:
        return "There are none."
    listed = ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
    nearest = difflib.get_close_matches(wanted, names, n=1)
    return f"Choose from: {listed}." + (f' Did you mean "{nearest[0]}"?' if nearest else "")


_EXTRAS = {
    "torch": "learn",
    "transformers": "learn",
    "accelerate": "learn",
    "safetensors": "learn",
    "peft": "learn",
    "tensorboard": "learn",
    "mujoco": "sim",
    "matplotlib": "sim",
}


def reason_for(error: Exception) -> str:
    """What went wrong. For a module that failed to import, how to get it."""
    if not isinstance(error, ImportError):
        return str(error)
    module = (error.name or "").partition(".")[0]
    if module in _EXTRAS:
        return f'This needs {module}. Run: pip install "fpl-ros2[{_EXTRAS[module]}]"'
    if module == "rclpy" or module.endswith("_msgs"):
        return f"This needs ROS 2 ({error}). In the checkout, run: make setup && source .venv/bin/activate"
    return f"A library is missing or broken: {error}. Run `make setup` in the checkout."
