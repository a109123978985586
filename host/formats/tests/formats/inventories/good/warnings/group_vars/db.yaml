read: yaml
