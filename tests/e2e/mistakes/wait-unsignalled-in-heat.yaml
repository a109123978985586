blueprint.yaml: |
  heat_template_version: 2016-10-14
  resources:
    handle: { type: OS::Heat::WaitConditionHandle }
    booted:
      type: OS::Heat::WaitCondition
      properties: { handle: { get_resource: handle }, timeout: 60 }
  outputs: {}
mend: { "outputs: {}": "outputs: { signal: { value: { get_attr: [handle, curl_cli] } } }" }
