"""Glewlwyd, a real OpenID Connect provider, on loopback."""

import json
import sqlite3
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
from joserfc.jwk import RSAKey

from tests.support.servers import Server, find_program

CLIENT_ID = "pgdl"
SCOPES = ["openid", "email", "profile"]

_SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
_MODULES = {"user": "user", "client": "client", "user_auth_scheme": "scheme", "plugin": "plugin"}
_FIRST_PASSWORD = "password"


class Provider(Server):
    """Its one client, whose secret is `password`, is sent back to `callback`."""

    def __init__(self, folder, callback):
        self._program = find_program("glewlwyd", "apt install glewlwyd")
        super().__init__(folder)
        self._callback, self._site = callback, f"http://127.0.0.1:{self.port}"
        self.issuer = f"{self._site}/api/oidc"
        with closing(sqlite3.connect(self.folder / "db")) as database, database:
            database.executescript(_SCHEMA.read_text())
            fields = {"verified": {"multiple": False, "read": True, "write": True}}
            users = {
                "use-glewlwyd-connection": True,
                "pbkdf2-iterations": 1000,
                "data-format": fields,
            }
            database.execute(
                "UPDATE g_user_module_instance SET gumi_parameters = ?", [json.dumps(users)]
            )
        paths = "".join(
            f'{key}_module_path="/usr/lib/glewlwyd/{name}"\n' for key, name in _MODULES.items()
        )
        (self.folder / "conf").write_text(f"""
            port={self.port}
            bind_address="127.0.0.1"
            external_url="{self._site}"
            login_url="login.html"
            api_prefix="api"
            log_mode="console"
            log_level="DEBUG"
            cookie_secure=0
            admin_scope="g_admin"
            profile_scope="g_profile"
            hash_algorithm="SHA512"
            database={{ type="sqlite3"; path="{self.folder / "db"}"; }}
            {paths}
        """)

    def start(self):
        super().start()
        key = RSAKey.generate_key()
        verified = {"name": "email_verified", "user-property": "verified", "mandatory": True}
        verified |= {
            "type": "boolean",
            "boolean-value-true": "True",
            "boolean-value-false": "False",
        }
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": key.as_pem(private=True).decode(),
            "cert": key.as_pem(private=False).decode(),
            "jwks-show": True,
            "auth-type-code-enabled": True,
            "auth-type-refresh-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "subject-type": "public",
            "name-claim": "mandatory",
            "email-claim": "mandatory",
            "claims": [verified],
        }
        client = {"client_id": CLIENT_ID, "confidential": True, "password": self.password}
        client |= {"redirect_uri": [self._callback], "authorization_type": ["code"], "scope": []}
        client |= {"token_endpoint_auth_method": ["client_secret_basic"]}
        with self._signed_in("admin") as admin:
            for scope in SCOPES[1:]:
                admin.post("/scope/", json={"name": scope, "password_required": False})
            admin.post(
                "/mod/plugin/", json={"module": "oidc", "name": "oidc", "parameters": parameters}
            )
            admin.post("/client/", json=client)

    def authorize(self, url, username, email, is_verified):
        """Signs in as this person at the `url`, and gives the address to which that leads back."""
        user = {"username": username, "name": "From Provider", "password": _FIRST_PASSWORD}
        user |= {"email": email, "verified": str(is_verified), "scope": [*SCOPES, "g_profile"]}
        with self._signed_in("admin") as admin:
            try:
                admin.put(f"/user/{username}", json=user)
            except httpx.HTTPStatusError:
                admin.post("/user/", json=user)
        with self._signed_in(username) as person:
            person.put(f"/auth/grant/{CLIENT_ID}", json={"scope": " ".join(SCOPES)})
            return person.get(f"{url}&g_continue").headers["location"]

    @contextmanager
    def _signed_in(self, username):
        hooks = {"response": [lambda answer: answer.is_redirect or answer.raise_for_status()]}
        with httpx.Client(base_url=f"{self._site}/api", event_hooks=hooks) as client:
            client.post("/auth/", json={"username": username, "password": _FIRST_PASSWORD})
            yield client

    def _command(self):
        return [self._program, f"--config-file={self.folder / 'conf'}"]

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self._site}/config").is_success
        return False
