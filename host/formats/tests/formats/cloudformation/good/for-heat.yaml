AWSTemplateFormatVersion: 2010-09-09
Parameters:
  Stage: { Type: String, Default: test }
Conditions:
  IsLive: { Fn::Equals: [{ Ref: Stage }, live] }
  IsTest: { Fn::Not: [IsLive] }
Resources:
  Plain:
    Type: AWS::EC2::Instance
    Condition: IsTest
    Properties: { ImageId: debian-12, UserData: "#!/bin/sh\ntrue" }
  Encoded:
    Type: AWS::EC2::Instance
    Properties: { ImageId: debian-12, UserData: IyEvYmluL3No }
