# The version that Debian 12 has.
database::version: 15

lookup_options:
  database::password: { convert_to: Sensitive }
