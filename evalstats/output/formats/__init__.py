"""A `Document` as text, Markdown, LaTeX or HTML; a result as JSON or CSV."""
