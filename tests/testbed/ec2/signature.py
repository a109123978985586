"""Checks AWS Signature Version 4, which moto takes on trust."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.message import Message
from urllib.parse import parse_qsl, quote, urlsplit

from testbed.ec2.query import Ec2Error

HEADER = re.compile(
    r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\d{8})/([^/]+)/([^/]+)/aws4_request,\s*"
    r"SignedHeaders=([^,]+),\s*Signature=(\w+)"
)
MAX_SKEW = timedelta(minutes=15)


@dataclass(frozen=True)
class Signature:
    access_key: str
    date: str
    region: str
    service: str
    signed_headers: str
    digest: str

    @staticmethod
    def parse(headers: Message) -> "Signature":
        match = HEADER.fullmatch(headers.get("Authorization", ""))
        if not match:
            raise Ec2Error("AuthFailure", "The request has no version 4 signature", 401)
        return Signature(*match.groups())

    def verify(
        self,
        secrets: Mapping[str, str],
        method: str,
        target: str,
        headers: Message,
        body: bytes,
        now: float,
    ) -> None:
        stamp = headers.get("X-Amz-Date", "")
        request = self._canonical_request(method, target, headers, body)
        if (
            self.access_key not in secrets
            or "host" not in self.signed_headers.split(";")
            or not stamp.startswith(self.date)
            or self._sign(secrets[self.access_key], stamp, request) != self.digest
        ):
            raise Ec2Error(
                "AuthFailure", "AWS was not able to validate the provided access credentials", 401
            )
        if abs(datetime.fromtimestamp(now, UTC) - datetime.fromisoformat(stamp)) > MAX_SKEW:
            raise Ec2Error("RequestExpired", "Request has expired.")

    def _canonical_request(self, method: str, target: str, headers: Message, body: bytes) -> str:
        url = urlsplit(target)
        pairs = parse_qsl(url.query, keep_blank_values=True)
        query = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in pairs)
        header_lines = [
            f"{name}:{','.join(' '.join(value.split()) for value in headers.get_all(name, []))}\n"
            for name in self.signed_headers.split(";")
        ]
        return "\n".join(
            [
                method,
                quote(url.path or "/"),
                "&".join(f"{name}={value}" for name, value in query),
                "".join(header_lines),
                self.signed_headers,
                hashlib.sha256(body).hexdigest(),
            ]
        )

    def _sign(self, secret: str, stamp: str, request: str) -> str:
        scope = [self.date, self.region, self.service, "aws4_request"]
        digest = hashlib.sha256(request.encode()).hexdigest()
        key = f"AWS4{secret}".encode()
        for part in [*scope, f"AWS4-HMAC-SHA256\n{stamp}\n{'/'.join(scope)}\n{digest}"]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex()
