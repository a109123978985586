blueprint.yaml: |
  {
    "Parameters": { "Image": { "Type": "String", "Default": "debian-12{U+200B}" } },
    "Resources": {
      "Node": { "Type": "AWS::EC2::Instance", "Properties": { "ImageId": { "Ref": "Image" } } }
    }
  }
target: local
mend: --fix
