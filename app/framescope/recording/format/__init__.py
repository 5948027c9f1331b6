"""A recording's files, as docs/format.md describes them."""
