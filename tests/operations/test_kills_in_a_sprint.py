"""Each service is killed while a sprint has a task in every state."""

import signal

import pytest

from hivecorp_testing.cluster import cluster
from hivecorp_testing.processes import Process
from hivecorp_testing.programs import free_port
from hivecorp_testing.stack import Stubs

pytestmark = [pytest.mark.integration, pytest.mark.timeout(900)]


@pytest.mark.parametrize("service", ["work", "agent", "tools", "memory"])
def test_a_kill_in_any_state_loses_no_work_and_repeats_none(held_sprint, tmp_path, service):
    with (
        cluster(work=True, data_dir=tmp_path / "data", **held_sprint.settings) as services,
        Stubs(**services.addresses) as hive,
    ):
        held_sprint.start(hive)
        (victim,) = services.processes[service]
        victim.stop(signal.SIGKILL)
        victim.start()
        held_sprint.release()
        held_sprint.finish(hive)
        held_sprint.assert_all_done_once(hive)


def test_another_replica_finishes_the_tasks_of_one_that_is_gone(held_sprint, tmp_path, postgres):
    with (
        postgres.database() as url,
        cluster(work=True, data_dir=tmp_path, database_url=url, **held_sprint.settings) as services,
        Stubs(**services.addresses) as hive,
    ):
        # The second starts late, so that the first has every lease when it dies.
        held_sprint.start(hive)
        (first,) = services.processes["work"]
        with (
            Process("hive-work", **first.settings | {"port": free_port()}) as second,
            Stubs(**services.addresses | {"work_address": second.address}) as hive,
        ):
            first.stop(signal.SIGKILL)
            held_sprint.release()
            held_sprint.finish(hive)
            held_sprint.assert_all_done_once(hive)
