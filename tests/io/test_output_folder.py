import pytest

from ossa import InputError
from ossa.io.output_folder import OutputFolder


def fill(folder, command="fit", **files):
    with OutputFolder(folder, command).filling() as out:
        for name, text in files.items():
            (out / name).write_text(text)


def contents(folder):
    return {
        file.name: file.read_text() for file in folder.iterdir() if file.name not in (".ossa-files.json", ".ossa-lock")
    }


def test_a_second_run_replaces_the_first_and_leaves_the_user_s_files(tmp_path):
    fill(tmp_path, a="1", b="1", c="1")
    (tmp_path / "c").write_text("edited")
    (tmp_path / "notes").write_text("mine")
    fill(tmp_path, a="2")
    assert contents(tmp_path) == {"a": "2", "c": "edited", "notes": "mine"}


def test_nothing_is_written_if_one_file_is_the_user_s(tmp_path):
    fill(tmp_path, a="1", b="1")
    (tmp_path / "b").write_text("edited")
    with pytest.raises(InputError, match="did not write it"):
        fill(tmp_path, a="2", b="2")
    assert contents(tmp_path) == {"a": "1", "b": "edited"}


def test_another_command_s_results_are_kept(tmp_path):
    fill(tmp_path, "build", a="1")
    with pytest.raises(InputError, match="ossa build"):
        fill(tmp_path, "fit", b="2")


def test_an_interrupted_run_leaves_the_last_one_whole(tmp_path):
    fill(tmp_path, a="1")
    with pytest.raises(KeyboardInterrupt), OutputFolder(tmp_path, "fit").filling() as out:
        (out / "a").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "1"}
