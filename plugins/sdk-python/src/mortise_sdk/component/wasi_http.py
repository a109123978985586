"""One whole request and response over `wasi:http`."""

import re
from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as wasi

from ..failure import Failure, Kind
from ..http import Request, Response

# The most that one blocking write may carry.
_CHUNK = 4096

_FINAL: dict[type, tuple[Kind, str]] = {
    wasi.ErrorCode_HttpRequestDenied: ("denied", "the plugin's grant does not allow it"),
    wasi.ErrorCode_DestinationIpProhibited: ("denied", "the plugin's grant does not allow it"),
    wasi.ErrorCode_HttpRequestUriInvalid: ("invalid", "the URL is refused"),
    wasi.ErrorCode_HttpRequestUriTooLong: ("invalid", "the URL is refused"),
    wasi.ErrorCode_HttpRequestBodySize: ("invalid", "the request is too large"),
    wasi.ErrorCode_HttpResponseBodySize: ("fatal", "the answer is too large"),
    wasi.ErrorCode_TlsCertificateError: ("fatal", "its certificate is not trusted"),
}


def send(request: Request) -> Response:
    outgoing, host = _head(request)
    body = outgoing.body()
    try:
        future = outgoing_handler.handle(outgoing, None)
    except Err as error:
        raise _failure(host, error.value) from None
    with future:
        finished = _write(body, request.body)
        with future.subscribe() as pollable:
            pollable.block()
        answer = future.get()
    assert isinstance(answer, Ok), "the response is ready, and taken once"
    if isinstance(answer.value, Err):
        raise _failure(host, answer.value.value)
    with answer.value.value as incoming:
        response = _collect(incoming, host)
    if not finished and response.status < 300:
        raise Failure("transient", f"`{host}` answered before it had the request")
    return response


def _head(request: Request) -> tuple[wasi.OutgoingRequest, str]:
    url = urlsplit(request.url)
    if url.scheme not in ("http", "https"):
        raise Failure("invalid", "the request's address is not an HTTP or HTTPS URL")
    length = {"content-length": str(len(request.body))} if request.body else {}
    headers = wasi.Fields()
    for name, value in {**length, **request.headers}.items():
        try:
            headers.append(name, value.encode())
        except Err:
            raise Failure("invalid", f"the header `{name}` is refused") from None
    outgoing = wasi.OutgoingRequest(headers)
    try:
        outgoing.set_method(wasi.Method_Other(request.method))
        outgoing.set_scheme(wasi.Scheme_Https() if url.scheme == "https" else wasi.Scheme_Http())
        outgoing.set_authority(url.netloc)
        outgoing.set_path_with_query((url.path or "/") + (f"?{url.query}" if url.query else ""))
    except Err:
        raise Failure("invalid", "the request's method or URL is malformed") from None
    return outgoing, url.netloc.rpartition("@")[2]


def _write(body: wasi.OutgoingBody, content: bytes) -> bool:
    """A write fails when the request already has, and the response then gives the reason."""
    try:
        with body.write() as stream:
            for start in range(0, len(content), _CHUNK):
                stream.blocking_write_and_flush(content[start : start + _CHUNK])
        wasi.OutgoingBody.finish(body, None)
    except Err:
        return False
    return True


def _collect(incoming: wasi.IncomingResponse, host: str) -> Response:
    headers: dict[str, str] = {}
    with incoming.headers() as fields:
        for name, value in fields.entries():
            text = value.decode(errors="replace")
            headers[name] = f"{headers[name]}, {text}" if name in headers else text
    content = bytearray()
    with incoming.consume() as body, body.stream() as stream:
        try:
            while True:
                content += stream.blocking_read(1 << 20)
        except Err as end:
            if not isinstance(end.value, streams.StreamError_Closed):
                raise Failure("transient", f"the answer from `{host}` was cut short") from None
    return Response(incoming.status(), bytes(content), headers)


def _failure(host: str, code: wasi.ErrorCode) -> Failure:
    words = re.sub("(?<=.)([A-Z])", r" \1", type(code).__name__.partition("_")[2]).lower()
    if isinstance(code, wasi.ErrorCode_InternalError) and code.value:
        words = code.value
    kind, cause = _FINAL.get(type(code), ("transient", words))
    return Failure(kind, f"the request to `{host}` failed: {cause}")
