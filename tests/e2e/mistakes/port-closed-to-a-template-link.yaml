blueprint.yaml: |
  Resources:
    Rules:
      Type: AWS::EC2::SecurityGroup
      Properties:
        GroupDescription: Nothing # mortise: allow(not-applied)
        SecurityGroupIngress: [{ IpProtocol: udp, FromPort: 6379, ToPort: 6379, CidrIp: 10.0.0.0/8 }]
    Cache:
      Type: AWS::EC2::Instance
      Properties: { ImageId: debian-12, SecurityGroupIds: [!GetAtt Rules.GroupId] }
    Web:
      Type: AWS::EC2::Instance
      Properties:
        ImageId: debian-12
        UserData:
          Fn::Base64: !Sub |
            #!/bin/sh
            serve --cache ${Cache.PrivateIp}:6379
mend: { udp: tcp }
