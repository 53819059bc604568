import pytest
from fastapi.testclient import TestClient

from fpl_annotation.server import Extras, create_app
from fpl_annotation.workspace import Workspace
from tests.annotation.makers import TRAINING
from tests.support import make_episode


@pytest.fixture
def project(project):
    """Six episodes of 2.0 to 3.0 s, none held out."""
    for index, name in enumerate(TRAINING[:6]):
        project.episodes.add(make_episode(name, steps=31 + 3 * index, seed=index, policy="secret-policy"))
    return project


@pytest.fixture
def workspace(project):
    return Workspace(project, seed=0)


@pytest.fixture
def client(workspace):
    return TestClient(create_app(workspace, Extras()), "http://localhost:8377")
