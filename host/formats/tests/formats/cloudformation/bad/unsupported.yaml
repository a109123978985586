Transform: AWS::Serverless-2016-10-31
Parameters:
  Stored: { Type: AWS::SSM::Parameter::Value<String> }
  Watch: { Type: String, Default: "true" }
Conditions:
  Watched: !Equals [!Ref Watch, "true"]
Resources:
  Fn::ForEach::Loop: [Name, [a], {}]
  Web:
    Type: AWS::EC2::Instance
    Metadata:
      AWS::CloudFormation::Init: { config: {} }
    CreationPolicy: { ResourceSignal: { Timeout: PT5M } }
    UpdateReplacePolicy: Retain
    Properties:
      LaunchTemplate: { Version: "1" }
      DisableApiTermination: !Ref Watch
      HostId: !If [Watched, h-1, !Ref AWS::NoValue]
      KeyName: "{{resolve:ssm:key}}"
      Volumes: [{ VolumeId: vol-1 }]
  Disk: { Type: AWS::EC2::Volume, DeletionPolicy: Snapshot, Properties: { Size: 1, Throughput: 200 } }
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: x
      SecurityGroupIngress:
        - { IpProtocol: 50, SourceSecurityGroupName: default }
  Elsewhere:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: { GroupId: sg-1, IpProtocol: -1, CidrIp: 0.0.0.0/0 }
  Kept:
    Type: AWS::EC2::VolumeAttachment
    DeletionPolicy: Retain
    Properties: { VolumeId: !Ref Disk, InstanceId: !Ref Web }
  Vpc: { Type: AWS::EC2::VPC, Properties: { CidrBlock: 10.0.0.0/16 } }
  Private: { Type: AWS::EC2::Subnet, Properties: { VpcId: !Ref Vpc, CidrBlock: 10.0.0.0/24 } }
  Gateway: { Type: AWS::EC2::InternetGateway }
  Attached:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: { VpcId: !Ref Vpc, InternetGatewayId: !Ref Gateway }
  Address: { Type: AWS::EC2::EIP }
  Joined: { Type: AWS::EC2::EIPAssociation, Properties: { EIP: !Ref Address, InstanceId: !Ref Web } }
  Remote: { Type: AWS::CloudFormation::Stack, Properties: { TemplateURL: "https://example.com/a.json" } }
Outputs:
  Folded: { Value: !Ref Joined }
  Length: { Value: { Fn::Length: [a] } }
  Default: { Value: !GetAtt Vpc.DefaultSecurityGroup }
  Zones: { Value: !Select [0, !GetAZs us-east-1] }
