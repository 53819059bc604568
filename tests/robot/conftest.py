import pytest

from fpl_core.project import Project
from tests.support import be_patient


@pytest.fixture(scope="module")
def patient_project(tmp_path_factory):
    return be_patient(Project.create(tmp_path_factory.mktemp("robot"), "sway"))
