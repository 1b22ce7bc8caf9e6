import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Moves to an empty folder, and gives a function that writes `a_c=text` there as a.c."""
    monkeypatch.chdir(tmp_path)

    def write_files(**files):
        for name, text in files.items():
            (tmp_path / ".".join(name.rsplit("_", 1))).write_text(text)

    return write_files
