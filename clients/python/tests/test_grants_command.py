import re


def test_allowing_what_another_grant_asks_for_names_the_grant_to_delete(hive, services):
    def asks():
        tools = hive("tools", "list", "--role", "Developer", "--json").json
        return {tool["name"] for tool in tools if tool["approval"] == "ASK"}

    added = hive("grants", "add", "Developer", "shell_exec", "--allow")
    assert "still asks for shell_exec" in added.err
    assert asks() == {"shell_exec", "repository_setup", "schedule_create"}
    assert hive("grants", "add", "Developer", "shell_exec", "--allow", "--json").err == added.err

    (asking,) = re.findall(r"`hive grants delete (\w+)`", added.err)
    hive("grants", "delete", asking)
    assert asks() == {"repository_setup", "schedule_create"}
    assert not hive("grants", "add", "Developer", "shell_exec", "--allow").err
    assert not hive("grants", "add", "CTO", "shell_exec", "--ask").err
    assert "shell_exec to CTO still asks" in hive("grants", "add", "*", "shell_*", "--allow").err


def test_a_waiver_overrules_older_grants_only_and_the_warnings_agree(hive, services):
    def add(*arguments):
        return hive("grants", "add", "Support", *arguments)

    assert "a waiver grants nothing" in add("file_edit", "--waive").err
    add("file_*")
    assert "file_* to Support still asks for file_edit" in add("file_edit", "--waive").err

    waived = add("file_write", "--waive")
    assert (waived.out.endswith("1 tool, 0 of which ask first\n"), waived.err) == (True, "")
    assert re.search(r"file_write +any +waives", hive("grants", "list").out)
    assert not add("file_write", "--allow").err
    assert "a later one waives its asking for file_write" in add("file_*").err

    asking = add("file_write", "--ask")
    assert (asking.out.endswith("1 tool, 1 of which ask first\n"), asking.err) == (True, "")

    add("schedule_create")
    assert "1 of which ask first" in add("schedule_create", "--waive").out

    hive("grants", "add", "*", "repository_*", "--ask")
    hive("grants", "add", "Support", "repository_*", "--waive")
    assert "to * still asks" in hive("grants", "add", "*", "repository_*", "--allow").err
