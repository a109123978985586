all:
  hosts:
    host:
      booleans: [yes, No, ON, off, true, y, n, tRue, "yes"]
      nulls: [~, null, NULL, None, ""]
      whole: [0, -0, +7, 1_000, 0644, 0999, 0o644, 0x1F, 0b11, "0644"]
      base_sixty:
        - 22:22
        - 80:80
        - 1:30.5
      floats: [1.10, 1., .5, -.5, 1e3, 1.0e+3, 1.0e3, 1.2.3]
      dates:
        - 2024-01-02
        - 2024-1-2 3:04:05
        - 2024-01-02T03:04:05.10Z
        - 2024-01-02 03:04:05.000 -5
      tagged: [!!str 1, !!int "010", !!float "1.5", !!bool "yes", !unsafe "{{ kept }}"]
      keys: { yes: 1, "no": 2, 010: 3 }
      block: |
        two
        lines
