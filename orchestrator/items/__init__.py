"""Items: finding, reading, starting and writing them."""
