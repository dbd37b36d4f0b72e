"""Hold rows out, and measure a model on them: its score, its intervals and its drift bins."""
