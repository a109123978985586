blueprint.yaml: |
  Resources:
    Node:
      Type: AWS::EC2::Instance
      Properties:
        ImageId: debian-12
        UserData:
          Fn::Base64: !Join
            - ""
            - - "#!/bin/bash\n"
              - "for name in a b; do\n"
              - "  echo $name "
              - !Ref AWS::StackName
              - "\n"
mend: { '- "\n"': '- "\ndone\n"' }
