AWSTemplateFormatVersion: 2010-09-09
Description: MariaDB on one Debian machine, set up by cfn-init.

Parameters:
  Image:
    Type: String
    Default: debian-12
  Size:
    Type: String
    Default: small
  Clients:
    Description: The addresses that may connect.
    Type: String
    Default: 10.0.0.0/8
  Password:
    Type: String
    NoEcho: true
    AllowedPattern: "[A-Za-z0-9-]{8,}"
    ConstraintDescription: must be 8 or more letters, digits and hyphens

Resources:
  Firewall:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: MariaDB # mortise: allow(not-applied)
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 3306, ToPort: 3306, CidrIp: !Ref Clients }

  Database:
    Type: AWS::EC2::Instance
    Metadata:
      AWS::CloudFormation::Init:
        configSets:
          default: [install, load]
        install:
          packages:
            apt:
              mariadb-server: []
          files:
            /etc/mysql/mariadb.conf.d/90-listen.cnf:
              content: |
                [mysqld]
                bind-address = 0.0.0.0
              mode: "000644"
          commands:
            restart:
              command: service mariadb restart
        load:
          files:
            /root/shop.sql:
              content: !Sub |
                CREATE DATABASE shop;
                CREATE TABLE shop.joints (name TEXT);
                INSERT INTO shop.joints VALUES ('mortise and tenon'), ('dovetail');
                GRANT ALL ON shop.* TO shop@'%' IDENTIFIED BY '${Password}';
              mode: "000600"
          commands:
            load:
              command: mariadb </root/shop.sql && rm /root/shop.sql
    Properties:
      ImageId: !Ref Image
      InstanceType: !Ref Size
      SecurityGroupIds: [!GetAtt Firewall.GroupId]
      UserData:
        Fn::Base64: !Sub |
          #!/bin/sh
          apt-get update
          if [ ! -e /opt/aws/bin/cfn-init ]; then
            apt-get install -y heat-cfntools && cfn-create-aws-symlinks
          fi
          /opt/aws/bin/cfn-init --stack ${AWS::StackName} --resource Database --region ${AWS::Region}
          /opt/aws/bin/cfn-signal -e $? --data shop '${Handle}'

  Handle:
    Type: AWS::CloudFormation::WaitConditionHandle

  Loaded:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn: Database
    Properties:
      Handle: !Ref Handle
      Timeout: "600"

Outputs:
  Host:
    Value: !GetAtt Database.PrivateIp
  Signals:
    Value: !GetAtt Loaded.Data
