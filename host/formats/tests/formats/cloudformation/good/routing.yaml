Parameters:
  Table: { Type: String, Default: rtb-1 }
Conditions:
  Never: !Equals [a, b]
Resources:
  # A private subnet: only the gateway is folded.
  Tiers: { Type: AWS::EC2::VPC, Properties: { CidrBlock: 10.0.0.0/16 } }
  Gateway: { Type: AWS::EC2::InternetGateway }
  Attached:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: { VpcId: !Ref Tiers, InternetGatewayId: !Ref Gateway }
  Back: { Type: AWS::EC2::Subnet, Properties: { VpcId: !Ref Tiers, CidrBlock: 10.0.1.0/24 } }
  Routes: { Type: AWS::EC2::RouteTable, Properties: { VpcId: !Ref Tiers } }
  Out:
    Type: AWS::EC2::Route
    Properties:
      RouteTableId: !Ref Routes
      DestinationIpv6CidrBlock: ::/0
      GatewayId: !If [Never, !Ref AWS::NoValue, !Ref Gateway]
      NatGatewayId: !If [Never, !Ref Nat, !Ref AWS::NoValue]
  Ip: { Type: AWS::EC2::EIP }
  Nat:
    Type: AWS::EC2::NatGateway
    Properties: { SubnetId: !Ref Back, AllocationId: !GetAtt Ip.AllocationId }
  # A gateway that outlives its network is not folded, nor is a table that an output reads.
  Bare: { Type: AWS::EC2::VPC, Properties: { CidrBlock: 10.1.0.0/16 } }
  Kept: { Type: AWS::EC2::InternetGateway, DeletionPolicy: Retain }
  Joined:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: { VpcId: !Ref Bare, InternetGatewayId: !Ref Kept }
  Shut: { Type: AWS::EC2::VPC, Properties: { CidrBlock: 10.2.0.0/16 } }
  Shown: { Type: AWS::EC2::RouteTable, Properties: { VpcId: !Ref Shut } }
  # Additions to what was made elsewhere.
  Peer:
    Type: AWS::EC2::Route
    Properties: { RouteTableId: !Ref Table, DestinationCidrBlock: 10.9.0.0/16, VpcPeeringConnectionId: pcx-1 }
  Rule:
    Type: AWS::EC2::SecurityGroupEgress
    Properties: { GroupId: sg-1, IpProtocol: udp, FromPort: 53, ToPort: 53, CidrIp: 10.9.0.0/16 }
  Card:
    Type: AWS::EC2::NetworkInterface
    Properties:
      SubnetId: !Ref Back
      SourceDestCheck: "false"
      PrivateIpAddresses:
        - { PrivateIpAddress: 10.0.1.6, Primary: false }
        - { PrivateIpAddress: 10.0.1.5, Primary: "true" }
  Leads:
    Type: AWS::EC2::EIPAssociation
    Properties: { AllocationId: eipalloc-1, NetworkInterfaceId: !Ref Card }
  Host:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: ami-1
      NetworkInterfaces:
        - { DeviceIndex: 1, NetworkInterfaceId: !Ref Card }
        - { DeviceIndex: 0, SubnetId: !Ref Back }
        - !If [Never, { DeviceIndex: 2, SubnetId: !Ref Back }, !Ref AWS::NoValue]
Outputs:
  Shown: { Value: !Sub "table ${Shown}" }
