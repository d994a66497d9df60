"""Block Kit's schema and limits. The SDK checks no block that is given as a dict."""

import math
import re


class InvalidBlocks(Exception):
    pass


def check_blocks(blocks, most, surface="message"):
    _list(blocks, "blocks", most)
    for index, block in enumerate(blocks):
        try:
            _block(block)
            _need(surface in _SURFACES.get(block["type"], [surface]), f"not allowed in a {surface}")
        except InvalidBlocks as error:
            raise InvalidBlocks(f"blocks[{index}]: {error}") from None
    _unique([block["block_id"] for block in blocks if "block_id" in block], "block_id")


def _block(block):
    _need(isinstance(block, dict), "not an object")
    kind = str(block.get("type"))
    _need(kind in _BLOCKS, f"unknown block type {kind!r}")
    check, keys = _BLOCKS[kind]
    _object(block, kind, {"type", "block_id", *keys})
    if "block_id" in block:
        _string(block["block_id"], "block_id", 255)
    check(block)


def _section(block):
    _need("text" in block or "fields" in block, "a section needs text or fields")
    if "text" in block:
        _text(block["text"], "section text", 3000)
    if "fields" in block:
        for field in _list(block["fields"], "fields", 10):
            _text(field, "field", 2000)
    if "accessory" in block:
        _control(block["accessory"])


def _header(block):
    _text(block.get("text"), "header", 150, plain=True)


def _context(block):
    for element in _list(block.get("elements"), "context elements", 10):
        _text(element, "context text", 3000)


def _actions(block):
    elements = _list(block.get("elements"), "actions elements", 25)
    for element in elements:
        _control(element)
    _unique([button["action_id"] for button in elements if "action_id" in button], "action_id")


def _control(control):
    _need(isinstance(control, dict), "an element is not an object")
    kind = str(control.get("type"))
    _need(kind in _CONTROLS, f"unknown element type {kind!r}")
    _CONTROLS[kind](control)
    if "action_id" in control:
        _string(control["action_id"], "action_id", 255)
    if "confirm" in control:
        parts = {"title": 100, "text": 300, "confirm": 30, "deny": 30}
        dialog = _object(control["confirm"], "confirm", {"style", *parts})
        for key, most in parts.items():
            _text(dialog.get(key), f"confirm {key}", most, plain=key != "text")


def _select(menu):
    _object(menu, "static_select", {*_CONTROL_KEYS, "options", "placeholder", "initial_option"})
    options = _options(menu, 100)
    if "placeholder" in menu:
        _text(menu["placeholder"], "placeholder", 150, plain=True)
    _need(menu.get("initial_option", options[0]) in options, "initial_option is not an option")


def _overflow(menu):
    _object(menu, "overflow", {*_CONTROL_KEYS, "options"})
    _options(menu, 5, "url")


def _options(menu, most, *more_keys):
    options = _list(menu.get("options"), "options", most)
    for option in options:
        _object(option, "option", {"text", "value", "description", *more_keys})
        _text(option.get("text"), "option label", 75, plain=True)
        _string(option.get("value"), "option value", 150)
        if "description" in option:
            _text(option["description"], "option description", 75, plain=True)
    _unique([option["value"] for option in options], "option value")
    return options


def _button(button):
    limits = {"value": 2000, "url": 3000, "accessibility_label": 75}
    _object(button, "button", {*_CONTROL_KEYS, "text", "style", *limits})
    _text(button.get("text"), "button label", 75, plain=True)
    _need(button.get("style", "primary") in ("primary", "danger"), "unknown button style")
    for key, most in limits.items():
        if key in button:
            _string(button[key], f"button {key}", most)


def _visualization(block):
    _string(block.get("title"), "chart title", 50)
    chart = _object(block.get("chart"), "chart", {"type", "series", "axis_config"})
    _need(chart.get("type") in ("bar", "line", "area"), f"unknown chart {chart.get('type')!r}")
    axes = _object(chart.get("axis_config"), "axis_config", {"categories", "x_label", "y_label"})
    categories = _list(axes.get("categories"), "categories", 20)
    for category in categories:
        _string(category, "category", 20)
    _unique(categories, "category")
    for series in _list(chart.get("series"), "series", 12):
        _object(series, "series", {"name", "data"})
        _string(series.get("name"), "series name", 20)
        labels = [_point(point) for point in _list(series.get("data"), "points", 20)]
        _need(sorted(labels) == sorted(categories), "the points do not match the categories")
    _unique([series["name"] for series in chart["series"]], "series name")


