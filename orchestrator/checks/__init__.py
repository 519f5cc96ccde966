"""What an item's checks prove: of a task, of the whole change, and of the tests themselves."""
