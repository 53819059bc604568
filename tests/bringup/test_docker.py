"""There is no Docker engine here, so the images are only linted."""

import os
import re

import pytest
import yaml

from tests.support import ROOT

COMPOSE = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())


@pytest.mark.parametrize("service", COMPOSE["services"])
def test_an_image_copies_what_exists_and_leaves_its_steps_to_checked_scripts(service):
    text = (ROOT / COMPOSE["services"][service]["build"]["dockerfile"]).read_text()
    lines = [line.split() for line in text.splitlines() if line and not line.startswith("#")]
    runs = [words for instruction, *words in lines if instruction == "RUN"]

    assert lines[0][0] == "FROM" and re.fullmatch(r"\w+:(?!latest)[\w.-]+", lines[0][1])
    assert {line[0] for line in lines} <= {"FROM", "SHELL", "COPY", "RUN", "WORKDIR", "ENTRYPOINT", "CMD"}
    assert all((ROOT / source).exists() for line in lines if line[0] == "COPY" for source in line[1:-1])
    assert all(re.search(r"/(scripts/setup (robot|learn)|build-drivers)$", " ".join(words)) for words in runs)
    assert all(os.access(ROOT / "docker" / script, os.X_OK) for script in ("entrypoint", "build-drivers"))


def test_compose_publishes_no_port():
    assert not any("ports" in service for service in COMPOSE["services"].values())
