"""The offline pages: the report, the dashboard and their templates."""
