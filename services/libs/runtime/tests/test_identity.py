import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import jwt
import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric import ec

from hivecorp_runtime.auth.identity import Caller, matches
from hivecorp_testing.checks import refused
from hivecorp_testing.processes import is_serving
from hivecorp_testing.programs import free_port
from hivecorp_testing.tokens import SECRET, bearer, token

CLAIMS = {"sub": "member", "company": "acme", "aud": "hive", "exp": int(time.time()) + 36000}


def header(value):
    return (("authorization", f"Bearer {value}"),)


def test_without_authentication_everyone_is_the_default_admin(serve, pb):
    caller = json.loads(serve().stub.WhoAmI(pb.Note(), metadata=bearer()).text)
    assert (caller["company"], caller["admin"]) == ("default", True)


def test_only_a_valid_token_gets_in(serve, pb):
    server = serve(auth_secret=SECRET)
    for metadata, saying in [
        ((), "hive token create"),
        (header("junk"), "not valid"),
        (bearer(exp=1), "expired"),
        (bearer(aud="other"), "Audience"),
        (bearer(company=""), "`company`"),
        (bearer(roles=[1]), "`roles`"),
        (header(jwt.encode(CLAIMS, "x" * 32)), "Signature"),
        (header(jwt.encode(CLAIMS, None, "none")), "not valid"),
        (header(jwt.encode({"sub": "a", "company": "b", "aud": "hive"}, SECRET)), "exp"),
    ]:
        with refused("UNAUTHENTICATED", saying):
            server.stub.WhoAmI(pb.Note(), metadata=metadata)
    assert is_serving(server.address)
    caller = json.loads(server.stub.WhoAmI(pb.Note(), metadata=bearer(admin="false")).text)
    assert (caller["company"], caller["admin"]) == ("acme", False)


def test_onward_call_names_the_caller_and_approves_only_with_their_own_token(serve, pb):
    server = serve(auth_secret=SECRET)
    admin = bearer(sub="lead", admin=True)
    caller = json.loads(server.stub.Relay(pb.Note(text=server.address), metadata=admin).text)
    assert (caller["sub"], caller["company"], caller["via"]) == ("lead", "acme", "relay")
    with refused("PERMISSION_DENIED", "approve"):
        server.stub.Relay(pb.Note(text=server.address, tags=["approve"]), metadata=admin)
    server.stub.Relay(pb.Note(text=server.address, tags=["approve", "own"]), metadata=admin)


def test_onward_call_waits_for_a_service_that_is_coming_up(serve, pb):
    server, port = serve(), free_port()
    with refused("UNAVAILABLE", f"the notes service at 127.0.0.1:{port}"):
        server.stub.Relay(pb.Note(text=f"127.0.0.1:{port}"))
    call = server.stub.Relay.future(pb.Note(text=f"127.0.0.1:{port}", weight=30))
    time.sleep(0.3)
    serve(port=port)
    assert "default" in call.result().text


@pytest.fixture
def provider():
    key = ec.generate_private_key(ec.SECP256R1())
    public = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k1"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = {"keys": [public]} if self.path == "/keys" else {"jwks_uri": f"{url}/keys"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield url, key
        server.shutdown()


def test_oidc_tokens_are_checked_against_the_providers_keys(serve, pb, provider):
    url, key = provider
    server = serve(oidc_issuer=url, service_secret=SECRET)

    def signed(key=key, kid="k1", iss=url):
        return header(jwt.encode(CLAIMS | {"iss": iss}, key, "ES256", {"kid": kid}))

    assert "acme" in server.stub.Relay(pb.Note(text=server.address), metadata=signed()).text
    stranger = ec.generate_private_key(ec.SECP256R1())
    for metadata in [signed(stranger), signed(kid="k2"), signed(iss="other"), header(token())]:
        with refused("UNAUTHENTICATED"):
            server.stub.WhoAmI(pb.Note(), metadata=metadata)


def test_providers_claims_are_read_under_the_names_that_are_set(serve, pb, provider):
    url, key = provider
    names = {"company": "org_id", "roles": "https://a.example/roles", "admin": "https://a.example/"}
    server = serve(oidc_issuer=url, auth_secret=SECRET, oidc_claims=names)

    def signed(claims):
        return header(jwt.encode(CLAIMS | {"iss": url} | claims, key, "ES256", {"kid": "k1"}))

    def seen_onward(metadata):
        caller = json.loads(server.stub.Relay(pb.Note(text=server.address), metadata=metadata).text)
        return [caller[name] for name in ("company", "roles", "rooms", "admin")]

    theirs = {"org_id": "org_7", names["roles"]: ["PM"], "rooms": ["eng"]}
    ignored = {"roles": ["*"], "admin": True}
    assert seen_onward(signed(theirs | ignored)) == ["org_7", ["pm"], ["eng"], False]
    assert seen_onward(bearer(admin=True)) == ["acme", ["*"], ["*"], True]
    with refused("UNAUTHENTICATED", "HIVE_OIDC_CLAIMS"):
        server.stub.WhoAmI(pb.Note(), metadata=signed({}))


def test_provider_that_is_down_is_unavailable(serve, pb, provider):
    stub = serve(oidc_issuer=f"http://127.0.0.1:{free_port()}", service_secret=SECRET).stub
    with refused("UNAVAILABLE", "HIVE_OIDC_ISSUER"):
        stub.WhoAmI(pb.Note(), metadata=header(jwt.encode(CLAIMS, provider[1], "ES256")))


def test_tls_covers_serving_and_onward_calls_and_probes_have_their_own_port(serve, pb, tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    files = {name: tmp_path / name for name in ("tls_ca_file", "tls_cert_file", "tls_key_file")}
    authority.cert_pem.write_to_path(files["tls_ca_file"])
    certificate.cert_chain_pems[0].write_to_path(files["tls_cert_file"])
    certificate.private_key_pem.write_to_path(files["tls_key_file"])
    probes = free_port()
    server = serve(health_port=probes, **files)

    credentials = grpc.ssl_channel_credentials(authority.cert_pem.bytes())
    with grpc.secure_channel(server.address, credentials) as channel:
        assert "default" in pb.Stub(channel).Relay(pb.Note(text=server.address)).text
    assert not is_serving(server.address)
    assert is_serving(f"127.0.0.1:{probes}")


def test_only_a_star_is_special_in_a_room_pattern():
    assert matches("!ops-*:example.org", "!ops-7:example.org")
    assert matches("[a]?", "[a]?")
    assert not matches("[a]?", "ab")
    assert not matches("eng", "eng\n")


def test_roles_compare_without_case_and_none_is_the_default():
    assert Caller.from_claims(CLAIMS | {"roles": ["CTO"]}).may_act_as("cto")
    assert not Caller.from_claims(CLAIMS).may_act_as("cto")
    assert not Caller.from_claims(CLAIMS).may_enter("eng")
