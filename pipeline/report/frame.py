"""What every page shares: `base.html`, `parts.html`, the style sheet and the filters."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from pipeline.text import wording


def render_page(package: str, template: str, /, **context: Any) -> str:
    """Fill in a template from the package's `templates` folder. It extends `base.html`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("pipeline.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in ("count", "interval", "listing", "percent", "quantity"):
        environment.filters[name] = getattr(wording, name)
    environment.filters |= {"amount": amount, "change": change}
    return environment.get_template(template).render(**context)


def amount(value: float | None, unit: str = "", digits: int = 3) -> str:
    """A quantity with a true minus sign; a dash if there is none."""
    if value is None or value != value:
        return "–"
    return wording.quantity(value, unit, digits).replace("-", "−")


def change(value: float | None, unit: str = "") -> str:
    """The same with its sign, to two digits."""
    return "+" * ((value or 0) > 0) + amount(value, unit, 2)
