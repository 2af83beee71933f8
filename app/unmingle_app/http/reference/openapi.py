"""What OpenAPI says beyond what FastAPI derives from the routes."""

from functools import cache
from typing import Any, TypeAlias

from fastapi import FastAPI

from unmingle.separation.request import OptionsRequest
from unmingle_app.http.auth import COOKIE, PUBLIC
from unmingle_app.http.reference.examples import EXAMPLES, JOB_ID

Schema: TypeAlias = dict[str, Any]

DESCRIPTION = """\
POST a recording to `/v1/separations`, wait until the job has `succeeded`, and download each of its
`sources`. Every refusal is problem+json, with a stable `code` and a `detail` that says what to do.
"""

TAGS = [
    {"name": name, "description": description}
    for name, description in {
        "Jobs": "Send a recording, and follow or end its separation.",
        "Results": "What a job that succeeded has made.",
        "Previews": "Waveforms, spectrograms and compressed audio, for showing a job on a page.",
        "Example": "A recording to try.",
        "Session": "A cookie in place of a key, for audio elements and links.",
        "Service": "What this service can do, and whether it is well.",
    }.items()
]


def install(app: FastAPI, *, keys: bool) -> None:
    """Complete the document when it is first asked for, which keeps the start quick."""
    derived = app.openapi

    @cache
    def completed() -> Schema:
        document = derived()
        _describe_settings(document)
        _add_examples(document)
        if keys:
            _describe_keys(document)
        return document

    app.openapi = completed  # type: ignore[method-assign]


def _describe_settings(document: Schema) -> None:
    """`Options` holds the methods' settings as further fields, which its own schema leaves out."""
    fields = document["components"]["schemas"]["Options"]["properties"]
    for name, field in OptionsRequest.model_json_schema()["properties"].items():
        fields.setdefault(name, field)


def _add_examples(document: Schema) -> None:
    """Give each object its example, and each field the value that it has there."""
    schemas = document["components"]["schemas"]

    def show(schema: Schema, value: Any) -> None:
        if isinstance(value, list) and "items" in schema:
            for item in value:
                show(schema["items"], item)
        elif "$ref" in schema and isinstance(value, dict):
            name = schema["$ref"].rpartition("/")[2]
            show_object(name, EXAMPLES.get(name, value))
        for choice in schema.get("anyOf", []):
            show(choice, value)

    def show_object(name: str, example: Schema) -> None:
        schemas[name].setdefault("examples", [example])
        for field, value in example.items():
            schemas[name]["properties"][field].setdefault("examples", [value])
            show(schemas[name]["properties"][field], value)

    for name, example in EXAMPLES.items():
        show_object(name, example)
    for operations in document["paths"].values():
        for operation in operations.values():
            for parameter in operation.get("parameters", []):
                if parameter["name"] == "id":
                    parameter["schema"]["examples"] = [JOB_ID]


def _describe_keys(document: Schema) -> None:
    """Say what AuthMiddleware asks for."""
    document["components"]["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer"},
        "session": {"type": "apiKey", "in": "cookie", "name": COOKIE},
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if (method.upper(), path) not in PUBLIC:
                operation["security"] = [{"key": []}, {"session": []}]
