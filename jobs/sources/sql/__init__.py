"""SQL warehouses as sources of tickets and rows."""
