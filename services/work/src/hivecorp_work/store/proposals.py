"""Proposals. Take the company's `lock` before reading one in order to change it."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from hive.work.v1.growth_pb2 import Proposal, Trial
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_work.store.tables import proposals, purges

type State = Proposal.State.ValueType

_BATCH = 101  # a default page, and the row that shows that there is a next one
_c = proposals.c


class ProposalRow(NamedTuple):
    proposal: Proposal
    finding: str
    pending: Proposal | None


_SELECT = sql.select(ProposalRow, proposals)


def lock(conn: sa.Connection, company: str) -> None:
    sql.lock(conn, "proposals", company)


def find(conn: sa.Connection, company: str, proposal_id: str) -> ProposalRow | None:
    return sql.first(conn, ProposalRow, _SELECT.filter_by(company=company, id=proposal_id))


def get(conn: sa.Connection, company: str, proposal_id: str) -> ProposalRow:
    if row := find(conn, company, proposal_id):
        return row
    raise not_found(proposal_id)


def not_found(proposal_id: str) -> NotFound:
    return NotFound(
        f"there is no proposal {quoted(proposal_id)}, or its finding no longer holds; see them "
        "with: hive growth list",
        reason="PROPOSAL_NOT_FOUND",
    )


def add(conn: sa.Connection, company: str, proposal: Proposal, finding: str = "") -> None:
    """Gives it its id, and stores it as OPEN."""
    proposal.id, proposal.state = sql.new_id("proposal"), Proposal.OPEN
    proposal.create_time.FromMicroseconds(sql.now())
    row = {"company": company, "id": proposal.id, "state": proposal.state, "finding": finding}
    conn.execute(proposals.insert(), row | {"proposal": proposal})


def save(conn: sa.Connection, company: str, proposal: Proposal) -> None:
    which = proposals.update().filter_by(company=company, id=proposal.id)
    conn.execute(which, {"state": proposal.state, "proposal": proposal})


def set_pending(
    conn: sa.Connection, company: str, proposal_id: str, pending: Proposal | None
) -> None:
    which = proposals.update().filter_by(company=company, id=proposal_id)
    conn.execute(which, {"pending": pending})


def delete(conn: sa.Connection, company: str, proposal_id: str) -> None:
    conn.execute(proposals.delete().filter_by(company=company, id=proposal_id))


def newest_first(
    conn: sa.Connection, company: str, state: State | None = None, before: str = "~"
) -> Iterator[ProposalRow]:
    """Read in batches as they are consumed. "~" sorts after every id."""
    query = _SELECT.filter_by(company=company).order_by(_c.id.desc()).limit(_BATCH)
    if state:
        query = query.filter_by(state=state)
    while rows := sql.rows(conn, ProposalRow, query.where(_c.id < before)):
        yield from rows
        before = rows[-1].proposal.id


def rooms_of(proposal: Proposal) -> set[str]:
    """The rooms that its evidence is from, and the one that its change is for."""
    change = proposal.change
    rooms = {each.room_id for each in proposal.evidence}
    return (rooms | {change.lesson.room_id, change.answer.room_id}) - {""}


def purge_count(conn: sa.Connection, company: str) -> int:
    return conn.scalar(sa.select(purges.c.purge_count).filter_by(company=company)) or 0


def purge(conn: sa.Connection, company: str, room_id: str) -> None:
    """Deletes the room's proposals, and takes its tasks' names out of the others' trials."""
    lock(conn, company)
    sql.put(conn, purges, company=company, purge_count=purge_count(conn, company) + 1)
    for row in newest_first(conn, company):
        proposal = row.proposal
        if room_id in rooms_of(proposal):
            delete(conn, company, proposal.id)
        elif pairs := [pair for pair in proposal.trial.pairs if pair.room_id == room_id]:
            for pair in pairs:
                keep_only_outcomes(pair)
            save(conn, company, proposal)


def keep_only_outcomes(pair: Trial.Pair) -> None:
    pair.task_id = pair.title = pair.room_id = pair.role = ""
    for run in (pair.without_change, pair.with_change):
        run.reason = run.turn_id = ""
