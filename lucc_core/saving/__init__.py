"""Models and runs that open again. Their formats are in docs/saving.md, and every version must stay readable."""
