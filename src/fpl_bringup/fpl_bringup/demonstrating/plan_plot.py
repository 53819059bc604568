"""A picture of a planned path beside the direct one."""

import io
from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fpl_bringup.demonstrating.planning import Route
from fpl_core.cell.robot import RobotConfig
from fpl_core.store.files import write_whole
from fpl_reward.demonstration.state import Whereabouts

STYLES = {"direct": ("#777", "--"), "candidate": ("#9db8f5", ":"), "refined": ("#2659f2", "-")}
VIEWS = {"From above": (1, 0), "From the front": (1, 2)}


def write_plot(file: Path, title: str, routes: Mapping[str, Route], places: Whereabouts, robot: RobotConfig) -> None:
    figure = Figure((12, 4.2), layout="constrained")
    figure.suptitle(title, parse_math=False)
    *views, costs = figure.subplots(1, 3)
    boxes = [(robot.envelope.workspace, False), *((zone, True) for zone in robot.envelope.keep_out.values())]
    for plot, (name, (across, up)) in zip(views, VIEWS.items(), strict=True):
        plot.set(title=name, xlabel=f"{'xyz'[across]} (m)", ylabel=f"{'xyz'[up]} (m)", aspect="equal")
        for box, forbidden in boxes:
            sides = (box.high[axis] - box.low[axis] for axis in (across, up))
            colour = "#f3b6b6" if forbidden else "#ccc"
            plot.add_patch(Rectangle((box.low[across], box.low[up]), *sides, fill=forbidden, color=colour))
        for kind, route in routes.items():
            plot.plot(route.tool[:, across], route.tool[:, up], color=STYLES[kind][0], linestyle=STYLES[kind][1])
        marks = {"start": routes["direct"].tool[0], "goal": routes["direct"].tool[-1], **places}
        for label, place in marks.items():
            if len(place) == 3:
                plot.plot(place[across], place[up], "s" if label in places else "o", color="#222")
                plot.annotate(label, (place[across], place[up]), (4, 4), textcoords="offset points")
            elif up == 2:
                plot.axhline(place[0], color="#a67c52")
    views[0].invert_yaxis()  # So that it is not a mirror image.
    for kind, route in routes.items():
        costs.plot(route.costs, color=STYLES[kind][0], linestyle=STYLES[kind][1], label=kind)
    costs.set(title="Learned cost", xlabel="waypoint")
    costs.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, picture.getvalue())
