import pytest

from fpl_policy.normalisation import STATISTICS_FILE
from tests.policy.pi05_support import DROID_STATISTICS, TOKENIZER, small_model


@pytest.fixture
def base(tmp_path):
    """A folder that passes for pretrained weights. They are random."""
    small_model().save_pretrained(tmp_path / "base")
    TOKENIZER.save_pretrained(tmp_path / "base")
    DROID_STATISTICS.write(tmp_path / "base" / STATISTICS_FILE)
    return tmp_path / "base"
