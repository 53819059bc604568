"""The suite's own topics and services. All are relative to the namespace."""

CHUNKS = "fpl_policy/chunks"
POLICY_STATUS = "fpl_policy/status"
PREPARE_POLICY = "fpl_policy/prepare"
EXECUTOR_STATE = "fpl_executor/state"
ARM = "fpl_executor/arm"
DISARM = "fpl_executor/stop"
CLEAR_FAULT = "fpl_executor/clear_fault"
STEPS = "fpl/steps"
RECORDER_STATUS = "fpl_recorder/status"
START_RECORDING = "fpl_recorder/start"
STOP_RECORDING = "fpl_recorder/stop"
KEEP_RECORDING = "fpl_recorder/keep"
DISCARD_RECORDING = "fpl_recorder/discard"
RUN_EPISODE = "fpl_episode/run"
STOP_EPISODE = "fpl_episode/stop"
RECOVER = "fpl_episode/recover"
OUTCOME = "fpl_episode/outcome"
RUNNER_HEARTBEAT = "fpl_episode/heartbeat"
SCORE = "fpl_reward/score"
LIVE_SCORES = "fpl_reward/live_scores"
DIAGNOSTICS = "diagnostics"

ERROR_RECOVERY = "action_server/error_recovery"
SWITCH_CONTROLLER = "controller_manager/switch_controller"
SET_HARDWARE_STATE = "controller_manager/set_hardware_component_state"

SIMULATED_FRAME = "simulated"
"""The frame id of the simulator's joint states. It tells them from a real arm's."""


def camera_stream(camera: str) -> str:
    return f"fpl/{camera}/compressed"
