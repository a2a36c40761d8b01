"""Why a request got no answer, in the terms of HTTP and of gRPC."""


class Refusal(Exception):
    http_status = 500
    grpc_status = "INTERNAL"


class BadRequest(Refusal):
    http_status = 400
    grpc_status = "INVALID_ARGUMENT"


class NotFound(Refusal):
    http_status = 404
    grpc_status = "NOT_FOUND"


class TooLarge(Refusal):
    http_status = 413
    grpc_status = "RESOURCE_EXHAUSTED"


class Unavailable(Refusal):
    """Worth asking again soon."""

    http_status = 503
    grpc_status = "UNAVAILABLE"


def refusal_for(status: int | str, message: str) -> Refusal:
    """From an HTTP status or the name of a gRPC one."""
    kinds = {key: k for k in Refusal.__subclasses__() for key in (k.http_status, k.grpc_status)}
    return (kinds | {429: Unavailable}).get(status, Refusal)(message)


def quoted(value: object) -> str:
    """Text from the other end, fit for a message."""
    text = repr(value[:80] if isinstance(value, str | list) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."
