AWSTemplateFormatVersion: 2010-09-09
Description: A web server.
Parameters:
  Stage: { Type: String, Default: test, AllowedValues: [test, live] }
  Port: { Type: Number, Default: "8080", MinValue: 1, MaxValue: 65535 }
  Peers: { Type: CommaDelimitedList, Default: "a,b" }
  Password:
    Type: String
    NoEcho: true
    AllowedPattern: "[a-z]+"
    ConstraintDescription: lower-case letters
Rules:
  LivePort:
    RuleCondition: !Equals [!Ref Stage, live]
    Assertions:
      - Assert: !Not [!Equals [!Ref Port, "8080"]]
        AssertDescription: choose another port
Mappings:
  Images:
    us-east-1: { test: ami-00000001, live: ami-00000002 }
    eu-west-1: { test: ami-00000003, live: ami-00000004 }
Conditions:
  IsLive: !Equals [!Ref Stage, live]
  IsPublic: !And [!Condition IsLive, !Not [!Equals [!Ref Port, "22"]]]
Resources:
  web-group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The web port
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: !Ref Port, ToPort: !Ref Port, CidrIp: 0.0.0.0/0 }
  index:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !FindInMap [Images, !Ref AWS::Region, !Ref Stage]
      InstanceType: !If [IsLive, m5.large, t3.micro]
      SecurityGroupIds: [!Ref web-group]
      UserData:
        Fn::Base64:
          Fn::Join:
            - ""
            - - "#!/bin/sh\n"
              - "serve --port "
              - !Ref Port
              - " --peers "
              - !Join [",", !Ref Peers]
              - " --home ${HOME}\n"
  Address:
    Type: AWS::EC2::EIP
    Condition: IsPublic
    DeletionPolicy: Retain
    Properties: { InstanceId: !Ref index }
Outputs:
  Url:
    Description: Where it answers
    Condition: IsPublic
    Value: !Sub http://${Address}:${Port}/