def _point(point):
    value = _object(point, "point", {"label", "value"}).get("value")
    _need(type(value) in (int, float) and math.isfinite(value), f"{value!r} is not a number")
    return _string(point.get("label"), "point label", 20)


def _table(block):
    _string(block.get("caption"), "caption", 300)
    _need(block.get("page_size", 5) in range(1, 101), "page_size is not 1 to 100")
    header, *rows = _list(block.get("rows"), "rows", 201)
    _need(rows, "a table needs a row below its header")
    _need(all(len(row) == len(_list(header, "columns", 20)) for row in rows), "uneven rows")
    size = sum(_cell(cell) for row in block["rows"] for cell in row)
    _need(size <= 20_000, f"the table has {size} characters, over 20000")


def _cell(cell):
    """Check a table's cell, and return its length."""
    if cell.get("type") == "rich_text":
        (section,) = _object(cell, "rich_text", {"type", "elements"})["elements"]
        _need(section["type"] == "rich_text_section", "rich_text needs a section")
        links = [_object(each, "link", {"type", "url", "text"}) for each in section["elements"]]
        return sum(len(_string(e[key], key, 3000)) for e in links for key in ("url", "text"))
    _need(cell.get("type") in ("raw_text", "raw_number"), f"unknown cell {cell.get('type')!r}")
    is_number = cell["type"] == "raw_number"
    _object(cell, "cell", {"type", "text", *["value"] * is_number})
    _need(not is_number or type(cell.get("value")) in (int, float), "raw_number needs a value")
    return len(_string(cell.get("text"), "cell text", 20_000))


def _input(block):
    _text(block.get("label"), "input label", 2000, plain=True)
    element = block.get("element") or {}
    _need(element.get("type") in _INPUTS, f"unknown input {element.get('type')!r}")
    _object(element, element["type"], {"type", "action_id", *_INPUTS[element["type"]]})
    if element["type"] == "multi_static_select":
        _options(element, 100)
    date = element.get("initial_date", "2000-01-01")
    _need(re.fullmatch(r"\d{4}-\d\d-\d\d", date), "initial_date is no date")


def _text(text, what, most, plain=False):
    _need(isinstance(text, dict), f"{what} is not a text object")
    kinds = ("plain_text",) if plain else ("plain_text", "mrkdwn")
    _need(text.get("type") in kinds, f"{what} must be {' or '.join(kinds)}")
    _object(text, what, {"type", "text", "verbatim" if text["type"] == "mrkdwn" else "emoji"})
    _string(text.get("text"), what, most)


def _object(value, what, keys):
    _need(isinstance(value, dict), f"{what} is not an object")
    _need(value.keys() <= keys, f"{what} does not take {sorted(value.keys() - keys)}")
    return value


def _string(value, what, most):
    _need(isinstance(value, str), f"{what} is not a string")
    _need(1 <= len(value) <= most, f"{what} has {len(value)} characters, not 1 to {most}")
    return value


def _list(value, what, most):
    _need(isinstance(value, list), f"{what} is not a list")
    _need(1 <= len(value) <= most, f"{len(value)} {what}, not 1 to {most}")
    return value


def _unique(values, what):
    _need(len(set(values)) == len(values), f"duplicate {what}")


def _need(condition, problem):
    if not condition:
        raise InvalidBlocks(problem)


_CONTROL_KEYS = {"type", "action_id", "confirm"}
_CONTROLS = {"button": _button, "static_select": _select, "overflow": _overflow}
_BLOCKS = {
    "section": (_section, {"text", "fields", "accessory", "expand"}),
    "header": (_header, {"text"}),
    "context": (_context, {"elements"}),
    "divider": (lambda block: None, set()),
    "actions": (_actions, {"elements"}),
    "data_visualization": (_visualization, {"title", "chart"}),
    "data_table": (_table, {"caption", "rows", "page_size"}),
    "input": (_input, {"label", "element", "optional"}),
}
_INPUTS = {
    "datepicker": {"initial_date"},
    "users_select": {"initial_user"},
    "plain_text_input": {"max_length"},
    "multi_static_select": {"options"},
}
_SURFACES = {
    "data_table": ("message", "home"),
    "data_visualization": ("message", "home"),
    "input": ("modal",),
}
