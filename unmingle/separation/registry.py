"""The methods by name. To add one, write a `MethodSpec` in a file under `methods`, and list it."""

from collections.abc import Mapping
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError

from unmingle.base.errors import InputError
from unmingle.schema.options import Options
from unmingle.separation.spec import MethodSpec, Sound

_SPECS = {
    "refined": "refiner.spec:RefinedSpec",
    "spatial": "spatial.spec:SpatialSpec",
    "ssdc": "papers.specs:SsdcSpec",
    "bayes": "papers.specs:BayesSpec",
    "map": "papers.specs:MapSpec",
    "mask": "papers.specs:MaskSpec",
}

METHODS: Mapping[str, type[MethodSpec]] = {
    name: resolve_name(f"unmingle.separation.methods.{spec}") for name, spec in _SPECS.items()
}

BEST = ("refined", "spatial")
"""`best` is the first of these that accepts the STFT."""


def resolve(options: Options, channels: int, sound: Sound | None = None) -> Options:
    """The options with `best` named and the defaults filled in. Safe to repeat. Raises InputError.

    A default may stay open until the sources are counted, or the `sound` is measured.
    """
    *preferred, last = BEST if options.method == "best" else [options.method]
    for method in preferred:
        named = options.model_copy(update={"method": method})
        spec = spec_of(named)  # Another method's setting is refused, and is no reason to go on.
        with suppress(InputError):
            return _resolved(named, spec, channels, sound)
    named = options.model_copy(update={"method": last})
    if options.background_db is not None and not spec_of(named).full_rank:
        raise InputError("invalid_option", f"background_db: {last} finds no background")
    return _resolved(named, spec_of(named), channels, sound)


def spec_of(options: Options) -> MethodSpec:
    """The named method's spec, with the options' settings. Raises InputError."""
    if options.method not in METHODS:
        raise InputError("invalid_option", f"method: This version has no method {options.method}")
    spec = METHODS[options.method]
    for name in sorted(options.settings.keys() - spec.model_fields.keys()):
        raise InputError(
            "invalid_option",
            f"{name}: {options.method} has no such setting, only {', '.join(spec.model_fields)}",
        )
    try:
        return spec(**options.settings)
    except ValidationError as error:
        problems = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        raise InputError("invalid_option", "; ".join(problems)) from None


def default_settings(method: str) -> dict[str, Any]:
    """A default of None depends on the problem."""
    return METHODS[method]().model_dump()


def _resolved(options: Options, spec: MethodSpec, channels: int, sound: Sound | None) -> Options:
    settings = spec.resolved(options, channels, sound)
    return Options(**options.model_dump(include=set(Options.model_fields)), **settings)
