"""Uploaded files to tables. The content tells the format; the file's name plays no part."""
