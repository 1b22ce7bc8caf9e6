import pytest

from .project import Project


@pytest.fixture
def project(tmp_path, prefix):
    return Project(tmp_path, prefix)
