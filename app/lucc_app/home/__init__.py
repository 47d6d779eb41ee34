"""What a visitor takes home: a link, files and a report."""
