Parameters:
  Scratch: { Type: String, Default: "no" }
  Groups: { Type: String, Default: "default,web" }
Conditions:
  HasScratch: !Equals [!Ref Scratch, "yes"]
Resources:
  Web:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: "{{resolve:ssm:/images/web}}"
      SecurityGroups: !Split [",", !Ref Groups]
      MetadataOptions: { HttpTokens: required, HttpPutResponseHopLimit: 2 }
      CreditSpecification: { CPUCredits: standard }
      BlockDeviceMappings:
        - { DeviceName: /dev/sdb, Ebs: { SnapshotId: snap-1, DeleteOnTermination: "false" } }
        - { DeviceName: /dev/sda1, Ebs: { VolumeSize: 30, VolumeType: gp3, DeleteOnTermination: true } }
        - { DeviceName: /dev/sdc, NoDevice: {} }
        - !If [HasScratch, { DeviceName: /dev/sdd, VirtualName: ephemeral0 }, !Ref AWS::NoValue]
  Data: { Type: AWS::EC2::Volume, Properties: { Size: 8, VolumeType: io2, Iops: 400 } }
  Attached:
    Type: AWS::EC2::VolumeAttachment
    Properties: { VolumeId: !Ref Data, InstanceId: !Ref Web, Device: /dev/vdc }
