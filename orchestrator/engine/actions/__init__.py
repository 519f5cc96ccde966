"""What a surface can ask the engine to do."""
