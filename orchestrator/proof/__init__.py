"""What results and changes show, as values: cases, excuses, debts, and which files are tests."""
