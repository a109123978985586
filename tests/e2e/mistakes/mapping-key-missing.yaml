blueprint.yaml: |
  Parameters:
    Tier: { Type: String, Default: test }
  Mappings:
    Images:
      live: { Id: debian-12 }
  Resources:
    Node:
      Type: AWS::EC2::Instance
      Properties:
        ImageId: !FindInMap [Images, !Ref Tier, Id]
mend: { "Default: test": "Default: live" }
