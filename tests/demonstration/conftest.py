import shutil

import pytest

from fpl_core.project import Project
from tests.data.making import run
from tests.demonstration.showing import AWAY, show


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """A model from eight demonstrations around a tracked laptop. Tests must not change its project."""
    project = Project.create(tmp_path_factory.mktemp("taught"))
    (project.root / "fpl.yaml").write_text("objects: {table: 0, human: [0.9, 0.5, 0.3]}")
    for seed in range(8):
        project.episodes.add(show(f"take{seed}", seed))
    run("demonstrations", "add", AWAY, *project.episodes.ids(), "--yes", "--project", project.root)
    run("reward", "train", "--kind", "demonstration", "--name", "polite", "--steps", 300, "--project", project.root)
    return Project.open(project.root)


@pytest.fixture
def copy(taught, tmp_path):
    return Project.open(shutil.copytree(taught.root, tmp_path / "copy"))
