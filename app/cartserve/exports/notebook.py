"""The tree as a notebook shows it."""

from base64 import b64encode
from html import escape

from cartserve.errors import BadInput
from cartserve.exports.svg import as_svg
from cartserve.model.tree_view import TreeView


def as_notebook_html(view: TreeView, title: str) -> str:
    """As an image, so that its styles stay its own, in a frame that scrolls."""
    try:
        source = b64encode(as_svg(view).encode()).decode()
        picture = (
            f'<img alt="The tree" style="max-width:none" src="data:image/svg+xml;base64,{source}">'
        )
    except BadInput as error:
        picture = f"<p>{escape(error.detail)}</p>"
    heading = f"<p><code>{escape(title)}</code></p>"
    return f'{heading}<div style="max-height:40em;overflow:auto">{picture}</div>'
