"""Task processes: where work of unknown cost runs, so that it can be capped and stopped."""
