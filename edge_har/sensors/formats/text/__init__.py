"""Reading rows of text: their cells, their names and what each column holds."""
