web:
  ansible_ssh_pass=hunter2:
  hosts:
    ansible_ssh_pass: hunter2
    web1: ansible_ssh_pass=hunter2
    web2: { ansible_ssh_pass=hunter2 }
    web3:
      ansible_ssh_pass: !hunter2
    web4:
      ansible_ssh_pass: !vault |
        $ANSIBLE_VAULT;1.1;AES256
        3030
  vars: ansible_ssh_pass=hunter2
