"""`./run` replaces only a .venv of its own."""

import pytest

from runtime import native, steps


@pytest.fixture
def venv(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "BUILD", tmp_path)
    monkeypatch.setattr(native, "VENV", tmp_path / ".venv")
    return tmp_path / ".venv"


def create_with_a_python_that_fails():
    with pytest.raises(steps.SetupError) as error:
        native.create("false", native.SYSTEM_VERSION)
    return str(error.value)


def test_a_users_venv_is_left_alone(venv):
    venv.mkdir()
    (venv / "pyvenv.cfg").write_text("mine")
    assert "did not make it" in create_with_a_python_that_fails()
    assert (venv / "pyvenv.cfg").read_text() == "mine"


def test_one_that_was_left_half_made_is_begun_again(venv):
    create_with_a_python_that_fails()
    (venv / "pyvenv.cfg").write_text("half")
    assert "did not make it" not in create_with_a_python_that_fails()
    assert not (venv / "pyvenv.cfg").exists()
