"""Which tasks a sprint's retrospective reads. An outage, a question or a pause is no setback."""

from collections.abc import Iterable

from google.protobuf.timestamp_pb2 import Timestamp

from hive.work.v1.work_pb2 import Attempt, Review, Sprint, Task, Wait
from hivecorp_work.board.state import REWORK

_MOST_TASKS = 10


def worst_tasks(sprint: Sprint, its_tasks: Iterable[Task]) -> list[Task]:
    """Those that had rework or got stuck in this sprint, the worst first."""
    found = [task for task in its_tasks if last_setback(sprint, task)]
    found.sort(
        key=lambda task: (-len(stuck_waits(sprint, task)), -len(short_attempts(sprint, task)))
    )
    return found[:_MOST_TASKS]


def last_setback(sprint: Sprint, task: Task) -> int:
    """Its time, or zero if the task had none in this sprint."""
    times = [
        task.rework_time,
        *(each.end_time for each in short_attempts(sprint, task)),
        *(each.start_time for each in stuck_waits(sprint, task)),
    ]
    return max((each.ToMicroseconds() for each in times if is_during(sprint, each)), default=0)


def short_attempts(sprint: Sprint, task: Task) -> list[Attempt]:
    """Also one that its reviewer sent back and a person then accepted."""
    return [
        each
        for each in task.attempts
        if is_during(sprint, each.create_time) and (each.outcome in REWORK or rejection_of(each))
    ]


def rejection_of(attempt: Attempt) -> Review | None:
    return next((each for each in attempt.reviews if each.verdict == Review.REJECTED), None)


def stuck_waits(sprint: Sprint, task: Task) -> list[Wait]:
    return [each for each in task.waits if each.stuck_reason and is_during(sprint, each.start_time)]


def is_during(sprint: Sprint, time: Timestamp) -> bool:
    """A task may come from an earlier sprint, and go on after this closed one."""
    start, end = sprint.create_time.ToMicroseconds(), sprint.close_time.ToMicroseconds()
    return start <= time.ToMicroseconds() <= end
