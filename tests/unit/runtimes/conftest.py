import pytest
from support.driver_images import Image


@pytest.fixture
def image(tmp_path):
    (tmp_path / "root").mkdir()
    return Image(tmp_path / "root")
