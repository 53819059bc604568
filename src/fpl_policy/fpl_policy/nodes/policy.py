"""The policy node: observations in, action chunks out, steered by its parameters."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter

from fpl_core import names
from fpl_core.actions import ActionChunk
from fpl_core.errors import UserError
from fpl_core.interfaces import Policy
from fpl_core.nodes.base import ERROR, OK, WARN, Health, ProjectNode, run
from fpl_core.nodes.convert import floats, to_axis_values, to_stamp
from fpl_core.nodes.streams import follow
from fpl_core.profiles import ANY, DEFAULT
from fpl_core.steps import Step
from fpl_msgs import msg
from fpl_msgs.srv import PreparePolicy
from fpl_policy.driver import Driver
from fpl_policy.loading import Policies, is_address
from fpl_policy.steering import GUIDANCE, PROFILE, TARGET_PREFIX, Steering

HEARTBEAT_S = 0.05
SETTINGS = ("project", "robot", "policy", "use_sim_time", "start_type_description_service")


class PolicyNode(ProjectNode):
    def __init__(self) -> None:
        # Undeclared names must reach `_on_set`, or a misspelt axis would be ignored or refused without a reason.
        super().__init__(
            "fpl_policy", allow_undeclared_parameters=True, automatically_declare_parameters_from_overrides=True
        )
        self._name = self.setting("policy", "", "A model of the project or ws://HOST:PORT; empty for the newest model")
        self._policies = Policies(self.project)
        self._own: Policy | None = None
        self._problem, self._showing = "", threading.local()
        self._step: Step | None = None
        given = {n: p.value for n, p in self.get_parameters_by_prefix("").items() if n not in SETTINGS}
        self._steering = Steering().changed(self.project, given)
        for name in given:
            self.undeclare_parameter(name)  # As declared from a file, it would be stuck with that value's type.
        self.add_on_set_parameters_callback(self._on_set)
        self._load_at_start()
        self._show()

        chunks = self.create_publisher(msg.ActionChunk, names.CHUNKS, 4)
        self._driver = Driver(lambda chunk: chunks.publish(_chunk_to_message(chunk)))
        follow(self, self._driver.on_frame, self._on_step)
        self._status = self.create_publisher(msg.PolicyStatus, names.POLICY_STATUS, 1)
        self.create_timer(HEARTBEAT_S, self._beat)
        self.offer(PreparePolicy, names.PREPARE_POLICY, self._prepare, slow=True)

    def _load_at_start(self) -> None:
        """A project with no policy yet, or a server that is not up yet, is no reason not to start."""
        try:
            policy = self._policies.get(self._name)
        except UserError as error:
            if not is_address(self._name) and (self._name or self._steering.targets):
                raise
            self._problem = str(error)
            self.get_logger().warning(self._problem)
        else:
            self._adopt(policy)

    def _adopt(self, policy: Policy) -> None:
        self._steering.resolve(policy.spec)
        self._own, self._problem = policy, ""
        self._name = self._name or policy.spec.name  # A model that is trained later must not take over unasked.

    def _on_step(self, step: Step) -> None:
        self._step = step
        self._driver.on_step(step)

    def _beat(self) -> None:
        episode, error = self._driver.status
        self._status.publish(msg.PolicyStatus(episode=episode, error=error))

    def _prepare(self, request: PreparePolicy.Request, reply: PreparePolicy.Response) -> None:
        policy = self._policies.get(request.policy or self._name)
        if not request.policy:
            self._adopt(policy)
            self._show()
        steering = self._steering.changed(self.project, {PROFILE: request.profile} if request.profile else {})
        profile = steering.resolve(policy.spec)
        self._driver.begin(request.episode, request.task, policy, profile, self._step, steering.guidance)
        spec = policy.spec
        reply.policy, reply.cameras = spec.name, list(spec.cameras)
        reply.action_space, reply.simulated = spec.action_space, spec.simulated

    def _on_set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        if getattr(self._showing, "now", False):
            return SetParametersResult(successful=True)
        try:
            self._steer({parameter.name: parameter.value for parameter in parameters})
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _steer(self, parameters: Mapping[str, Any]) -> None:
        steering = self._steering.changed(self.project, parameters)
        if self._own is None:
            self._adopt(self._policies.get(self._name))
        assert self._own
        profile = steering.resolve(self._own.spec)
        self._steering = steering
        if self._driver.policy is self._own:
            self._driver.steer(profile, steering.guidance)
        self._show()

    def _show(self) -> None:
        """Make the parameters say what is in force."""
        steering, axes = self._steering, self._own.spec.axes if self._own else ()
        guidance = DEFAULT if steering.guidance is None else steering.guidance
        shown: dict[str, tuple[object, str]] = {
            PROFILE: (steering.profile, "A profile of fpl.yaml; it sets every target at once"),
            GUIDANCE: (guidance, "Above 1, the policy exaggerates what the targets change; default is its own"),
        }
        for axis in axes:
            target = steering.targets.get(axis.slug, steering.targets.get(axis.question, ANY))
            shown[TARGET_PREFIX + axis.slug] = target, f'"{axis.question}": {axis.accepted}'
        self._showing.now = True
        try:
            for name, (value, description) in shown.items():
                if not self.has_parameter(name):
                    self.declare_parameter(
                        name, value, ParameterDescriptor(description=description, dynamic_typing=True)
                    )
                self.set_parameters([Parameter(name, value=value)])
        finally:
            self._showing.now = False

    def health(self) -> Health:
        if error := self._driver.status[1]:
            return ERROR, error
        return (OK, self._own.spec.name) if self._own else (WARN, self._problem)


def _chunk_to_message(chunk: ActionChunk) -> msg.ActionChunk:
    return msg.ActionChunk(
        observed_at=to_stamp(chunk.observed_at),
        episode=chunk.episode,
        action_space=chunk.space,
        actions=floats(chunk.actions),
        targets=to_axis_values(chunk.targets),
    )


def main() -> None:
    run(PolicyNode)


if __name__ == "__main__":
    main()
