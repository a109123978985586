"""Each service's own shape for an error."""

from http import HTTPStatus

from testbed.openstack.wire import Reply

FAULTS = {
    400: "badRequest",
    401: "unauthorized",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
    429: "overLimit",
    503: "serviceUnavailable",
}


def error_reply(service: str, status: int, message: str, kind: str = "") -> Reply:
    """Only Neutron tells the `kind` of an error."""
    title = HTTPStatus(status).phrase
    # One middleware answers 401 for every service.
    if service == "identity" or status == 401:
        return Reply.of(status, {"error": {"code": status, "title": title, "message": message}})
    if service == "network":
        kind = kind or f"HTTP{title.replace(' ', '')}"
        return Reply.of(status, {"NeutronError": {"type": kind, "message": message, "detail": ""}})
    if service == "image":
        text = f"{message}<br /><br />\n\n\n"
        return Reply.of(status, {"message": text, "code": f"{status} {title}", "title": title})
    fault = FAULTS.get(status, "computeFault")
    return Reply.of(status, {fault: {"code": status, "message": message}})
