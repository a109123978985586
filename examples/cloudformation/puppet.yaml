HeatTemplateFormatVersion: 2012-12-12
Description: Applies a tag of a Puppet repository, with the stack's parameters as facts.

Parameters:
  Image:
    Type: String
    Default: debian-12
  Size:
    Type: String
    Default: small
  Repository:
    Description: The URL of a git repository that has manifests/site.pp.
    Type: String
  Tag:
    Type: String
    Default: v1.0.0
  Role:
    Type: String
    Default: web
    AllowedValues: [web, worker]

Resources:
  User:
    Type: AWS::IAM::User

  Key:
    Type: AWS::IAM::AccessKey
    Properties:
      UserName: { Ref: User }

  Node:
    Type: AWS::EC2::Instance
    Metadata:
      AWS::CloudFormation::Init:
        config:
          packages:
            apt:
              git: []
              puppet-agent: []
          commands:
            1-fetch:
              command: [git, clone, --depth=1, --branch, { Ref: Tag }, { Ref: Repository }, /srv/site]
            2-apply:
              # With these exit codes, 2 is a success that changed something.
              command: puppet apply --detailed-exitcodes /srv/site/manifests/site.pp || [ $? = 2 ]
              env:
                PATH: /usr/sbin:/usr/bin
                FACTER_stack: { Ref: "AWS::StackName" }
                FACTER_role: { Ref: Role }
    Properties:
      ImageId: { Ref: Image }
      InstanceType: { Ref: Size }
      UserData:
        Fn::Base64:
          Fn::Join:
            - ""
            - - "#!/bin/sh\n"
              - "apt-get update && apt-get install -y heat-cfntools\n"
              - "cfn-init -r Node -s "
              - { Ref: "AWS::StackName" }
              - " --access-key "
              - { Ref: Key }
              - " --secret-key "
              - { "Fn::GetAtt": [Key, SecretAccessKey] }
              - "\ncfn-signal -e $? -r 'see /var/log/cfn-init.log' '"
              - { Ref: Handle }
              - "'\n"

  Handle:
    Type: AWS::CloudFormation::WaitConditionHandle

  Applied:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn: Node
    Properties:
      Handle: { Ref: Handle }
      Timeout: "600"

Outputs:
  Node:
    Value: { Ref: Node }
