"""The public verbs and their results: tables in, tables out."""
