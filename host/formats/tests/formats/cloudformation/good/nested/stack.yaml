Conditions:
  Never: !Equals [a, b]
Resources:
  Tier:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: parts/tier.json
      Parameters:
        Name: web
        Size: !If [Never, large, !Ref AWS::NoValue]
Outputs:
  Id: { Value: !GetAtt Tier.Outputs.Id }
