"""Every command of `fpl`, in an order in which each finds what it needs."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import typer

from benchmarks.interfaces.growth import ALL, ONE, Row, least
from benchmarks.interfaces.projects import Lab
from benchmarks.interfaces.running import Cost, Outcome, run
from fpl_bringup.cli.main import INTERRUPTED_STATUS, app

FLOOR_S = 0.02
REPEATS, BRIEF_S = 3, 1.0
AWAY = '"stay away from the laptop. keep it upright"'
BRIEFLY = "--steps 2 --batch-size 4"
AXES = "--axis speed --axis left"
NODES = "--robot droid --no-drivers --namespace interfaces"


class Failed(Exception):
    """A command did not do what it was to be measured doing."""


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    options: str
    needs: int
    job: str
    writes: bool = False
    founds: bool = False
    """Later commands use what it makes."""
    spawns: bool = False
    """Its work is done in other processes, whose start-up is counted and whose memory is not."""
    until: str | None = None
    """What it prints when it is ready, if it runs until Ctrl-C."""
    case: str = ""

    @property
    def title(self) -> str:
        return f"{self.name} ({self.case})" if self.case else self.name

    def words(self, lab: Lab, take: int = 0) -> list[str]:
        """Another `take` writes under other names."""
        fill = {"lab": shlex.quote(str(lab.folder)), "take": take or "", "one": f"e{take + 1}", "pairs": lab.episodes}
        fill["tenth"] = " ".join(f"e{number}" for number in range(max(4, lab.episodes // 10)))
        project = [] if self.name == "init" else ["--project", str(lab.folder / "project")]
        return [*self.name.split(), *shlex.split(self.options.format(**fill)), *project]

    def run(self, lab: Lab, take: int = 0, **options: Any) -> Outcome:
        outcome = run(self.words(lab, take), until=self.until, **options)
        if outcome.status not in ((0, INTERRUPTED_STATUS) if self.until else (0,)):
            raise Failed(f"fpl {self.title} ended with status {outcome.status}:\n{outcome.output[-3000:]}")
        return outcome


def _making(name: str, options: str, job: str) -> Command:
    return Command(name, options, ALL, job, writes=True, founds=True)


COMMANDS = (
    Command("init", "{lab}/new{take}", ONE, "write one file", writes=True),
    Command("episodes", "", ALL, "list every episode"),
    Command("inspect", "{lab}/project/episodes/e0", ONE, "read one recording"),
    Command("judgements agreement", "", ALL, "read every judgement"),
    Command("judgements export", "{lab}/out{take}.csv", ALL, "write every judgement", writes=True),
    _making("demonstrations add", AWAY + " {tenth} --yes", "read a tenth of the episodes"),
    Command("demonstrations list", "", ALL, "list every demonstration"),
    Command("demonstrations mask", AWAY + " --mask tool.x,tool.y,laptop", ALL, "check each demonstration", writes=True),
    _making("reward train --kind demonstration", "--name polite{take} " + BRIEFLY, "score every episode"),
    Command("plan", AWAY + " --to 0.45,0.3,0.3 --plot {lab}/plan{take}.png", ONE, "plan one path", writes=True),
    Command("demonstrations remove", "{one}", ONE, "store one note", writes=True),
    Command("progress add", "{lab}/../vlm --prompt builtin --name vlm{take}", ALL, "find all cameras", writes=True),
    _making("progress examples", "--labeller arm --cuts 3", "cut every episode"),
    _making("reward train --kind progress", "--backbone compact --name grader{take} " + BRIEFLY, "read every episode"),
    Command(
        "reward train --kind progress",
        "--backbone compact --name sure{take} --steps 60 --batch-size 8",
        ALL,
        "the same, until its grades are sure",
        founds=True,
        case="longer",
    ),
    Command("reward eval --kind progress", "", ALL, "grade the held-out examples", writes=True),
    Command("progress grade", "", ALL, "grade every episode", writes=True),
    Command("progress propose", "--pairs {pairs} --seed 1{take}", ALL, "a pair for each episode", writes=True),
    _making("reward train", "--backbone compact --name reward{take} " + BRIEFLY, "read and score every episode"),
    Command("reward eval", "--probes 2", ALL, "test every held-out pair", writes=True),
    Command("score", "", ALL, "list every stored score"),
    Command("score", "e0", ONE, "look one episode up", case="one episode"),
    Command("score", "{lab}/recordings/new0", ONE, "read and score one recording", case="a new recording"),
    Command("score", "e0 --axis quick{take}", ALL, "score all, for a z-score", writes=True, case="new words"),
    Command("export scores", "{lab}/scores{take}.parquet", ALL, "write every score", writes=True),
    Command("export lerobot", "{lab}/dataset{take}", ALL, "write every episode", writes=True),
    _making("policy train --model fb", "--name fb{take} --pretraining-steps 2 --steps 2 " + AXES, "read every episode"),
    Command("policy rank", "", ALL, "rank every episode"),
    Command("sim reach", "left --rollouts 1", ONE, "one rollout"),
    _making("policy train", f"--name policy{{take}} {AXES} {BRIEFLY}", "prepare every frame"),
    Command("policy eval", "--rollouts 1", ONE, "one rollout", spawns=True),
    Command("policy serve", "--port 0", ONE, "load one policy", until="Serving"),
    Command("targets", "--more speed", ALL, "compare with every episode"),
    Command("steer", "speed", ALL, "fit every episode's scores"),
    Command("annotate", "--port 0 --no-scores", ALL, "read every judgement", until="Ctrl-C"),
    Command("doctor", "--namespace interfaces", ONE, "check this computer, and listen for the robot"),
    Command("rollout", NODES, ONE, "start the nodes", spawns=True, until="are up"),
    Command("record", NODES, ONE, "start the nodes", spawns=True, until="Type start"),
    Command("replay", "e0 --namespace interfaces", ONE, "load one episode", spawns=True, until="are up"),
    Command("sim judge", "--pairs {pairs}", ALL, "a pair for each episode", writes=True),
    Command("judgements import", "{lab}/labels.csv --annotator x{take}", ALL, "a pair for each episode", writes=True),
    Command("import", "{lab}/recordings", ALL, "a quarter as many new episodes", writes=True),
    Command(
        "iterate",
        f'--rollouts 0 --pairs 4 --trial-rollouts 0 --reward-options "--backbone compact {BRIEFLY}" '
        f'--policy-options "{AXES} {BRIEFLY}"',
        ALL,
        "both trainings",
        writes=True,
        spawns=True,
    ),
    Command("sim collect", "--episodes 2 --seed 1{take}", ONE, "two episodes", writes=True, spawns=True),
    Command("sim play", "--episodes 2 --seed 1{take}", ONE, "two episodes", writes=True, spawns=True),
)
UNTIMED = {"demo": "It makes its own project, of one size, out of commands that are timed here."}


def _names(command: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if not hasattr(command, "commands"):
        yield " ".join(path)
    for name, child in getattr(command, "commands", {}).items():
        yield from _names(child, (*path, name))


def unlisted() -> set[str]:
    """Commands that are neither timed nor excused, and entries here that are no command."""
    return set(_names(typer.main.get_command(app))) ^ {*(command.name for command in COMMANDS), *UNTIMED}


def idle_cost() -> Cost:
    """Of forking and parsing a command line."""
    return least([run(["episodes", "--help"]).cost for _ in range(2 * REPEATS)])


def measure(command: Command, labs: tuple[Lab, Lab], idle: Cost) -> Row:
    costs, silence = [], 0.0
    for lab in labs:
        outcomes = [command.run(lab)]
        if (
            not (command.writes or command.founds or command.until or command.spawns)
            and outcomes[0].cost.clock_s < BRIEF_S
        ):
            outcomes += [command.run(lab) for _ in range(REPEATS - 1)]
        cost = least([outcome.cost for outcome in outcomes])
        costs.append(Cost(cost.cpu_s - idle.cpu_s, cost.clock_s, cost.memory_mb))
        silence = max(silence, *(outcome.silence_s for outcome in outcomes))
    return Row(f"fpl {command.title}", command.needs, command.job, costs[0], costs[1], FLOOR_S, silence_s=silence)
