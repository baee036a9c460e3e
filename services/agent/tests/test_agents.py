import grpc
import pytest

from hive.agent.v1 import agent_pb2 as pb
from hive.agent.v1.agent_pb2_grpc import AgentServiceStub
from hivecorp_agent.agents import with_defaults
from hivecorp_agent.service import open_service
from hivecorp_agent.settings import AgentSettings
from hivecorp_testing.checks import refused
from hivecorp_testing.servers import running
from hivecorp_testing.tokens import SECRET, bearer

ADMIN = bearer(admin=True)


@pytest.fixture
def service(storage):
    settings = AgentSettings(port=0, auth_secret=SECRET, **storage)
    with (
        running(settings, lambda _: [open_service(settings)]) as address,
        grpc.insecure_channel(address) as channel,
    ):
        yield AgentServiceStub(channel)


def ids(service, metadata=ADMIN):
    return [
        each.id for each in service.ListAgents(pb.ListAgentsRequest(), metadata=metadata).agents
    ]


def create(service, request_id="", **agent):
    request = pb.CreateAgentRequest(agent=agent, request_id=request_id)
    return service.CreateAgent(request, metadata=ADMIN)


def test_built_in_agents_stay_deleted_and_only_for_that_company(service):
    assert ids(service) == ["cto", "developer", "pm"]
    service.DeleteAgent(pb.DeleteAgentRequest(id="pm"), metadata=ADMIN)
    assert ids(service) == ["cto", "developer"]
    with refused("NOT_FOUND"):
        service.GetAgent(pb.GetAgentRequest(id="pm"), metadata=ADMIN)
    assert "pm" in ids(service, bearer(company="other"))
    assert create(service, id="pm", role="Product").role == "Product"


def test_agent_is_created_once(service):
    made = create(service, "r1", id="support", role="Support", limits={"max_steps": 3})
    assert create(service, "r1", id="support", role="Support", limits={"max_steps": 3}) == made
    assert service.GetAgent(pb.GetAgentRequest(id="support"), metadata=ADMIN) == made
    for taken in ("support", "cto"):
        with refused("ALREADY_EXISTS"):
            create(service, id=taken, role="Support")


def test_update_changes_only_what_it_names_and_refuses_a_stale_etag(service):
    def update(paths=(), **agent):
        request = pb.UpdateAgentRequest(agent={"id": "cto"} | agent, update_mask={"paths": paths})
        return service.UpdateAgent(request, metadata=ADMIN)

    before = service.GetAgent(pb.GetAgentRequest(id="cto"), metadata=ADMIN)
    update(model="other", limits={"max_steps": 3}, etag=before.etag)
    after = update(["limits.max_seconds"], limits={"max_seconds": 9})
    assert (after.model, after.instructions) == ("other", before.instructions)
    assert after.limits == pb.Limits(max_steps=3, max_seconds=9)
    with refused("ABORTED"):
        update(model="third", etag=before.etag)
    with refused("INVALID_ARGUMENT", "role"):
        update(["role"])
    other = service.GetAgent(pb.GetAgentRequest(id="cto"), metadata=bearer(company="other"))
    assert other == before


def test_bad_agents_are_refused(service):
    for agent in [
        {"role": "x"},
        {"id": "Two Words", "role": "x"},
        {"id": "a"},
        {"id": "a", "role": "*"},
        {"id": "a", "role": "x", "description": "x" * 2000},
        {"id": "a", "role": "x", "limits": {"max_depth": 1000}},
    ]:
        with refused("INVALID_ARGUMENT", "agent."):
            create(service, **agent)
    assert len(ids(service)) == 3


def test_callers_see_the_agents_of_their_roles_in_pages(service):
    assert ids(service, bearer(roles=["pm"])) == ["pm"]
    first = service.ListAgents(pb.ListAgentsRequest(page_size=2), metadata=ADMIN)
    rest = service.ListAgents(
        pb.ListAgentsRequest(page_token=first.next_page_token), metadata=ADMIN
    )
    assert [agent.id for agent in [*first.agents, *rest.agents]] == ids(service)


def test_what_an_agent_leaves_unset_comes_from_the_settings():
    settings = AgentSettings(model="default-model", turn_max_steps=7, turn_max_seconds=8)
    agent = with_defaults(pb.Agent(limits={"max_steps": 2}), settings, in_repository=False)
    assert (agent.model, agent.limits.max_steps, agent.limits.max_seconds) == (
        "default-model",
        2,
        8,
    )
