"""HOT templates that need no machine of a cloud's."""

import pytest

GROUPS = """
heat_template_version: rocky
parameters:
  size: {type: number, default: 2}
  names: {type: comma_delimited_list}
resources:
  members:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: Shop::Member
        properties: {index: "%index%", names: {get_param: names}}
  values:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      index_var: NUMBER
      resource_def: {type: "OS::Heat::Value", properties: {value: item-NUMBER}}
outputs:
  labels: {value: {get_attr: [members, label]}}
  by_number: {value: {get_attr: [members, attributes, label]}}
  ids: {value: {get_attr: [members, refs]}}
  last: {value: {get_attr: [values, resource.1.value]}}
"""

MEMBER = """
heat_template_version: rocky
parameters:
  index: {type: number}
  names: {type: comma_delimited_list}
  domain: {type: string, default: invalid}
resources:
  label:
    type: OS::Heat::Value
    properties:
      value: {list_join: [., [{get_param: [names, {get_param: index}]}, {get_param: domain}]]}
outputs:
  label: {value: {get_attr: [label, value]}}
  OS::stack_id: {value: {get_param: index}}
"""

ENVIRONMENT = """
parameters: {names: "a,b,c"}
parameter_defaults: {domain: example}
resource_registry: {"Shop::Member": ../stack/member.yaml}
"""

DEPLOYMENT = r"""
heat_template_version: rocky
parameters:
  word: {type: string, default: one}
  log: {type: string}
  actions: {type: comma_delimited_list, default: "CREATE,UPDATE,DELETE"}
resources:
  server:
    type: OS::Nova::Server
    properties: {image: debian-12, flavor: small}
  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: word}, {name: log}, {name: config, default: {a: [1]}}]
      outputs: [{name: result}, {name: unwritten}, {name: trouble, error_output: true}]
      config: |
        #!/bin/bash
        echo "$deploy_action $word" >> "$log"
        printf '100%%0A\r\n%s\n\n' "$config" > "$heat_outputs_path.result"
        echo "$deploy_resource_name on $deploy_server_id"
        echo -n warning >&2
        [[ $word != trouble ]] || echo no disk > "$heat_outputs_path.trouble"
        [[ $word != fail ]]
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: config}
      server: {get_resource: server}
      actions: {get_param: actions}
      input_values: {word: {get_param: word}, log: {get_param: log}}
outputs:
  all: {value: {get_attr: [deployment]}}
  result: {value: {get_attr: [deployment, result]}}
  unwritten: {value: {get_attr: [deployment, unwritten]}}
"""

SERVERS = """
heat_template_version: rocky
resources:
  peers:
    type: OS::Neutron::SecurityGroup
    properties: {rules: [{remote_mode: remote_group_id}]}
  hidden:
    type: OS::Nova::Server
    properties:
      image: debian-12
      flavor: m1.small
      networks: [{network: private}]
      security_groups: [default, {get_resource: peers}]
  shown:
    type: OS::Nova::Server
    properties:
      image: debian-12
      flavor: m1.small
      networks: [{network: private, floating_ip: {get_resource: address}}]
      user_data: {get_attr: [address, floating_ip_address]}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
outputs:
  addresses: {value: {get_attr: [shown, networks, private]}}
"""


def test_groups_of_nested_templates_follow_an_environment_that_the_deployment_keeps(shop, mortise):
    shop.file = mortise.write("stack/stack.yaml", GROUPS)
    mortise.write("stack/member.yaml", MEMBER)
    environment = mortise.write("environments/test.yaml", ENVIRONMENT)
    shop.up("--inputs", environment)
    assert shop.ask("outputs") == {
        "labels": ["a.example", "b.example"],
        "by_number": {"0": "a.example", "1": "b.example"},
        "ids": [0, 1],
        "last": "item-1",
    }
    grown = shop.up("--inputs", environment, "-i", "size=3")
    assert grown.planned == {"members[2].label": "create"}

    environment.unlink()
    shop.run("rollback")
    assert shop.ask("outputs")["labels"] == ["a.example", "b.example"]
    shop.down()


@pytest.fixture
def log(shop, mortise):
    shop.file = mortise.write("stack.yaml", DEPLOYMENT)
    return mortise.write("log", "")


def test_a_deployment_runs_for_each_action_and_gives_its_outputs_exactly(shop, log):
    shop.up("-i", f"log={log}")
    assert shop.ask("outputs") == {
        "all": {
            "deploy_stdout": f"deployment on {shop.made()['server']['id']}\n",
            "deploy_stderr": "warning",
            "deploy_status_code": 0,
        },
        "result": '100%0A\r\n{"a": [1]}\n\n',
        "unwritten": None,
    }
    shop.up("-i", f"log={log}", "-i", "word=two")
    shop.down()
    assert log.read_text().splitlines() == ["CREATE one", "UPDATE two", "DELETE two"]


def test_a_deployment_that_failed_is_still_to_be_created_and_skips_other_actions(shop, log):
    given = ["-i", f"log={log}", "-i", "actions=CREATE", "-i"]
    assert "warning" in str(shop.failing_up(*given, "word=fail").errors)
    assert "trouble: no disk" in str(shop.failing_up(*given, "word=trouble").errors)
    shop.up(*given, "word=one")
    shop.up(*given, "word=two")
    shop.down()
    assert log.read_text().splitlines() == ["CREATE fail", "CREATE trouble", "CREATE one"]


def test_a_server_has_only_the_floating_ip_that_the_template_gives_it(
    openstack_shop, mortise, openstack
):
    shop = openstack_shop
    shop.file = mortise.write("stack.yaml", SERVERS)
    shop.up()
    made = shop.made()
    [floating] = openstack.api("network", "GET", "/floatingips")["floatingips"]
    addresses = [floating["fixed_ip_address"], floating["floating_ip_address"]]
    assert shop.ask("outputs")["addresses"] == addresses
    server = openstack.api("compute", "GET", f"/servers/{made['hidden']['id']}")["server"]
    assert {each["name"] for each in server["security_groups"]} == {"default", "shop-peers"}
    shop.down()
