import pytest

from hivecorp_runtime.errors import StartupError
from hivecorp_runtime.serving.command import load_settings
from hivecorp_runtime.settings import ServerSettings


@pytest.mark.parametrize(
    ("name", "value", "saying"),
    [
        ("HIVE_PORT", "http", "HIVE_PORT: Input should be a valid integer"),
        ("HIVE_HOST", "0.0.0.0", "HIVE_ALLOW_UNAUTHENTICATED"),
        ("HIVE_AUTH_SECRET", "s3cret", "HIVE_AUTH_SECRET: Value should have at least 32"),
        ("HIVE_DATABASE_URL", "mysql://hive:s3cret@db/hive", "must begin with postgresql://"),
        ("HIVE_OIDC_ISSUER", "https://id.example.org", "needs HIVE_SERVICE_SECRET"),
        ("HIVE_TLS_CERT_FILE", __file__, "set both"),
    ],
)
def test_bad_setting_is_named_and_secrets_are_not(monkeypatch, name, value, saying):
    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit) as caught:
        load_settings("hive-notes", ServerSettings)
    assert saying in str(caught.value)
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("given", [{"auth_secret": "x" * 32}, {"allow_unauthenticated": True}])
def test_listening_beyond_loopback_takes_a_decision(given):
    assert ServerSettings(host="0.0.0.0", **given).host == "0.0.0.0"


def test_second_server_on_a_port_is_refused(serve):
    port = serve().address.rpartition(":")[2]
    with pytest.raises(StartupError, match="HIVE_PORT"):
        serve(port=port)
