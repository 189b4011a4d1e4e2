"""GitHub's OpenAPI models, as githubkit generates them: the stand-in's check on both sides."""

import datetime
import functools
import json
import types
import typing

import pydantic
from githubkit_schemas.v2026_03_10 import models

MOMENT = "2026-01-02T03:04:05Z"


def reply(name, fields):
    """`fields`, with filler for the rest of what the model requires. Raises if it is not valid."""
    model = getattr(models, name)
    filled = _fill(model, fields)
    model.model_validate_json(json.dumps(filled), strict=True)
    return filled


def complaints(name, body):
    """What is wrong with a request's body, as GitHub's `errors`."""
    model = getattr(models, name)
    found = [{"field": key, "code": "invalid"} for key in body if key not in model.model_fields]
    try:
        model.model_validate(body, strict=True)
    except pydantic.ValidationError as error:
        found += [{"field": str(it["loc"][0]), "code": "invalid"} for it in error.errors()]
    if len(body.get("body") or "") > 65536:
        found.append(
            {
                "code": "custom",
                "field": "body",
                "message": "body is too long (maximum is 65536 characters)",
            }
        )
    if len(body.get("title") or "") > 256:
        found.append(
            {
                "code": "custom",
                "field": "title",
                "message": "title is too long (maximum is 256 characters)",
            }
        )
    return found


def _fill(model, given):
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    filled = {
        name: _filler(field.annotation) for name, field in fields.items() if field.is_required()
    }
    for name, value in given.items():
        inner = _model_in(fields[name].annotation)  # a KeyError: GitHub sends no such field
        if inner and isinstance(value, list):
            filled[name] = [_fill(inner, it) for it in value]
        else:
            filled[name] = _fill(inner, value) if inner and value is not None else value
    return filled


def _model_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)


@functools.cache
def _filler(annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return None if type(None) in arguments else _filler(arguments[0])
    if origin is typing.Literal:
        return arguments[0]
    if origin is list:
        return []
    if issubclass(annotation, pydantic.BaseModel):
        return _fill(annotation, {})
    return {str: "x", int: 1, bool: False, datetime.datetime: MOMENT}[annotation]
