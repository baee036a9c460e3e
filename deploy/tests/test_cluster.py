"""The chart against a real API server. No pod runs."""

import shutil
from functools import partial

import pytest
import yaml

from hivecorp_testing.programs import ROOT

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("kubernetes")]

POSTGRESQL = {"database.url.name": "hive"}
SERVICES = {"hive-memory", "hive-tools", "hive-agent", "hive-work"}
DEPLOYMENTS = SERVICES | {"hive-gateway"}


def test_the_server_accepts_the_chart_under_the_restricted_profile(render, namespace, installation):
    objects = render(installation)
    result = namespace.dry_run(list(objects.values()))
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("(server dry run)") == len(objects) >= 6


def test_the_dry_run_would_catch_a_pod_that_runs_as_root(render, namespace):
    result = namespace.dry_run(list(render({"podSecurityContext.runAsUser": 0}).values()))
    assert result.returncode != 0
    assert 'would violate PodSecurity "restricted' in result.stderr


def test_uninstalling_keeps_the_data_for_the_next_install(namespace):
    installed = namespace.install({})
    assert f"HIVE_ADDRESS=hive-agent.{namespace.name}.svc:50051" in installed.stdout, (
        installed.stderr
    )
    assert namespace.helm("uninstall", "hive").returncode == 0

    assert namespace.names("deployments") == set()
    assert "deletionTimestamp" not in namespace.kubectl("get", "pvc", "--output=json").stdout
    assert namespace.names("pvc") == SERVICES
    assert namespace.install({}).returncode == 0


@pytest.mark.parametrize(
    ("part", "when_off", "when_on"),
    [
        ("work", "The work service is off", "HIVE_WORK_ADDRESS=hive-work.{}.svc:50054"),
        ("gateway", "The gateway is off", "http://hive-gateway.{}.svc:8420"),
    ],
)
def test_a_release_from_before_a_part_upgrades_with_its_own_values(
    namespace, tmp_path, part, when_off, when_on
):
    chart = ROOT / "deploy/helm"
    earlier = shutil.copytree(chart, tmp_path / "earlier")
    defaults = yaml.safe_load((chart / "values.yaml").read_text())
    del defaults[part]
    (earlier / "values.yaml").write_text(yaml.safe_dump(defaults))
    assert namespace.helm("install", "hive", earlier, "--set=image.tag=mine").returncode == 0
    upgrade = partial(namespace.helm, "upgrade", "hive", chart)

    assert when_off in upgrade("--reuse-values").stdout
    assert namespace.names("deployments") == DEPLOYMENTS - {f"hive-{part}"}
    half_given = upgrade("--reuse-values", f"--set={part}.enabled=true")
    assert "use --reset-then-reuse-values" in half_given.stderr

    notes = upgrade("--reset-then-reuse-values").stdout
    assert when_on.format(namespace.name) in notes
    assert f"hive-{part}:mine" in namespace.kubectl("get", "deployments", "--output=json").stdout

    assert upgrade("--reuse-values", f"--set={part}.enabled=false").returncode == 0
    assert namespace.names("deployments") == DEPLOYMENTS - {f"hive-{part}"}
    assert namespace.names("pvc") == SERVICES


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, POSTGRESQL),
        (POSTGRESQL, {}),
        ({"memory.existingClaim": "restored"}, {}),
        ({}, {"persistence.enabled": False, "persistence.allowDataLoss": True}),
    ],
)
def test_an_upgrade_leaves_data_behind_only_when_told_to(namespace, before, after):
    assert namespace.install(before).returncode == 0
    assert namespace.install(before | {"image.tag": "next"}).returncode == 0

    assert "would start without it" in namespace.install(after).stderr
    allowed = namespace.install(after | {"database.allowSwitch": True})
    assert allowed.returncode == 0, allowed.stderr
