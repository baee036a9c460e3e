from hive.memory.v1.memory_pb2 import BatchCreateMemoriesRequest


def test_271_rules_leave_the_previous_message_in_the_prompt_and_raise_a_notice(hive, model):
    rules = [{"content": f"Rule {n} ".ljust(200, "x"), "type": "RULE"} for n in range(271)]
    hive.memory.BatchCreateMemories(BatchCreateMemoriesRequest(memories=rules))
    previous = "Compare these offers. " + "This one has a view. " * 220
    hive.turn(previous)
    turn = hive.turn("Go on")
    assert previous.strip() in model.requests[-1].text
    assert [notice.reason for notice in turn.notices] == ["STANDING_OMITTED"]
