"""The tables. What is only ever read whole is a serialized message; the rest has a column."""

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import ChatRequest, Usage
from hive.tools.v1.tools_pb2 import MergeWorkspaceRequest
from hive.work.v1.growth_pb2 import Proposal
from hive.work.v1.work_pb2 import Schedule, Sprint, Task, WorkEvent
from hivecorp_runtime.api.request_ids import request_ids_table
from hivecorp_runtime.db import sql

metadata = sa.MetaData()

request_ids = request_ids_table(metadata)

# Every index has the state, so that nothing about open tasks ever reads a finished one.
tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("id", sql.Text, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
    sa.Column("sprint_id", sql.Text, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("principal", sql.Text, nullable=False),
    sa.Column("awaits_approval", sa.Boolean, nullable=False),
    sa.Column("task", sql.Serialized(Task), nullable=False),
    # While it is IN_REVIEW: the diff, as its reviewer is shown it. Empty if nothing changed.
    sa.Column("changes", sql.Text, nullable=False, server_default=""),
    # The repository whose clone a reviewer has had, until that has been put back.
    sa.Column("reviewed_in", sql.Text, nullable=False, server_default=""),
    # A merge that was asked for, and whose result has not been stored.
    sa.Column("merge", sql.Serialized(MergeWorkspaceRequest)),
    sa.Column("update_time", sa.BigInteger, nullable=False, server_default="0"),
    sa.Index("tasks_by_state", "company", "state", "id"),
    sa.Index("tasks_by_room", "company", "room_id", "state", "id"),
    sa.Index("tasks_by_sprint", "company", "sprint_id", "state", "id"),
)

# Each task's `blocked_by`.
blockers = sa.Table(
    "blockers",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("task_id", sql.Text, primary_key=True),
    sa.Column("blocker_id", sql.Text, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
)

sprints = sa.Table(
    "sprints",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("id", sql.Text, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("principal", sql.Text, nullable=False),
    sa.Column("sprint", sql.Serialized(Sprint), nullable=False),
    sa.Index("sprints_by_room", "company", "room_id", "id"),
    sa.Index("sprints_by_state", "company", "state", "id"),
)

schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("id", sql.Text, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
    sa.Column("principal", sql.Text, nullable=False),
    sa.Column("schedule", sql.Serialized(Schedule), nullable=False),
    sa.Index("schedules_by_room", "company", "room_id", "id"),
)

# The turn that a task or a schedule has asked for, until its end has been stored.
turns = sa.Table(
    "turns",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("owner_id", sql.Text, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
    sa.Column("principal", sql.Text, nullable=False),
    sa.Column("role", sql.Text, nullable=False),
    sa.Column("request", sql.Serialized(ChatRequest), nullable=False),
    sa.Column("turn_id", sql.Text, nullable=False),
    sa.Column("usage", sql.Serialized(Usage), nullable=False),
    sa.Column("awaited", sql.Text, nullable=False),
)

# One small row for each task, sprint or schedule that has something to do.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("id", sql.Text, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
    sa.Column("due", sa.BigInteger, nullable=False, index=True),
    sa.Column("token", sql.Text, nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
    sa.Column("kind", sa.Integer, nullable=False),
    sa.Column("event", sql.Serialized(WorkEvent), nullable=False),
    sa.Index("events_by_room", "company", "room_id", "sequence"),
)

# The events that the room's history doesn't have yet.
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
)

# Apart from the events, so that no number is used again after a purge.
sequences = sa.Table(
    "sequences",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("last_sequence", sa.BigInteger, nullable=False),
)

proposals = sa.Table(
    "proposals",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("id", sql.Text, primary_key=True),
    sa.Column("state", sa.Integer, nullable=False),
    # The key of the finding that led to it, if that has one.
    sa.Column("finding", sql.Text, nullable=False),
    sa.Column("proposal", sql.Serialized(Proposal), nullable=False),
    # While its change is being made or undone: the proposal as it will be afterwards.
    sa.Column("pending", sql.Serialized(Proposal)),
    sa.Index("proposals_by_state", "company", "state", "id"),
)

# How often a company has purged a room, so that what was read before a purge is not stored after.
purges = sa.Table(
    "purges",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("purge_count", sa.BigInteger, nullable=False),
)
