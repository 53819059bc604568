"""Commands that run nodes."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from fpl_bringup.cli.common import (
    HERE,
    JsonOption,
    NamespaceOption,
    ProjectOption,
    SeedOption,
    TargetsOption,
    assignments,
    group,
    print_json,
    print_table,
)
from fpl_core.progress import note

app = group()
RobotOption = Annotated[str, typer.Option(help="sim, droid, droid_franka_hand, or a robot of fpl.yaml.")]
DriversOption = Annotated[bool, typer.Option(help="Start the simulator too. A real robot's must run already.")]
PolicyOption = Annotated[str, typer.Option(help="A model, or ws://HOST:PORT. Default: the newest model.")]
RewardOption = Annotated[str, typer.Option(help="A reward model. Default: the newest.")]


def _text(**arguments: object) -> dict[str, str]:
    return {name: str(value) for name, value in arguments.items()}


def _run_until_interrupted(kind: str, arguments: Mapping[str, str]) -> None:
    from fpl_bringup.nodes.operating import running

    with running(kind, arguments) as (_, processes):
        note("The nodes are up. Ctrl-C ends them.")
        while True:
            processes.check()
            time.sleep(0.2)


@app.command()
def rollout(
    project: ProjectOption = HERE,
    robot: RobotOption = "sim",
    policy: PolicyOption = "",
    profile: Annotated[str, typer.Option(help="A profile of fpl.yaml to start with.")] = "",
    target: TargetsOption = None,
    guidance: Annotated[str, typer.Option(metavar="FLOAT", help="Above 1, exaggerate what the targets change.")] = "",
    episodes: Annotated[int, typer.Option(min=0, help="Home, run and record this many episodes, then end.")] = 0,
    time_limit: Annotated[float, typer.Option(help="Seconds for each of those episodes.")] = 40.0,
    reward: RewardOption = "",
    live_scores: Annotated[bool, typer.Option(help="Publish scores while the robot moves.")] = False,
    params_file: Annotated[str, typer.Option(help="A ROS parameter file for the policy and reward nodes.")] = "",
    namespace: NamespaceOption = "",
    drivers: DriversOption = True,
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Start the nodes of rollout.launch.py. The arm stays still until an episode is asked for."""
    arguments = _text(project=project, robot=robot, namespace=namespace, drivers=drivers, seed=seed, policy=policy)
    arguments |= _text(
        profile=profile, guidance=guidance, reward=reward, live_scores=live_scores, params_file=params_file
    )
    arguments |= {f"target.{axis}": value for axis, value in assignments("--target", target).items()}
    if not episodes:
        return _run_until_interrupted("rollout", arguments)
    from fpl_bringup.nodes.operating import run_episodes

    results = run_episodes(arguments, episodes, time_limit)
    return print_json(results) if json else print_table(list(results[0]), [list(row.values()) for row in results])


@app.command()
def record(
    project: ProjectOption = HERE,
    robot: RobotOption = "sim",
    task: Annotated[str, typer.Option(help="What is being demonstrated. Default: the project's task.")] = "",
    namespace: NamespaceOption = "",
    drivers: DriversOption = True,
    seed: SeedOption = 0,
) -> None:
    """Record demonstrations while someone else's teleoperation drives."""
    from fpl_bringup.nodes.operating import record_by_keyboard

    record_by_keyboard(_text(project=project, robot=robot, namespace=namespace, drivers=drivers, seed=seed), task)


@app.command()
def replay(
    bag: Annotated[str, typer.Argument(metavar="EPISODE|PATH", help="An episode's id, or a recording's path.")],
    project: ProjectOption = HERE,
    reward: RewardOption = "",
    rate: Annotated[float, typer.Option(help="Playback speed.")] = 1.0,
    namespace: NamespaceOption = "",
) -> None:
    """Publish an episode and its scores under replay/, for RViz or Foxglove. It cannot move the arm."""
    _run_until_interrupted("replay", _text(project=project, bag=bag, reward=reward, rate=rate, namespace=namespace))


@app.command()
def doctor(
    project: ProjectOption = HERE,
    robot: RobotOption = "sim",
    policy: PolicyOption = "",
    namespace: NamespaceOption = "",
    json: JsonOption = False,
) -> None:
    """Check this computer and the robot's topics. The status is 1 if anything fails."""
    from dataclasses import asdict

    from fpl_bringup.running.doctor import examine

    findings = list(examine(Path(project), robot, policy, namespace))
    if json:
        print_json([asdict(finding) for finding in findings])
    else:
        print_table(["check", "", ""], [(f.check, f.status, f"{f.detail} {f.cure}") for f in findings])
    if any(finding.status == "fail" for finding in findings):
        raise typer.Exit(1)
