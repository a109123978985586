mortise: 1
resources:
  a:
	type: value
