import os
import shutil

import pytest
from hypothesis import settings

from fpl_core.project import Project

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["TRITON_INTERPRET"] = "0" if shutil.which("nvidia-smi") else "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The demo takes minutes, so the files that need it share one of `make test`'s two lanes."""
    files = {item.path for item in items if "demo" in item.fixturenames}
    for item in items:
        if item.path in files:
            item.add_marker("on_demo")


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "project", "put the cube in a bowl")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The whole demo at a small size. Its reward model is fair; its policy only moves."""
    from fpl_bringup.demo import live, loop
    from tests.support import be_patient

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(live, "LIVE", live.LIVE[:1])
        patch.setattr(live, "LIVE_TRIES", 1)
        patch.setattr(loop, "steer_live", lambda project, *rest: live.steer_live(be_patient(project), *rest))
        size = loop.Size(episodes=60, pairs=130, reward_steps=120, policy_steps=600, rollouts=3)
        return loop.run_demo(tmp_path_factory.mktemp("demo"), seed=1, size=size)


@pytest.fixture
def trained(demo, tmp_path):
    """A copy of the demo's project, free to change."""
    return Project.open(shutil.copytree(demo.report.parent, tmp_path / "trained", copy_function=shutil.copy))
