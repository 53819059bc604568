import pytest

from benchmarks.tiny_models import FAMILIES, save_tiny_vlm


@pytest.fixture(scope="session")
def tiny_vlms(tmp_path_factory):
    return {family: str(save_tiny_vlm(family, tmp_path_factory.mktemp(family))) for family in FAMILIES}
