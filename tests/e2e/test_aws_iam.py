"""Templates with IAM's roles, policies and instance profiles. moto takes seconds to load IAM."""

import json

import pytest

from testbed.ec2 import images
from testbed.stacks import attribute, drifted, ec2, iam, ref, write


def policy(action, **statement):
    statement = {"Effect": "Allow", "Action": action} | (statement or {"Resource": "*"})
    return {"Version": "2012-10-17", "Statement": [statement]}


def trusting(service):
    return policy("sts:AssumeRole", Principal={"Service": [f"{service}.amazonaws.com"]})


def inline(**actions):
    return [{"PolicyName": name, "PolicyDocument": policy(it)} for name, it in actions.items()]


def stack(**role):
    role = {"AssumeRolePolicyDocument": trusting("ec2"), "Policies": inline(own="s3:Get*")} | role
    return {
        "Role": iam("Role", **role),
        "More": iam("Policy", Roles=[ref("Role")], **inline(more="sqs:*")[0]),
        "Profile": iam("InstanceProfile", Roles=[ref("Role")]),
        "Host": ec2("Instance", ImageId=images.DEBIAN, IamInstanceProfile=ref("Profile")),
    }


def managed(cloud, name):
    document = json.dumps(policy("ec2:Describe*"))
    return cloud.iam.create_policy(PolicyName=name, PolicyDocument=document)["Policy"]["Arn"]


def rights(cloud):
    """The action of each inline policy of the one role, and the names of its managed ones."""
    [role] = [{"RoleName": it["RoleName"]} for it in cloud.census().roles]
    names = cloud.iam.list_role_policies(**role)["PolicyNames"]
    found = {it: cloud.iam.get_role_policy(PolicyName=it, **role)["PolicyDocument"] for it in names}
    attached = cloud.iam.list_attached_role_policies(**role)["AttachedPolicies"]
    actions = {name: document["Statement"][0]["Action"] for name, document in found.items()}
    return actions, sorted(it["PolicyName"] for it in attached)


def test_mistakes_and_the_wrong_target_are_found_with_no_call(mortise, aws_shop, cloud):
    def errors(target):
        found = mortise.json("check", aws_shop.file, "--target", target, status=1)["diagnostics"]
        lines = aws_shop.file.read_text().splitlines()
        found = [it for it in found if it["severity"] == "error"]
        return sorted((it["code"], lines[it["line"] - 1].split('"')[1]) for it in found)

    write(aws_shop, stack(RoleName="a b", AssumeRolePolicyDocument=policy("*", Effect="allow")))
    assert errors("aws") == [("bad-name", "RoleName"), ("bad-policy", "Effect")]
    assert errors("local") == [("unsupported", it) for it in ("More", "Profile", "Role")]
    assert cloud.calls == {}


@pytest.mark.full
def test_an_instance_gets_a_role_whose_rights_change_in_place(aws_shop, cloud):
    first, second = managed(cloud, "first"), managed(cloud, "second")
    cloud.behaviour.profile_lag = 0.5
    for verb in ("Create", "Delete"):
        for noun in ("Role", "InstanceProfile"):
            cloud.lose_reply(verb + noun)
    for action in ("AddRoleToInstanceProfile", "PutRolePolicy", "AttachRolePolicy"):
        cloud.lose_reply(action)
    cloud.throttle("GetRole", skip=1)
    resources = stack(ManagedPolicyArns=[first], PermissionsBoundary=first)
    write(aws_shop, resources, Arn=attribute("Arn", "Role")).up()

    census = cloud.census()
    [role], [profile], [host] = census.roles, census.profiles, census.instances
    assert aws_shop.ask("outputs") == {"Arn": role["Arn"]}
    assert [it["Arn"] for it in profile["Roles"]] == [role["Arn"]]
    assert host["IamInstanceProfile"]["Arn"] == profile["Arn"]
    assert role["PermissionsBoundary"]["PermissionsBoundaryArn"] == first
    assert rights(cloud) == ({"own": "s3:Get*", "more": "sqs:*"}, ["first"])

    settings = {
        "AssumeRolePolicyDocument": json.dumps(trusting("ssm")),
        "Policies": inline(other="sns:*"),
        "ManagedPolicyArns": [second],
        "MaxSessionDuration": "7200",
        "Description": "a & b + <c>",
        "Tags": [{"Key": "team", "Value": "shop"}],
    }
    assert write(aws_shop, stack(**settings)).up().planned == {"Role": "update"}
    [role] = cloud.census().roles
    assert role["AssumeRolePolicyDocument"] == trusting("ssm")
    assert (role["MaxSessionDuration"], role["Description"]) == (7200, "a & b + <c>")
    assert "PermissionsBoundary" not in role
    assert rights(cloud) == ({"other": "sns:*", "more": "sqs:*"}, ["second"])

    renamed = write(aws_shop, stack(RoleName="shop", **settings)).up()
    assert renamed.planned == {"Role": "replace", "More": "update", "Profile": "update"}
    assert [it["RoleName"] for it in cloud.census().profiles[0]["Roles"]] == ["shop"]
    assert rights(cloud) == ({"other": "sns:*", "more": "sqs:*"}, ["second"])
    moved = write(aws_shop, stack(RoleName="shop", Path="/a/", **settings)).plan(status=1)
    assert "cannot keep its name" in str(moved["diagnostics"])
    aws_shop.down()
    assert cloud.census().kinds == {}


