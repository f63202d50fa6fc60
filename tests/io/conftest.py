import pytest


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (path := tmp_path / name).write_bytes(content.encode() if type(content) is str else content)
        return path

    return save
