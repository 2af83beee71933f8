"""The body of a request to run a job again: the options that change."""

from collections.abc import Mapping
from typing import Any

from unmingle.schema.options import Options
from unmingle.separation.request import OptionsRequest, parse_options


def changes_body() -> dict[str, Any]:
    schema = OptionsRequest.model_json_schema() | {
        "title": "Changes",
        "description": "The options that differ from the job's request.",
        "examples": [{"sources": 4}],
    }
    return {"required": True, "content": {"application/json": {"schema": schema}}}


def changed(requested: Mapping[str, Any], changes: Mapping[str, Any]) -> Options:
    """Null restores a default. A new count drops the old bounds, and a new method its settings."""
    outdated = {"min_sources", "max_sources"} if "sources" in changes else set()
    if "method" in changes:
        outdated |= requested.keys() - Options.model_fields.keys()
    kept = {name: value for name, value in requested.items() if name not in outdated}
    return parse_options({**kept, **changes})
