"""What to say when an optional dependency is missing."""

from importlib.util import find_spec


def require_extra(extra: str, *, module: str, package: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"{purpose} needs {package}. Run `pip install {package}`, or "
            f"`pip install '.[{extra}]'` in a checkout of classwise.",
            name=module,
        )
