parameter_merge_strategies: {default: deep_merge}
resource_registry:
  A::One: A::Two
  A::Two: A::One
  A::Absent: absent.yaml
  A::Outside: ../outside.yaml
  resources:
    round: {hooks: pre-create}
