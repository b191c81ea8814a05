import pytest

from tui_eval.model.errors import UsageError
from tui_eval.practice import serve, workspace, write_workspace


def test_a_second_copy_moves_the_port_and_keeps_edits(tmp_path):
    config, scenario = tmp_path / "tui-eval.yaml", tmp_path / "scenarios" / "plans.yaml"
    write_workspace(tmp_path, 500)
    first = config.read_text(encoding="utf-8")
    assert "base_url: http://127.0.0.1:500\n" in first
    mine = "# 我的 agent: http://127.0.0.1:5000\n"
    config.write_text(first + mine, encoding="utf-8")
    scenario.write_text("edited")

    write_workspace(tmp_path, 600)

    assert config.read_text(encoding="utf-8") == first.replace(":500", ":600") + mine
    assert scenario.read_text() == "edited"


def test_databases_are_not_copied(tmp_path, monkeypatch):
    source, copy = tmp_path / "source", tmp_path / "copy"
    write_workspace(source, 500)
    (source / "data").mkdir(exist_ok=True)
    for name in ("results.db", "results.db-wal", "notes.txt"):
        (source / "data" / name).touch()
    monkeypatch.setattr(workspace, "example_folder", lambda: source)

    write_workspace(copy, 600)

    assert (copy / "data" / "notes.txt").exists()
    assert not list(copy.rglob("*.db*"))


def test_another_workspace_is_refused_untouched(tmp_path):
    config = tmp_path / "tui-eval.yaml"
    config.write_text("concurrency: 2\n")
    with pytest.raises(UsageError, match="another workspace"):
        write_workspace(tmp_path, 500)
    with pytest.raises(UsageError, match="another workspace"), serve(tmp_path):
        pass
    assert list(tmp_path.iterdir()) == [config]
    assert config.read_text() == "concurrency: 2\n"


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="Choose another folder"):
        write_workspace(tmp_path / "file", 500)
