"""The distribution of decision times, and its summaries."""
