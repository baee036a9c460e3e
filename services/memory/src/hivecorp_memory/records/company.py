"""A company's settings."""

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import CompanySettings, UpdateCompanySettingsRequest
from hivecorp_memory.settings import zone_name
from hivecorp_memory.store import companies
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.errors import InvalidArgument, quoted
from hivecorp_search.store import digest


def get(conn: sa.Connection, company: str, default_zone: str) -> CompanySettings:
    own = companies.time_zone(conn, company)
    return CompanySettings(time_zone=own or default_zone, etag=digest(own))


def update(
    conn: sa.Connection, company: str, default_zone: str, request: UpdateCompanySettingsRequest
) -> CompanySettings:
    companies.lock(conn, company)
    own = get(conn, company, "")
    check_etag(request.settings.etag, own.etag)
    apply_update(own, request.settings, request.update_mask, ["time_zone"])
    companies.set_time_zone(conn, company, checked_zone(own.time_zone, "settings"))
    return get(conn, company, default_zone)


def checked_zone(name: str, where: str) -> str:
    try:
        return name and zone_name(name)
    except ValueError as error:
        raise InvalidArgument(f"{where}.time_zone is {quoted(name)}; it {error}") from None
