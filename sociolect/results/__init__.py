"""The scores, warnings, tables, charts and page that every job's results are made of."""
