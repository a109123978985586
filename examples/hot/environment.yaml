parameters:
  greeting: Hello from an environment file