@pytest.mark.full
@pytest.mark.parametrize("then", ["resume", "down"])
@pytest.mark.parametrize(
    ("action", "skip"),
    [
        ("CreateRole", 0),
        ("PutRolePolicy", 1),
        ("CreateInstanceProfile", 0),
        ("AddRoleToInstanceProfile", 0),
    ],
)
def test_a_kill_before_a_reply_leaves_no_orphan(aws_shop, cloud, action, skip, then):
    assert cloud.iam.list_roles()["Roles"] == []
    write(aws_shop, stack())
    with cloud.hold(action, skip=skip) as held:
        run = aws_shop.start_up()
        held.wait()
        run.kill()
    if then == "resume":
        aws_shop.run("resume")
        assert aws_shop.plan()["changes"] == []
        assert rights(cloud) == ({"own": "s3:Get*", "more": "sqs:*"}, [])
    aws_shop.down()
    assert cloud.census().kinds == {}


@pytest.mark.full
def test_drift_is_repaired_and_a_deleted_role_is_made_again_under_its_name(aws_shop, cloud):
    arn, role = managed(cloud, "first"), {"RoleName": "shop"}
    write(aws_shop, stack(ManagedPolicyArns=[arn], **role)).up()
    before, profile = rights(cloud), aws_shop.made()["Profile"]["name"]
    cloud.iam.update_assume_role_policy(PolicyDocument=json.dumps(trusting("ssm")), **role)
    cloud.iam.put_role_policy(PolicyName="own", PolicyDocument=json.dumps(policy("*")), **role)
    cloud.iam.delete_role_policy(PolicyName="more", **role)
    cloud.iam.detach_role_policy(PolicyArn=arn, **role)
    cloud.iam.remove_role_from_instance_profile(InstanceProfileName=profile, **role)
    found = drifted(aws_shop)
    assert sorted(found.pop("Role")) == ["managed_policies", "policies", "trust"]
    assert found == {"More": "gone", "Profile": ["role"]}
    aws_shop.up()
    assert rights(cloud) == before

    for name in before[0]:
        cloud.iam.delete_role_policy(PolicyName=name, **role)
    cloud.iam.detach_role_policy(PolicyArn=arn, **role)
    cloud.iam.remove_role_from_instance_profile(InstanceProfileName=profile, **role)
    cloud.iam.delete_role(**role)
    aws_shop.up()
    assert rights(cloud) == before


@pytest.mark.full
def test_a_role_that_is_somebody_elses_is_left_as_it_was(aws_shop, cloud):
    cloud.iam.create_role(RoleName="shop", AssumeRolePolicyDocument=json.dumps(trusting("ssm")))
    document = json.dumps(policy("kms:*"))
    cloud.iam.put_role_policy(RoleName="shop", PolicyName="more", PolicyDocument=document)

    # As if it had appeared only after the plan looked.
    cloud.fail("GetRole", "NoSuchEntity", status=404)
    [error] = write(aws_shop, stack(RoleName="shop")).failing_up().errors
    assert "`shop` is taken" in error["message"]
    aws_shop.down()

    missing = "arn:aws:iam::123456789012:policy/none"
    found = write(aws_shop, stack(RoleName="shop", ManagedPolicyArns=[missing])).plan(status=1)
    assert {"name-taken", "no-policy"} <= {it["code"] for it in found["diagnostics"]}

    more = iam("RolePolicy", RoleName="shop", **inline(more="sqs:*")[0])
    [error] = write(aws_shop, {"More": more}).failing_up().errors
    assert "already has a policy" in error["message"]
    aws_shop.down()
    assert rights(cloud) == ({"more": "kms:*"}, [])
