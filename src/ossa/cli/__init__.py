"""Arguments in, one library call, progress and messages out."""
