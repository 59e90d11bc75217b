"""The parts of the OpenAPI description that APIFlask cannot declare."""

from typing import Any

_RAW_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def complete_description(spec: Any) -> Any:
    """Add the body of an uploaded archive, and those of the responses in `other_statuses`."""
    upload = spec["paths"]["/api/v1/competitions/{slug}/task-archives"]["post"]
    upload["requestBody"] = {"required": True, "content": _RAW_FILE}
    for operations in spec["paths"].values():
        for operation in operations.values():
            _complete_responses(operation["responses"])
    return spec


def _complete_responses(responses: dict[str, Any]) -> None:
    first, *others = (response for status, response in responses.items() if status < "300")
    for response in others:
        response["content"] = first["content"]
    responses.get("304", {}).pop("content", None)
