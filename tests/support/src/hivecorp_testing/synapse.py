"""A real Synapse on loopback, which speaks to no other server, and people who use it."""

import json
import secrets
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request

from hivecorp_testing.checks import eventually
from hivecorp_testing.programs import free_port, program

SERVER = "hive.test"
_UNLIMITED = {"per_second": 10_000, "burst_count": 10_000}
_PASSWORD = "a-password-for-tests"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Synapse:
    def __init__(self, folder, **overrides):
        self._folder = folder
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"]}
        config = {
            "server_name": SERVER,
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "report_stats": False,
            "database": {"name": "sqlite3", "args": {"database": str(folder / "synapse.db")}},
            "media_store_path": str(folder / "media"),
            "signing_key": f"ed25519 test {secrets.token_hex(22)[:43]}",
            "macaroon_secret_key": secrets.token_hex(),
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "bcrypt_rounds": 4,
            "presence": {"enabled": False},
            "rc_message": _UNLIMITED,
            "rc_registration": _UNLIMITED,
            "rc_room_creation": _UNLIMITED,
            "rc_joins": {"local": _UNLIMITED},
            "rc_joins_per_room": _UNLIMITED,
            "rc_invites": dict.fromkeys(["per_room", "per_user", "per_issuer"], _UNLIMITED),
        }
        (folder / "synapse.yaml").write_text(json.dumps(config | overrides))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        log = self._folder / "synapse.log"
        with log.open("ab") as output:
            self._popen = subprocess.Popen(
                [program("synapse_homeserver"), "-c", "synapse.yaml"],
                cwd=self._folder,
                stdout=output,
                stderr=output,
            )
        try:
            eventually(lambda: self._popen.poll() is not None or self._answers(), seconds=120)
            assert self._popen.poll() is None
        except AssertionError:
            self.stop()
            sys.stderr.write(log.read_text()[-4000:])
            raise
        return self

    def stop(self):
        self._popen.kill()
        self._popen.wait()

    def _answers(self):
        try:
            return bool(self.call("GET", "client/versions"))
        except OSError:
            return False

    def call(self, method, path, body=None, token=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        request = urllib.request.Request(f"{self.url}/_matrix/{path}", data, headers, method=method)
        try:
            with _DIRECT.open(request, timeout=60) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{method} {path}: {error.read().decode()}") from None

    def user(self, name):
        """A new account, whose id begins with `name`."""
        body = {
            "username": f"{name}-{secrets.token_hex(3)}",
            "password": _PASSWORD,
            "auth": {"type": "m.login.dummy"},
        }
        account = self.call("POST", "client/v3/register", body)
        user = User(self, account["user_id"], account["access_token"])
        user.call("PUT", "profile", user.id, "displayname", body={"displayname": name})
        return user


class User:
    def __init__(self, synapse, id, token):
        self._synapse, self.id, self.token = synapse, id, token

    def call(self, method, *parts, body=None, **query):
        path = "/".join(urllib.parse.quote(part, safe="") for part in parts)
        path = f"client/v3/{path}?{urllib.parse.urlencode(query)}"
        return self._synapse.call(method, path, body, self.token)

    def sign_in_again(self):
        """The access token of a new device."""
        identifier = {"type": "m.id.user", "user": self.id}
        body = {"type": "m.login.password", "identifier": identifier, "password": _PASSWORD}
        return self.call("POST", "login", body=body)["access_token"]

    def create_room(self, *others, **options):
        """A room that the others have joined."""
        room = self.call("POST", "createRoom", body=options)["room_id"]
        for other in others:
            self.invite(room, other)
            other.call("POST", "join", room, body={})
        return room

    def invite(self, room, other):
        self.call("POST", "rooms", room, "invite", body={"user_id": other.id})

    def membership(self, room, other):
        return self.call("GET", "rooms", room, "state", "m.room.member", other.id)["membership"]

    def send(self, room, content, kind="m.room.message"):
        path = ("rooms", room, "send", kind, secrets.token_hex(8))
        return self.call("PUT", *path, body=content)["event_id"]

    def say(self, room, text, to=None, relation=None, **fields):
        content = {"msgtype": "m.text", "body": text, "m.mentions": {}} | fields
        if to:
            content["m.mentions"] = {"user_ids": [to.id]}
        return self.send(room, content | ({"m.relates_to": relation} if relation else {}))

    def reply(self, room, event_id, text):
        return self.say(room, text, relation={"m.in_reply_to": {"event_id": event_id}})

    def attach(self, room, name, data, caption=None, to=None):
        url = self._synapse.call("POST", "media/v3/upload", data, self.token)["content_uri"]
        return self.say(room, caption or name, to, msgtype="m.file", filename=name, url=url)

    def react(self, room, event_id, emoji):
        relation = {"rel_type": "m.annotation", "event_id": event_id, "key": emoji}
        return self.send(room, {"m.relates_to": relation}, "m.reaction")

    def edit(self, room, event_id, text, to=None):
        new = {"m.new_content": {"msgtype": "m.text", "body": text}}
        relation = {"rel_type": "m.replace", "event_id": event_id}
        return self.say(room, f"* {text}", to, relation, **new)

    def redact(self, room, event_id):
        self.call("PUT", "rooms", room, "redact", event_id, secrets.token_hex(8), body={})

    def events(self, room, sender, kind="m.room.message"):
        """What the sender has sent to the room, oldest first."""
        only = json.dumps({"senders": [sender.id], "types": [kind]})
        page = self.call("GET", "rooms", room, "messages", dir="b", limit=1000, filter=only)
        return page["chunk"][::-1]
