"""What `Turn.isolation` changes in the agent and the prompt of a trial or a retrospective."""

from hive.agent.v1.agent_pb2 import Agent, Isolation, Turn
from hive.memory.v1.memory_pb2 import AssembleContextRequest, AssembleContextResponse, Memory


def is_isolated(turn: Turn) -> bool:
    return turn.HasField("isolation")


def change_agent(agent: Agent, isolation: Isolation) -> None:
    agent.limits.MergeFrom(isolation.limits)
    agent.instructions = "\n".join(filter(None, [agent.instructions, isolation.instruction]))


def narrow_context(request: AssembleContextRequest, isolation: Isolation) -> None:
    request.without_messages = True
    request.without_memory_id = isolation.without_memory_id
    if isolation.HasField("known_before"):
        request.known_before.CopyFrom(isolation.known_before)


def with_lesson(context: AssembleContextResponse, turn: Turn) -> AssembleContextResponse:
    """The context as if the search had found the trial's lesson first."""
    isolation = turn.isolation
    if not isolation.lesson:
        return context
    lesson = Memory(
        type=Memory.LESSON,
        title=isolation.lesson_title,
        content=isolation.lesson,
        source=isolation.lesson_source,
        create_time=turn.create_time,
    )
    extended = AssembleContextResponse(knowledge=[lesson])
    extended.MergeFrom(context)
    return extended
