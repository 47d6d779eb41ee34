"""Which cells change: from class totals to flows, and from flows to a map."""
