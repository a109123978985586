plugin: amazon.aws.aws_ec2
