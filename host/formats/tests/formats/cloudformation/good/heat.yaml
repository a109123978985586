HeatTemplateFormatVersion: 2012-12-12
Parameters:
  Answer: { Type: String, Default: yes }
  Mode: { Type: String, Default: 0644 }
  Version: { Type: String, Default: 1.10 }
  Quoted: { Type: String, Default: "1.10", Label: As it is written }
  Day: { Type: String, Default: 2024-02-03 }
  Colours: { Type: Json, Default: { sky: blue } }
Resources:
  peers:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Any protocol
      GroupDescription: Any protocol
      SecurityGroupIngress: [{ CidrIp: 10.0.0.0/8 }, { IpProtocol: udp, CidrIp: 10.1.0.0/16 }]
  web_1:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: debian-12
      UserData:
        Fn::Replace:
          - { $day: { Ref: Day }, $daylight: long }
          - "#!/bin/sh\necho $day $daylight"
Outputs:
  Sky: { Value: { Fn::Select: [sky, { Ref: Colours }] } }
  Plain: { Value: { Fn::Base64: as it is } }
  Name: { Value: { Fn::GetAtt: [web_1, PublicDnsName] } }
