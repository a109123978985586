parameter_defaults:
  size: 3
  unused: 1
resource_registry:
  Shop::Tier: parts/tier.yaml
  Old::*: OS::Heat::*
  resources:
    switched_*:
      OS::Nova::Server: OS::Heat::None
