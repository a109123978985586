Transform: AWS::LanguageExtensions
Parameters:
  Stage: { Type: String, Default: test }
Mappings:
  Sizes: { live: { web: large } }
Resources: {}
Outputs:
  Found: { Value: !FindInMap [Sizes, live, web, DefaultValue: small] }
  Default: { Value: !FindInMap [Sizes, !Ref Stage, web, DefaultValue: small] }
  Length: { Value: { Fn::Length: !Split [",", "a,b,c"] } }
  Json: { Value: { Fn::ToJsonString: { stage: !Ref Stage, port: 80 } } }
