"""Planning with a scenario: drawings, edited assumptions, consequences, comparisons and goals."""
