import pytest

from hivecorp_testing.git import Origin
from hivecorp_testing.model import call
from hivecorp_testing.stack import stack


@pytest.fixture
def origin(hive, model, tmp_path, monkeypatch):
    """The repository `shop`, added by a relative path."""
    origin = Origin(tmp_path / "origins", {"vat.py": "RATE = 10\n"})
    with stack(data_dir=tmp_path / "data", shell="unsandboxed", **model.settings) as services:
        monkeypatch.setenv("HIVE_ADDRESS", services.address)
        monkeypatch.chdir(origin.path.parent)
        assert "Nothing checks its work" in hive("repos", "add", "shop", "shop.git").err
        yield origin


def test_repository_is_listed_changed_and_deleted(hive, origin):
    assert origin.url in hive("repos", "list").out
    hive("repos", "update", "shop", "--check", "make test", "--room", "eng-*", "--ask-for-shell")
    shown = hive("repos", "show", "shop", "--json").json
    assert (shown["check_command"], shown["rooms"], shown["ask_for_shell"]) == (
        "make test",
        ["eng-*"],
        True,
    )
    assert "may not use" in hive("chat", "--repo", "shop", code=1).err

    cleared = hive(
        "repos", "update", "shop", "--check", "", "--room", "", "--secret", "", "--json"
    ).json
    assert (cleared["check_command"], cleared["rooms"], cleared["ask_for_shell"]) == ("", [], True)
    hive("repos", "delete", "shop", code=2)
    hive("repos", "delete", "shop", "--yes")
    assert "No repositories" in hive("repos", "list").err


def test_threads_work_is_shown_and_merged_once_its_check_passes(hive, origin, model):
    model.script = [
        call("file_edit", path="vat.py", old_text="10", new_text="11\x1b[2J"),
        "Raised.",
    ]
    hive("chat", "--agent", "developer", stdin="/thread vat\n/repo shop\nRaise the rate\n")
    assert "in thread vat" in hive("rooms", "show", "demo").out
    assert hive("rooms", "show", "demo", "--thread", "", "--json").json == []

    assert "No changes" in hive("repos", "diff", "shop").err
    assert "-RATE = 10\n+RATE = 11\\u001b[2J\n" in hive("repos", "diff", "shop", "-t", "vat").out
    hive("repos", "update", "shop", "--check", "echo 1 test failed; false")
    failed = hive("repos", "merge", "shop", "-t", "vat", code=1)
    assert "1 test failed" in failed.out and "nothing was merged" in failed.err

    hive("repos", "update", "shop", "--check", "true")
    merged = hive("repos", "merge", "shop", "-t", "vat", "-m", "세율 인상")
    assert origin.git("rev-parse", "hive") in merged.out
    assert origin.git("log", "-1", "--format=%s", "hive") == "세율 인상"
