order: first
first: 1
