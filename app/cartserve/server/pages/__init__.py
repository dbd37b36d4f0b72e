"""The HTML pages. Whatever they change, they change through the JSON routes."""
