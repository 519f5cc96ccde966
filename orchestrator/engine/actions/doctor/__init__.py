"""`doctor`: whether a run could work here, and the clearing of what old runs have left."""
