"""A ticket export, as CSV or as a workbook, as a source of tickets."""
