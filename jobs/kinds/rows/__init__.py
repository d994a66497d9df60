"""What events and conditions share: the rows of any query, and templates over their columns."""
