"""Makes the calls of the console's page, with no browser."""

from typing import Any

import requests

from harness.server import password_of

KEY_HEADER = "X-Tarn-Console"


class Api:
    """One login."""

    def __init__(
        self, url: str, user: str = "admin", password: str = "", certificate: str = ""
    ) -> None:
        self.url = url
        self.http = requests.Session()
        self.http.trust_env, self.http.verify = False, certificate or True
        self.http.headers[KEY_HEADER] = "none"
        self.login = self.send("login", user=user, password=password or password_of(user))
        if self.login.ok:
            self.http.headers[KEY_HEADER] = self.login.json()["key"]

    def send(self, call: str, /, **body: Any) -> requests.Response:
        return self.http.post(f"{self.url}/api/{call}", json=body)

    def call(self, call: str, /, **body: object) -> Any:
        reply = self.send(call, **body)
        assert reply.ok, reply.text
        return reply.json()

    def rows(self, sql: str, **options: object) -> Any:
        """Of the last statement, or None if it has no result. All must end well."""
        reply = self.call("sql", sql=sql, **options)
        assert "error" not in reply, reply["error"]
        return reply["results"][-1].get("rows")
