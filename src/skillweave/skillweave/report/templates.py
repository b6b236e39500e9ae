"""Pages from this folder's templates. Whatever is put into them stays text."""

from pathlib import Path

import jinja2

from skillweave_core.files import staged


def write_page(path: Path, template: str, **values: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    with staged(path) as draft:
        draft.write_text(templates.get_template(template).render(values), encoding="utf-8")
