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
