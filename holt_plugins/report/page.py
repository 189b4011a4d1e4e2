"""The templates' environment, and the report that is made with it."""

import functools

import jinja2

from holt.durations import format_duration
from holt.service.base import Service
from holt.text import first_line, printable
from holt_plugins.report import charts, words
from holt_plugins.report.story import Story, log_text
from holt_plugins.views.family import dollars


def environment(*packages: str) -> jinja2.Environment:
    """The shared templates, and those of these packages. Every value is escaped."""
    loaders = [jinja2.PackageLoader(it) for it in (*packages, __package__ or "")]
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(
        author=words.author_of,
        dollars=dollars,
        duration=format_duration,
        first_line=first_line,
        name=words.name_of,
        plain=words.plain,
        state_tone=words.tone_of_state,
        tone=charts.tone_of,
    )
    return pages


def render(service: Service, workflow_id: str) -> str:
    template = environment().get_template("report.html")
    story = Story(service, workflow_id)
    return template.render(story=story, log_text=functools.partial(log_text, service))
