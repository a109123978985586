Resources:
  Open: { Type: AWS::EC2::VPC, Properties: { CidrBlock: 10.0.0.0/16 } }
  Gateway: { Type: AWS::EC2::InternetGateway }
  Attached:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: { VpcId: !Ref Open, InternetGatewayId: !Ref Gateway }
  Routes: { Type: AWS::EC2::RouteTable, Properties: { VpcId: !Ref Open } }
  Out:
    Type: AWS::EC2::Route
    DependsOn: Attached
    Properties: { RouteTableId: !Ref Routes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref Gateway }
  Front:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Open
      CidrBlock: 10.0.1.0/24
      AvailabilityZone: !Select [1, !GetAZs { Ref: AWS::Region }]
      MapPublicIpOnLaunch: "true"
  Routed:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { SubnetId: !Ref Front, RouteTableId: !Ref Routes }
  Shut: { Type: AWS::EC2::VPC, Properties: { CidrBlock: 10.1.0.0/16 } }
  Back: { Type: AWS::EC2::Subnet, Properties: { VpcId: !Ref Shut, CidrBlock: 10.1.1.0/24 } }
  Public: { Type: AWS::EC2::Instance, Properties: { ImageId: ami-1, SubnetId: !Ref Front } }
  Private: { Type: AWS::EC2::Instance, Properties: { ImageId: ami-1, SubnetId: !Ref Back } }
  Hidden:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: ami-1
      NetworkInterfaces:
        - { DeviceIndex: 0, SubnetId: !Ref Front, AssociatePublicIpAddress: false, GroupSet: [sg-1] }
Outputs:
  Zone: { Value: !GetAtt Front.AvailabilityZone }
