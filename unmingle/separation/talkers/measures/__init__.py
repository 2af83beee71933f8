"""The measures that make up the judge's evidence."""
