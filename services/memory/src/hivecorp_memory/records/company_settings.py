"""A company's settings. Each public function is one transaction."""

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import CompanySettings, UpdateCompanySettingsRequest
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.records.validation import checked_zone
from hivecorp_memory.store import companies
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.auth.identity import Caller
from hivecorp_search.store import digest


def get(conn: sa.Connection, deps: Dependencies, company: str) -> CompanySettings:
    """The company's settings, with the service's defaults for what it has not set."""
    settings = _stored(conn, company)
    settings.time_zone = settings.time_zone or deps.settings.time_zone
    return settings


def update(
    conn: sa.Connection, deps: Dependencies, request: UpdateCompanySettingsRequest, caller: Caller
) -> CompanySettings:
    companies.lock(conn, caller.company)
    settings = _stored(conn, caller.company)
    check_etag(request.settings.etag, settings.etag)
    apply_update(settings, request.settings, request.update_mask, ["time_zone"])
    companies.set_time_zone(conn, caller.company, checked_zone(settings.time_zone, "settings"))
    return get(conn, deps, caller.company)


def _stored(conn: sa.Connection, company: str) -> CompanySettings:
    zone = companies.time_zone(conn, company)
    return CompanySettings(time_zone=zone, etag=digest(zone))
