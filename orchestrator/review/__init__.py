"""Reviews: the file, its findings, who must give a verdict, and the rounds."""
