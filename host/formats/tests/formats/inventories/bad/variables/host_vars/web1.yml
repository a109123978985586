ansible_ssh_pass: "hunter2
