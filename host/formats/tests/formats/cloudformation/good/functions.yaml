AWSTemplateFormatVersion: 2010-09-09
Parameters:
  Stage: { Type: String, Default: live }
  Replicas: { Type: Number, Default: 3 }
  Names: { Type: CommaDelimitedList, Default: [ash, elm] }
Mappings:
  Sizes:
    live: { Disk: 40, Ports: [80, 443] }
    test: { Disk: 8 }
  Images:
    eu-west-1: { Id: ami-1 }
Conditions:
  Live: !Equals [!Ref Stage, live]
  Three: !Equals [!Ref Replicas, 3]
  Large: !And [!Condition Live, { Condition: Three }, !Equals [!FindInMap [Sizes, live, Disk], "40"]]
  Small: !Not [!Or [!Condition Large, false]]
Rules:
  Named:
    RuleCondition: !Equals [!Ref Stage, live]
    Assertions:
      - Assert: { Fn::Contains: [!Ref Names, elm] }
      - Assert: !EachMemberIn [!Ref Names, [ash, elm, oak]]
      - Assert: !Not [!EachMemberEquals [!Ref Names, ash]]
Resources:
  Web:
    Type: Acme::Web::Site
    Condition: Large
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    DependsOn: index
    Properties:
      Port: 8080
      Gone: !Ref AWS::NoValue
      Policy:
        Condition: stays a key
        Small: !If [Small, 1, !Ref AWS::NoValue]
        Hosts: [a, !If [Small, b, !Ref AWS::NoValue], !If [Large, c, !Ref AWS::NoValue]]
  index:
    Type: Acme::Web::Index
  Notes:
    Type: Acme::Web::Notes
    Metadata: { About: !Ref Web }
Outputs:
  Ref: { Value: !Ref index }
  Number: { Value: !Ref Replicas }
  Short: { Value: !GetAtt Web.Endpoint.Address }
  Long: { Value: { Fn::GetAtt: [Web, Arn] } }
  Sub: { Value: !Sub "${Stage}-${ Web.Arn }-${!HOME}-$PATH-${AWS::StackName}" }
  Bound: { Value: !Sub ["${Stage}:${Port}", { Stage: other, Port: 80 }] }
  Join: { Value: !Join [":", [a, 1, true, !Ref Stage, !Ref AWS::NoValue]] }
  JoinList: { Value: !Join [",", !FindInMap [Sizes, !Ref Stage, Ports]] }
  Select: { Value: !Select ["1", !Split ["|", "a||c|"]] }
  Region: { Value: !FindInMap [Images, !Ref AWS::Region, Id] }
  Zones: { Value: !Join [" ", !GetAZs ""] }
  Cidr: { Value: !Join [" ", !Cidr [10.0.0.0/16, 2, "8"]] }
  Cidr6: { Value: !Select [1, !Cidr ["2001:db8::/56", 2, 64]] }
  Base64: { Value: !Base64 { Fn::Sub: "${Stage}" } }
  Pseudo: { Value: !Sub "${AWS::Partition} ${AWS::AccountId} ${AWS::URLSuffix} ${AWS::StackId}" }
  Absent: { Condition: Small, Value: never }
  Exported: { Value: x, Export: { Name: !Sub "${AWS::StackName}-x" } }
