"""The fewest EC2 calls that make, read or delete security groups, with nothing recorded.

    bare_client.py up|plan|down COUNT THREADS

It prints the seconds that its calls took, which leaves out starting Python and loading boto3.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3

ec2 = boto3.client("ec2")


def create(number: int) -> str:
    id: str = ec2.create_security_group(GroupName=f"g{number}", Description="bench")["GroupId"]
    rule = {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": "10.0.0.0/8"}
    ec2.authorize_security_group_ingress(GroupId=id, **rule)
    return id


def main() -> None:
    command, count, threads = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    file = Path("groups.json")
    ids = [] if command == "up" else json.loads(file.read_text())
    began = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        if command == "up":
            file.write_text(json.dumps(list(pool.map(create, range(count)))))
        elif command == "plan":
            assert len(ec2.describe_security_groups(GroupIds=ids)["SecurityGroups"]) == count
        else:
            list(pool.map(lambda id: ec2.delete_security_group(GroupId=id), ids))
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main()
