"""A collection of objects in a JSON API."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, urlencode, urljoin

from mortise_sdk import Failure, Json, http

GONE = (404, 410)
NEXT_PAGE = re.compile(r'<([^>]*)>[^,]*;\s*rel="?next\b')


@dataclass(frozen=True)
class Collection:
    url: str
    headers: Mapping[str, str]
    id_field: str
    list_field: str | None

    def address(self, name: str) -> str:
        return f"{self.url}/{quote(name, safe='')}"

    def get(self, name: str) -> dict[str, Json] | None:
        answer = self._send("GET", self.address(name))
        if answer.status in GONE:
            return None
        found = answer.success().json()
        if not isinstance(found, dict):
            raise Failure("invalid", f"{self.address(name)} is not a JSON object", at="/url")
        return found

    def find(self, field: str, value: str) -> str | None:
        """The ID of the object with this value. The API may ignore the filter, and may page."""
        page: str | None = f"{self.url}?{urlencode({field: value})}"
        while page:
            answer = self._send("GET", page)
            if answer.status in GONE:
                return None
            for item in self._items(answer.success().json()):
                if isinstance(item, dict) and item.get(field) == value:
                    return self._id_of(item)
            link = NEXT_PAGE.search(answer.headers.get("link", ""))
            page = urljoin(page, link[1]) if link else None
        return None

    def add(self, body: Json, key: str) -> str | None:
        """The new object's ID, if the answer has it."""
        answer = self._send("POST", self.url, body, {"idempotency-key": key}).success()
        made = answer.json() if answer.body.lstrip().startswith(b"{") else {}
        return None if made.get(self.id_field) is None else self._id_of(made)

    def write(self, method: str, name: str, body: Json) -> None:
        self._send(method, self.address(name), body).success()

    def remove(self, name: str) -> None:
        answer = self._send("DELETE", self.address(name))
        if answer.status not in GONE:
            answer.success()

    def _id_of(self, item: dict[str, Json]) -> str:
        if item.get(self.id_field) is None:
            hint = f"set `id_field` to one of: {', '.join(item)}"
            raise Failure("invalid", f"the API's objects have no `{self.id_field}`", hint=hint)
        return str(item[self.id_field])

    def _items(self, answer: Json) -> list[Json]:
        items = answer.get(self.list_field) if isinstance(answer, dict) else answer
        if not isinstance(items, list):
            hint = "set `list_field` to the field of its answer that holds the list"
            raise Failure("invalid", f"{self.url} gave no list", hint=hint, at="/url")
        return items

    def _send(
        self, method: str, url: str, body: Json = None, more: Mapping[str, str] | None = None
    ) -> http.Response:
        headers = {"accept": "application/json", **self.headers, **(more or {})}
        return http.send(method, url, headers=headers, json=body)
