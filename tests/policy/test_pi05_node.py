"""`benchmarks.pi05_steering`, shortened: too brief to grasp reliably, but long enough to know the way to each bowl."""

import queue

import numpy as np
from sensor_msgs.msg import CompressedImage

from benchmarks.pi05_steering import HIGH, train_tiny
from benchmarks.robot.rig import wait_until
from fpl_bringup.nodes.client import connected
from fpl_bringup.running.graph import Graph, build_graph
from fpl_bringup.running.processes import started
from fpl_core import names
from fpl_core.nodes.convert import jpeg_to_message, step_to_message
from fpl_core.steps import Step
from fpl_msgs.msg import ActionChunk, ControlStep
from fpl_msgs.srv import PreparePolicy
from fpl_sim.collect import demonstrate
from fpl_sim.world import World
from tests.support import ROBOT, new_namespace


def test_a_parameter_turns_the_arm_towards_its_bowl_through_the_prompt(trained):
    train_tiny(trained, 0, 400, "--axis", "blue_bowl", "--axis", "yellow_bowl")
    graph = build_graph("rollout", {"project": str(trained.root), "namespace": new_namespace()})
    graph = Graph(graph.namespace, [node for node in graph.nodes if node.name == "fpl_policy"])
    fresh = demonstrate(World(ROBOT), seed=9, index=0)
    grasped = int(np.argmax(fresh.gripper > 0.45))

    with started(graph) as processes, connected(graph.namespace) as client:
        chunks, node = queue.Queue(), client.node
        node.create_subscription(ActionChunk, names.CHUNKS, chunks.put, 50)
        steps = node.create_publisher(ControlStep, names.STEPS, 5)
        cameras = {name: node.create_publisher(CompressedImage, names.camera_stream(name), 5) for name in fresh.frames}
        client.wait_for([], well=["fpl_policy"], check=processes.check)
        wait_until(lambda: all(topic.get_subscription_count() for topic in (steps, *cameras.values())))

        def turn(episode, parameters):
            """The base joint's mean command just after the grasp, when the arm has not yet left for any bowl."""
            client.set_parameters("fpl_policy", {"profile": "", **parameters})
            for name, topic in cameras.items():
                topic.publish(jpeg_to_message(fresh.frames[name][grasped], name, 0.0))
                assert topic.wait_for_all_acked()
            assert client.call(PreparePolicy, names.PREPARE_POLICY, episode=episode, task=fresh.info.task).simulated
            turns = []

            def answered():
                steps.publish(step_to_message(Step(1.0, fresh.joints[grasped], fresh.gripper[grasped], episode)))
                while not chunks.empty():
                    if (chunk := chunks.get()).episode == episode:
                        turns.append(np.mean(chunk.actions[::8]))
                return len(turns) >= 40

            wait_until(answered, timeout=120)
            return np.mean(turns)

        blue, yellow = (turn(bowl, {f"target.{bowl}_bowl": HIGH}) for bowl in ("blue", "yellow"))
        guided = turn("guided", {"target.yellow_bowl": HIGH, "guidance": 4.0})

    assert blue < yellow < guided
    assert blue < 0 < guided
