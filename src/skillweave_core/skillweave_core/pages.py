"""HTML pages from templates. Whatever is put into them stays text."""

from pathlib import Path

import jinja2

from skillweave_core.files import staged


def write_page(path: Path, template: Path, **values: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(template.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    with staged(path) as draft:
        draft.write_text(templates.get_template(template.name).render(values), encoding="utf-8")
