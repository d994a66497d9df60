"""Reading SQL warehouses, Jira and CSV files."""
