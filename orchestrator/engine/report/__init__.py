"""The facts on the page that `report` writes."""
