"""Web pages and files, read into blocks of text."""
