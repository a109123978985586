AWSTemplateFormatVersion: 2010-09-10
Parameter: {}
Parameters:
  NoType: {}
  Odd: { Type: Strng }
  Port: { Type: Number, MinLength: 1, MinValue: low, NoEcho: maybe }
  Computed: { Type: String, Default: !Ref Port }
  Secret: { Type: String, Default: !hunter2 "" }
  Twice: { Type: String }
Mappings:
  Sizes: { live: { Disk: 1 } }
  Flat: { live: 1 }
Conditions:
  Loop: !Not [!Condition Loop]
  Late: !Equals [!Ref Web, x]
  Short: !Equals [a]
Rules:
  Never:
    Assertions:
      - { Assert: !Equals [a, b], AssertDescription: make them equal }
Resources:
  Twice: { Type: AWS::EC2::EIP, DeletionPolicy: retain, DependsOn: Wbe, Condition: Lat }
  Bare: { ImageId: ami-1 }
  a.b: { Type: AWS::EC2::Subnet, Properties: { VpcID: vpc-1 } }
  Web:
    Type: AWS::EC2::Instance
    Properties:
      Tags: { Name: web }
      UserData: !Base64 |
        packages: [nginx]
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: x
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 22, ToPort: 22 }
        - { IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: 10.0.0.0/8, SourceSecurityGroupId: sg-1 }
  Handle: { Type: AWS::CloudFormation::WaitConditionHandle }
  Wait: { Type: AWS::CloudFormation::WaitCondition, Properties: { Handle: !Ref Handle } }
  Taken: { Type: AWS::EC2::EIP, Properties: { InstanceId: i-1 } }
  Again: { Type: AWS::EC2::EIPAssociation, Properties: { EIP: !Ref Taken, InstanceId: i-2 } }
  Lost: { Type: AWS::CloudFormation::Stack, Properties: { TemplateURL: nowhere.yaml } }
Outputs:
  Empty: {}
  Name: { Value: !Ref Prot }
  Dotted: { Value: !Ref Web.PublicIp }
  Attribute: { Value: !GetAtt Web.PublicIP }
  Function: { Value: { Fn::Jion: ["", []] } }
  Crowded: { Value: { Fn::Join: ["", []], Description: x } }
  Row: { Value: !FindInMap [Sizes, liev, Disk] }
  Range: { Value: !Select [2, [a, b]] }
  Network: { Value: !Cidr [10.0.0.0/24, 3, 7] }
  Shell:
    Value: !Sub |
      cd /
      echo "é ${HOME}" ${Port
