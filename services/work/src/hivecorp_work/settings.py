"""The work service's settings."""

from pydantic import Field

from hivecorp_runtime.settings import Port, ServerSettings

MOST_PARALLEL = 32
LONGEST_SPRINT_DAYS = 366


class WorkSettings(ServerSettings):
    port: Port = 50054
    """The gRPC port; 0 picks a free one."""
    agent_address: str = "127.0.0.1:50051"
    """Where the agent service listens."""
    memory_address: str = "127.0.0.1:50052"
    """Where the memory service listens."""
    tools_address: str = "127.0.0.1:50053"
    """Where the tools service listens."""

    task_max_attempts: int = Field(3, ge=1, le=20)
    """How many attempts of a task may fall short before it needs a person."""
    task_max_tokens: int = Field(50_000_000, ge=1, le=10**15)
    """The tokens, cached ones included, that a task may use, unless it sets its own."""
    task_retry_seconds: float = Field(10, ge=0, le=3600)
    """How long a task waits after an outage of the model or the origin. The next wait is six times
    as long, up to an hour."""
    max_parallel_tasks: int = Field(4, ge=1, le=MOST_PARALLEL)
    """How many tasks are worked on at once in a sprint that doesn't say, and among a room's tasks
    that are in no sprint."""
    sprint_max_tasks: int = Field(50, ge=1, le=500)
    """The most tasks in a sprint."""
    sprint_max_tokens: int = Field(200_000_000, ge=1, le=10**15)
    """The tokens, cached ones included, that a sprint may use, unless it sets its own."""
    sprint_days: float = Field(7, gt=0, le=LONGEST_SPRINT_DAYS - 1)
    """How long a sprint lasts at most, unless it sets its own end."""
    schedule_max_failures: int = Field(3, ge=1)
    """How many runs of a schedule may fail in a row before it pauses itself."""
    growth_search_hours: float = Field(24, ge=0, le=24 * 366)
    """How often each company's history is searched for proposals. 0: only on request."""
    growth_history_days: int = Field(90, ge=31, le=3660)
    """How far back that search looks."""
    retrospectives: bool = True
    """Whether a sprint that closes with rework or a stuck task gets a turn that looks back."""
    trial_max_tasks: int = Field(12, ge=5, le=50)
    """The most tasks that a trial runs again, unless it says otherwise."""
    trial_max_tokens: int = Field(50_000_000, ge=1, le=10**15)
    """The tokens, cached ones included, that a trial may use, unless it sets its own."""
    max_running_jobs: int = Field(200, ge=1)
    """Tasks and schedules that a replica looks after at once, shared among companies. More wait."""
    work_lease_seconds: float = Field(15, gt=0)
    """How long after a replica falls silent its tasks and schedules are taken over."""

    def outage_wait(self, failures: int) -> float:
        return min(3600, self.task_retry_seconds * 6.0 ** (failures - 1))
