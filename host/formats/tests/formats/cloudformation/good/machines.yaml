Parameters:
  Size: { Type: String, Default: m5.large }
  Patience: { Type: Number, Default: 600 }
  Port: { Type: Number, Default: 8080 }
Conditions:
  Large: !Equals [!Ref Size, m5.large]
  Small: !Not [!Condition Large]
Resources:
  Key:
    Type: AWS::EC2::KeyPair
    Properties: { KeyName: shop, PublicKeyMaterial: ssh-ed25519 AAAA }
  Front:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The front
      SecurityGroupIngress:
        - { IpProtocol: TCP, FromPort: "22", ToPort: 22, CidrIp: 203.0.113.0/24 }
        - { IpProtocol: 17, FromPort: 8000, ToPort: !Ref Port, CidrIpv6: "::/0" }
        - { IpProtocol: icmp, FromPort: -1, ToPort: -1, CidrIp: 0.0.0.0/0 }
        - !If [Small, { IpProtocol: "-1", CidrIp: 0.0.0.0/0 }, !Ref AWS::NoValue]
  Back:
    Type: AWS::EC2::SecurityGroup
    Properties: { GroupDescription: The back, SecurityGroupEgress: [] }
  Peers:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: { GroupId: !GetAtt Back.GroupId, IpProtocol: -1, SourceSecurityGroupId: !Ref Back }
  Debug:
    Type: AWS::EC2::SecurityGroupIngress
    Condition: Small
    Properties: { GroupName: !Ref Back, IpProtocol: tcp, FromPort: 1, ToPort: 9, CidrIp: 0.0.0.0/0 }
  ToBack:
    Type: AWS::EC2::SecurityGroupEgress
    Properties:
      GroupId: !Ref Front
      IpProtocol: tcp
      FromPort: 5432
      ToPort: 5432
      DestinationSecurityGroupId: !Ref Back
  Web:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: ami-1
      InstanceType: !Ref Size
      KeyName: !Ref Key
      IamInstanceProfile: web
      Monitoring: "False"
      PrivateIpAddress: !If [Small, 10.0.0.9, !Ref AWS::NoValue]
      SecurityGroups: [!Ref Front]
      SecurityGroupIds: [sg-1]
      BlockDeviceMappings: [{ DeviceName: /dev/xvda, Ebs: { VolumeSize: 30 } }]
      Volumes: [{ VolumeId: !Ref Logs, Device: /dev/sdg }]
      Tags: [{ Key: Name, Value: !Ref AWS::StackName }, { Key: bare }]
      UserData:
        Fn::Base64: !Sub |
          #!/bin/sh
          serve ${Address} && cfn-signal '${Handle}'
  Address:
    Type: AWS::EC2::EIP
    Properties:
      Domain: vpc
      Tags:
        - { Key: !Ref Size, Value: size }
        - !If [Small, { Key: small, Value: "yes" }, !Ref AWS::NoValue]
  Association:
    Type: AWS::EC2::EIPAssociation
    DependsOn: [Address, Ready]
    Properties: { AllocationId: !GetAtt Address.AllocationId, InstanceId: !Ref Web }
  Data:
    Type: AWS::EC2::Volume
    Properties: { Size: "10", AvailabilityZone: !GetAtt Web.AvailabilityZone }
  Attachment:
    Type: AWS::EC2::VolumeAttachment
    Condition: Large
    Properties: { VolumeId: !Ref Data, InstanceId: !Ref Web }
  Logs:
    Type: AWS::EC2::Volume
    Properties: { Size: 1 }
  Handle:
    Type: AWS::CloudFormation::WaitConditionHandle
  Ready:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn: Web
    Properties: { Handle: !Ref Handle, Timeout: !Ref Patience, Count: 2 }
Outputs:
  Public: { Value: !GetAtt Web.PublicIp }
  Private: { Value: !GetAtt Web.PrivateDnsName }
  Said: { Value: !GetAtt Ready.Data }
