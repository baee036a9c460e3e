"""Growth from end to end, with a scripted model that passes a check only once it has the lesson."""

from hive.work.v1.growth_pb2 import Trial
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import call
from hivecorp_testing.work import propose

LESSON = "An export file must begin with the line #won."
GOODS = ("apples", "pears", "plums", "figs", "limes")


def test_a_lesson_goes_from_a_retrospective_through_a_trial_into_a_new_tasks_prompt(
    hive, team, origin
):
    def export(goods):
        def write(request):
            # A check's output tells it too, which is how the first tasks get done.
            knows = LESSON in request.text or "the first line is not #won" in request.asked
            return call("file_write", path=f"{goods}.csv", content="#won\n" if knows else "1\n")

        team.attempts[f"Export {goods}"] = [[write]]
        check = f"grep -q '^#won' {goods}.csv || ! printf 'the first line is not %s' '#won'"
        return {"title": f"Export {goods}", "check_command": check}

    def look_back(request):
        assert "the first line is not #won" in request.asked
        return propose({"text": LESSON, "title": "Export files"})

    hive.add_shop(origin)
    earlier = [hive.add(repository_id="shop", **export(goods)) for goods in GOODS]
    assert not any(hive.reaches(task, "DONE").first_check_passed for task in earlier)
    team.retrospective = [look_back]
    sprint, task = hive.plan(export("dates"), repository_id="shop")
    [proposal] = hive.retrospective(sprint)
    assert [each.id for each in proposal.evidence] == [task.id]

    hive.call("StartTrial", id=proposal.id)
    eventually(lambda: hive.call("GetProposal", id=proposal.id).trial.verdict, seconds=240)
    trial = hive.call("GetProposal", id=proposal.id).trial
    assert (trial.verdict, trial.wins, trial.losses) == (Trial.BETTER, 5, 0)
    assert {pair.task_id for pair in trial.pairs} == {each.id for each in earlier}

    before = hive.preview("Export kiwis")
    hive.call("ApplyProposal", id=proposal.id)
    assert LESSON in hive.preview("Export kiwis") and LESSON not in before
    new = hive.reaches(hive.add(repository_id="shop", **export("melons")), "DONE")
    assert new.first_check_passed and hive.outcomes(new) == ["SUCCEEDED"]
    [mark] = hive.call("GetMetrics").marks
    rates = (mark.before.first_check_passes, mark.after.first_check_passes)
    assert [(each.count, each.total) for each in rates] == [(0, 6), (1, 1)]

    hive.call("RevertProposal", id=proposal.id)
    assert hive.preview("Export kiwis") == before
