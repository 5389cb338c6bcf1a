"""HTML and SVG as a tree, whose writer escapes every text and attribute."""

from xml.etree.ElementTree import Element

from longplay.schemas.text import one_line

Child = Element | str | None


def tag(name: str, *children: Child, **attributes: str | float) -> Element:
    """An element. `tag("p.note", ...)` has the class `note`. In an attribute's name, `_` stands for `-`."""
    name, *classes = name.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        element.set(key.replace("_", "-"), value if isinstance(value, str) else f"{round(value, 1):g}")
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + one_line(child, 2000)
        elif child:
            element.text = (element.text or "") + one_line(child, 2000)
    return element
