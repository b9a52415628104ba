"""A result as users see it, without what differs between machines or releases."""

import json
import re
from pathlib import Path

import polars as pl

import classwise as cw


def body(page):
    """The page's words, headings, lists and tables, without attributes, pictures and code."""
    page = page[page.index("<body") :]
    page = re.sub(r"<(style|script|svg)\b.*?</\1>", r"[\1]", page, flags=re.DOTALL)
    page = re.sub(r"\s+", " ", re.sub(r"</t[dh]>", " | ", page))
    page = re.sub(r"<(h\d|p|li|tr|table|summary|figcaption|caption|dt)\b[^>]*>", r"\n\1: ", page)
    return re.sub(r" +", " ", re.sub(r"<[^>]*>", " ", page))


def steady(value):
    """JSON data with sorted keys, rounded floats, and no format or version."""
    if isinstance(value, dict):
        return {key: steady(value[key]) for key in sorted(value.keys() - {"format", "version"})}
    if isinstance(value, list):
        return [steady(each) for each in value]
    if isinstance(value, float):
        # Rounding twice keeps the last bits from deciding a tie, and adding zero drops its sign.
        return round(round(value, 11), 8) + 0.0
    return value


def shown(result, page=True):
    """The result's text in each format. A page is written in the working folder."""
    if isinstance(result, cw.InputError):
        return {"refusal": str(result)}
    if isinstance(result, pl.DataFrame):
        return {"json": json.dumps(steady(result.to_dicts()), indent=1)}
    texts = {"json": json.dumps(steady(result.to_dict()), indent=1), "text": result.to_text()}
    if page:
        result.save("shown.html")
        texts["html"] = body(Path("shown.html").read_text(encoding="utf-8"))
    return {key: text.replace(cw.__version__, "VERSION") for key, text in texts.items()}
