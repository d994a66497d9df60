"""Reading SQL warehouses, Jira and ticket files."""
