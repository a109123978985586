Resources:
  Nowhere:
    Type: AWS::EC2::Route
    Properties: { RouteTableId: rtb-1, DestinationCidrBlock: 0.0.0.0/0 }
  TwoWays:
    Type: AWS::EC2::Route
    Properties: { RouteTableId: rtb-1, DestinationCidrBlock: 0.0.0.0/0, GatewayId: igw-1, InstanceId: i-1 }
  NoAddress: { Type: AWS::EC2::NatGateway, Properties: { SubnetId: subnet-1 } }
  Vpn: { Type: AWS::EC2::VPCGatewayAttachment, Properties: { VpcId: vpc-1, VpnGatewayId: vgw-1 } }
  Group: { Type: AWS::EC2::SecurityGroup, Properties: { GroupDescription: a } }
  Outlives:
    Type: AWS::EC2::SecurityGroupIngress
    DeletionPolicy: Retain
    Properties: { GroupId: !Ref Group, IpProtocol: -1, CidrIp: 10.0.0.0/8 }
  ByName:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: { GroupName: default, IpProtocol: -1, CidrIp: 10.0.0.0/8 }
  Host:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: ami-1
      NetworkInterfaces: [{ DeviceIndex: 1, SubnetId: subnet-1, DeleteOnTermination: false }]
  TwoRoles: { Type: AWS::IAM::InstanceProfile, Properties: { Roles: [a, b] } }
  ForUsers:
    Type: AWS::IAM::Policy
    Properties: { PolicyName: a, PolicyDocument: {}, Users: [a] }
